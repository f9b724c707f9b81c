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
_LONGEST_STEP_S = 0.06  # a stall must not hide a jump, nor count a held stick for the whole of it


class Stage(Record):
    placement = Vector(4)  # of the device's frame in the world: x, y, z in metres, then yaw in radians
    stick = Vector(3)  # ramped
    sticks_armed = Scalar()  # 1 once they have been seen centred with the robot following
    last_head = Vector(7)  # in the device's frame; NaN at first
    origin = Scalar()
    # The head's own motion since the last sample.
    head_turn_rad = Scalar()
    head_speed_m_s = Scalar()
    height_jumped = Scalar()  # 1 if it jumped up or down with no re-centring to explain it


STAGE = Stage.dtype()


@compiled
def place(stage: Any, sample: Any, dt_s: float, following: bool) -> bool:
    """Moves a sample's pose from the device's frame to the world. True while the sticks move it."""
    points_m, turns, placement = sample.points_m, sample.turns_wxyz, stage.placement
    head_m, head = points_m[HEAD], turns[HEAD_TURN]
    if not math.isnan(stage.last_head[0]):
        _undo_jump(stage, head_m, head, dt_s, sample.origin != stage.origin)
    stage.origin = sample.origin
    rot.assign(stage.last_head[:3], head_m)
    rot.assign(stage.last_head[3:], head)
    stage.sticks_armed = following and (stage.sticks_armed > 0 or not sample.walk.any())
    walking = _walk(stage, head_m, head, sample.walk, min(dt_s, _LONGEST_STEP_S))
    yaw = rot.about_z(placement[3])
    for k in range(len(points_m)):
        x, y, z = rot.rotate(yaw, points_m[k, 0], points_m[k, 1], points_m[k, 2])
        points_m[k, 0], points_m[k, 1], points_m[k, 2] = x + placement[0], y + placement[1], z + placement[2]
    for k in range(len(turns)):
        rot.assign(turns[k], rot.multiply(yaw, turns[k]))
    return walking


@compiled
def _undo_jump(stage: Any, head_m: Array, head: Array, dt_s: float, recentred: bool) -> None:
    last, placement, step_s = stage.last_head, stage.placement, min(dt_s, _LONGEST_STEP_S)
    moved_m, turn_rad = math.hypot(head_m[0] - last[0], head_m[1] - last[1]), rot.heading_of(head)
    turn_rad = rot.wrap(turn_rad - rot.heading_of(last[3:]))
    spun = rot.angle_between(head, last[3:]) > _JUMP_RAD + _FASTEST_RAD_S * step_s
    if recentred or spun or moved_m > _JUMP_M + _FASTEST_M_S * step_s:
        _pivot(placement, last, head_m, placement[3] - turn_rad)
        moved_m = turn_rad = 0.0
    stage.head_turn_rad, stage.head_speed_m_s = turn_rad, moved_m / dt_s
    leapt = abs(head_m[2] - last[2]) > _JUMP_M + _FASTEST_M_S * dt_s
    stage.height_jumped = leapt and not recentred
    if leapt and recentred:
        placement[2] += last[2] - head_m[2]


@compiled
def _walk(stage: Any, head_m: Array, head: Array, walk: Array, dt_s: float) -> bool:
    stick, placement, most = stage.stick, stage.placement, dt_s / RAMP_S
    for k in range(3):
        stick[k] += min(most, max(-most, stage.sticks_armed * min(1.0, max(-1.0, walk[k])) - stick[k]))
    if not stick.any():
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
