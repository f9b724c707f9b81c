"""A whole streamed skeleton as samples: a marker suit's, or a headset's body tracking."""

import math

import numpy as np

from teleop.errors import TeleopError
from teleop.human.formats.names import ARM, LEG, SIDES
from teleop.human.live import gate
from teleop.human.live.bones import NEEDED, ROW
from teleop.human.live.fit import Fit, upright_axes
from teleop.human.live.hold import Hold
from teleop.human.sample import Sample
from teleop.human.skeleton import HEAD
from teleop.record import Array

HOLD_S = 1.0
_HEAD, _ENDS = ROW["head"], [ROW[joint] for joint in ("head", "left_wrist", "right_wrist")]
_ANKLES = [ROW[f"{side}_ankle"] for side in SIDES]
_LIMBS = [[ROW[f"{side}_{joint}"] for joint in limb] for side in SIDES for limb in (LEG, ARM)]
_HOW = "Stand tall with both arms straight out to the sides, palms down, for one second."


class Suit:
    """`notice` says what the person must do, if anything. Rows are those of `bones.choose_bones`."""

    def __init__(self, *, floor_at_zero: bool) -> None:
        self.notice, self._floor_at_zero = "", floor_at_zero
        self._gate, self._hold = gate.Gate(np.empty((0, 4))), Hold(HOLD_S)
        self._fit: Fit | None = None
        self._wanted, self._person = f"To calibrate: {_HOW}", 0
        self._head_s, self._doubted, self._swapped = -math.inf, False, False

    def sample(self, poses: Array, time_s: float, *, following: bool) -> Sample | None:
        """None without news of the head. The caller sets the sample's times."""
        if len(poses) != len(self._gate.jumped):
            self._gate = gate.Gate(np.array([gate.HEAD if row == _HEAD else gate.LIMB for row in range(len(poses))]))
            self._forget(f"To calibrate: {_HOW}")
        sound = self._gate.sound(poses, time_s)
        self._watch_head(sound[_HEAD] and self._gate.moved[_HEAD], time_s)
        if following:
            self._hold.restart()
        else:
            self._calibrate(np.where(sound[:, None], poses, np.nan), time_s)
        self.notice = self._advice(poses, sound)
        if self._head_s < time_s:  # also for a mere repeat, which would stop and then jerk the robot
            return None
        if self._fit and not self._doubted:
            if not following:
                self._fit.place_spine(poses, sound)
            sample = self._fit.sample(poses, sound, time_s)
        else:  # a head alone, so that the console asks for a T-pose
            sample = Sample(turns_wxyz=(1, 0, 0, 0))
            sample.seen[HEAD] = 1
        sample.present, sample.person = 1, self._person
        return sample

    @property
    def calibrated(self) -> bool:
        return self._fit is not None

    def _watch_head(self, sound: bool, time_s: float) -> None:
        """A head that leaps and stays is another person, or other axes. After a mere gap it may be."""
        gap_s = time_s - self._head_s
        self._swapped |= bool(self._gate.jumped[_HEAD]) and gap_s < gate.FROZEN_S
        if not sound:
            return
        if gap_s >= gate.DOUBT_S and self._fit:
            if self._swapped:
                self._forget(f"The skeleton jumped, so it may be somebody else. {_HOW}")
            else:
                self._doubted, self._person = True, self._person + 1
        self._head_s, self._swapped = time_s, False

    def _calibrate(self, poses: Array, time_s: float) -> None:
        if self._doubted and self._fit and self._fit.recognises(poses):
            self._doubted = False
        axes = upright_axes(poses) if np.isfinite(poses[: len(NEEDED)]).all() else None
        ends = None
        if axes is not None:
            ends = poses[_ENDS, :3] @ axes.T
            ends[:, 2] -= poses[_ANKLES, :3].mean(0) @ axes[2]
        if (held := self._hold.update(poses, ends, time_s)) is not None and axes is not None:
            self._forget("")
            try:
                self._fit = Fit(held, axes, floor_at_zero=self._floor_at_zero)
            except TeleopError as error:
                self._wanted = f"Cannot calibrate: {error}"

    def _forget(self, wanted: str) -> None:
        self._fit, self._doubted, self._wanted, self._person = None, False, wanted, self._person + 1

    def _advice(self, poses: Array, sound: Array) -> str:
        if self._fit and sound[_HEAD]:
            return "Stand upright, or hold a T-pose." if self._doubted else ""
        if not self._fit:
            lengths = np.linalg.norm(np.diff(poses[_LIMBS, :3], axis=1), axis=2)
            if lengths.min() < 0.3 * lengths.max():
                return "The limbs are not a person's. Stream global poses (in Motive, Skeleton Coordinates: Global)."
        if hidden := [joint for joint in NEEDED if not sound[ROW[joint]]]:
            return "The skeleton is hidden or frozen." if len(hidden) > 3 else f"Not tracked: {', '.join(hidden)}."
        if upright_axes(poses) is None:
            return "To calibrate, stand upright. The system's up axis must be y or z."
        return self._wanted
