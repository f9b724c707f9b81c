"""Keeping limbs out of the body and the floor, with the simulator's own capsules."""

from typing import Any

from teleop.record import Array
from teleop.retarget.chain import place_capsule, store
from teleop.retarget.geometry import ARMS, HINGE
from teleop.retarget.least_squares import ask_to_move
from teleop.retarget.sew import ease
from teleop.retarget.vectors import (
    Vec,
    dot,
    helper,
    inlined,
    length,
    minus,
    nearest_points,
    quat,
    step,
    turn,
    unit,
    vec,
)

CLEARANCE_M = 0.015
_WEIGHT = 900.0
_FIRST_ARM = ARMS.start


@inlined
def _overlap(own: Any, a: Any, other: Any, b: Any, outward: Vec) -> tuple[float, Vec, Vec]:
    """How far a capsule, placed at `a`, is inside another's clearance, where, and which way is out."""
    apart = minus(vec(a.middle_m), vec(b.middle_m))
    if dot(apart, apart) > (own.bound_m + other.bound_m + CLEARANCE_M) ** 2:
        return 0.0, apart, apart
    on_own, on_other = nearest_points(vec(a.middle_m), vec(a.half_m), vec(b.middle_m), vec(b.half_m))
    apart, touch_m = minus(on_own, on_other), own.radius_m + other.radius_m + CLEARANCE_M
    if dot(apart, apart) >= touch_m**2:
        return 0.0, on_own, apart
    # Deep inside, the nearest way out swings about with every millimetre. Leaning it to the limb's side steadies it.
    depth_m = touch_m - length(apart)
    return depth_m, on_own, unit(step(apart, outward, depth_m))


@helper
def _outward(limb: Any, state: Any) -> Vec:
    return turn(quat(state.base_turn), (0.0, 1.0 if limb.root_m[1] > 0 else -1.0, 0.0))


@helper
def _soften(depth_m: float) -> tuple[float, float]:
    """A depth that sets in without a corner, and its slope."""
    share = depth_m / (depth_m + 0.004)
    return depth_m * share, share * (2 - share)


@helper
def _lowest_m(capsule: Any, placed: Any) -> float:
    return placed.middle_m[2] - abs(placed.half_m[2]) - capsule.radius_m


@helper
def place_hand_at_goal(limb: Any, state: Any, capsules: Array, placed: Array) -> None:
    goal_turn, hand = quat(state.goal_turn), limb.capsules[1] - 1
    palm_m = step(vec(state.goal_m), vec(state.line), -ease(limb, state.angles_rad[HINGE])[1])
    place_capsule(capsules[hand], placed[hand], minus(palm_m, turn(goal_turn, vec(limb.tip_m))), goal_turn)


@helper
def clear_goal(limb: Any, state: Any, capsules: Array, placed: Array, pairs: Array, other_hand: int) -> bool:
    """Move a palm's goal most of the way out of the body, so that the hand need not twist to get clear."""
    hand, before_m, outward = limb.capsules[1] - 1, vec(state.goal_m), _outward(limb, state)
    for pair in range(limb.pairs[0], limb.pairs[1]):
        other = pairs[pair, 1]
        if pairs[pair, 0] == hand and (capsules[other].limb < _FIRST_ARM or other == other_hand):
            depth_m, _, out = _overlap(capsules[hand], placed[hand], capsules[other], placed[other], outward)
            if depth_m > 0:
                push_m = _soften(depth_m)[0] * (0.35 if other == other_hand else 0.7)
                store(state.goal_m, step(vec(state.goal_m), out, push_m))
    state.goal_m[2] += 0.7 * _soften(max(CLEARANCE_M - _lowest_m(capsules[hand], placed[hand]), 0.0))[0]
    return length(minus(vec(state.goal_m), before_m)) > 0


@helper
def keep_sole_above_floor(limb: Any, state: Any, capsules: Array, placed: Array) -> None:
    """An ankle at its limit tilts the foot, which then stands on its edge or heel."""
    for sole in range(limb.capsules[1] - (0 if limb.is_arm else 2), limb.capsules[1]):
        state.goal_m[2] = max(state.goal_m[2], state.tip_m[2] - _lowest_m(capsules[sole], placed[sole]))


@helper
def ask_for_clearance(limb: Any, state: Any, capsules: Array, placed: Array, pairs: Array, spare_m: float) -> bool:
    """Add an equation for each overlap that uses more than `spare_m` of the clearance, and say if there was one."""
    outward, found = _outward(limb, state), False
    for pair in range(limb.pairs[0], limb.pairs[1]):
        own, other = pairs[pair, 0], pairs[pair, 1]
        depth_m, at_m, out = _overlap(capsules[own], placed[own], capsules[other], placed[other], outward)
        if depth_m > spare_m:
            found = True
            soft_m, slope = _soften(depth_m - spare_m)
            # An arm can swivel clear and keep its palm in place; a hand or a leg cannot.
            if own == limb.capsules[1] - 1 or not limb.is_arm:
                state.deepest_m = max(state.deepest_m, soft_m * state.freedom)
            share = 0.6 if capsules[other].limb >= _FIRST_ARM else 1.0  # the other arm gives way too
            weight = _WEIGHT * slope * state.freedom
            ask_to_move(state, capsules[own].link, at_m, out, share * soft_m / slope, weight)
    return found
