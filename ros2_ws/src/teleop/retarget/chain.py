"""A real limb's state in one frame, and its forward kinematics."""

from typing import Any

import numpy as np

from teleop.record import Array
from teleop.retarget.geometry import HINGE
from teleop.retarget.sew import ease
from teleop.retarget.vectors import Quat, Vec, about, compose, helper, minus, place, quat, step, turn, vec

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
        ("hold", "f8"),  # how much of the way back to its goal a smoothed tip is put
        ("deepest_m", "f8"),  # the worst overlap met so far
        ("line", "f8", 3),
        ("angles_rad", "f8", 7),
        ("range_rad", "f8", (7, 2)),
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
PLACED = np.dtype([("middle_m", "f8", 3), ("half_m", "f8", 3)])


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
