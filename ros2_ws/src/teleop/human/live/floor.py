"""A stream's floor, which follows the feet as a file's does (formats.placement), but cannot look ahead."""

import math

from teleop.human.formats.placement import LOWEST_STEP_M

_LEVEL_M, _AIRBORNE_M = 0.004, 0.04  # a sole nearer than the one changes nothing, nor does one above the other
_FOLLOW_S, _FASTEST_M_S, _LONGEST_STEP_S = 0.1, 0.03, 0.06


class Floor:
    """Capture floors slope, and a headset's drifts. It moves too slowly to go up with a jump."""

    def __init__(self, height_m: float) -> None:
        self.height_m, self._first_m, self._time_s = height_m, height_m, -math.inf

    def follow(self, sole_m: float, time_s: float) -> None:
        """`sole_m` is the height of the lower foot's sole."""
        step_s, self._time_s = min(time_s - self._time_s, _LONGEST_STEP_S), time_s
        gap_m = sole_m - self.height_m
        if abs(gap_m) > _LEVEL_M and gap_m < _AIRBORNE_M and abs(sole_m - self._first_m) < LOWEST_STEP_M:
            self.height_m += math.copysign(step_s * min((abs(gap_m) - _LEVEL_M) / _FOLLOW_S, _FASTEST_M_S), gap_m)
