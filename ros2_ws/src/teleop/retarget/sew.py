"""WARP's shoulder-elbow-wrist solution of the ideal limb, in closed form. A leg is solved as an arm is."""

import math
from typing import Any

from teleop.retarget.geometry import HINGE
from teleop.retarget.vectors import (
    ZERO,
    Vec,
    clamp,
    cross,
    dot,
    helper,
    length,
    minus,
    quat,
    step,
    turn,
    undo,
    unit,
    vec,
)

# Toward a straight limb the hinge eases to a stop, and an imagined telescope takes up the distance left. Every target
# then has an exact, well-conditioned solution, and one out of reach is projected smoothly.
EASE_FROM_RAD = (0.3, 0.45)  # of bend: leg, arm
STRAIGHTEST_RAD = 0.12
_TELESCOPE_M_RAD = 0.1
_POLE_SHIFT = 0.35


@helper
def ease(limb: Any, bend_rad: float) -> tuple[float, float, float, float]:
    """For a bend that may run past straight: the hinge's angle, the telescope's length, and the slope of each."""
    from_rad, sign = EASE_FROM_RAD[limb.is_arm], limb.bend_sign
    if bend_rad >= from_rad:
        return limb.straight_rad + sign * bend_rad, 0.0, sign, 0.0
    width_rad, past_rad = from_rad - STRAIGHTEST_RAD, from_rad - bend_rad
    share = math.tanh(past_rad / width_rad)
    angle_rad = limb.straight_rad + sign * (from_rad - width_rad * share)
    telescope_m = _TELESCOPE_M_RAD * (past_rad - width_rad * share)
    return angle_rad, telescope_m, sign * (1 - share * share), -_TELESCOPE_M_RAD * share * share


@helper
def unease(limb: Any, angle_rad: float) -> float:
    from_rad, bend_rad = EASE_FROM_RAD[limb.is_arm], limb.bend_sign * (angle_rad - limb.straight_rad)
    if bend_rad >= from_rad:
        return bend_rad
    width_rad = from_rad - STRAIGHTEST_RAD
    return from_rad - width_rad * math.atanh(min((from_rad - bend_rad) / width_rad, 1 - 1e-12))


@helper
def _bend_to_span(limb: Any, distance_m: float) -> float:
    upper_m, lower_m, from_rad = limb.bones_m[0], limb.bones_m[1], EASE_FROM_RAD[limb.is_arm]
    cosine = (distance_m**2 - upper_m**2 - lower_m**2) / (2 * upper_m * lower_m)
    if cosine <= math.cos(from_rad):
        return math.acos(max(cosine, -0.9))
    beyond_m = distance_m - math.sqrt(upper_m**2 + lower_m**2 + 2 * upper_m * lower_m * math.cos(from_rad))
    return from_rad - beyond_m / _TELESCOPE_M_RAD - 0.7 * (from_rad - STRAIGHTEST_RAD) * math.tanh(beyond_m / 0.006)


@helper
def _swing(x: Vec, z: Vec, angle_rad: float) -> tuple[Vec, Vec]:
    """A frame's x and z axes after a turn about its y."""
    cos, sin = math.cos(angle_rad), math.sin(angle_rad)
    return step(step(ZERO, x, cos), z, -sin), step(step(ZERO, z, cos), x, sin)


@helper
def _solve_root(limb: Any, state: Any, x: Vec, z: Vec) -> None:
    """Pitch, roll and yaw of the shoulder or hip, from the upper link's axes in the limb's base."""
    into_mount = undo(quat(limb.mount[0]))
    x, z = turn(into_mount, x), turn(into_mount, z)
    # With the arm out to the side, pitch is undefined. This moves that place up to where roll meets its limit.
    pitch_rad = math.atan2(z[0], z[2] + _POLE_SHIFT * z[1] ** 8)
    if pitch_rad > 2.2:  # an arm overhead got there forwards
        pitch_rad -= math.tau
    pitched_x, pitched_z = _swing((1.0, 0.0, 0.0), (0.0, 0.0, 1.0), pitch_rad)
    state.angles_rad[0] = pitch_rad - limb.skew_rad[1]
    state.angles_rad[1] = math.atan2(-z[1], dot(z, pitched_z)) - limb.skew_rad[0]
    state.angles_rad[2] = math.atan2(dot(x, cross(z, pitched_x)), dot(x, pitched_x))


@helper
def _solve_end(limb: Any, state: Any, x: Vec, y: Vec, z: Vec) -> None:
    """The wrist's or ankle's angles, from the lower link's axes in the hand or foot."""
    if limb.is_arm:
        state.angles_rad[4] = math.atan2(-y[2], z[2])
        state.angles_rad[5] = math.asin(clamp(x[2], -1.0, 1.0))
        state.angles_rad[6] = math.atan2(-x[1], x[0])
    else:
        state.angles_rad[4] = math.atan2(-z[0], x[0])
        state.angles_rad[5] = math.atan2(-y[2], y[1])


@helper
def solve_ideal(limb: Any, state: Any) -> None:
    """Set the state's angles (the hinge's as a bend, for `ease`) and its line from root to wrist, from its goal."""
    into_base, goal_turn = undo(quat(state.base_turn)), quat(state.goal_turn)
    end_m = minus(vec(state.goal_m), turn(goal_turn, vec(limb.end_to_tip_m)))
    reach_m = minus(minus(end_m, vec(state.base_m)), turn(quat(state.base_turn), vec(limb.root_m)))
    line = unit(reach_m)
    state.line[0], state.line[1], state.line[2] = line
    state.angles_rad[HINGE] = _bend_to_span(limb, length(reach_m))
    hinge_rad = ease(limb, state.angles_rad[HINGE])[0]

    # The person's elbow angle ψ carries over as the normal of the limb's plane, which is the hinge's axis.
    back = step(ZERO, line, -1.0)
    x = unit(cross(vec(state.hinge_axis), back))
    y = cross(back, x)
    bend_rad, upper_m, lower_m = hinge_rad - limb.straight_rad, limb.bones_m[0], limb.bones_m[1]
    at_root_rad = math.atan2(lower_m * math.sin(bend_rad), upper_m + lower_m * math.cos(bend_rad))
    x, z = _swing(x, back, -at_root_rad - limb.upper_rad)
    _solve_root(limb, state, turn(into_base, x), turn(into_base, z))
    x, z = _swing(x, z, hinge_rad + limb.hinge_mount_rad)
    into_end = undo(goal_turn)
    _solve_end(limb, state, turn(into_end, x), turn(into_end, y), turn(into_end, z))
    for joint in range(limb.joints):
        if joint != HINGE:
            state.angles_rad[joint] = clamp(state.angles_rad[joint], limb.range_rad[joint, 0], limb.range_rad[joint, 1])
