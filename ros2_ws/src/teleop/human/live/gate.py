"""Hides the poses that a system goes on sending when it has lost a segment or taken it for another."""

import numpy as np

from teleop.record import Array

FROZEN_S = 0.1  # a real measurement never repeats itself exactly for this long
DOUBT_S = 0.7  # long enough to pause the robot
_LONGEST_STEP_S = 0.06  # a gap must not hide a jump
# The most that a segment moves between two frames: metres, metres a second, radians, radians a second.
LIMB = (0.06, 12.0, 0.5, 40.0)
HEAD = (0.03, 4.5, 0.09, 14.0)  # under human.stage's, which would take the jump for a headset's re-centring
ANY = (np.inf, 0.0, np.inf, 0.0)


class Gate:
    """A row that jumps is hidden until it is back, or for DOUBT_S. `limits` has LIMB, HEAD or ANY for each row."""

    def __init__(self, limits: Array) -> None:
        rows = len(limits)
        self._base, self._rate = limits[:, ::2], limits[:, 1::2]
        self._raw_m, self._good = np.full((rows, 3), np.nan), np.full((rows, 7), np.nan)
        self._moved_s, self._good_s = np.zeros(rows), np.full(rows, -np.inf)
        self._time_s = -np.inf
        self.jumped, self.moved = np.zeros(rows, bool), np.zeros(rows, bool)

    @np.errstate(all="ignore")
    def sound(self, poses: Array, time_s: float) -> Array:
        """A flag for each row."""
        step_s, self._time_s = min(time_s - self._time_s, _LONGEST_STEP_S), time_s
        positions_m, turns = poses[:, :3], poses[:, 3:]
        self.moved = (positions_m != self._raw_m).any(1)
        self._moved_s[self.moved] = time_s
        self._raw_m = positions_m
        # Some systems put a lost segment at the origin, or give it no rotation at all.
        real = (np.abs((turns * turns).sum(1) - 1) < 0.02) & positions_m.any(1) & (np.abs(positions_m) < 1e6).all(1)
        real &= time_s - self._moved_s < FROZEN_S

        age_s = time_s - self._good_s
        steps_s = np.where(self.jumped, step_s, np.minimum(age_s, _LONGEST_STEP_S))
        most = self._base + self._rate * steps_s[:, None]
        moved_m = positions_m - self._good[:, :3]
        turned_rad = 2 * np.arccos(np.minimum(np.abs((turns * self._good[:, 3:]).sum(1)), 1))
        far = ((moved_m * moved_m).sum(1) > most[:, 0] ** 2) | (turned_rad > most[:, 1])
        self.jumped = real & far & (age_s < DOUBT_S)

        sound = real & ~self.jumped
        news = sound & self.moved
        self._good[news], self._good_s[news] = poses[news], time_s
        return sound
