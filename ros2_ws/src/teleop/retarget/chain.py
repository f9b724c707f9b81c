"""A real limb's forward kinematics, and one bounded least-squares step on its joints."""

import zlib
from pathlib import Path
from typing import Any

import numpy as np

from teleop.record import Array
from teleop.retarget.geometry import HINGE
from teleop.retarget.sew import ease
from teleop.retarget.vectors import (
    ZERO,
    Quat,
    Vec,
    about,
    clamp,
    compose,
    cross,
    dot,
    helper,
    minus,
    place,
    quat,
    step,
    turn,
    undo,
    vec,
)

# One limb in one frame: what is asked of it, where it is, and the step being built. All in the world's axes.
STATE = np.dtype(
    [
        ("base_m", "f8", 3),
        ("base_turn", "f8", 4),
        ("goal_m", "f8", 3),
        ("goal_turn", "f8", 4),
        ("hinge_axis", "f8", 3),
        ("freedom", "f8"),  # 0 for a planted foot, which gives way to nothing
        ("job", "f8"),
        ("deepest_m", "f8"),  # the worst overlap met so far
        ("line", "f8", 3),
        ("angles_rad", "f8", 7),
        ("origins_m", "f8", (7, 3)),
        ("axes", "f8", (7, 3)),
        ("tip_m", "f8", 3),
        ("tip_turn", "f8", 4),
        ("telescope_m", "f8"),
        ("hinge_slope", "f8"),
        ("telescope_slope", "f8"),
        ("row", "f8", 8),
        ("rows", "f8", (7, 8)),  # the tip's weighted Jacobian, with its error as the last column
        ("normal", "f8", (7, 8)),  # JᵀWJ, with JᵀW·error as the last column
        ("work", "f8", (7, 8)),
    ]
)
# Numba's cache sees changes to a kernel's own file and to its arguments' types, but not to the helpers that it calls.
# So one of those types is named after the package's sources.
_SOURCES = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))
PLACED = np.dtype([("middle_m", "f8", 3), ("half_m", "f8", 3), (f"sources_{_SOURCES}", "f8")])
_LONGEST_STEP_RAD = 0.5
_WALL = 1e9


@helper
def store(target: Array, value: Vec) -> None:
    target[0], target[1], target[2] = value


@helper
def place_capsule(capsule: Any, placed: Any, origin_m: Vec, link_turn: Quat) -> None:
    store(placed.middle_m, place(origin_m, link_turn, vec(capsule.middle_m)))
    store(placed.half_m, turn(link_turn, vec(capsule.half_m)))


@helper
def pose_limb(limb: Any, state: Any, capsules: Array, placed: Array) -> None:
    origin_m, link_turn, capsule = vec(state.base_m), quat(state.base_turn), limb.capsules[0]
    hinge_rad, state.telescope_m, state.hinge_slope, state.telescope_slope = ease(limb, state.angles_rad[HINGE])
    for joint in range(limb.joints):
        origin_m, axis = place(origin_m, link_turn, vec(limb.offset_m[joint])), vec(limb.axis[joint])
        own_turn = about(axis, hinge_rad if joint == HINGE else state.angles_rad[joint])
        link_turn = compose(link_turn, compose(quat(limb.mount[joint]), own_turn))
        store(state.origins_m[joint], origin_m)
        store(state.axes[joint], turn(link_turn, axis))
        while capsule < limb.capsules[1] and capsules[capsule].link == joint:
            place_capsule(capsules[capsule], placed[capsule], origin_m, link_turn)
            capsule += 1
    store(state.tip_m, place(origin_m, link_turn, vec(limb.tip_m)))
    state.tip_turn[0], state.tip_turn[1], state.tip_turn[2], state.tip_turn[3] = link_turn


@helper
def miss_m(state: Any) -> Vec:
    return minus(vec(state.goal_m), step(vec(state.tip_m), vec(state.line), state.telescope_m))


@helper
def aim_at_tip(state: Any) -> None:
    """Make the tip's present pose its goal."""
    store(state.line, ZERO)
    store(state.goal_m, vec(state.tip_m))
    for column in range(4):
        state.goal_turn[column] = state.tip_turn[column]


@helper
def begin_step(state: Any) -> None:
    for row in range(7):
        for column in range(8):
            state.normal[row, column] = 0.0


@helper
def ask_of_tip(state: Any, damping: float, for_place: float, for_turn: float, for_plane: float) -> None:
    """Add the equations for the tip's place and turn and the limb's plane, each with its weight."""
    rows, line = state.rows, vec(state.line)
    for joint in range(8):
        if joint == 7:
            w, x, y, z = compose(quat(state.goal_turn), undo(quat(state.tip_turn)))
            move, spin = miss_m(state), (2 * w * x, 2 * w * y, 2 * w * z)  # a sine does not jump at half a turn
            swivel = dot(line, cross(vec(state.axes[HINGE]), vec(state.hinge_axis)))
        else:
            spin = step(ZERO, vec(state.axes[joint]), state.hinge_slope if joint == HINGE else 1.0)
            move = cross(spin, minus(vec(state.tip_m), vec(state.origins_m[joint])))
            move = step(move, line, state.telescope_slope if joint == HINGE else 0.0)
            swivel = dot(line, spin) if joint < HINGE else 0.0
        rows[0, joint], rows[1, joint], rows[2, joint] = step(ZERO, move, for_place)
        rows[3, joint], rows[4, joint], rows[5, joint] = step(ZERO, spin, for_turn)
        rows[6, joint] = for_plane * swivel
    for row in range(7):
        for column in range(row, 8):
            total = damping if row == column else 0.0
            for equation in range(7):
                total += rows[equation, row] * rows[equation, column]
            state.normal[row, column] += total


@helper
def ask_to_move(state: Any, link: int, at_m: Vec, direction: Vec, distance_m: float, weight: float) -> None:
    """Add one equation, about a point of a link."""
    for joint in range(7):
        move = cross(vec(state.axes[joint]), minus(at_m, vec(state.origins_m[joint])))
        state.row[joint] = dot(move, direction) if joint <= link else 0.0
    state.row[HINGE] *= state.hinge_slope
    state.row[7] = distance_m
    for row in range(7):
        for column in range(row, 8):
            state.normal[row, column] += weight * weight * state.row[row] * state.row[column]


@helper
def _eliminate(state: Any) -> None:
    """Solve the symmetric equations into `row`."""
    work = state.work
    for row in range(7):
        for column in range(8):
            work[row, column] = state.normal[row, column]
    for pivot in range(7):
        inverse = 1 / work[pivot, pivot]
        work[pivot, pivot] = inverse
        for row in range(pivot + 1, 7):
            gain = work[pivot, row] * inverse
            for column in range(row, 8):
                work[row, column] -= gain * work[pivot, column]
    for row in range(6, -1, -1):
        total = work[row, 7]
        for column in range(row + 1, 7):
            total -= work[row, column] * state.row[column]
        state.row[row] = total * work[row, row]


@helper
def _range(limb: Any, joint: int) -> tuple[float, float]:
    low, high = limb.range_rad[joint, 0], limb.range_rad[joint, 1]
    if joint == HINGE:
        return -np.inf, high - limb.straight_rad if limb.bend_sign > 0 else limb.straight_rad - low
    return low, high


@helper
def take_step(limb: Any, state: Any) -> None:
    """The joint that would pass furthest beyond its limit is held there, and the others are solved again."""
    for _ in range(4):
        _eliminate(state)
        worst, excess_rad = 0, 0.0
        for joint in range(limb.joints):
            low, high = _range(limb, joint)
            wanted_rad = state.angles_rad[joint] + state.row[joint]
            beyond_rad = wanted_rad - clamp(wanted_rad, low, high)
            if abs(beyond_rad) > abs(excess_rad) and state.normal[joint, joint] < _WALL:
                worst, excess_rad = joint, beyond_rad
        if excess_rad == 0:
            break
        state.normal[worst, worst] += _WALL
        state.normal[worst, 7] += _WALL * (state.row[worst] - excess_rad)
    longest_rad = _LONGEST_STEP_RAD
    for joint in range(limb.joints):
        longest_rad = max(longest_rad, abs(state.row[joint]))
    for joint in range(limb.joints):
        low, high = _range(limb, joint)
        wanted_rad = state.angles_rad[joint] + state.row[joint] * _LONGEST_STEP_RAD / longest_rad
        state.angles_rad[joint] = clamp(wanted_rad, low, high)
