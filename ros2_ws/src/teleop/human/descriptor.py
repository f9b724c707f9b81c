"""The descriptor: a robot-sized operator as the policy is told of them. A test holds training.rig equal to this."""

import numpy as np

from teleop import rotations as rot
from teleop.compiled import compiled
from teleop.human.descriptor_layout import DESCRIPTOR, HANDS, HEIGHT, POINTS_AT, ROTATION, SPIN, VELOCITY, Descriptor
from teleop.human.skeleton import ANKLES, HAND_TURNS, HEAD, HEAD_TURN, HIPS, PELVIS_TURN, POINTS, WRISTS
from teleop.record import Array

VELOCITY_SPAN_S = 0.06
FOOT_DOWN_M = 0.05  # the most that the ankles differ in height with both feet on the floor
ANKLE_DOWN_M = 0.16
_TRAIL_ROWS = 64  # covers the span at 1 kHz, the highest rate accepted
_POINT_COUNT = len(POINTS)


class Describer:
    """Turns poses, in time order and at any rate, into descriptors."""

    def __init__(self) -> None:
        self._trail = new_trail()

    def describe(self, time_s: float, points_m: Array, turns_wxyz: Array, seen: Array) -> Descriptor:
        out = Descriptor()
        describe_into(out.data, self._trail, time_s, points_m, turns_wxyz, seen)
        return out


def new_trail() -> Array:
    """Recent anchors, newest first: time, position, orientation, and 1 for a pelvis."""
    trail = np.zeros((_TRAIL_ROWS, 9))
    forget(trail)
    return trail


@compiled
def forget(trail: Array) -> None:
    """The next pose will have no velocity."""
    trail[0, 0] = -np.inf


@compiled
def describe_into(out_data: Array, trail: Array, time_s: float, points_m: Array, turns: Array, seen: Array) -> None:
    out = out_data.view(DESCRIPTOR)[0]
    values, mask, anchor = out.values, out.mask, out.anchor
    on_pelvis = seen[HIPS] > 0 and seen[HIPS + 1] > 0
    position_m = (points_m[HIPS] + points_m[HIPS + 1]) / 2 if on_pelvis else points_m[HEAD].copy()
    turn = turns[PELVIS_TURN if on_pelvis else HEAD_TURN]
    heading_rad = rot.heading_of(turn)
    to_anchor = rot.about_z(-heading_rad)
    anchor[0], anchor[1], anchor[2] = position_m[0], position_m[1], heading_rad

    mask[_POINT_COUNT] = on_pelvis
    for k in range(_POINT_COUNT):
        # With a head anchor the policy knows only the head and wrists.
        mask[k] = k == HEAD or k >= WRISTS or (on_pelvis and seen[k] > 0)
        if mask[k]:
            x, y = points_m[k, 0] - position_m[0], points_m[k, 1] - position_m[1]
            put(values, POINTS_AT + 3 * k, rot.rotate(to_anchor, x, y, points_m[k, 2]))
    put_rotation(values, ROTATION, rot.multiply(to_anchor, turn))
    for hand in range(2):
        put_rotation(values, HANDS + 6 * hand, rot.multiply(to_anchor, turns[HAND_TURNS + hand]))
    values[HEIGHT] = position_m[2]
    rot.assign(out.head_wxyz, turns[HEAD_TURN])

    if on_pelvis != trail[0, 8]:
        forget(trail)
        trail[0, 8] = on_pelvis
    past_m, past_turn = _extend_trail(trail, time_s, position_m, turn)
    x, y, z = (position_m - past_m) / VELOCITY_SPAN_S
    put(values, VELOCITY, rot.rotate(to_anchor, x, y, z))
    x, y, z = rot.rotation_vector(rot.multiply(turn, rot.inverse(past_turn)))
    put(values, SPIN, rot.rotate(to_anchor, x / VELOCITY_SPAN_S, y / VELOCITY_SPAN_S, z / VELOCITY_SPAN_S))

    left_m, right_m = points_m[ANKLES, 2], points_m[ANKLES + 1, 2]
    lifted = abs(left_m - right_m) > FOOT_DOWN_M or min(left_m, right_m) > ANKLE_DOWN_M
    out.feet_down = not (mask[ANKLES] and mask[ANKLES + 1] and lifted)


@compiled
def _extend_trail(trail: Array, time_s: float, position_m: Array, turn: Array) -> tuple[Array, Array]:
    """Add a pose, and return the one of a velocity span ago (the oldest, if none is that old)."""
    then_s, kept = time_s - VELOCITY_SPAN_S, 0
    while kept < len(trail) - 2 and trail[kept, 0] > then_s:
        kept += 1
    for row in range(kept, -1, -1):
        for column in range(8):
            trail[row + 1, column] = trail[row, column]
    trail[0, 0] = time_s
    for k in range(3):
        trail[0, 1 + k] = position_m[k]
    for k in range(4):
        trail[0, 4 + k] = turn[k]
    newer, older = trail[kept], trail[kept + 1]
    share = 0.0 if older[0] == -np.inf else min(1.0, (newer[0] - then_s) / (newer[0] - older[0]))
    return newer[1:4] + share * (older[1:4] - newer[1:4]), rot.mix(newer[4:8], older[4:8], share)


@compiled
def put(values: Array, start: int, vector: tuple[float, float, float]) -> None:
    values[start], values[start + 1], values[start + 2] = vector


@compiled
def put_rotation(values: Array, start: int, q: Array) -> None:
    """A rotation is written as its x axis, then its y axis."""
    put(values, start, rot.rotate(q, 1.0, 0.0, 0.0))
    put(values, start + 3, rot.rotate(q, 0.0, 1.0, 0.0))
