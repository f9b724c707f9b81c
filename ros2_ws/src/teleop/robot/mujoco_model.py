"""The MuJoCo G1: the URDF with motors, capsule collision shapes, cameras and a floor added."""

from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import mujoco
import numpy as np

from teleop.record import Array
from teleop.robot import g1
from teleop.robot.hands import DEX3_JOINT_NAMES, SIDES
from teleop.robot.meshes import thinned_mesh

TIMESTEP_S = 0.005
VISUAL_GROUP, COLLISION_GROUP = 2, 3
_SOLE_RADIUS_M = 0.01
_SKY_RGB = (0.5, 0.6, 0.73)
_HEAD_CAMERA_FOVY_DEG = 42.6  # a D435i's colour stream at 640 × 480
# A wide camera over each wrist, on the thumb's side, tilted toward the fingers.
_WRIST_CAMERA_M, _WRIST_CAMERA_AXES, _WRIST_CAMERA_FOVY_DEG = (0.06, 0, 0.1), (0, -1, 0, 0.5, 0, 0.866), 70

# Name: link, the two ends and the radius, in metres. Limbs are given for the left side.
_Capsule = tuple[str, tuple[float, ...], tuple[float, ...], float]
_TRUNK_CAPSULES: dict[str, _Capsule] = {
    "pelvis": ("pelvis", (0, 0, -0.075), (0, 0, -0.085), 0.07),
    "torso": ("torso_link", (0.01, 0, 0.08), (0.01, 0, 0.2), 0.09),
    "head": ("torso_link", (0, 0, 0.42), (0, 0, 0.44), 0.06),
}
_LIMB_CAPSULES: dict[str, _Capsule] = {
    "hip": ("hip_roll_link", (0.02, 0, 0), (0.02, 0, -0.08), 0.06),
    "thigh": ("hip_yaw_link", (0, 0, -0.03), (-0.06, 0, -0.17), 0.055),
    "shin": ("knee_link", (0.01, 0, 0), (0.01, 0, -0.26), 0.043),
    "upper_arm": ("shoulder_yaw_link", (0, 0, -0.08), (0, 0, 0), 0.035),
    "forearm": ("elbow_link", (-0.01, 0, -0.01), (0.19, 0, -0.01), 0.035),
    "hand": ("wrist_yaw_link", (0.06, 0, 0), (0.15, -0.02, 0), 0.035),
}
_HAND_EDGES_M = np.array([[(0.06, 0.002, z), (0.155, -0.028, z)] for z in (-0.028, 0.028)])
_HAND_EDGE_RADIUS_M = 0.016
# Neighbours whose capsules overlap though the real parts do not.
_NEVER_COLLIDE = (
    ("pelvis", "{}_hip_roll_link"),
    ("{}_elbow_link", "{}_wrist_yaw_link"),
    ("{}_knee_link", "{}_ankle_roll_link"),
)


def build_spec(*, meshes: bool = False) -> mujoco.MjSpec:
    """The robot on a floor. Meshes, light and tiles are only for pictures."""
    spec = mujoco.MjSpec.from_string(urdf_text(meshes))
    spec.option.timestep, spec.option.integrator = TIMESTEP_S, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    for geom in spec.geoms:
        geom.group = VISUAL_GROUP
    spec.body("pelvis").add_freejoint(name="root")
    _add_motors(spec)
    _add_collision_shapes(spec)
    for name, (link, position_m) in g1.LANDMARKS_M.items():
        spec.body(link).add_site(name=name, pos=position_m, group=5)
    # MuJoCo's cameras look along -z; the URDF's looks along x.
    spec.body("d435_link").add_camera(name="head", xyaxes=[0, -1, 0, 0, 0, 1], fovy=_HEAD_CAMERA_FOVY_DEG)
    for side in SIDES:
        spec.body(f"{side}_wrist_yaw_link").add_camera(
            name=f"{side}_wrist", pos=_WRIST_CAMERA_M, xyaxes=_WRIST_CAMERA_AXES, fovy=_WRIST_CAMERA_FOVY_DEG
        )
    spec.worldbody.add_geom(name="floor", type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1], condim=3)
    if meshes:
        thin_meshes(spec)
        _add_scenery(spec)
    return spec


def build_model(*, meshes: bool = False) -> mujoco.MjModel:
    """qpos is the pelvis's position and quaternion, then the joints in Unitree's order; so is ctrl, less the pelvis."""
    return build_spec(meshes=meshes).compile()


def flatten_hands(spec: mujoco.MjSpec) -> None:
    """Gives each rubber hand two edges in place of its one capsule, which would roll on whatever it held."""
    for side, sign in zip(SIDES, (1, -1), strict=True):
        spec.delete(spec.geom(f"{side}_hand"))
        for edge, ends_m in enumerate(_HAND_EDGES_M):
            _add_capsule(
                spec, f"{side}_hand{edge}", f"{side}_wrist_yaw_link", ends_m * (1, sign, 1), _HAND_EDGE_RADIUS_M
            )


def robot_indices(model: mujoco.MjModel) -> tuple[Array, Array]:
    """Where in qpos the pelvis and the 29 joints are, and the Dex3's fingers if it has them."""
    address = {model.joint(joint).name: at for joint, at in enumerate(model.jnt_qposadr)}
    fingers = [address[name] for name in DEX3_JOINT_NAMES if name in address]
    return np.array([*range(7), *(address[name] for name in g1.JOINT_NAMES)]), np.array(fingers, int)


def urdf_text(meshes: bool, *, dex3: bool = False) -> str:
    robot = ElementTree.parse(g1.urdf_path(dex3=dex3)).getroot()
    for link in robot.iter("link"):
        for shape in link.findall("collision") + ([] if meshes else link.findall("visual")):
            link.remove(shape)
    robot[:] = [part for part in robot if part.tag != "mujoco"]
    options = ElementTree.SubElement(robot, "mujoco")
    ElementTree.SubElement(options, "compiler", discardvisual="false", fusestatic="false")
    for mesh in robot.iter("mesh"):
        mesh.set("filename", str(g1.packages_dir() / mesh.attrib["filename"].removeprefix("package://")))
    return ElementTree.tostring(robot, "unicode")


def _add_motors(spec: mujoco.MjSpec) -> None:
    for index, name in enumerate(g1.JOINT_NAMES):
        limit_nm = (-g1.TORQUE_LIMIT_NM[index], g1.TORQUE_LIMIT_NM[index])
        joint = spec.joint(name)
        joint.armature, joint.actfrcrange = g1.ARMATURE_KG_M2[index], limit_nm
        motor = spec.add_actuator(name=name, target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT, forcerange=limit_nm)
        motor.set_to_position(kp=g1.KP_NM_RAD[index], kv=g1.KD_NM_S_RAD[index])


def _add_capsule(spec: mujoco.MjSpec, name: str, link: str, ends_m: Array, radius_m: float) -> mujoco.MjsGeom:
    return spec.body(link).add_geom(
        name=name,
        type=mujoco.mjtGeom.mjGEOM_CAPSULE,
        fromto=ends_m.ravel(),
        size=[radius_m, 0, 0],
        group=COLLISION_GROUP,
        condim=1,
        density=0,
    )


def _add_collision_shapes(spec: mujoco.MjSpec) -> None:
    add = partial(_add_capsule, spec)
    for name, (link, start, end, radius_m) in _TRUNK_CAPSULES.items():
        add(name, link, np.array([start, end]), radius_m)
    for side, sign, foot in zip(("left", "right"), (1, -1), g1.FOOT_LINKS, strict=True):
        for name, (link, start, end, radius_m) in _LIMB_CAPSULES.items():
            add(f"{side}_{name}", f"{side}_{link}", np.array([start, end]) * (1, sign, 1), radius_m)
        for edge, corners_m in enumerate(g1.SOLE_CORNERS_M.reshape(2, 2, 3)):
            sole = add(f"{side}_sole{edge}", foot, corners_m + np.array([0, 0, _SOLE_RADIUS_M]), _SOLE_RADIUS_M)
            sole.condim, sole.priority, sole.friction = 3, 1, (0.8, 0.005, 0.0001)
        for first, second in _NEVER_COLLIDE:
            spec.add_exclude(bodyname1=first.format(side), bodyname2=second.format(side))


def thin_meshes(spec: mujoco.MjSpec) -> None:
    for mesh in spec.meshes:
        vertices_m, faces = thinned_mesh(Path(mesh.file))
        mesh.file, mesh.uservert, mesh.userface = "", vertices_m.ravel(), faces.ravel()


def _add_scenery(spec: mujoco.MjSpec) -> None:
    spec.add_texture(
        name="tiles",
        type=mujoco.mjtTexture.mjTEXTURE_2D,
        builtin=mujoco.mjtBuiltin.mjBUILTIN_CHECKER,
        rgb1=(0.27, 0.33, 0.42),
        rgb2=(0.33, 0.39, 0.48),
        width=256,
        height=256,
    )
    tiles = spec.add_material(name="tiles", texrepeat=(2, 2), texuniform=True, specular=0)
    tiles.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = "tiles"
    spec.geom("floor").material = "tiles"
    spec.add_texture(
        name="sky",
        type=mujoco.mjtTexture.mjTEXTURE_SKYBOX,
        builtin=mujoco.mjtBuiltin.mjBUILTIN_FLAT,
        rgb1=_SKY_RGB,
        rgb2=_SKY_RGB,
        width=1,
        height=6,
    )
    spec.worldbody.add_light(type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, dir=(-0.3, 0.2, -1), castshadow=False)
    spec.stat.extent = 1.0  # so that the distances below are in metres
    visual = spec.visual
    visual.map.znear, visual.map.zfar, visual.rgba.haze = 0.03, 20, (*_SKY_RGB, 1)
    visual.headlight.ambient, visual.headlight.diffuse = (0.3, 0.3, 0.3), (0.6, 0.6, 0.6)
    visual.quality.numslices, visual.quality.numstacks = 12, 4
