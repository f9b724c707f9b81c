"""From a source's samples, whatever is wrong with them, to descriptors."""

import math

import numpy as np
from numba import njit

from teleop import rotations as rot
from teleop.human.calibration import Calibration, TPoseWatcher
from teleop.human.descriptor import Describer
from teleop.human.descriptor_layout import Descriptor, Problem
from teleop.human.sample import Sample
from teleop.human.skeleton import HAND_TURNS, HEAD, HEAD_TURN, HIPS, PELVIS_TURN, ROBOT_HEAD_HEIGHT_M, WRISTS
from teleop.human.stage import Stage
from teleop.human.wrists import Wrists
from teleop.record import Array

OLDEST_S = 0.25
EARLIEST_S = -0.05  # allows for an error in a headset's clock
SHORTEST_PERIOD_S = 0.001
# Robot-sized. The less of the body that is seen, the sooner a low head is taken for a headset being put down.
HIGHEST_HEAD_M, LOWEST_HEAD_M, LOWEST_WITHOUT_HIPS_M, LOWEST_WITHOUT_HANDS_M = 1.8, 0.4, 0.55, 0.8
BODY_REACH_M = 2.0  # of any point from the head, robot-sized
_LARGEST = 1e12  # past this, arithmetic loses its meaning before it overflows
_UNIT_TOLERANCE = 0.05  # files round their quaternions


class Tracker:
    def __init__(self) -> None:
        self.refused = 0
        self.calibration: Calibration | None = None
        self._uncalibrated = Problem.UNCALIBRATED
        self._watcher, self._describer = TPoseWatcher(), Describer()
        self._capture_s = self._motion_s = self._described_s = -math.inf
        self._origin, self._grip = 0.0, np.zeros(2)
        self._restart()

    def update(self, sample: Sample, now_s: float, *, following: bool) -> Descriptor | None:
        """None for a sample that is malformed, late or out of order. A T-pose calibrates unless `following`."""
        points_m, turns, seen = sample.points_m.copy(), sample.turns_wxyz.copy(), sample.seen.copy()
        capture_s, motion_s = sample.capture_s, sample.motion_s
        in_order = capture_s >= self._capture_s and motion_s >= self._motion_s + SHORTEST_PERIOD_S
        # A source's own timeline may start again, but only after a silence that has paused the robot.
        in_order = in_order or (capture_s > self._capture_s + 1 and not following)
        timely = EARLIEST_S <= now_s - capture_s <= OLDEST_S
        if not (in_order and timely and _well_formed(sample.data, turns, seen)):
            self.refused += 1
            return None
        self._capture_s, self._motion_s = capture_s, motion_s
        if not following:
            self._calibrate(sample)
        out = self._describe(sample, points_m, turns, seen)
        out.capture_s, out.live = capture_s, sample.live
        return out

    def _calibrate(self, sample: Sample) -> None:
        known_m = sample.head_height_m
        measured = Calibration(known_m) if known_m > 0 else self._watcher.update(sample)
        if measured is None or (known_m > 0 and self.calibration and self.calibration.head_height_m == known_m):
            return
        # A clip may be of any size, a doll's too; a failed T-pose must not leave an older operator's measures.
        self.calibration = measured if known_m > 0.1 or measured.plausible else None
        self._uncalibrated = Problem.ODD_SIZE
        self._restart()

    def _restart(self) -> None:
        self._stage, self._wrists = Stage(), Wrists()
        self._wrists.skip_blend()
        self._describer.reset()

    def _describe(self, sample: Sample, points_m: Array, turns: Array, seen: Array) -> Descriptor:
        calibration, motion_s = self.calibration, sample.motion_s
        if not (sample.present and seen[HEAD]):
            return Descriptor(problem=Problem.ABSENT, head_height_m=calibration.head_height_m if calibration else 0)
        if calibration is None:
            return Descriptor(problem=self._uncalibrated)
        scale, lift_m = ROBOT_HEAD_HEIGHT_M / calibration.head_height_m, self._stage.placement[2]
        if not _scale_and_check(points_m, turns, seen, calibration.floor_m, scale, lift_m):
            return Descriptor(problem=Problem.IMPLAUSIBLE, head_height_m=calibration.head_height_m)
        if calibration.hand_corrections_wxyz is not None:
            _correct_hands(turns, calibration.hand_corrections_wxyz)

        dt_s, self._described_s = min(1.0, motion_s - self._described_s), motion_s
        if dt_s <= 0:  # the timeline started again
            dt_s = 1.0
            self._describer.reset()
        self._wrists.mend(points_m, turns, seen, dt_s, live=sample.live > 0, clutch=sample.clutch > 0)
        recentred, self._origin = sample.origin != self._origin, sample.origin
        if self._stage.place(points_m, turns, sample.walk, dt_s, recentred=recentred):
            seen[HIPS] = 0  # the operator's own legs are not walking, so the policy must choose the steps
        out = self._describer.describe(motion_s, points_m, turns, seen)
        _update_grip(self._grip, sample.grip, self._wrists.tracked)
        out.grip, out.head_height_m = self._grip, calibration.head_height_m
        return out


@njit(cache=True)
def _well_formed(data: Array, turns: Array, seen: Array) -> bool:
    """Also normalises the rotations that are in use."""
    for value in data:
        if not abs(value) < _LARGEST:
            return False
    for k in range(len(seen)):
        seen[k] = seen[k] > 0
    used = ((PELVIS_TURN, seen[HIPS] * seen[HIPS + 1]), (HEAD_TURN, seen[HEAD]))
    for k, in_use in (*used, (HAND_TURNS, seen[WRISTS]), (HAND_TURNS + 1, seen[WRISTS + 1])):
        if in_use:
            norm = math.sqrt(turns[k, 0] ** 2 + turns[k, 1] ** 2 + turns[k, 2] ** 2 + turns[k, 3] ** 2)
            if abs(norm - 1) > _UNIT_TOLERANCE:
                return False
            rot.assign(turns[k], turns[k] / norm)
    return True


@njit(cache=True)
def _scale_and_check(points_m: Array, turns: Array, seen: Array, floor_m: float, scale: float, lift_m: float) -> bool:
    """Makes the pose robot-sized, hides stray points, and says whether a person could be wearing the headset."""
    for k, point_m in enumerate(points_m):
        point_m[0], point_m[1], point_m[2] = point_m[0] * scale, point_m[1] * scale, (point_m[2] - floor_m) * scale
        for axis in range(3):
            if abs(point_m[axis] - points_m[HEAD, axis]) > BODY_REACH_M:
                seen[k] = 0
    _, _, upright = rot.rotate(turns[HEAD_TURN], 0.0, 0.0, 1.0)
    without_hips_m = LOWEST_WITHOUT_HIPS_M if seen[WRISTS] or seen[WRISTS + 1] else LOWEST_WITHOUT_HANDS_M
    lowest_m = LOWEST_HEAD_M if seen[HIPS] and seen[HIPS + 1] else without_hips_m
    return lowest_m < points_m[HEAD, 2] + lift_m < HIGHEST_HEAD_M and upright > -0.8


@njit(cache=True)
def _correct_hands(turns: Array, corrections: Array) -> None:
    for hand in range(2):
        rot.assign(turns[HAND_TURNS + hand], rot.multiply(turns[HAND_TURNS + hand], corrections[hand]))


@njit(cache=True)
def _update_grip(grip: Array, measured: Array, tracked: Array) -> None:
    for hand in range(2):
        if tracked[hand]:  # a lost controller must not drop what the robot holds
            grip[hand] = min(1.0, max(0.0, measured[hand]))
