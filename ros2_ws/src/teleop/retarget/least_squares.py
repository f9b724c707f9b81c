"""One bounded least-squares step on a limb's joints: begin it, add equations, take it."""

from typing import Any

from teleop.retarget.chain import miss_m
from teleop.retarget.geometry import HINGE
from teleop.retarget.vectors import ZERO, Vec, clamp, compose, cross, dot, helper, minus, quat, step, undo, vec

_LONGEST_STEP_RAD = 0.5
_WALL = 1e9


@helper
def begin_step(state: Any) -> None:
    for row in range(7):
        for column in range(8):
            state.normal[row, column] = 0.0


@helper
def ask_of_tip(state: Any, damping: float, for_place: float, for_turn: float, for_plane: float, for_yaw: float) -> None:
    """Add the equations for the tip's place and turn and the limb's plane, each with its weight.

    The turn about the vertical weighs `for_yaw` times as much as a tilt.
    """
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
        rows[5, joint] *= for_yaw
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
def take_step(limb: Any, state: Any) -> None:
    """The joint that would pass furthest beyond its limit is held there, and the others are solved again."""
    for _ in range(4):
        _eliminate(state)
        worst, excess_rad = 0, 0.0
        for joint in range(limb.joints):
            low, high = state.range_rad[joint, 0], state.range_rad[joint, 1]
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
        low, high = state.range_rad[joint, 0], state.range_rad[joint, 1]
        wanted_rad = state.angles_rad[joint] + state.row[joint] * _LONGEST_STEP_RAD / longest_rad
        state.angles_rad[joint] = clamp(wanted_rad, low, high)
