"""Dex3 hands for the MuJoCo G1."""

from xml.etree import ElementTree

import mujoco

from teleop.robot.hands import DEX3_JOINT_NAMES, DEX3_KD_NM_S_RAD, DEX3_KP_NM_RAD, SIDES
from teleop.robot.mujoco_model import COLLISION_GROUP, VISUAL_GROUP, thin_meshes, urdf_text

_ARMATURE_KG_M2 = 0.001
_BONE_M, _BONE_RADIUS_M = 0.042, 0.011
_PALM_AT_M, _PALM_HALF_M = (0.083, 0.0, 0.0), (0.042, 0.018, 0.042)  # on the wrist's last link


def add_dex3(spec: mujoco.MjSpec, *, meshes: bool = False, touch: bool = False) -> mujoco.MjSpec:
    """Their motors follow the robot's 29 in ctrl. Without `touch`, contact stays with the hand's one capsule."""
    robot = ElementTree.fromstring(urdf_text(meshes, dex3=True))
    for link in robot.iter("link"):
        if "_hand_" not in link.attrib["name"]:
            link[:] = link.findall("inertial")
    for side in SIDES:
        donor = mujoco.MjSpec.from_string(_one_hand(robot, side))
        for geom in donor.geoms:
            geom.group = VISUAL_GROUP
        thin_meshes(donor)
        spec.delete(spec.body(f"{side}_rubber_hand"))
        spec.body(f"{side}_wrist_yaw_link").add_frame().attach_body(donor.body("hand_palm_link"), f"{side}_", "")
        if touch:
            _add_collision_shapes(spec, side)
    for name in DEX3_JOINT_NAMES:
        spec.joint(name).armature = _ARMATURE_KG_M2
        motor = spec.add_actuator(name=name, target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        motor.set_to_position(kp=DEX3_KP_NM_RAD, kv=DEX3_KD_NM_S_RAD)
    return spec


def _one_hand(robot: ElementTree.Element, side: str) -> str:
    """A URDF in which that hand's links and joints have lost their side, which attaching puts back."""
    return ElementTree.tostring(robot, "unicode").replace(f'"{side}_hand_', '"hand_')


def _add_collision_shapes(spec: mujoco.MjSpec, side: str) -> None:
    """A hand's parts touch everything but each other."""
    own, other, inward = (2, 4, -1) if side == "left" else (4, 2, 1)
    common = {"group": COLLISION_GROUP, "contype": own, "conaffinity": 1 | other, "condim": 1, "density": 0}
    spec.delete(spec.geom(f"{side}_hand"))
    spec.body(f"{side}_wrist_yaw_link").add_geom(
        name=f"{side}_palm", type=mujoco.mjtGeom.mjGEOM_BOX, pos=_PALM_AT_M, size=_PALM_HALF_M, **common
    )
    for bone in ("thumb_1", "thumb_2", "middle_0", "middle_1", "index_0", "index_1"):
        tip_m = (0, inward * _BONE_M, 0) if bone.startswith("thumb") else (_BONE_M, 0, 0)
        spec.body(f"{side}_hand_{bone}_link").add_geom(
            type=mujoco.mjtGeom.mjGEOM_CAPSULE, fromto=(0, 0, 0, *tip_m), size=(_BONE_RADIUS_M, 0, 0), **common
        )
