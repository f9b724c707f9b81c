"""From postures to the 22 joints of a robot-sized person. Each frame is solved by itself, all at once."""

import numpy as np
from scipy.spatial.transform import Rotation

from teleop.human.procedural.action import LEFTWARD, SIDES, Posture, ease
from teleop.human.skeleton import JOINTS, ROBOT_HEAD_HEIGHT_M, SEGMENTS
from teleop.record import Array

STANCE_M = 0.09  # from the midline to each ankle
_THIGH_M, _SHIN_M, _UPPER_ARM_M, _FOREARM_M = 0.32, 0.315, 0.22, 0.2
ARM_M = _UPPER_ARM_M + _FOREARM_M
_HIP_HEIGHT_M, _HIP_HALF_WIDTH_M, _ANKLE_HEIGHT_M, _TOE_OUT_RAD = 0.685, 0.07, 0.056, 0.08
_STRAIGHTEST = 0.9995  # of a limb's length
_WAIST_M, _SHOULDER_M = 0.15, np.array([0, 0.14, 0.26])  # the waist over the hips, and the left shoulder from it
_FROM_WAIST_M = {
    "spine2": (0, 0, 0.1),
    "spine3": (0, 0, 0.17),
    "neck": (0, 0, 0.31),
    "head": (0, 0, ROBOT_HEAD_HEIGHT_M - _HIP_HEIGHT_M - _WAIST_M),
    "left_collar": (0, 0.05, 0.26),
    "right_collar": (0, -0.05, 0.26),
    "left_shoulder": _SHOULDER_M,
    "right_shoulder": _SHOULDER_M * (1, -1, 1),
}
UPRIGHT_SHOULDERS_M = np.outer(LEFTWARD, _SHOULDER_M * (0, 1, 0)) + np.array(
    [0, 0, _HIP_HEIGHT_M + _WAIST_M + _SHOULDER_M[2]]
)
_BACK = np.array([-1.0, 0.0, 0.0])

Joints = dict[str, Array]
Segments = dict[str, Rotation]


def solve(rows: Array) -> tuple[Array, Array]:
    """World positions of skeleton.JOINTS and orientations (w, x, y, z) of skeleton.SEGMENTS."""
    place = Posture.column(rows, "place")
    facing, origin_m = _turned(place[:, 2]), place * (1, 1, 0)
    joints, segments = _in_heading_frame(rows)
    positions_m = np.stack([joints[name] for name in JOINTS], 1) @ facing.inv().as_matrix() + origin_m[:, None]
    return positions_m, np.stack([(facing * segments[name]).as_quat(scalar_first=True) for name in SEGMENTS], 1)


def shoulders_m(posture: Posture) -> Array:
    """Left and right, in the frame of Posture.wrists_m."""
    joints, _ = _in_heading_frame(posture.data[None])
    return np.concatenate([joints[f"{side}_shoulder"] for side in SIDES]) - [*posture.lean_m, 0]


def _in_heading_frame(rows: Array) -> tuple[Joints, Segments]:
    joints: Joints = {}
    segments: Segments = {}
    _place_feet(rows, joints, segments)
    stride_m = joints["left_ankle"][:, 0] - joints["right_ankle"][:, 0]
    _place_trunk(rows, stride_m, joints, segments)
    for index, side in enumerate(SIDES):
        forward = segments[f"{side}_foot"].apply([1, 0.1 * LEFTWARD[index], 0.3])
        joints[f"{side}_knee"] = middle_joint(
            joints[f"{side}_hip"], joints[f"{side}_ankle"], _THIGH_M, _SHIN_M, forward
        )
        _place_arm(rows, index, stride_m, joints, segments)
    return joints, segments


def _place_feet(rows: Array, joints: Joints, segments: Segments) -> None:
    place = Posture.column(rows, "place")
    for index, (side, sign) in enumerate(zip(SIDES, LEFTWARD, strict=True)):
        offset = Posture.column(rows, "foot_places")[:, index] - place
        ankle_m = _turned(-place[:, 2]).apply(offset) + _turned(offset[:, 2]).apply([-0.03, sign * STANCE_M, 0])
        ankle_m[:, 2] = _ANKLE_HEIGHT_M + Posture.column(rows, "lift_m")[:, index]
        foot = segments[f"{side}_foot"] = _turned(offset[:, 2] + sign * _TOE_OUT_RAD)
        joints[f"{side}_ankle"], joints[f"{side}_toe"] = ankle_m, ankle_m + foot.apply([0.1, 0, -0.04])


def _place_trunk(rows: Array, stride_m: Array, joints: Joints, segments: Segments) -> None:
    squat_m = Posture.column(rows, "squat_m")
    bow_rad, twist_rad = 1.6 * squat_m + Posture.column(rows, "bow_rad"), Posture.column(rows, "twist_rad")
    tilt = Rotation.from_rotvec(np.outer(Posture.column(rows, "tilt_rad"), _BACK))
    pelvis = segments["pelvis"] = _turned(-0.2 * stride_m + 0.6 * twist_rad, 0.6 * bow_rad)
    chest = segments["chest"] = _turned(0.12 * stride_m + twist_rad, bow_rad) * tilt
    segments["head"] = _turned(Posture.column(rows, "look_rad") + twist_rad, 0.6 * bow_rad)

    hips_m = np.column_stack([Posture.column(rows, "lean_m"), np.full(len(rows), _HIP_HEIGHT_M)])
    hips_m[:, 0] -= 0.12 * (np.sin(bow_rad) + squat_m)  # back, to keep the weight over the feet
    across_m = pelvis.apply([0, _HIP_HALF_WIDTH_M, 0])
    drops_m = [squat_m]
    for side, sign in zip(SIDES, LEFTWARD, strict=True):
        leg_m = hips_m + sign * across_m - joints[f"{side}_ankle"]
        tallest_m = np.sqrt((0.994 * (_THIGH_M + _SHIN_M)) ** 2 - leg_m[:, 0] ** 2 - leg_m[:, 1] ** 2)
        drops_m.append(np.maximum(leg_m[:, 2] - tallest_m, 0))
    hips_m[:, 2] -= np.linalg.norm(drops_m, axis=0)  # a smooth maximum, so that both feet stay within reach

    joints["left_hip"], joints["right_hip"] = hips_m + across_m, hips_m - across_m
    joints["pelvis"] = hips_m + pelvis.apply([0, 0, 0.06])
    joints["spine1"] = hips_m + pelvis.apply([0, 0, _WAIST_M])
    joints.update({name: joints["spine1"] + chest.apply(offset_m) for name, offset_m in _FROM_WAIST_M.items()})


def _place_arm(rows: Array, index: int, stride_m: Array, joints: Joints, segments: Segments) -> None:
    side, sign = SIDES[index], LEFTWARD[index]
    shoulder_m = joints[f"{side}_shoulder"]
    aim, length_m = _aim_arm(rows, index, stride_m, shoulder_m)
    wrist_m, outside = shoulder_m + aim * length_m, _elbow_direction(aim, sign)
    elbow_m = middle_joint(shoulder_m, wrist_m, _UPPER_ARM_M, _FOREARM_M, outside)
    joints[f"{side}_elbow"], joints[f"{side}_wrist"] = elbow_m, wrist_m
    # Unturned, the hand continues the forearm and the thumb points the way that the elbow closes.
    along, back_of_hand = sign * (wrist_m - elbow_m) / _FOREARM_M, sign * np.cross(aim, outside)
    unturned = Rotation.from_matrix(np.stack([np.cross(along, back_of_hand), along, back_of_hand], -1))
    segments[f"{side}_hand"] = unturned * _turned(0 * stride_m, Posture.column(rows, "pronation_rad")[:, index])


def _aim_arm(rows: Array, index: int, stride_m: Array, shoulder_m: Array) -> tuple[Array, Array]:
    """The direction and distance from shoulder to wrist."""
    sign, raised = LEFTWARD[index], Posture.column(rows, "raised")[:, index, None]
    # A hanging arm swings against its leg, and comes forward in a squat.
    swing_rad = 0.1 - 0.7 * sign * stride_m + 2.6 * Posture.column(rows, "squat_m")
    hanging = _unit(np.column_stack([np.sin(swing_rad), np.full(len(rows), 0.19 * sign), -np.cos(swing_rad)]))
    hanging_m = ARM_M * (0.97 - 0.05 * np.sin(swing_rad)[:, None])
    target_m = Posture.column(rows, "wrists_m")[:, index] - shoulder_m
    target_m[:, :2] += Posture.column(rows, "lean_m")
    from_shoulder_m = Posture.column(rows, "wrists_m")[:, index] - UPRIGHT_SHOULDERS_M[index]
    twist = _turned(Posture.column(rows, "twist_rad"))
    target_m += (twist.apply(from_shoulder_m) - target_m) * Posture.column(rows, "carried")[:, index, None]
    wanted_m = np.clip(np.linalg.norm(target_m, axis=1, keepdims=True), 0.14, _STRAIGHTEST * ARM_M)
    wanted = _unit(target_m)
    # On its way up the hand passes in front of the body, with the elbow bent.
    midway = raised * (1 - raised) * (1 - np.sum(hanging * wanted, 1, keepdims=True))
    aim = _unit(hanging + (wanted - hanging) * raised - midway * _BACK)
    return aim, (hanging_m + (wanted_m - hanging_m) * raised) * (1 - 0.4 * midway)


def _elbow_direction(aim: Array, sign: float) -> Array:
    """Back for an arm that hangs or is held out, down and out for one held forward, and down for a raised one."""
    easy = np.array([0, 0.64 * sign, -0.768])
    carried = _BACK + (easy + aim) * (aim[:, :1] / (1.001 + aim @ easy)[:, None])  # the shortest turn from `easy`
    carried = _unit(carried - aim * np.sum(carried * aim, 1, keepdims=True))
    swivel_rad = 1.1 * ease(aim[:, 2:] / 0.5)
    return np.cos(swivel_rad) * carried - sign * np.sin(swivel_rad) * np.cross(aim, carried)


def middle_joint(root_m: Array, tip_m: Array, first_m: float, second_m: float, toward: Array) -> Array:
    """The middle joint of a limb of two bones."""
    span_m = np.linalg.norm(tip_m - root_m, axis=1, keepdims=True)
    axis = (tip_m - root_m) / span_m
    along_m = (first_m**2 - second_m**2 + span_m**2) / (2 * span_m)
    aside = _unit(toward - axis * np.sum(toward * axis, 1, keepdims=True))
    return root_m + axis * along_m + aside * np.sqrt(first_m**2 - along_m**2)


def _turned(yaw_rad: Array, pitch_rad: Array | float = 0.0) -> Rotation:
    (cz, sz), (cy, sy) = ((np.cos(angle / 2), np.sin(angle / 2)) for angle in (yaw_rad, pitch_rad))
    return Rotation.from_quat(np.column_stack([cz * cy, -sz * sy, cz * sy, sz * cy]), scalar_first=True)


def _unit(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
