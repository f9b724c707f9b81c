"""The pelvis's travel, from the joints and the IMU."""

import math
from typing import Any

import numpy as np

from teleop import rotations as rot
from teleop.compiled import compiled
from teleop.record import Array, Record, Vector
from teleop.robot import g1
from teleop.robot.kinematics import link_index

_CONTACT_M = 0.003  # a sole's corner counts less by a factor of e for each such height above the lowest
# The legs are exact at rest but count a stride short; the policy's estimate drifts at rest but is good on the move.
_SLOW_M_S, _FAST_M_S, _PACE_LAG_S = 0.1, 0.3, 0.1
_CORNERS = tuple((link_index(foot), tuple(corner)) for foot in g1.FOOT_LINKS for corner in g1.SOLE_CORNERS_M.tolist())


class Odometry(Record):
    """Takes what touches the floor to stand still. So, unlike a summed velocity, it cannot drift at rest."""

    position_m = Vector(3)
    corners = Vector(len(_CORNERS), 4)  # of the soles, from the pelvis in world axes, then a weight
    pace_m_s = Vector(2)  # the policy's estimate, smoothed


ODOMETRY = Odometry.dtype()


@compiled
def update_odometry(
    odometry: Any, links: Array, pelvis: Array, velocity_m_s: Array, dt_s: float, on_legs: bool
) -> None:
    """`links` is Kinematics.links, and `velocity_m_s` the policy's estimate in the heading frame."""
    now, last, position_m = _sole_corners(pelvis, links), odometry.corners, odometry.position_m
    x = y = total = 0.0
    for k in range(len(now)):
        weight = math.sqrt(now[k, 3] * last[k, 3])  # symmetric in time, so that noise adds no bias
        x, y, total = x + weight * (last[k, 0] - now[k, 0]), y + weight * (last[k, 1] - now[k, 1]), total + weight
        rot.assign(last[k], now[k])
        if now[k, 3] == 1:
            position_m[2] = -now[k, 2]
    guess_x, guess_y = rot.turn_xy(rot.heading_of(pelvis), velocity_m_s[0] * dt_s, velocity_m_s[1] * dt_s)
    pace_m_s = odometry.pace_m_s
    pace_m_s[0] += (guess_x - pace_m_s[0] * dt_s) / _PACE_LAG_S
    pace_m_s[1] += (guess_y - pace_m_s[1] * dt_s) / _PACE_LAG_S
    legs = on_legs * min(1.0, max(0.0, (_FAST_M_S - math.hypot(pace_m_s[0], pace_m_s[1])) / (_FAST_M_S - _SLOW_M_S)))
    if total > 0:
        position_m[0] += legs * x / total + (1 - legs) * guess_x
        position_m[1] += legs * y / total + (1 - legs) * guess_y


@compiled
def _sole_corners(pelvis: Array, links: Array) -> Array:
    corners, lowest_m = np.empty((len(_CORNERS), 4)), np.inf
    for k, (foot, corner_m) in enumerate(_CORNERS):
        corners[k, 0], corners[k, 1], corners[k, 2] = rot.rotate(pelvis, *rot.transform(links[foot], corner_m))
        lowest_m = min(lowest_m, corners[k, 2])
    for k in range(len(corners)):
        corners[k, 3] = math.exp((lowest_m - corners[k, 2]) / _CONTACT_M)
    return corners
