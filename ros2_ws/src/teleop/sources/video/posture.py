"""The little that one camera tells of a body, and an average adult who takes that pose."""

import numpy as np
from scipy.spatial.transform import Rotation

from teleop.human.formats.geometry import X, Y, Z, across, frame_from_left, length, swing, unit
from teleop.human.formats.smpl import OFFSETS_M, T_POSE_AXES
from teleop.human.procedural.body import middle_joint
from teleop.human.skeleton import JOINT, JOINTS, PARENTS, POINTS
from teleop.record import Array, Record, Vector

_BONES_M = OFFSETS_M @ T_POSE_AXES  # each joint from its parent: forward, left, up
_LENGTHS_M = dict(zip(JOINTS, length(_BONES_M), strict=True))
ANKLE_M = 0.065
LEG_M = 0.992 * (_LENGTHS_M["left_knee"] + _LENGTHS_M["left_ankle"])  # standing
HEAD_HEIGHT_M = ANKLE_M + LEG_M + 0.68
_WEIGHT_M, _SOLE_M, _DOWN_M = 0.2, (0.04, 0), 0.1  # of the trunk from the hips, of a sole from its ankle, of a lift
_PELVIS_LEAN = 0.6  # of the trunk's
_ON_CHEST = ("spine2", "spine3", "neck", "head", "left_collar", "right_collar", "left_shoulder", "right_shoulder")


class Posture(Record):
    """In the frame of `place`, on the floor under the hips. Pairs are left, then right. Mixing two gives a third."""

    place = Vector(3)  # x, y and an unwrapped heading
    hips_m = Vector(1)  # their height
    ankles_m = Vector(2, 3)
    knees = Vector(2, 3)  # the way that each points
    trunk = Vector(3)  # from the hips to the shoulders
    shoulders = Vector(3)  # from the right one to the left
    arms = Vector(2, 2, 3)  # the directions of each upper arm and forearm
    seen = Vector(len(POINTS))

    @classmethod
    def at_ease(cls) -> "Posture":
        arms = [[(-0.05, 0.15 * side, -1), (0.25, 0.08 * side, -1)] for side in (1, -1)]
        ankles_m = [(0, 0.11 * side, ANKLE_M) for side in (1, -1)]
        return cls(hips_m=ANKLE_M + LEG_M, ankles_m=ankles_m, knees=X, trunk=Z, shoulders=Y, arms=unit(np.array(arms)))

    def off_balance_m(self) -> float:
        """Roughly how far the weight is from over the feet that are down."""
        weight_m, feet_m = _WEIGHT_M * self.trunk[:2], self.ankles_m[:, :2] + _SOLE_M
        down_m = feet_m[self.ankles_m[:, 2] < self.ankles_m[:, 2].min() + _DOWN_M]
        return float(length(np.linspace(down_m[0], down_m[-1], 9) - weight_m).min())


def solve(rows: Array) -> tuple[Array, Array]:
    """Postures as rows, to a clip's positions and orientations."""
    trunk = unit(Posture.column(rows, "trunk"))
    chest = frame_from_left(across(Posture.column(rows, "shoulders"), trunk), trunk)
    pelvis = frame_from_left(np.broadcast_to(Y, trunk.shape), Z + _PELVIS_LEAN * (trunk - Z))
    at = np.zeros((len(JOINTS), len(rows), 3))
    at[JOINT["pelvis"]] = Posture.column(rows, "hips_m") * Z - pelvis @ (_BONES_M[JOINT["left_hip"]] * (1, 0, 1))
    for name in ("left_hip", "right_hip", "spine1", *_ON_CHEST):
        joint = JOINT[name]
        at[joint] = at[PARENTS[joint]] + (pelvis if name.endswith("hip") else chest) @ _BONES_M[joint]
    hands = [_place_arm(at, rows, side, chest) for side in range(2)]
    for side in range(2):
        _place_leg(at, rows, side)
    feet = [np.broadcast_to(np.eye(3), chest.shape)] * 2
    place = Posture.column(rows, "place")
    heading = Rotation.from_rotvec(place[:, 2:] * Z).as_matrix()
    frames = heading[:, None] @ np.stack([pelvis, chest, chest, *hands, *feet], 1)
    orientations = Rotation.from_matrix(frames.reshape(-1, 3, 3)).as_quat(scalar_first=True).reshape(len(rows), -1, 4)
    return at.swapaxes(0, 1) @ heading.swapaxes(1, 2) + (place * (1, 1, 0))[:, None], orientations


def _place_arm(at: Array, rows: Array, side: int, chest: Array) -> Array:
    """Returns the hand's frame: in line with the forearm and untwisted, since hands are too small to be seen well."""
    axes, pointing = chest.transpose(2, 0, 1), chest[:, :, 1] * (1 - 2 * side)
    for bone, name in enumerate(("left_elbow", "left_wrist")):
        joint = JOINT[name] + side
        direction = unit(Posture.column(rows, "arms")[:, side, bone] + 1e-6 * pointing)
        at[joint] = at[PARENTS[joint]] + _LENGTHS_M[name] * direction
        axes, pointing = swing(axes, pointing, unit(direction + 1e-3 * axes[0])), direction
    return frame_from_left(axes[1], axes[2])


def _place_leg(at: Array, rows: Array, side: int) -> None:
    hip, knee, ankle, toe = (JOINT[f"left_{name}"] + side for name in ("hip", "knee", "ankle", "toe"))
    leg_m = Posture.column(rows, "ankles_m")[:, side] - at[hip]
    at[ankle] = at[hip] + unit(leg_m) * np.clip(length(leg_m), 0.15, 1.005 * LEG_M)[:, None]
    toward = Posture.column(rows, "knees")[:, side]
    at[knee] = middle_joint(at[hip], at[ankle], _LENGTHS_M["left_knee"], _LENGTHS_M["left_ankle"], toward)
    at[toe] = at[ankle] + _BONES_M[toe]
