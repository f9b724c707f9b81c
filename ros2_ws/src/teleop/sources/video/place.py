"""Where the operator stands and faces, leaving out what the camera's own motion could explain."""

import math

import numpy as np

from teleop.angles import turn_xy
from teleop.record import Array
from teleop.sources.video.lifting import ramp, share

LEASH_M = 0.15  # the hips go no further than this without a step
_STEP_M, _STEP_LASTS_S = 0.1, 0.6  # a step changes the line between the ankles by this much
_PARALLAX = 3.0  # a near person can move this much faster than the background does
_TREND_S, _FEET_S = 0.25, 0.1


class Place:
    def __init__(self) -> None:
        self.pose = np.zeros(3)  # x, y and an unwrapped heading
        self._seen, self._trend = np.zeros(3), np.zeros(3)  # the last pose from the camera, and how fast it changes
        self._stride_m, self._stepped_stride_m, self._tether_m = np.zeros(3), np.zeros(3), np.zeros(2)
        self._since_step_s = math.inf

    def resume(self, seen: Array, stride_m: Array) -> None:
        """Carry on from here: what the operator did unseen is not made up."""
        self._seen, self._stride_m, self._stepped_stride_m = seen, stride_m, stride_m
        self._trend, self._since_step_s = np.zeros(3), math.inf

    def move(self, seen: Array, stride_m: Array | None, dt_s: float, camera_rad_s: float) -> None:
        """`seen` is x, y and heading from the camera; `stride_m` goes from one ankle to the other, if both show."""
        change = seen - self._seen
        change[2] = math.remainder(change[2], math.tau)
        self._trend += share(dt_s, _TREND_S) * (change / dt_s - self._trend)
        doubt_rad_s = _PARALLAX * camera_rad_s + 1e-9
        doubt_m_s = doubt_rad_s * math.hypot(*seen[:2])
        travel_m = np.array(turn_xy(self.pose[2] - self._seen[2], *change[:2]))
        if stride_m is not None:
            self.pose[:2] += travel_m * ramp(math.hypot(*self._trend[:2]), doubt_m_s, 2 * doubt_m_s)
        self.pose[2] += change[2] * ramp(abs(self._trend[2]), doubt_rad_s, 2 * doubt_rad_s)
        self._seen = seen
        self._leash(stride_m, dt_s)

    def _leash(self, stride_m: Array | None, dt_s: float) -> None:
        """Also holds before a blank wall, where the camera's motion does not show."""
        self._since_step_s += dt_s
        if stride_m is not None:
            self._stride_m = self._stride_m + share(dt_s, _FEET_S) * (stride_m - self._stride_m)
            if math.dist(self._stride_m, self._stepped_stride_m) > _STEP_M:
                self._stepped_stride_m, self._since_step_s = self._stride_m, 0.0
        if self._since_step_s < _STEP_LASTS_S:
            self._tether_m = self.pose[:2].copy()
        pull_m = self.pose[:2] - self._tether_m
        self.pose[:2] = self._tether_m + pull_m * LEASH_M / max(LEASH_M, math.hypot(*pull_m))
