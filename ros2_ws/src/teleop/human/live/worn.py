"""A headset with controllers or hands as samples, with a body from any worn trackers or tracked joints."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from teleop.human.formats.geometry import Z, frame_from_left
from teleop.human.live import gate
from teleop.human.live.hold import Hold
from teleop.human.playback import Playback
from teleop.human.procedural import TPose, compose
from teleop.human.sample import Sample
from teleop.human.skeleton import ANKLES, HAND_TURNS, HEAD, HEAD_TURN, HIPS, KNEES, PELVIS_TURN, POINTS, WRISTS
from teleop.human.xr import GRIPS, HANDS, HEADSET, ROWS_TO_WORLD, WORLD_FROM_XR, Mount
from teleop.record import Array

HOLD_S = 0.5  # then the descriptor node's own second starts, with the ankles known
NEAREST_M = 0.35  # a tracker farther than this from its joint is not worn there
BODY_POINTS = POINTS[1:WRISTS]
_PAIRS = (("ankle", "ankle"), ("foot", "ankle"), ("knee", "knee"), ("elbow", "elbow"))
# Each tracker's role, best first, and the points that it carries.
TRACKERS = {"waist": ("left_hip", "right_hip"), "chest": ("spine2",)} | {
    f"{side}_{role}": (f"{side}_{point}",) for role, point in _PAIRS for side in ("left", "right")
}
# In OpenXR's axes. Of a side's grip and hand, at most one is seen.
ROWS = ("head", "left_grip", "right_grip", "left_hand", "right_hand", "pelvis", *BODY_POINTS, *TRACKERS)
PELVIS_ROW, BODY_ROWS, TRACKER_ROWS = 5, 6, 6 + len(BODY_POINTS)
_ENDS = [(HEAD, HEAD_TURN, HEADSET)]
_ENDS += [(WRISTS + side, HAND_TURNS + side, mounts[side]) for mounts in (GRIPS, HANDS) for side in (0, 1)]


class Worn:
    """Size and floor are left to the descriptor node. `notice` says what became of the trackers."""

    calibrated = True

    def __init__(self) -> None:
        self.notice = ""
        self._gate = gate.Gate(np.array([gate.ANY if row < PELVIS_ROW else gate.LIMB for row in range(len(ROWS))]))
        self._hold = Hold(HOLD_S)
        self._mounts: dict[int, tuple[int, Mount]] = {}  # for a point, the row that carries it
        self._pelvis: tuple[int, Mount] | None = None

    def sample(self, poses: Array, time_s: float, *, following: bool) -> Sample:
        sound = self._gate.sound(poses, time_s)
        sample = Sample(present=sound[0], turns_wxyz=(1, 0, 0, 0))
        points_m, turns, seen = sample.points_m, sample.turns_wxyz, sample.seen
        for row, (point, turn, mount) in enumerate(_ENDS):
            if sound[row]:
                (points_m[point], turns[turn]), seen[point] = mount.joint_pose(poses[row, :3], poses[row, 3:]), 1
        if following:
            self._hold.restart()
        elif self._calibrate(np.where(sound[:, None], poses, np.nan), sample, time_s):
            seen[WRISTS:] = 0  # restarts the descriptor node's T-pose, which would average ankles that were not there
        if self._pelvis and sound[row := self._pelvis[0]]:
            turns[PELVIS_TURN] = self._pelvis[1].joint_pose(poses[row, :3], poses[row, 3:])[1]
            for point, (row, mount) in self._mounts.items():
                if sound[row]:
                    points_m[point], seen[point] = mount.joint_pose(poses[row, :3], poses[row, 3:])[0], 1
        return sample

    def _calibrate(self, poses: Array, sample: Sample, time_s: float) -> bool:
        """True if the body was fitted just now."""
        ends = [HEAD, WRISTS, WRISTS + 1]
        held = self._hold.update(poses, sample.points_m[ends] if sample.seen[ends].all() else None, time_s)
        if held is None:
            return False
        self._mounts, self._pelvis, self.notice = {}, None, ""
        worn = np.isfinite(held.sum((0, 2)))
        if not worn[PELVIS_ROW:].any():
            return False
        facing = frame_from_left((sample.points_m[WRISTS] - sample.points_m[WRISTS + 1]) * (1, 1, 0), Z)
        used, ignored = self._fit_trackers(poses, worn, _standing_m(sample.points_m[HEAD], facing), facing)
        if not self._pelvis and worn[PELVIS_ROW]:
            self._fit_joints(poses, worn, facing)
            used.append("body tracking")
        self.notice = f"The body is tracked by: {', '.join(used)}." if self._pelvis else "Legs need a waist tracker."
        if ignored:
            self.notice += f" Ignored, as not worn where their roles say: {', '.join(ignored)}."
        return True

    def _fit_trackers(self, poses: Array, worn: Array, model_m: Array, facing: Array) -> tuple[list[str], list[str]]:
        used, ignored = [], []
        at_m = {role: poses[row, :3] @ ROWS_TO_WORLD for row, role in enumerate(TRACKERS, TRACKER_ROWS) if worn[row]}
        for role, tracker_m in at_m.items():
            row, points = TRACKER_ROWS + list(TRACKERS).index(role), [POINTS.index(name) for name in TRACKERS[role]]
            if math.dist(tracker_m, model_m[points].mean(0)) > NEAREST_M or _is_swapped(role, at_m, facing[:, 1]):
                ignored.append(role)
                continue
            used.append(role)
            for point in points:
                joint_m = model_m[point]
                if KNEES <= point < ANKLES + 2:  # people stand with their feet any way apart
                    joint_m = joint_m + facing[:, 1] * ((tracker_m - joint_m) @ facing[:, 1])
                self._mounts.setdefault(point, (row, _mount(poses[row], joint_m, facing)))
        self._pelvis = self._mounts.get(HIPS)
        return used, ignored

    def _fit_joints(self, poses: Array, worn: Array, facing: Array) -> None:
        self._pelvis = PELVIS_ROW, _mount(poses[PELVIS_ROW], np.zeros(3), facing)
        for row, point in enumerate(range(1, WRISTS), BODY_ROWS):
            if worn[row]:
                self._mounts.setdefault(point, (row, _mount(poses[row], poses[row, :3] @ ROWS_TO_WORLD, facing)))


def _standing_m(head_m: Array, facing: Array) -> Array:
    """The points of an average person in a T-pose, under this head, on the device's floor."""
    clip = compose([TPose(2.0)], fps=10)
    points_m = Playback(clip).sample(1.0).points_m
    return head_m + (points_m - points_m[HEAD]) @ facing.T * head_m[2] / points_m[HEAD, 2]


def _is_swapped(role: str, at_m: dict[str, Array], leftward: Array) -> bool:
    left, right = (at_m.get(f"{side}_{role.partition('_')[2]}") for side in ("left", "right"))
    return left is not None and right is not None and (left - right) @ leftward < 0


def _mount(pose: Array, joint_m: Array, facing: Array) -> Mount:
    """Fixes a joint, with the axes `facing`, to a tracker."""
    to_tracker = (WORLD_FROM_XR * Rotation.from_quat(pose[3:], scalar_first=True)).as_matrix().T
    return Mount(to_tracker @ (joint_m - pose[:3] @ ROWS_TO_WORLD), *(to_tracker @ facing).T)
