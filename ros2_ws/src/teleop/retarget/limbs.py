"""Each frame's four limbs: the ideal solution, then a fixed number of corrections."""

from typing import Any

import numpy as np

from teleop.record import Array
from teleop.retarget import chain, collisions
from teleop.retarget.corrections import CLEAR, MEND, SOLVE, correct, get_clear, make_exact
from teleop.retarget.geometry import ARMS, HINGE, LEGS, geometry
from teleop.retarget.sew import ease, solve_ideal, unease
from teleop.retarget.targets import Targets
from teleop.retarget.vectors import helper, kernel, quat, vec

_STEPS = (4, 6)  # legs, arms
_FIRST_ARM = ARMS.start


def solve_limbs(targets: Targets, joints_rad: Array, frames: Array, jobs: Array | int) -> Array:
    """Write the limbs' angles at these frames, and return the poses (position, quaternion) of their tips."""
    shape = geometry()
    asked = np.ones((len(frames), 4, 19))  # the fields with which a state begins
    asked[..., :7] = targets.trunk_poses[frames][:, (0, 0, 1, 1)]
    asked[..., 7:10], asked[..., 10:14] = targets.tips_m[frames], targets.tip_turns[frames]
    asked[..., 14:17], asked[:, LEGS, 17], asked[..., 18] = targets.hinge_axes[frames], 1 - targets.stance[frames], jobs
    states, placed = np.zeros(4, chain.STATE), np.zeros(len(shape.capsules), chain.PLACED)
    angles_rad, tips = joints_rad[frames], np.zeros((len(frames), 4, 7))
    inputs = states.view(np.float64).reshape(4, -1)
    _solve(shape.limbs, shape.capsules, shape.pairs, asked, inputs, states, placed, angles_rad, tips)
    joints_rad[frames] = angles_rad
    return tips


@helper
def _start_pair(limbs: Array, states: Array, capsules: Array, placed: Array, pairs: Array, first: int) -> None:
    for index in range(first, first + 2):
        solve_ideal(limbs[index], states[index])
    for _ in range(3 if first == _FIRST_ARM else 0):
        moved = False
        for index in range(first, first + 2):
            collisions.place_hand_at_goal(limbs[index], states[index], capsules, placed)
        for index in range(first, first + 2):
            other_hand = limbs[index ^ 1].capsules[1] - 1
            if collisions.clear_goal(limbs[index], states[index], capsules, placed, pairs, other_hand):
                solve_ideal(limbs[index], states[index])
                moved = True
        if not moved:
            break


@helper
def _correct_pair(limbs: Array, states: Array, capsules: Array, placed: Array, pairs: Array, first: int) -> None:
    """Both limbs step from the same picture of the body, so that a mirrored pose gets the mirrored answer."""
    for index in range(first, first + 2):
        states[index].deepest_m = 0.0
        chain.pose_limb(limbs[index], states[index], capsules, placed)
    for _ in range(_STEPS[first // 2] if min(states[first].job, states[first + 1].job) <= MEND else 0):
        for index in range(first, first + 2):
            if states[index].job <= MEND:
                correct(limbs[index], states[index], capsules, placed, pairs)
        for index in range(first, first + 2):
            chain.pose_limb(limbs[index], states[index], capsules, placed)
    for index in range(first, first + 2):
        if states[index].job <= MEND:
            make_exact(limbs[index], states[index], capsules, placed)
        elif states[index].job == CLEAR:
            get_clear(limbs[index], states[index], capsules, placed, pairs)


@helper
def _load(limb: Any, state: Any, angles_rad: Array) -> None:
    for joint in range(limb.joints):
        state.angles_rad[joint] = angles_rad[limb.first + joint]
    state.angles_rad[HINGE] = unease(limb, state.angles_rad[HINGE])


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
    angles_rad: Array,
    tips: Array,
) -> None:
    for frame in range(len(asked)):
        for index in range(4):
            for column in range(asked.shape[2]):
                inputs[index, column] = asked[frame, index, column]
        for capsule in range(limbs[0].capsules[0]):
            base = states[_FIRST_ARM * capsules[capsule].link]
            chain.place_capsule(capsules[capsule], placed[capsule], vec(base.base_m), quat(base.base_turn))
        for first in range(0, 4, 2):
            if min(states[first].job, states[first + 1].job) <= MEND:
                _start_pair(limbs, states, capsules, placed, pairs, first)
            for index in range(first, first + 2):
                if states[index].job != SOLVE:
                    _load(limbs[index], states[index], angles_rad[frame])
            _correct_pair(limbs, states, capsules, placed, pairs, first)
        for index in range(4):
            _save(limbs[index], states[index], angles_rad[frame], tips[frame, index])
