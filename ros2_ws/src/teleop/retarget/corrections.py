"""Corrections of one limb on its real joints.

`correct` weighs the tip's place and turn, the limb's plane and collisions against each other. `make_exact` then
puts the tip in its place, whatever that costs the others. `settle` mends a limb that has been smoothed.
"""

from typing import Any

from teleop.record import Array
from teleop.retarget.chain import miss_m, pose_limb, store
from teleop.retarget.collisions import CLEARANCE_M, ask_for_clearance, keep_sole_above_floor
from teleop.retarget.least_squares import ask_of_tip, begin_step, take_step
from teleop.retarget.vectors import ZERO, helper, length, quat, step, unit, vec

SOLVE, SETTLE, LEAVE = range(3)  # a limb is solved from its target alone, settled from the angles given, or left
_EXACT_STEPS, _SETTLING_STEPS = 3, 10
_PLACE, _TURN, _PLANE = 300.0, 10.0, 1.5  # one over the error that each is allowed, in metres or radians
_YIELDING_PLACE = 100.0
_PLANTED_YAW = 5.0  # a planted foot that cannot keep its turn tilts, since a swivel would scrape the floor
_MADE_EXACT_M = 0.008  # a miss up to this is taken back out of the clearance


@helper
def correct(limb: Any, state: Any, capsules: Array, placed: Array, pairs: Array) -> None:
    begin_step(state)
    ask_for_clearance(limb, state, capsules, placed, pairs, 0.0)
    # Held stiffly against an obstacle, a tip would twist its limb into anything that gains a millimetre.
    for_place = _YIELDING_PLACE + (_PLACE - _YIELDING_PLACE) / (1 + (state.deepest_m / 0.002) ** 2)
    # The damping stands in for the curvature that Gauss-Newton leaves out, which grows with the miss.
    damping = 1 + 0.1 * for_place**2 * length(miss_m(state))
    ask_of_tip(state, damping, for_place, _TURN, _PLANE * state.freedom, 1.0)
    take_step(limb, state)


@helper
def settle(limb: Any, state: Any, capsules: Array, placed: Array, pairs: Array) -> None:
    """Get a limb clear of the body and its tip back where it is held, turning the tip as little as that allows."""
    store(state.line, ZERO)
    store(state.goal_m, step(vec(state.goal_m), miss_m(state), state.hold - 1))
    for_place, for_yaw = 30.0 + _PLACE * state.hold**2, 1 + _PLANTED_YAW * (1 - state.freedom)
    for index in range(_SETTLING_STEPS if state.hold == 1 else _EXACT_STEPS):
        gentle = index < _EXACT_STEPS  # the steps after these care for the tip's place alone
        if state.freedom > 0 or not gentle:
            state.goal_turn[0], state.goal_turn[1], state.goal_turn[2], state.goal_turn[3] = quat(state.tip_turn)
        begin_step(state)
        keep_sole_above_floor(limb, state, capsules, placed)
        touching = gentle and ask_for_clearance(limb, state, capsules, placed, pairs, 0.45 * CLEARANCE_M)
        if not touching and length(miss_m(state)) < 1e-8:
            break
        damping = (1000.0 if gentle else 1.0) + 0.3 * for_place**2 * length(miss_m(state))
        ask_of_tip(state, damping, for_place, _TURN if gentle else 1.0 if limb.is_arm else 3.0, 0.0, for_yaw)
        take_step(limb, state)
        pose_limb(limb, state, capsules, placed)


@helper
def _forced_m(missed_m: float) -> float:
    """The part of a miss that a collision or a limit forced, and that stays."""
    beyond_m = max(missed_m - _MADE_EXACT_M, 0.0)
    return beyond_m * beyond_m / (beyond_m + 0.002)


@helper
def make_exact(limb: Any, state: Any, capsules: Array, placed: Array) -> None:
    store(state.goal_m, step(vec(state.goal_m), unit(miss_m(state)), -_forced_m(length(miss_m(state)))))
    for _ in range(_EXACT_STEPS):
        keep_sole_above_floor(limb, state, capsules, placed)
        if length(miss_m(state)) < 1e-8:
            break
        begin_step(state)
        ask_of_tip(state, 0.3, _PLACE, _TURN * (1 - state.freedom), 0.0, 1.0)
        take_step(limb, state)
        pose_limb(limb, state, capsules, placed)
