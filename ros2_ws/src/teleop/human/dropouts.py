"""Finds trackers that claim a pose they do not have, and marks their points unseen."""

import math
from typing import Any

from teleop import rotations as rot
from teleop.compiled import compiled
from teleop.human.skeleton import ELBOWS, HAND_TURNS, HEAD, HEAD_TURN, HIPS, PELVIS_TURN, WRISTS
from teleop.record import Array, Record, Scalar, Vector

FROZEN_S = 0.1
PLACEHOLDER_M = 0.15  # a wrist this near the device's origin is a driver's stand-in for "unknown"
STEADY_S = 0.5  # hips that were lost must be sound for this long before they count again
# Robot-sized. From the head: to a wrist or elbow, and to the hips. From the hips: to each of spine, hips and legs.
ARM_M, TRUNK_M = 1.0, (0.25, 0.85)
_FROM_HIPS_M = (0.0, 0.5, 0.6, 0.3, 0.3, 0.55, 0.55, 0.95, 0.95)
_JUMP_M, _FASTEST_M_S = 0.06, 6.0
_JUMP_RAD, _FASTEST_RAD_S = 0.15, 15.0
_MOST_TWIST_RAD = 2.3  # between an upright head and pelvis
_WATCHED = ((WRISTS, HAND_TURNS), (WRISTS + 1, HAND_TURNS + 1), (HIPS, PELVIS_TURN))


class Dropouts(Record):
    raw = Vector(len(_WATCHED) + 1, 7)  # the last poses in the device's frame, the head's last
    frozen_s = Vector(len(_WATCHED))
    pelvis = Vector(7)  # the last pose in the world; zero if it was unseen
    distrust_s = Scalar()


_DROPOUTS = Dropouts.dtype()


@compiled
def hide_dead_trackers(memory: Array, sample: Any, dt_s: float) -> None:
    """For a robot-sized sample that is still in the device's frame."""
    dropouts, points_m, turns, seen = memory.view(_DROPOUTS)[0], sample.points_m, sample.turns_wxyz, sample.seen
    head_moved = _changed(dropouts.raw[-1], points_m[HEAD], turns[HEAD_TURN])
    for k, (point, turn) in enumerate(_WATCHED):
        if _changed(dropouts.raw[k], points_m[point], turns[turn]):
            dropouts.frozen_s[k] = 0
        elif head_moved and sample.live:  # a real tracker never repeats itself exactly
            dropouts.frozen_s[k] += dt_s
        if dropouts.frozen_s[k] >= FROZEN_S or rot.length(points_m[point]) < PLACEHOLDER_M:
            seen[point] = 0
    for point in range(ELBOWS, WRISTS + 2):
        if rot.distance(points_m[point], points_m[HEAD]) > ARM_M:
            seen[point] = 0


@compiled
def hide_unsound_body(memory: Array, sample: Any, dt_s: float) -> None:
    """For a sample in the world. Without hips, the policy is told only of head and wrists."""
    dropouts, points_m, seen = memory.view(_DROPOUTS)[0], sample.points_m, sample.seen
    hips_m, pelvis, last = (points_m[HIPS] + points_m[HIPS + 1]) / 2, sample.turns_wxyz[PELVIS_TURN], dropouts.pelvis
    for point in range(HEAD + 1, ELBOWS):
        if rot.distance(points_m[point], hips_m) > _FROM_HIPS_M[point]:
            seen[point] = 0
    sound = seen[HIPS] > 0 and seen[HIPS + 1] > 0 and TRUNK_M[0] < rot.distance(hips_m, points_m[HEAD]) < TRUNK_M[1]
    sound = sound and not _twisted(pelvis, sample.turns_wxyz[HEAD_TURN])
    jumped = last.any() and (
        rot.distance(hips_m, last) > _JUMP_M + _FASTEST_M_S * dt_s
        or rot.angle_between(pelvis, last[3:]) > _JUMP_RAD + _FASTEST_RAD_S * dt_s
    )
    _changed(last, hips_m * sound, pelvis * sound)
    dropouts.distrust_s = max(0.0, dropouts.distrust_s - dt_s) if sound and not jumped else STEADY_S
    if dropouts.distrust_s:
        seen[HIPS] = 0


@compiled
def _twisted(pelvis: Array, head: Array) -> bool:
    upright = min(rot.rotate(pelvis, 0.0, 0.0, 1.0)[2], rot.rotate(head, 0.0, 0.0, 1.0)[2]) > math.cos(1.0)
    return upright and abs(rot.wrap(rot.heading_of(head) - rot.heading_of(pelvis))) > _MOST_TWIST_RAD


@compiled
def _changed(last: Array, position_m: Array, turn: Array) -> bool:
    """Compare a pose with the last, and remember it."""
    changed = False
    for k in range(7):
        value = position_m[k] if k < 3 else turn[k - 3]
        changed, last[k] = changed or value != last[k], value
    return changed
