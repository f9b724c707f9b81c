"""Finds a held T-pose in positions alone, before anything is known of the bones' axes or of the units."""

import math

import numpy as np

from teleop.record import Array

_STILL = 0.03  # of the arm span


class Hold:
    """Gives the frames of each T-pose once, when it has been held for `seconds`."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._frames: list[Array] = []
        self._ends, self._since_s, self._last_s, self._done = np.zeros((3, 3)), 0.0, -math.inf, False

    def update(self, poses: Array, ends: Array | None, time_s: float) -> Array | None:
        """`ends` are the head and the left and right wrists with z up from the feet; None if one is unseen."""
        gap_s, self._last_s = time_s - self._last_s, time_s
        if ends is None or not _is_t_pose(ends):
            self.restart()
        elif not self._done:
            moved = np.abs(ends - self._ends).max() > _STILL * math.dist(ends[1], ends[2])
            if moved or not self._frames or gap_s > self._seconds / 2:
                self._frames, self._ends, self._since_s = [], ends, time_s
            self._frames.append(poses)
            if time_s - self._since_s >= self._seconds:
                self._done = True
                return np.array(self._frames)
        return None

    def restart(self) -> None:
        self._frames, self._done = [], False


def _is_t_pose(ends: Array) -> bool:
    head, left, right = ends
    span, (x, y, z) = math.dist(left, right), (left + right) / 2 - head
    level = abs(left[2] - right[2]) < 0.1 * span and -0.2 * span < z < 0.02 * span
    return bool(span > 0.7 * head[2] > 0 and level and math.hypot(x, y) < 0.15 * span)
