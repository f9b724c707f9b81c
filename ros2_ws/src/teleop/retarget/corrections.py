"""Corrections of one limb on its real joints.

`correct` weighs the tip's place and turn, the limb's plane and collisions against each other. `make_exact` then
puts the tip in its place, whatever that costs the others.
"""

from typing import Any

from teleop.record import Array
from teleop.retarget import chain, collisions
from teleop.retarget.vectors import helper, length, step, unit, vec

# What to do with a limb: solve it from its target alone; or take the angles given, and put the tip back on target,
# only get clear of the body, or leave them.
SOLVE, MEND, CLEAR, HOLD = range(4)
_EXACT_STEPS = 3
_PLACE, _TURN, _PLANE = 300.0, 10.0, 1.5  # one over the error that each is allowed, in metres or radians
_YIELDING_PLACE = 100.0
_MADE_EXACT_M = 0.008  # a miss up to this is taken back out of the clearance


@helper
def correct(limb: Any, state: Any, capsules: Array, placed: Array, pairs: Array) -> None:
    chain.begin_step(state)
    collisions.ask_for_clearance(limb, state, capsules, placed, pairs, 0.0)
    # Held stiffly against an obstacle, a tip would twist its limb into anything that gains a millimetre.
    for_place = _YIELDING_PLACE + (_PLACE - _YIELDING_PLACE) / (1 + (state.deepest_m / 0.002) ** 2)
    # The damping stands in for the curvature that Gauss-Newton leaves out, which grows with the miss.
    damping = 1 + 0.1 * for_place**2 * length(chain.miss_m(state))
    if state.job == SOLVE:
        chain.ask_of_tip(state, damping, for_place, _TURN, _PLANE * state.freedom)
    else:
        chain.ask_of_tip(state, damping, for_place, _TURN * (1 - state.freedom), 0.0)
    chain.take_step(limb, state)


@helper
def get_clear(limb: Any, state: Any, capsules: Array, placed: Array, pairs: Array) -> None:
    for _ in range(_EXACT_STEPS):
        chain.begin_step(state)
        chain.aim_at_tip(state)
        collisions.keep_sole_above_floor(limb, state, capsules, placed)
        touching = collisions.ask_for_clearance(limb, state, capsules, placed, pairs, 0.6 * collisions.CLEARANCE_M)
        if not touching and state.goal_m[2] == state.tip_m[2]:
            break
        chain.ask_of_tip(state, 10.0, 30.0, _TURN, 0.0)
        chain.take_step(limb, state)
        chain.pose_limb(limb, state, capsules, placed)


@helper
def _forced_m(miss_m: float) -> float:
    """The part of a miss that a collision or a limit forced, and that stays."""
    beyond_m = max(miss_m - _MADE_EXACT_M, 0.0)
    return beyond_m * beyond_m / (beyond_m + 0.002)


@helper
def make_exact(limb: Any, state: Any, capsules: Array, placed: Array) -> None:
    miss_m = chain.miss_m(state)
    chain.store(state.goal_m, step(vec(state.goal_m), unit(miss_m), -_forced_m(length(miss_m))))
    for _ in range(_EXACT_STEPS):
        collisions.keep_sole_above_floor(limb, state, capsules, placed)
        if length(chain.miss_m(state)) < 1e-8:
            break
        chain.begin_step(state)
        chain.ask_of_tip(state, 0.3, _PLACE, _TURN * (1 - state.freedom), 0.0)
        chain.take_step(limb, state)
        chain.pose_limb(limb, state, capsules, placed)
