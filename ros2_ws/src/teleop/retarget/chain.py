"""A real limb's forward kinematics, and one bounded least-squares step on its joints."""

from typing import Any

import numpy as np

from teleop.record import Array
from teleop.retarget.geometry import HINGE
from teleop.retarget.sew import ease
from teleop.retarget.vectors import Quat, Vec, about, clamp, compose, cross, dot, helper, minus, place, quat, turn, vec

# One limb in one frame: what is asked of it, where it is, and the step being built. All in the world's axes.
STATE = np.dtype(
    [
        ("base_m", "f8", 3),
        ("base_turn", "f8", 4),
        ("goal_m", "f8", 3),
        ("goal_turn", "f8", 4),
        ("hinge_axis", "f8", 3),
        ("freedom", "f8"),  # 0 for a planted foot, which gives way to nothing
        ("line", "f8", 3),
        ("angles_rad", "f8", 7),
        ("origins_m", "f8", (7, 3)),
        ("axes", "f8", (7, 3)),
        ("tip_m", "f8", 3),
        ("tip_turn", "f8", 4),
        ("telescope_m", "f8"),
        ("hinge_slope", "f8"),
        ("telescope_slope", "f8"),
        ("row", "f8", 7),
        ("normal", "f8", (7, 8)),  # JᵀWJ, with JᵀW·error as the last column
        ("work", "f8", (7, 8)),
    ]
)
PLACED = np.dtype([("start_m", "f8", 3), ("span_m", "f8", 3)])
_LONGEST_STEP_RAD = 0.5
_WALL = 1e9


@helper
def store(target: Array, value: Vec) -> None:
    target[0], target[1], target[2] = value


@helper
def place_capsule(capsule: Any, placed: Any, origin_m: Vec, link_turn: Quat) -> None:
    store(placed.start_m, place(origin_m, link_turn, vec(capsule.start_m)))
    store(placed.span_m, turn(link_turn, vec(capsule.span_m)))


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
def begin_step(state: Any, damping: float) -> None:
    for row in range(7):
        for column in range(8):
            state.normal[row, column] = damping if row == column else 0.0


@helper
def _fill_row(state: Any, joints: int, force: Vec, at_m: Vec, torque: Vec) -> None:
    """What each of the first joints does for a push at a point plus a twist."""
    for joint in range(7):
        moment = cross(minus(at_m, vec(state.origins_m[joint])), force)
        axis = vec(state.axes[joint])
        state.row[joint] = dot(axis, moment) + dot(axis, torque) if joint < joints else 0.0
    state.row[HINGE] *= state.hinge_slope


@helper
def ask(
    state: Any, joints: int, force: Vec, at_m: Vec, torque: Vec, telescope: float, error: float, weight: float
) -> None:
    """Add one equation to the step: move a point along `force`, or turn a link about `torque`, by `error`."""
    _fill_row(state, joints, force, at_m, torque)
    state.row[HINGE] += telescope * state.telescope_slope
    for row in range(7):
        gain = weight * weight * state.row[row]
        for column in range(7):
            state.normal[row, column] += gain * state.row[column]
        state.normal[row, 7] += gain * error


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
