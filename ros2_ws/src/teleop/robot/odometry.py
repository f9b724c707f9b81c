"""The pelvis's travel, from the joints and the IMU."""

import math

import numpy as np
from numba import njit

from teleop import rotations as rot
from teleop.record import Array
from teleop.robot import g1
from teleop.robot.kinematics import Kinematics

_CONTACT_M = 0.003  # a sole's corner counts less by a factor of e for each such height above the lowest
_TRUSTED_M_S = 0.5  # legs that disagree with the policy's estimate by more are in the air, or slipping
_CORNERS_M = g1.SOLE_CORNERS_M


class Odometry:
    """Takes what touches the floor to stand still. So, unlike a summed velocity, it cannot drift at rest."""

    def __init__(self) -> None:
        self.position_m = np.zeros(3)
        self._corners = np.zeros((2 * len(_CORNERS_M), 4))  # from the pelvis in world axes, then a weight

    def update(self, robot: Kinematics, orientation_wxyz: Array, velocity_m_s: Array, dt_s: float) -> None:
        """`velocity_m_s` is the policy's estimate, in the heading frame."""
        left, right = map(robot.link_to_pelvis, g1.FOOT_LINKS)
        _update(orientation_wxyz, left, right, velocity_m_s, dt_s, self._corners, self.position_m)


@njit(cache=True)
def _update(
    pelvis: Array, left: Array, right: Array, velocity_m_s: Array, dt_s: float, last: Array, position_m: Array
) -> None:
    now = _sole_corners(pelvis, left, right)
    x = y = total = 0.0
    for k in range(len(now)):
        weight = math.sqrt(now[k, 3] * last[k, 3])  # symmetric in time, so that noise adds no bias
        x, y, total = x + weight * (last[k, 0] - now[k, 0]), y + weight * (last[k, 1] - now[k, 1]), total + weight
        rot.assign(last[k], now[k])
        if now[k, 3] == 1:
            position_m[2] = -now[k, 2]
    guess_x, guess_y = rot.turn_xy(rot.heading_of(pelvis), velocity_m_s[0] * dt_s, velocity_m_s[1] * dt_s)
    trusted = total > 0 and math.hypot(x / total - guess_x, y / total - guess_y) < _TRUSTED_M_S * dt_s
    position_m[0] += x / total if trusted else guess_x
    position_m[1] += y / total if trusted else guess_y


@njit(cache=True)
def _sole_corners(pelvis: Array, left: Array, right: Array) -> Array:
    corners, lowest_m = np.empty((2 * len(_CORNERS_M), 4)), np.inf
    for k, corner in enumerate(corners):
        foot, (x, y, z) = (left if k < len(_CORNERS_M) else right), _CORNERS_M[k % len(_CORNERS_M)]
        corner[0], corner[1], corner[2] = rot.rotate(pelvis, *rot.transform(foot, (x, y, z)))
        lowest_m = min(lowest_m, corner[2])
    for corner in corners:
        corner[3] = math.exp((lowest_m - corner[2]) / _CONTACT_M)
    return corners
