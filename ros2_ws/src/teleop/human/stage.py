"""Where the operator stands in an unbounded, continuous world: thumbsticks move them, and re-centring does not."""

import math
from typing import Any

from teleop import rotations as rot
from teleop.compiled import compiled
from teleop.human.skeleton import HEAD, HEAD_TURN
from teleop.record import Array, Record, Scalar, Vector

# At full stick, robot-sized. The policy falls short above 1 m/s forward and 0.4 m/s sideways.
FORWARD_M_S, BACK_M_S, SIDEWAYS_M_S, TURN_RAD_S = 0.7, 0.45, 0.3, 1.0
RAMP_S = 0.5  # from rest to full stick
# No head moves further than this between two samples.
_JUMP_M, _FASTEST_M_S = 0.04, 5.0
_JUMP_RAD, _FASTEST_RAD_S = 0.1, 15.0
_LONGEST_STEP_S = 0.1  # a stick held through a stall must not count for the whole of it


class Stage(Record):
    placement = Vector(4)  # of the device's frame in the world: x, y, z in metres, then yaw in radians
    stick = Vector(3)  # ramped
    last_head = Vector(7)  # in the device's frame; NaN at first
    origin = Scalar()


_STAGE = Stage.dtype()


@compiled
def lift_m(memory: Array) -> float:
    """What is added to the device's heights, since it moved its floor."""
    return memory.view(_STAGE)[0].placement[2]


@compiled
def place(memory: Array, sample: Any, dt_s: float) -> bool:
    """Moves a sample's pose from the device's frame to the world. True while the sticks move it."""
    stage, points_m, turns = memory.view(_STAGE)[0], sample.points_m, sample.turns_wxyz
    head_m, head, last, placement = points_m[HEAD], turns[HEAD_TURN], stage.last_head, stage.placement
    if not math.isnan(last[0]):
        _undo_jump(head_m, head, last, dt_s, sample.origin != stage.origin, placement)
    stage.origin = sample.origin
    rot.assign(last[:3], head_m)
    rot.assign(last[3:], head)
    walking = _walk(head_m, head, sample.walk, min(dt_s, _LONGEST_STEP_S), placement, stage.stick)
    yaw = rot.about_z(placement[3])
    for k in range(len(points_m)):
        x, y, z = rot.rotate(yaw, points_m[k, 0], points_m[k, 1], points_m[k, 2])
        points_m[k, 0], points_m[k, 1], points_m[k, 2] = x + placement[0], y + placement[1], z + placement[2]
    for k in range(len(turns)):
        rot.assign(turns[k], rot.multiply(yaw, turns[k]))
    return walking


@compiled
def _undo_jump(head_m: Array, head: Array, last: Array, dt_s: float, recentred: bool, placement: Array) -> None:
    limit_m = _JUMP_M + _FASTEST_M_S * dt_s
    x, y, z = rot.rotation_vector(rot.multiply(head, rot.inverse(last[3:])))
    spun = math.sqrt(x * x + y * y + z * z) > _JUMP_RAD + _FASTEST_RAD_S * dt_s
    if recentred or spun or math.hypot(head_m[0] - last[0], head_m[1] - last[1]) > limit_m:
        yaw_rad = placement[3] + rot.heading_of(last[3:]) - rot.heading_of(head)
        _pivot(placement, last, head_m, yaw_rad)
    if abs(head_m[2] - last[2]) > limit_m:
        placement[2] += last[2] - head_m[2]


@compiled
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


@compiled
def _pivot(placement: Array, before_m: Array, after_m: Array, yaw_rad: float) -> None:
    """Take a new yaw, such that the device's point `after_m` lands where `before_m` did."""
    old_x, old_y = rot.turn_xy(placement[3], before_m[0], before_m[1])
    new_x, new_y = rot.turn_xy(yaw_rad, after_m[0], after_m[1])
    placement[0] += old_x - new_x
    placement[1] += old_y - new_y
    placement[3] = rot.wrap(yaw_rad)
