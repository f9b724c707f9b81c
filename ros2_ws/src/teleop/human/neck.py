"""How far the head is turned on the body, which a headset does not say. A glance must not turn the robot."""

import math
from typing import Any

from teleop import rotations as rot
from teleop.compiled import compiled
from teleop.human.skeleton import HEAD, HEAD_TURN, HIPS, PELVIS_TURN, WRISTS

FURTHEST_RAD = 1.5  # past this the body has turned too
_DOUBT_RAD = 0.35  # one arm held forward looks like this much of a turn
_BY_HANDS_S, _WALKING_S, _UNSEEN_S = 0.15, 0.5, 8.0  # time constants


@compiled
def neck_rad(before_rad: float, sample: Any, head_turn_rad: float, walking: bool, dt_s: float) -> float:
    """The head's heading less the body's. `head_turn_rad` is the head's own turn since the last sample."""
    seen, head_rad = sample.seen, rot.heading_of(sample.turns_wxyz[HEAD_TURN])
    if seen[HIPS] and seen[HIPS + 1]:
        return rot.wrap(head_rad - rot.heading_of(sample.turns_wxyz[PELVIS_TURN]))
    if seen[WRISTS] and seen[WRISTS + 1] and not sample.clutch:
        wanted_rad, lag_s = _by_hands_rad(sample, head_rad), _BY_HANDS_S
    else:  # people face where they walk, and in the end where they look
        wanted_rad, lag_s = 0.0, _WALKING_S if walking else math.inf if sample.clutch else _UNSEEN_S
    now_rad = min(FURTHEST_RAD, max(-FURTHEST_RAD, before_rad + head_turn_rad))
    return now_rad + min(1.0, dt_s / lag_s) * (wanted_rad - now_rad)


@compiled
def _by_hands_rad(sample: Any, head_rad: float) -> float:
    """The body faces across the line of the wrists, and toward their middle when they are ahead."""
    head_m, left_m, right_m = sample.points_m[HEAD], sample.points_m[WRISTS], sample.points_m[WRISTS + 1]
    x = left_m[1] - right_m[1] + left_m[0] + right_m[0] - 2 * head_m[0]
    y = right_m[0] - left_m[0] + left_m[1] + right_m[1] - 2 * head_m[1]
    turned_rad = rot.wrap(head_rad - math.atan2(y, x))
    if abs(turned_rad) > FURTHEST_RAD + _DOUBT_RAD or math.hypot(x, y) < 0.15:  # crossed, or behind the back
        return 0.0
    return turned_rad * rot.ease(abs(turned_rad) / _DOUBT_RAD / 2 - 0.5)
