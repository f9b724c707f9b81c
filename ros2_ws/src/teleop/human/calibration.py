"""An operator's size and floor, measured from a held T-pose."""

from dataclasses import dataclass, field

import numpy as np

from teleop import rotations as rot
from teleop.human.sample import Sample
from teleop.human.skeleton import ANKLES, HAND_TURNS, HEAD, HEAD_TURN, WRISTS
from teleop.record import Array

HOLD_S = 1.0
HEAD_HEIGHT_RANGE_M = (1.0, 2.1)
FLOOR_ERROR_LIMIT_M = 0.3  # past this the operator is seated or crouching, or the device has no floor
SPAN_PER_HEAD_HEIGHT = 0.9  # wrist to wrist; on average they are about 0.80 and 0.89 of stature
ANKLE_PER_HEAD_HEIGHT = 0.045
SPAN_TOLERANCE = 0.025
SAME_HEIGHT_M, TALLER_M = 0.03, 0.06
_STILL_M = 0.04
_HAND_TILT_LIMIT_RAD = 0.8
_NO_TURN = np.array([[1.0, 0, 0, 0]] * 2)


@dataclass(frozen=True)
class Calibration:
    head_height_m: float  # of the head joint above the true floor
    floor_m: float = 0.0  # the true floor, in the device's heights
    hand_corrections_wxyz: Array = field(default_factory=_NO_TURN.copy)  # how each controller sits in its hand

    @property
    def plausible(self) -> bool:
        low_m, high_m = HEAD_HEIGHT_RANGE_M
        return low_m <= self.head_height_m <= high_m and abs(self.floor_m) <= FLOOR_ERROR_LIMIT_M


class TPoseWatcher:
    """Gives one calibration each time that the operator holds a T-pose."""

    def __init__(self) -> None:
        self._held: list[Sample] = []
        self._done = False

    def update(self, sample: Sample) -> Calibration | None:
        if not _in_t_pose(sample):
            self._held, self._done = [], False
            return None
        if self._done:
            return None
        if self._held and np.abs(_ends_m(sample) - _ends_m(self._held[0])).max() > _STILL_M:
            self._held = []
        self._held.append(sample)
        if sample.motion_s - self._held[0].motion_s < HOLD_S:
            return None
        self._done = True
        return measure(np.mean([held.points_m for held in self._held], axis=0), sample.turns_wxyz, sample.seen)


class Recall:
    """Gives an earlier launch's calibration back once the operator has stood at its height, which tells most people,
    and a floor that has moved, apart. Somebody taller never gets it, even on bending down later."""

    def __init__(self, calibration: Calibration | None) -> None:
        self._calibration = calibration
        self._seen, self._since_s = "", 0.0

    def update(self, sample: Sample) -> Calibration | None:
        calibration = self._calibration
        if calibration is None:
            return None
        above_m = sample.points_m[HEAD, 2] - calibration.floor_m - calibration.head_height_m
        seen = "same" if abs(above_m) <= SAME_HEIGHT_M else "taller" if above_m > TALLER_M else ""
        seen = seen if sample.present and sample.seen[HEAD] else ""
        if seen != self._seen or sample.motion_s < self._since_s:
            self._seen, self._since_s = seen, sample.motion_s
        if not seen or sample.motion_s - self._since_s < HOLD_S:
            return None
        self._calibration = None
        return calibration if seen == "same" else None


def measure(points_m: Array, turns_wxyz: Array, seen: Array) -> Calibration:
    """Tracked ankles give the floor. Without them the device's floor counts as far as the arm span agrees with it."""
    head_m, across_m = points_m[HEAD, 2], points_m[WRISTS] - points_m[WRISTS + 1]
    if seen[ANKLES] and seen[ANKLES + 1]:
        height_m = (head_m - points_m[ANKLES : ANKLES + 2, 2].mean()) / (1 - ANKLE_PER_HEAD_HEIGHT)
    else:
        by_span_m = np.linalg.norm(across_m) / SPAN_PER_HEAD_HEIGHT
        height_m = np.clip(head_m, by_span_m * (1 - SPAN_TOLERANCE), by_span_m * (1 + SPAN_TOLERANCE))
    corrections = [_hand_correction(turns_wxyz[HAND_TURNS + hand], across_m) for hand in range(2)]
    return Calibration(float(height_m), float(head_m - height_m), np.array(corrections))


def _hand_correction(hand_wxyz: Array, leftward: Array) -> Array:
    """The least turn that lines the fingers up with the arms, whichever way the palm faces."""
    x, y, z = rot.rotate(rot.inverse(hand_wxyz), *(leftward / np.linalg.norm(leftward)))
    if y < np.cos(_HAND_TILT_LIMIT_RAD):  # a bent wrist, not a tilted controller
        return _NO_TURN[0]
    halfway = np.array([1 + y, z, 0, -x])
    return halfway / np.linalg.norm(halfway)


def _ends_m(sample: Sample) -> Array:
    return sample.points_m[[HEAD, WRISTS, WRISTS + 1]]


def _in_t_pose(sample: Sample) -> bool:
    """Both wrists far out to their own sides, at about shoulder height, in line with the head."""
    if not (sample.present and sample.seen[WRISTS] and sample.seen[WRISTS + 1]):
        return False
    head_m, left_m, right_m = _ends_m(sample)
    across_m, middle_m = left_m - right_m, (left_m + right_m) / 2 - head_m
    span_m = np.linalg.norm(across_m)
    _, leftward_m = rot.turn_xy(-rot.heading_of(sample.turns_wxyz[HEAD_TURN]), across_m[0], across_m[1])
    level = abs(across_m[2]) < 0.1 * span_m and -0.2 * span_m < middle_m[2] < 0.02 * span_m
    return bool(span_m > 0.7 and leftward_m > 0.5 * span_m and level and np.hypot(*middle_m[:2]) < 0.15 * span_m)
