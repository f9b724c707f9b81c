"""Each frame's four limbs: the ideal solution, then a fixed number of corrections on the real joints.

The first corrections weigh the tip's place and turn, the limb's plane and collisions against each other. The last
ones are about the tip's place alone, and make it exact.
"""

from typing import Any

import numpy as np

from teleop.record import Array
from teleop.retarget.chain import PLACED, STATE, ask, begin_step, place_capsule, pose_limb, store, take_step
from teleop.retarget.geometry import HINGE, geometry
from teleop.retarget.sew import ease, solve_ideal
from teleop.retarget.targets import Targets
from teleop.retarget.vectors import (
    Vec,
    clamp,
    compose,
    cross,
    dot,
    helper,
    kernel,
    length,
    minus,
    nearest_points,
    quat,
    step,
    turn,
    undo,
    unit,
    vec,
)

CLEARANCE_M = 0.012
_STEPS = (4, 6)  # legs, arms
_EXACT_STEPS = 3
# One over the error that each is allowed, in metres or radians.
_PLACE, _TURN, _PLANE, _COLLISION = 300.0, 10.0, 2.0, 900.0
_MADE_EXACT_M = 0.003  # a larger miss was forced by a collision or a limit, and stays
_ZERO = (0.0, 0.0, 0.0)
_AXES = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))


def solve_limbs(targets: Targets, joints_rad: Array, frames: Array, *, seeded: bool = False) -> tuple[Array, Array]:
    """Write the limbs' angles at these frames, and return where their tips end up: positions and quaternions.

    Seeded, the corrections start from `joints_rad` and not from the ideal limb.
    """
    shape = geometry()
    asked = np.zeros((len(frames), 4, 18))
    asked[..., :7] = targets.trunk_poses[frames][:, (0, 0, 1, 1)]
    asked[..., 7:10], asked[..., 10:14] = targets.tips_m[frames], targets.tip_turns[frames]
    asked[..., 14:17], asked[..., 17] = targets.hinge_axes[frames], 1
    asked[:, :2, 17] -= targets.stance[frames]
    states, placed = np.zeros(4, STATE), np.zeros(len(shape.capsules), PLACED)
    angles_rad, tips = joints_rad[frames], np.zeros((len(frames), 4, 7))
    inputs = states.view(np.float64).reshape(4, -1)  # a state begins with what is asked of it
    _solve(shape.limbs, shape.capsules, shape.pairs, asked, inputs, states, placed, seeded, angles_rad, tips)
    joints_rad[frames] = angles_rad
    return tips[..., :3], tips[..., 3:]


@helper
def _overlap(capsules: Array, placed: Array, own: int, other: int) -> tuple[float, Vec, Vec]:
    """How far a capsule is inside another's clearance, where, and which way is out."""
    a, b = placed[own], placed[other]
    on_own, on_other = nearest_points(vec(a.start_m), vec(a.span_m), vec(b.start_m), vec(b.span_m))
    apart, touch_m = minus(on_own, on_other), capsules[own].radius_m + capsules[other].radius_m + CLEARANCE_M
    if dot(apart, apart) >= touch_m**2:
        return 0.0, on_own, apart
    return touch_m - length(apart), on_own, unit(apart)


@helper
def _soften(depth_m: float) -> tuple[float, float]:
    """A depth that sets in without a corner, and its slope."""
    share = depth_m / (depth_m + 0.004)
    return depth_m * share, share * (2 - share)


@helper
def _place_hand_at_goal(limb: Any, state: Any, capsules: Array, placed: Array) -> None:
    goal_turn, hand = quat(state.goal_turn), limb.capsules[1] - 1
    palm_m = step(vec(state.goal_m), vec(state.line), -ease(limb, state.angles_rad[HINGE])[1])
    place_capsule(capsules[hand], placed[hand], minus(palm_m, turn(goal_turn, vec(limb.tip_m))), goal_turn)


@helper
def _clear_hand(limb: Any, state: Any, capsules: Array, placed: Array, pairs: Array, other_hand: int) -> None:
    """Move a goal that lies in the body out of it, so that the hand need not twist to get clear."""
    hand = limb.capsules[1] - 1
    for pair in range(limb.pairs[0], limb.pairs[1]):
        other = pairs[pair, 1]
        if pairs[pair, 0] == hand and (capsules[other].limb < 2 or other == other_hand):
            depth_m, _, out = _overlap(capsules, placed, hand, other)
            push_m = _soften(depth_m)[0] * (0.35 if other == other_hand else 0.7)
            store(state.goal_m, step(vec(state.goal_m), out, push_m))


@helper
def _miss_m(state: Any) -> Vec:
    return minus(vec(state.goal_m), step(vec(state.tip_m), vec(state.line), state.telescope_m))


@helper
def _ask_for_place(limb: Any, state: Any) -> None:
    miss_m = _miss_m(state)
    for axis in range(3):
        ask(state, limb.joints, _AXES[axis], vec(state.tip_m), _ZERO, state.line[axis], miss_m[axis], _PLACE)


@helper
def _ask_for_turn(limb: Any, state: Any) -> None:
    w, x, y, z = compose(quat(state.goal_turn), undo(quat(state.tip_turn)))
    sines = (2 * w * x, 2 * w * y, 2 * w * z)  # unlike the angle, the sine does not jump at half a turn
    for axis in range(3):
        ask(state, limb.joints, _ZERO, _ZERO, _AXES[axis], 0.0, sines[axis], _TURN)
    line = vec(state.line)
    off_plane = dot(line, cross(vec(state.axes[HINGE]), vec(state.hinge_axis)))
    ask(state, limb.joints - limb.joints + HINGE, _ZERO, _ZERO, line, 0.0, off_plane, _PLANE * state.freedom)


@helper
def _ask_for_clearance(limb: Any, state: Any, capsules: Array, placed: Array, pairs: Array) -> None:
    for pair in range(limb.pairs[0], limb.pairs[1]):
        own, other = pairs[pair, 0], pairs[pair, 1]
        depth_m, at_m, out = _overlap(capsules, placed, own, other)
        if depth_m > 0:
            soft_m, slope = _soften(depth_m)
            share = 0.6 if capsules[other].limb >= 2 else 1.0  # the other arm gives way too
            weight = _COLLISION * slope * state.freedom
            ask(state, capsules[own].link + 1, out, at_m, _ZERO, 0.0, share * soft_m / slope, weight)


@helper
def _make_exact(limb: Any, state: Any, capsules: Array, placed: Array) -> None:
    miss_m = _miss_m(state)
    forced = clamp(length(miss_m) / _MADE_EXACT_M - 1, 0.0, 2.0) / 2
    store(state.goal_m, step(vec(state.goal_m), miss_m, -forced * forced * (3 - 2 * forced)))
    for _ in range(_EXACT_STEPS):
        if length(_miss_m(state)) > 1e-8:
            begin_step(state, 0.3)
            _ask_for_place(limb, state)
            take_step(limb, state)
            pose_limb(limb, state, capsules, placed)


@helper
def _start_pair(limbs: Array, states: Array, capsules: Array, placed: Array, pairs: Array, first: int) -> None:
    for index in range(first, first + 2):
        solve_ideal(limbs[index], states[index])
    if limbs[first].joints == 7:
        for _ in range(3):
            for index in range(first, first + 2):
                _place_hand_at_goal(limbs[index], states[index], capsules, placed)
            for index in range(first, first + 2):
                _clear_hand(limbs[index], states[index], capsules, placed, pairs, limbs[index ^ 1].capsules[1] - 1)
        for index in range(first, first + 2):
            solve_ideal(limbs[index], states[index])


@helper
def _correct_pair(limbs: Array, states: Array, capsules: Array, placed: Array, pairs: Array, first: int) -> None:
    """Both limbs step from the same picture of the body, so that a mirrored pose gets the mirrored answer."""
    for index in range(first, first + 2):
        pose_limb(limbs[index], states[index], capsules, placed)
    for _ in range(_STEPS[first // 2]):
        for index in range(first, first + 2):
            limb, state = limbs[index], states[index]
            # The damping stands in for the curvature that Gauss-Newton leaves out, which grows with the miss.
            begin_step(state, 1 + 0.05 * _PLACE**2 * length(_miss_m(state)))
            _ask_for_place(limb, state)
            _ask_for_turn(limb, state)
            _ask_for_clearance(limb, state, capsules, placed, pairs)
            take_step(limb, state)
        for index in range(first, first + 2):
            pose_limb(limbs[index], states[index], capsules, placed)
    for index in range(first, first + 2):
        _make_exact(limbs[index], states[index], capsules, placed)


@kernel
def _solve(
    limbs: Array,
    capsules: Array,
    pairs: Array,
    asked: Array,
    inputs: Array,
    states: Array,
    placed: Array,
    seeded: bool,
    angles_rad: Array,
    tips: Array,
) -> None:
    for frame in range(len(asked)):
        for index in range(4):
            for column in range(asked.shape[2]):
                inputs[index, column] = asked[frame, index, column]
        for capsule in range(limbs[0].capsules[0]):
            base = states[2 * capsules[capsule].link]
            place_capsule(capsules[capsule], placed[capsule], vec(base.base_m), quat(base.base_turn))
        for first in range(0, 4, 2):
            _start_pair(limbs, states, capsules, placed, pairs, first)
            for index in range(first, first + 2):
                for joint in range(limbs[index].joints):
                    if seeded and joint != HINGE:
                        states[index].angles_rad[joint] = angles_rad[frame, limbs[index].first + joint]
            _correct_pair(limbs, states, capsules, placed, pairs, first)
        for index in range(4):
            limb, state = limbs[index], states[index]
            state.angles_rad[HINGE] = ease(limb, state.angles_rad[HINGE])[0]
            for joint in range(limb.joints):
                angles_rad[frame, limb.first + joint] = state.angles_rad[joint]
            for column in range(7):
                tips[frame, index, column] = state.tip_m[column] if column < 3 else state.tip_turn[column - 3]
