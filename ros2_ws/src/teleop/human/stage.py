"""Where the operator stands in an unbounded, continuous world: thumbsticks move them, and re-centring does not."""

import math

import numpy as np
from numba import njit

from teleop import rotations as rot
from teleop.human.skeleton import HEAD, HEAD_TURN
from teleop.record import Array

# At full stick, robot-sized. The policy falls short above 1 m/s forward and 0.4 m/s sideways.
FORWARD_M_S, BACK_M_S, SIDEWAYS_M_S, TURN_RAD_S = 0.7, 0.45, 0.3, 1.0
RAMP_S = 0.5  # from rest to full stick
# No head moves further than this between two samples.
_JUMP_M, _FASTEST_M_S = 0.04, 5.0
_JUMP_RAD, _FASTEST_RAD_S = 0.1, 15.0
_LONGEST_STEP_S = 0.1  # a stick held through a stall must not count for the whole of it


class Stage:
    def __init__(self) -> None:
        self.placement = np.zeros(4)  # of the device's frame in the world: x, y, z in metres, then yaw in radians
        self._stick = np.zeros(3)
        self._last_head = np.full(7, np.nan)

    def place(self, points_m: Array, turns: Array, walk: Array, dt_s: float, *, recentred: bool) -> bool:
        """Moves the pose, in place, from the device's frame to the world. True while the sticks move it."""
        return _place(points_m, turns, walk, dt_s, recentred, self.placement, self._stick, self._last_head)


@njit(cache=True)
def _place(
    points_m: Array,
    turns: Array,
    walk: Array,
    dt_s: float,
    recentred: bool,
    placement: Array,
    stick: Array,
    last: Array,
) -> bool:
    head_m, head = points_m[HEAD], turns[HEAD_TURN]
    if not math.isnan(last[0]):
        _undo_jump(head_m, head, last, dt_s, recentred, placement)
    rot.assign(last[:3], head_m)
    rot.assign(last[3:], head)
    walking = _walk(head_m, head, walk, min(dt_s, _LONGEST_STEP_S), placement, stick)
    yaw = rot.about_z(placement[3])
    for point_m in points_m:
        x, y, z = rot.rotate(yaw, point_m[0], point_m[1], point_m[2])
        point_m[0], point_m[1], point_m[2] = x + placement[0], y + placement[1], z + placement[2]
    for turn in turns:
        rot.assign(turn, rot.multiply(yaw, turn))
    return walking


@njit(cache=True)
def _undo_jump(head_m: Array, head: Array, last: Array, dt_s: float, recentred: bool, placement: Array) -> None:
    limit_m = _JUMP_M + _FASTEST_M_S * dt_s
    x, y, z = rot.rotation_vector(rot.multiply(head, rot.inverse(last[3:])))
    spun = math.sqrt(x * x + y * y + z * z) > _JUMP_RAD + _FASTEST_RAD_S * dt_s
    if recentred or spun or math.hypot(head_m[0] - last[0], head_m[1] - last[1]) > limit_m:
        yaw_rad = placement[3] + rot.heading_of(last[3:]) - rot.heading_of(head)
        _pivot(placement, last, head_m, yaw_rad)
    if abs(head_m[2] - last[2]) > limit_m:
        placement[2] += last[2] - head_m[2]


@njit(cache=True)
def _walk(head_m: Array, head: Array, walk: Array, dt_s: float, placement: Array, stick: Array) -> bool:
    most = dt_s / RAMP_S
    for k in range(3):
        stick[k] += min(most, max(-most, min(1.0, max(-1.0, walk[k])) - stick[k]))
    if stick[0] == 0 and stick[1] == 0 and stick[2] == 0:
        return False
    _pivot(placement, head_m, head_m, placement[3] + stick[2] * TURN_RAD_S * dt_s)
    forward_m_s = stick[0] * (FORWARD_M_S if stick[0] > 0 else BACK_M_S)
    x, y = rot.turn_xy(placement[3] + rot.heading_of(head), forward_m_s, stick[1] * SIDEWAYS_M_S)
    placement[0] += x * dt_s
    placement[1] += y * dt_s
    return True


@njit(cache=True)
def _pivot(placement: Array, before_m: Array, after_m: Array, yaw_rad: float) -> None:
    """Take a new yaw, such that the device's point `after_m` lands where `before_m` did."""
    old_x, old_y = rot.turn_xy(placement[3], before_m[0], before_m[1])
    new_x, new_y = rot.turn_xy(yaw_rad, after_m[0], after_m[1])
    placement[0] += old_x - new_x
    placement[1] += old_y - new_y
    placement[3] = rot.wrap(yaw_rad)
