"""The outside view's camera."""

import math

import mujoco
import numpy as np

from teleop.record import Array

_FOLLOW_S, _CIRCLE_S = 0.4, 1.5  # how soon the outside view catches up with the robot's place, and with its heading
_MOST_BEHIND_M = 0.3  # or a running robot leaves the picture
# Distance, elevation and azimuth. In a scene, what lies before the robot matters more than its front.
FROM_AHEAD, FROM_BEHIND = (2.1, -12.0, 215.0), (2.6, -28.0, 60.0)


class Follower:
    """A camera that glides after the robot."""

    def __init__(self, distance_m: float, elevation_deg: float, azimuth_deg: float) -> None:
        self._camera, self._azimuth_rad = mujoco.MjvCamera(), math.radians(azimuth_deg)
        self._camera.distance, self._camera.elevation = distance_m, elevation_deg
        self._place_m, self._heading_rad, self._time_s = np.zeros(2), 0.0, -math.inf

    def jump(self) -> None:
        """The next picture starts where the robot is."""
        self._time_s = -math.inf

    def follow(self, place_m: Array, axes: Array, time_s: float, beside_m: float) -> tuple[mujoco.MjvCamera, Array]:
        """The camera, and the way to the figures' place."""
        elapsed_s, self._time_s = abs(time_s - self._time_s), time_s
        behind_m = (self._place_m - place_m) * math.exp(-elapsed_s / _FOLLOW_S)
        self._place_m = place_m + behind_m * _MOST_BEHIND_M / max(_MOST_BEHIND_M, math.hypot(*behind_m))
        # From the pelvis's left axis, which stays level in a bow.
        lag_rad = math.remainder(math.atan2(-axes[1], axes[4]) - self._heading_rad, math.tau)
        self._heading_rad += lag_rad * -math.expm1(-elapsed_s / _CIRCLE_S)
        azimuth_rad = self._heading_rad + self._azimuth_rad
        shift_m = beside_m * np.array([-math.sin(azimuth_rad), math.cos(azimuth_rad), 0])
        self._camera.azimuth = math.degrees(azimuth_rad)
        self._camera.lookat = np.array([*self._place_m, 0.68]) + shift_m / 2
        return self._camera, shift_m
