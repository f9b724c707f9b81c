"""The MuJoCo G1 with the sites and sensors that the task reads."""

import mujoco

from teleop.robot import g1
from teleop.robot.mujoco_model import build_spec

_SIDES = ("left", "right")
_ORIGIN = (0.0, 0.0, 0.0)
# The key points that are tracked: a link, and a position in it.
KEYS = (
    g1.LANDMARKS_M["head"],
    ("torso_link", (0.0, 0.0, 0.2)),
    *((f"{side}_elbow_link", _ORIGIN) for side in _SIDES),
    *(g1.LANDMARKS_M[f"{side}_palm"] for side in _SIDES),
    *((f"{side}_knee_link", _ORIGIN) for side in _SIDES),
    *((link, _ORIGIN) for link in g1.FOOT_LINKS),
    *((link, (0.12, 0.0, -0.03)) for link in g1.FOOT_LINKS),
)
UPPER, PALMS, LOWER, FEET = slice(0, 6), slice(4, 6), slice(6, 12), slice(8, 10)
TURNED_LINKS = ("torso_link", *(f"{side}_wrist_yaw_link" for side in _SIDES))
HAND_LINKS = tuple(f"{side}_rubber_hand" for side in _SIDES)
POINTS = (*KEYS, *((link, tuple(corner_m)) for link in g1.FOOT_LINKS for corner_m in g1.SOLE_CORNERS_M))
# In sensordata: the floor's vertical force on each foot, and the hardest contact of the robot with itself.
FOOT_FORCES, SELF_FORCE = slice(2, 6, 3), 6

_FORCE, _LARGEST, _NET = 2, 2, 3  # a contact sensor's field, and two ways to reduce its contacts


def build_scene(*, joint_friction: bool = False) -> mujoco.MjModel:
    spec = build_spec()
    spec.option.iterations, spec.option.ls_iterations = 10, 20  # on a GPU, every robot waits for the slowest
    for index, (link, position_m) in enumerate(POINTS):
        spec.body(link).add_site(name=f"point_{index}", pos=position_m)
    for name in g1.JOINT_NAMES:
        joint = spec.joint(name)
        joint.actfrclimited = mujoco.mjtLimited.mjLIMITED_FALSE  # each robot's own motors set the limits
        joint.frictionloss = 0.01 * joint_friction  # room for the constraints; each robot has its own value
    kinds, contact = mujoco.mjtObj, mujoco.mjtSensor.mjSENS_CONTACT
    for link in g1.FOOT_LINKS:
        floor = {"objtype": kinds.mjOBJ_GEOM, "objname": "floor"}
        spec.add_sensor(type=contact, **floor, reftype=kinds.mjOBJ_BODY, refname=link, intprm=[_FORCE, _NET, 1])
    robot = {"objtype": kinds.mjOBJ_XBODY, "objname": "pelvis", "reftype": kinds.mjOBJ_XBODY, "refname": "pelvis"}
    spec.add_sensor(type=contact, **robot, intprm=[_FORCE, _LARGEST, 1])
    return spec.compile()


def point_sites(model: mujoco.MjModel) -> tuple[int, ...]:
    return tuple(model.site(f"point_{index}").id for index in range(len(POINTS)))


def body_ids(model: mujoco.MjModel, links: tuple[str, ...]) -> tuple[int, ...]:
    return tuple(model.body(link).id for link in links)
