"""Descriptors that the runtime makes itself: stances, and blends between two."""

import numpy as np

from teleop import rotations as rot
from teleop.compiled import compiled
from teleop.human.descriptor import Describer, put_rotation
from teleop.human.descriptor_layout import HANDS, HEIGHT, POINTS_AT, ROTATION, VELOCITY, Descriptor, points_of
from teleop.human.playback import FULL_BODY, HEAD_AND_WRISTS
from teleop.human.skeleton import HAND_TURNS, HEAD, HEAD_TURN, PELVIS_TURN, POINTS, ROBOT_HEAD_HEIGHT_M, WRISTS
from teleop.human.wrists import RESTING
from teleop.record import Array

NEUTRAL_HEAD_M = ROBOT_HEAD_HEIGHT_M - 0.01
LOWEST_HELD_HEAD_M = 0.75  # a deeper crouch is no pose to wait in


def neutral(anchor: Array) -> Descriptor:
    """Standing at ease, at the given anchor."""
    points_m, turns = np.zeros((len(POINTS), 3)), np.tile([1.0, 0, 0, 0], (4, 1))
    points_m[HEAD, 2] = NEUTRAL_HEAD_M
    points_m[WRISTS:], turns[HAND_TURNS:] = points_m[HEAD] + RESTING[:, :3], RESTING[:, 3:]
    return _described(points_m, turns, HEAD_AND_WRISTS, anchor)


def on_head(cue: Descriptor) -> Descriptor:
    """The same pose as head and wrists alone, at rest. Told no legs, the policy keeps both feet on the floor."""
    points_m, turns = _pose(cue.values)
    turns[HEAD_TURN] = rot.multiply(rot.about_z(-rot.heading_of(cue.head_wxyz)), cue.head_wxyz)
    out = _described(points_m, turns, HEAD_AND_WRISTS, cue.anchor)
    out.neck_rad = cue.neck_rad
    return out


def on_pelvis(cue: Descriptor, recovered: Array) -> Descriptor:
    """The whole body, at rest, with the points that were not seen as the codebook completed them."""
    points_m, turns = _pose(recovered.astype(float))
    seen = cue.mask[:-1] > 0
    points_m[seen] = points_of(cue.values)[seen]
    turns[HAND_TURNS:] = _pose(cue.values)[1][HAND_TURNS:]
    turns[HEAD_TURN] = cue.head_wxyz
    return _described(points_m, turns, FULL_BODY, cue.anchor)


def stance(cue: Descriptor) -> Descriptor:
    """Where to wait for the operator: wrists and height kept, feet down."""
    out = on_head(cue)
    rise_m = max(0.0, LOWEST_HELD_HEAD_M - out.values[HEIGHT])
    out.values[HEIGHT] += rise_m
    points_of(out.values)[out.mask[:-1] > 0, 2] += rise_m
    return out


def at_rest(cue: Descriptor) -> Descriptor:
    out = cue.copy()
    out.values[VELOCITY:POINTS_AT] = 0
    return out


def blend(start: Descriptor, goal: Descriptor, share: float) -> Descriptor:
    """Part of the way from one to the other. Both have the same kind of anchor, and `start` has every point."""
    out = goal.copy()
    _blend(start.values, start.anchor, share, out.values, out.anchor)
    out.neck_rad = start.neck_rad + share * (goal.neck_rad - start.neck_rad)
    points_of(out.values)[goal.mask[:-1] == 0] = 0
    return out


@compiled
def _blend(start: Array, start_anchor: Array, share: float, values: Array, anchor: Array) -> None:
    for at in (ROTATION, HANDS, HANDS + 6):
        put_rotation(values, at, rot.mix(rot.from_axes(start[at:]), rot.from_axes(values[at:]), share))
    for k in range(HEIGHT, HANDS):
        values[k] = start[k] + share * (values[k] - start[k])
    for k in range(2):
        anchor[k] = start_anchor[k] + share * (anchor[k] - start_anchor[k])
    anchor[2] = start_anchor[2] + share * (anchor[2] - start_anchor[2])


def _pose(values: Array) -> tuple[Array, Array]:
    turns = np.tile([1.0, 0, 0, 0], (4, 1))
    for turn, at in ((PELVIS_TURN, ROTATION), (HAND_TURNS, HANDS), (HAND_TURNS + 1, HANDS + 6)):
        turns[turn] = rot.from_axes(values[at:])
    return points_of(values).copy(), turns


def _described(points_m: Array, turns: Array, seen: Array, frame: Array) -> Descriptor:
    """Describe a pose that is given in `frame` (x, y, heading)."""
    out = Describer().describe(0.0, points_m, turns, seen)
    x, y = rot.turn_xy(frame[2], out.anchor[0], out.anchor[1])
    out.anchor = frame[0] + x, frame[1] + y, frame[2] + out.anchor[2]
    return out
