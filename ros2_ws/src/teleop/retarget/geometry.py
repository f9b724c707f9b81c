"""The G1's limbs and collision capsules, read from the MuJoCo model into records that compiled code can take."""

from dataclasses import dataclass
from functools import cache

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from teleop.record import Array
from teleop.robot import g1
from teleop.robot.mujoco_model import COLLISION_GROUP, build_model

LEGS, ARMS = slice(0, 2), slice(2, 4)  # of the four limbs; left, then right
WAIST = slice(g1.JOINT_NAMES.index("waist_yaw_joint"), g1.JOINT_NAMES.index("waist_pitch_joint") + 1)
HINGE = 3  # the knee's or elbow's place in its limb
TOE_M = g1.SOLE_CORNERS_M[1::2].mean(0)
HEEL_M = g1.SOLE_CORNERS_M[::2].mean(0)
LIMIT_MARGIN_RAD = 0.02

LIMB = np.dtype(
    [
        ("first", "i8"),  # of its joints, in Unitree's order
        ("joints", "i8"),
        ("is_arm", "i8"),
        ("offset_m", "f8", (7, 3)),  # each joint in the link before
        ("mount", "f8", (7, 4)),
        ("axis", "f8", (7, 3)),
        ("range_rad", "f8", (7, 2)),
        ("tip_m", "f8", 3),  # the palm or the toe, in the last link
        # The ideal limb: a ball joint, a hinge about y and a ball joint, with two bones between.
        ("root_m", "f8", 3),
        ("bones_m", "f8", 2),
        ("end_to_tip_m", "f8", 3),
        ("skew_rad", "f8", 3),  # how far the second joint is mounted askew
        ("upper_rad", "f8"),  # the upper bone's angle about y from straight down, in the third link
        ("hinge_mount_rad", "f8"),
        ("straight_rad", "f8"),
        ("bend_sign", "f8"),
        ("capsules", "i8", 2),  # first, and one past the last
        ("pairs", "i8", 2),
    ]
)
CAPSULE = np.dtype(
    [("limb", "i8"), ("link", "i8"), ("middle_m", "f8", 3), ("half_m", "f8", 3), ("radius_m", "f8"), ("bound_m", "f8")]
)


@dataclass(frozen=True)
class Geometry:
    limbs: Array  # 4 of LIMB
    capsules: Array  # of CAPSULE. The trunk's come first, with limb -1 and link 0 (pelvis) or 1 (torso).
    pairs: Array  # a limb's capsule, and one that it must keep clear of
    range_rad: Array  # 29 × 2, less the margin
    waist_m: Array  # the torso's origin in the waist's first link
    hips_m: Array  # midway between the hips, in the pelvis


@cache
def geometry() -> Geometry:
    model = build_model()
    range_rad = model.jnt_range[1:] + np.array([LIMIT_MARGIN_RAD, -LIMIT_MARGIN_RAD])
    chains = [model.jnt_bodyid[1:][_joints(side, part)] for part in ("hip", "shoulder") for side in ("left", "right")]
    limbs = np.zeros(4, LIMB)
    tips_m = (TOE_M, TOE_M, g1.LANDMARKS_M["left_palm"][1], g1.LANDMARKS_M["right_palm"][1])
    for limb, links, tip_m in zip(limbs, chains, tips_m, strict=True):
        count, joints = len(links), model.body_jntadr[links]
        limb["first"], limb["joints"], limb["tip_m"] = joints[0] - 1, count, tip_m
        limb["offset_m"][:count], limb["mount"][:count] = model.body_pos[links], model.body_quat[links]
        limb["axis"][:count], limb["range_rad"][:count] = model.jnt_axis[joints], range_rad[joints - 1]
        _idealise(limb)
    capsules = _capsules(model, chains)
    pairs = _pairs(capsules)
    for index, limb in enumerate(limbs):
        limb["capsules"] = np.searchsorted(capsules["limb"], (index, index + 1))
        limb["pairs"] = np.searchsorted(capsules["limb"][pairs[:, 0]], (index, index + 1))
    waist_m = model.body("waist_roll_link").pos.copy()
    return Geometry(limbs, capsules, pairs, range_rad, waist_m, limbs["root_m"][LEGS].mean(0))


def _joints(side: str, part: str) -> slice:
    first = g1.JOINT_NAMES.index(f"{side}_{part}_pitch_joint")
    return slice(first, first + (6 if part == "hip" else 7))


def _idealise(limb: np.void) -> None:
    offsets_m, mounts = limb["offset_m"], Rotation.from_quat(limb["mount"][: HINGE + 1], scalar_first=True)
    is_arm = limb["is_arm"] = limb["joints"] == 7
    end = 5 if is_arm else 4  # the wrist's or the ankle's pitch joint
    on_axis_m = offsets_m[1] * limb["axis"][0]
    upper_m = mounts[1].inv().apply(offsets_m[1] - on_axis_m) + offsets_m[2] + offsets_m[3]
    lower_m = offsets_m[HINGE + 1 : end + 1].sum(0)
    upper_rad, lower_rad = (np.arctan2(-bone[0], -bone[2]) for bone in (upper_m, lower_m))
    limb["root_m"] = offsets_m[0] + mounts[0].apply(on_axis_m)
    limb["bones_m"] = [np.hypot(bone[0], bone[2]) for bone in (upper_m, lower_m)]
    limb["end_to_tip_m"] = offsets_m[end + 1] + limb["tip_m"]
    limb["skew_rad"], limb["hinge_mount_rad"] = mounts[1].as_rotvec(), mounts[HINGE].as_rotvec()[1]
    limb["upper_rad"], limb["straight_rad"] = upper_rad, upper_rad - lower_rad - limb["hinge_mount_rad"]
    limb["bend_sign"] = -1 if is_arm else 1


def _capsules(model: mujoco.MjModel, chains: list[Array]) -> Array:
    places = {body: (limb, link) for limb, bodies in enumerate(chains) for link, body in enumerate(bodies)}
    places |= {model.body("pelvis").id: (-1, 0), model.body("torso_link").id: (-1, 1)}
    rows = []
    for geom in np.flatnonzero(model.geom_group == COLLISION_GROUP):
        radius_m, half_length_m = model.geom_size[geom, :2]
        half_m = Rotation.from_quat(model.geom_quat[geom], scalar_first=True).apply([0, 0, half_length_m])
        rows.append((*places[model.geom_bodyid[geom]], model.geom_pos[geom], half_m, radius_m, model.geom_rbound[geom]))
    return np.array(sorted(rows, key=lambda row: row[:2]), CAPSULE)


def _pairs(capsules: Array) -> Array:
    """A leg keeps clear of the other leg, and an arm of everything but itself."""
    own, other = capsules["limb"][:, None], capsules["limb"]
    below_hip = capsules["link"][:, None] > 1
    legs = (own >= 0) & (own < ARMS.start) & (other == 1 - own) & below_hip
    return np.ascontiguousarray(np.argwhere(legs | ((own >= ARMS.start) & (other != own))))
