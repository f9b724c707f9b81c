"""No map from poses to bounded joints is continuous everywhere. Where a clip crosses a seam, this spreads the jump."""

import numpy as np

from teleop.record import Array
from teleop.retarget.geometry import HINGE, WAIST, geometry
from teleop.retarget.limbs import HOLD, MEND, solve_limbs
from teleop.retarget.targets import Targets

FASTEST_RAD_S = 12.0
_ROUNDS = 2


def limit_rate(values: Array, most_a_frame: Array | float) -> Array:
    """The middle of the slowest curves above and below, which is the values themselves away from fast changes."""
    ramp = np.arange(len(values))[:, None] * most_a_frame

    def above(curve: Array) -> Array:
        from_before = np.maximum.accumulate(curve + ramp) - ramp
        return np.maximum(from_before, np.maximum.accumulate((curve - ramp)[::-1])[::-1] + ramp)

    return (above(values) - above(-values)) / 2


def bridge_flips(targets: Targets, joints_rad: Array, tips: Array, fps: float) -> None:
    """Slow the ball joints where they jump, then put each tip back on its target. Other frames are untouched."""
    limbs = geometry().limbs
    for _ in range(_ROUNDS):
        fast = (abs(np.diff(joints_rad, axis=0)) * fps > FASTEST_RAD_S).any(0)
        fast[WAIST] = fast[limbs["first"] + HINGE] = False  # a hinge has one answer, however fast
        if not fast.any():
            return
        change_rad = np.zeros_like(joints_rad)
        change_rad[:, fast] = limit_rate(joints_rad[:, fast], FASTEST_RAD_S / fps) - joints_rad[:, fast]
        changed = np.logical_or.reduceat(abs(change_rad) > 1e-6, limbs["first"], axis=1)
        frames = np.flatnonzero(changed.any(1))
        joints_rad[frames] += change_rad[frames]
        tips[frames] = solve_limbs(targets, joints_rad, frames, np.where(changed[frames], MEND, HOLD))
