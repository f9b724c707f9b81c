"""How far the operator has moved that the robot has not."""

from typing import Any

from teleop import rotations as rot
from teleop.compiled import compiled
from teleop.human.descriptor_layout import POINTS_AT, SPIN, VELOCITY
from teleop.human.skeleton import HIPS
from teleop.record import Array, Record, Scalar, Vector

LONGEST_M = 0.5  # as in training
WAITING_M = 0.08  # enough to hold a lean; a paused robot does not walk on to where the operator had got
CALM_M_S, BRISK_M_S = 0.2, 0.5
CALMING_S = 0.5
_SPIN_RADIUS_M = 0.1  # turns the anchor's spin into a speed
_HIPS_AT = POINTS_AT + 3 * HIPS
_SEEN_HIPS, _INFERRED_HIPS, _HEAD = 1, 2, 3


class Travel(Record):
    """Never leaks: leg odometry does not drift at rest, so no real move has to be forgotten."""

    offset_m = Vector(2)  # in the robot's world
    compared = Scalar()  # which point of the operator's was last compared with the robot's; 0 for none
    gap_m = Vector(2)  # between the two
    calm = Scalar()  # 1 while the operator stays in one place, 0 while they stride, spin or jump


TRAVEL = Travel.dtype()


@compiled
def judge_calm(travel: Any, cue: Any, dt_s: float) -> None:
    """Fine corrections suit only a calm operator: in brisk motion they cost accuracy and balance."""
    speed_m_s = rot.length(cue.values[VELOCITY:]) + _SPIN_RADIUS_M * rot.length(cue.values[SPIN:])
    now = rot.ease((BRISK_M_S - speed_m_s) / (BRISK_M_S - CALM_M_S))
    travel.calm += (now - travel.calm) * dt_s / CALMING_S


@compiled
def urgency(travel: Any) -> float:
    """How much of the boost to use. None in a stance, where it would set the feet shuffling."""
    return 0.0 if travel.compared == _HEAD else travel.calm


@compiled
def follow(travel: Any, cue: Any, recovered: Array, pelvis_m: Array) -> None:
    """Call after the network has run on `cue`."""
    x, y = cue.anchor[0] - pelvis_m[0], cue.anchor[1] - pelvis_m[1]
    if cue.mask[-1]:
        _add(travel, _SEEN_HIPS, x, y, LONGEST_M)
    else:  # a nod is no step: follow the hips that the codebook infers
        hips = recovered[_HIPS_AT:]
        hips_x, hips_y = rot.turn_xy(cue.anchor[2], (hips[0] + hips[3]) / 2, (hips[1] + hips[4]) / 2)
        _add(travel, _INFERRED_HIPS, x + hips_x, y + hips_y, LONGEST_M)


@compiled
def hold(travel: Any, cue: Any, head_x_m: float, head_y_m: float) -> None:
    """For a stance, whose anchor is the head: keeping that in place keeps the wrists in place."""
    _add(travel, _HEAD, cue.anchor[0] - head_x_m, cue.anchor[1] - head_y_m, WAITING_M)


@compiled
def _add(travel: Any, compared: int, gap_x_m: float, gap_y_m: float, longest_m: float) -> None:
    """Only changes of a gap count, and none between gaps of two kinds."""
    offset_m, last_m = travel.offset_m, travel.gap_m
    if compared == travel.compared:
        rot.assign(
            offset_m, rot.at_most(longest_m, offset_m[0] + gap_x_m - last_m[0], offset_m[1] + gap_y_m - last_m[1])
        )
    travel.compared, last_m[0], last_m[1] = compared, gap_x_m, gap_y_m
