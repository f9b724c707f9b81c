"""Each frame's four limbs: the ideal solution, then a fixed number of corrections."""

from typing import Any

import numpy as np

from teleop.record import Array
from teleop.retarget.chain import PLACED, STATE, place_capsule, pose_limb
from teleop.retarget.collisions import clear_goal, place_hand_at_goal
from teleop.retarget.corrections import SETTLE, SOLVE, correct, make_exact, settle
from teleop.retarget.geometry import ARMS, HINGE, LEGS, geometry
from teleop.retarget.sew import ease, solve_ideal, unease
from teleop.retarget.targets import Targets
from teleop.retarget.vectors import helper, kernel, quat, vec
from teleop.robot import g1

_STEPS = (4, 6)  # legs, arms
_FIRST_ARM = ARMS.start
_ANY_STEP_RAD = np.full(g1.JOINT_COUNT, np.inf)


def solve_limbs(
    targets: Targets,
    joints_rad: Array,
    frames: Array,
    jobs: Array | int,
    holds: Array | float = 0.0,
    most_rad: Array = _ANY_STEP_RAD,
) -> Array:
    """Write the limbs' angles at these frames, and return the poses (position, quaternion) of their tips.

    No joint but a hinge is moved further than `most_rad` from where it is in the frames before and after.
    """
    shape = geometry()
    asked = np.ones((len(frames), 4, 20))  # the fields with which a state begins
    asked[..., :7] = targets.trunk_poses[frames][:, (0, 0, 1, 1)]
    asked[..., 7:10], asked[..., 10:14] = targets.tips_m[frames], targets.tip_turns[frames]
    asked[..., 14:17], asked[:, LEGS, 17] = targets.hinge_axes[frames], 1 - targets.stance[frames]
    asked[..., 18], asked[..., 19] = jobs, holds
    states, placed = np.zeros(4, STATE), np.zeros(len(shape.capsules), PLACED)
    tips, inputs = np.zeros((len(frames), 4, 7)), states.view(np.float64).reshape(4, -1)
    _solve(shape.limbs, shape.capsules, shape.pairs, asked, inputs, states, placed, frames, most_rad, joints_rad, tips)
    return tips


@helper
def _start_pair(limbs: Array, states: Array, capsules: Array, placed: Array, pairs: Array, first: int) -> None:
    for index in range(first, first + 2):
        solve_ideal(limbs[index], states[index])
    for _ in range(3 if first == _FIRST_ARM else 0):
        moved = False
        for index in range(first, first + 2):
            place_hand_at_goal(limbs[index], states[index], capsules, placed)
        for index in range(first, first + 2):
            other_hand = limbs[index ^ 1].capsules[1] - 1
            if clear_goal(limbs[index], states[index], capsules, placed, pairs, other_hand):
                solve_ideal(limbs[index], states[index])
                moved = True
        if not moved:
            break


@helper
def _correct_pair(limbs: Array, states: Array, capsules: Array, placed: Array, pairs: Array, first: int) -> None:
    """Both limbs step from the same picture of the body, so that a mirrored pose gets the mirrored answer."""
    for index in range(first, first + 2):
        states[index].deepest_m = 0.0
        pose_limb(limbs[index], states[index], capsules, placed)
    for _ in range(_STEPS[first // 2] if states[first].job == SOLVE else 0):
        for index in range(first, first + 2):
            correct(limbs[index], states[index], capsules, placed, pairs)
        for index in range(first, first + 2):
            pose_limb(limbs[index], states[index], capsules, placed)
    for index in range(first, first + 2):
        if states[index].job == SOLVE:
            make_exact(limbs[index], states[index], capsules, placed)
        elif states[index].job == SETTLE:
            settle(limbs[index], states[index], capsules, placed, pairs)


@helper
def _load(limb: Any, state: Any, joints_rad: Array, frame: int, most_rad: Array) -> None:
    before, after = max(frame - 1, 0), min(frame + 1, len(joints_rad) - 1)
    for joint in range(limb.joints):
        column, low, high = limb.first + joint, limb.range_rad[joint, 0], limb.range_rad[joint, 1]
        state.angles_rad[joint] = joints_rad[frame, column]
        if joint == HINGE:
            state.angles_rad[joint] = unease(limb, state.angles_rad[joint])
            low, high = -np.inf, high - limb.straight_rad if limb.bend_sign > 0 else limb.straight_rad - low
        else:
            low = max(low, max(joints_rad[before, column], joints_rad[after, column]) - most_rad[column])
            high = min(high, min(joints_rad[before, column], joints_rad[after, column]) + most_rad[column])
        state.range_rad[joint, 0], state.range_rad[joint, 1] = low, high


@helper
def _save(limb: Any, state: Any, angles_rad: Array, tip: Array) -> None:
    for joint in range(limb.joints):
        angles_rad[limb.first + joint] = state.angles_rad[joint]
    angles_rad[limb.first + HINGE] = ease(limb, state.angles_rad[HINGE])[0]
    for column in range(7):
        tip[column] = state.tip_m[column] if column < 3 else state.tip_turn[column - 3]


@kernel
def _solve(
    limbs: Array,
    capsules: Array,
    pairs: Array,
    asked: Array,
    inputs: Array,
    states: Array,
    placed: Array,
    frames: Array,
    most_rad: Array,
    joints_rad: Array,
    tips: Array,
) -> None:
    for row, frame in enumerate(frames):
        for index in range(4):
            _load(limbs[index], states[index], joints_rad, frame, most_rad)
            for column in range(asked.shape[2]):
                inputs[index, column] = asked[row, index, column]
        for capsule in range(limbs[0].capsules[0]):
            base = states[_FIRST_ARM * capsules[capsule].link]
            place_capsule(capsules[capsule], placed[capsule], vec(base.base_m), quat(base.base_turn))
        for first in range(0, 4, 2):
            if states[first].job == SOLVE:
                _start_pair(limbs, states, capsules, placed, pairs, first)
            _correct_pair(limbs, states, capsules, placed, pairs, first)
        for index in range(4):
            _save(limbs[index], states[index], joints_rad[frame], tips[row, index])
