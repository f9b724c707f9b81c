"""The two places where a frame's answer depends on its neighbours: joint flips, and palms that miss anyway."""

from typing import Any

import numpy as np

from teleop.record import Array
from teleop.retarget.arrays import blur, norm, smoothstep
from teleop.retarget.corrections import CLEAR, HOLD, MEND
from teleop.retarget.geometry import HINGE, LEGS, WAIST, geometry
from teleop.retarget.limbs import solve_limbs
from teleop.retarget.targets import Targets
from teleop.robot import g1

BRIDGE_RAD_S, FASTEST_RAD_S = 15.0, 22.0
_ROUNDS = 4
_SMOOTHING_S, _FULLY_SMOOTHED_M = 0.033, 0.01


def limit_rate(values: Array, most_a_frame: Array | float) -> Array:
    """The middle of the slowest curves above and below, which is the values themselves away from fast changes."""
    ramp = np.arange(len(values))[:, None] * most_a_frame

    def above(curve: Array) -> Array:
        from_before = np.maximum.accumulate(curve + ramp) - ramp
        return np.maximum(from_before, np.maximum.accumulate((curve - ramp)[::-1])[::-1] + ramp)

    return (above(values) - above(-values)) / 2


def bridge_flips(targets: Targets, joints_rad: Array, tips: Array, fps: float) -> None:
    """No map from poses to bounded joints is continuous everywhere, so a clip can cross a seam.

    Slow the ball joints where they jump, then put each tip back on its target.
    """
    for _ in range(_ROUNDS):
        if not _slow_down(targets, joints_rad, tips, np.full(g1.JOINT_COUNT, BRIDGE_RAD_S / fps), MEND):
            return


def cap_speeds(targets: Targets, joints_rad: Array, tips: Array, fps: float) -> None:
    """The last resort for a jump that is still there: the tip gives way."""
    _slow_down(targets, joints_rad, tips, np.minimum(g1.SPEED_LIMIT_RAD_S, FASTEST_RAD_S) / fps, HOLD)


def _slow_down(targets: Targets, joints_rad: Array, tips: Array, most_rad: Array, job: int) -> bool:
    firsts = geometry().limbs["first"]
    fast: Any = (abs(np.diff(joints_rad, axis=0)) > 1.001 * most_rad).any(0)
    fast[WAIST] = fast[firsts + HINGE] = False  # a hinge has one answer, however fast
    if not fast.any():
        return False
    change_rad = np.zeros_like(joints_rad)
    change_rad[:, fast] = limit_rate(joints_rad[:, fast], most_rad[fast]) - joints_rad[:, fast]
    changed = np.logical_or.reduceat(abs(change_rad) > 1e-6, firsts, axis=1)
    frames = np.flatnonzero(changed.any(1))
    joints_rad[frames] += change_rad[frames]
    tips[frames] = solve_limbs(targets, joints_rad, frames, np.where(changed[frames], job, HOLD))
    return True


def smooth_misses(targets: Targets, joints_rad: Array, tips: Array, fps: float) -> None:
    """A limb that cannot reach its target has no reason to follow the recording's noise."""
    limbs = geometry().limbs
    shares = smoothstep(norm(tips[..., :3] - targets.tips_m)[..., 0] / _FULLY_SMOOTHED_M)
    shares[:, LEGS] *= 1 - targets.stance
    for limb, share in zip(limbs, shares.T, strict=True):
        limb_rad = joints_rad[:, limb["first"] :][:, : limb["joints"]]
        limb_rad += share[:, None] * (blur(limb_rad, _SMOOTHING_S, fps) - limb_rad)
    frames = np.flatnonzero(shares.max(1) > 1e-9)
    tips[frames] = solve_limbs(targets, joints_rad, frames, np.where(shares[frames] > 1e-9, CLEAR, HOLD))
