"""Where a frame's answer depends on its neighbours: limbs are smoothed, and the tips that matter are put back.

No map from poses to bounded joints is continuous everywhere, so a clip can cross a seam, where joints flip. Spread
over enough frames, a flip becomes a swivel of the limb about its tip.
"""

import numpy as np
from scipy.ndimage import grey_opening, maximum_filter1d

from teleop.easing import smoothstep
from teleop.record import Array
from teleop.retarget.arrays import blur, norm, window
from teleop.retarget.corrections import LEAVE, SETTLE
from teleop.retarget.geometry import ARMS, HINGE, LEGS, WAIST, geometry
from teleop.retarget.limbs import solve_limbs
from teleop.retarget.sew import EASE_FROM_RAD
from teleop.retarget.targets import Targets
from teleop.robot import g1

_BRIDGE_RAD_S, _FASTEST_RAD_S = 12.0, np.minimum(g1.SPEED_LIMIT_RAD_S, 22.0)
_FREE_S, _ROUGH_S, _ROUGH_SPAN_S = 0.033, 0.05, 0.17
_ROUGH_FROM_RAD, _ROUGH_FADE_RAD = 0.05, 0.1  # between a joint and its blurred curve
_HELD_M, _HELD_FADE_M, _BRIEF_S = 0.004, 0.006, 0.1
_RETRIES = 6
_IN_LIMB = np.repeat(np.insert(np.eye(4), ARMS.start, 0, axis=1), (6, 6, 3, 7, 7), axis=1)  # limbs × joints


def limit_rate(values: Array, most_a_frame: Array | float) -> Array:
    """The middle of the slowest curves above and below, which is the values themselves away from fast changes."""
    ramp = np.arange(len(values))[:, None] * most_a_frame

    def above(curve: Array) -> Array:
        from_before = np.maximum.accumulate(curve + ramp) - ramp
        return np.maximum(from_before, np.maximum.accumulate((curve - ramp)[::-1])[::-1] + ramp)

    return (above(values) - above(-values)) / 2


def smooth(targets: Targets, joints_rad: Array, tips: Array, fps: float) -> None:
    holds = np.hstack([targets.stance, _palm_holds(targets, joints_rad, tips, fps)])
    smooth_rad = _slowed(joints_rad, np.full(g1.JOINT_COUNT, _BRIDGE_RAD_S / fps))
    rough = _roughness(smooth_rad, fps)
    rough[:, LEGS] *= 1 - targets.stance
    smooth_rad = _blurred(smooth_rad, np.maximum(rough, 1 - holds), _FREE_S, fps)
    smooth_rad = _blurred(smooth_rad, rough, _ROUGH_S, fps)
    lost = (holds > 0) & (_misses_m(targets, tips) > 1e-7)
    for retry in range(_RETRIES + 1):
        smooth_rad = _slowed(smooth_rad, _FASTEST_RAD_S / fps)
        moved = lost | (_most_in_limb(smooth_rad - joints_rad) > 1e-6)
        frames, joints_rad[:] = np.flatnonzero(moved.any(1)), smooth_rad
        jobs = np.where(moved[frames], SETTLE, LEAVE)
        tips[frames] = solve_limbs(targets, joints_rad, frames, jobs, holds[frames], _FASTEST_RAD_S / fps)
        lost = (holds == 1) & (_misses_m(targets, tips) > 1e-6)
        lost[:, LEGS] = False
        if not lost.any():
            return
        # A palm that the speed limit keeps from its target needs the swivel to start earlier.
        span_s = (retry + 1) * _FREE_S
        near = blur(maximum_filter1d(lost.astype(float), window(2 * span_s + _FREE_S, fps), axis=0), _FREE_S, fps)
        smooth_rad = _blurred(joints_rad, np.minimum(2 * near, 1), span_s, fps)


def _misses_m(targets: Targets, tips: Array) -> Array:
    return norm(tips[..., :3] - targets.tips_m)[..., 0]


def _palm_holds(targets: Targets, joints_rad: Array, tips: Array, fps: float) -> Array:
    """1 for a palm that belongs on its target, fading to 0 for one that misses anyway.

    A small or brief miss is the solver's, unless the arm is stretched.
    """
    arms, misses_m = geometry().limbs[ARMS], _misses_m(targets, tips)[:, ARMS]
    bends_rad = arms["straight_rad"] - joints_rad[:, arms["first"] + HINGE]
    brief_m = misses_m - grey_opening(misses_m, (window(_BRIEF_S, fps), 1))
    forgiven_m = (_HELD_M + brief_m) * smoothstep(3 * bends_rad / EASE_FROM_RAD[1] - 2)
    return 1 - smoothstep((misses_m - forgiven_m) / _HELD_FADE_M)


def _most_in_limb(changes_rad: Array) -> Array:
    return np.maximum.reduceat(abs(changes_rad), geometry().limbs["first"], axis=1)


def _roughness(joints_rad: Array, fps: float) -> Array:
    """From 0 to 1 for each limb: a joint of it jolts at about this time."""
    jolts_rad = _most_in_limb(_blurred(joints_rad, np.ones(4), _FREE_S, fps) - joints_rad)
    return smoothstep(
        (maximum_filter1d(jolts_rad, window(_ROUGH_SPAN_S, fps), axis=0) - _ROUGH_FROM_RAD) / _ROUGH_FADE_RAD
    )


def _blurred(joints_rad: Array, shares: Array, seconds: float, fps: float) -> Array:
    """Each limb goes its share of the way to its blurred curve."""
    return joints_rad + (shares @ _IN_LIMB) * (blur(joints_rad, seconds, fps) - joints_rad)


def _slowed(joints_rad: Array, most_rad: Array) -> Array:
    fast = abs(np.diff(joints_rad, axis=0)).max(0, initial=0) > most_rad
    fast[WAIST] = fast[geometry().limbs["first"] + HINGE] = False  # a hinge has one answer, however fast
    slow_rad = joints_rad.copy()
    slow_rad[:, fast] = limit_rate(joints_rad[:, fast], most_rad[fast])
    return slow_rad
