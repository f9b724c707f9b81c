"""Resampling a tracked device's poses, so that losing it and finding it again never flings a limb."""

import numpy as np

from teleop.human.formats.geometry import dot, length, unit
from teleop.human.formats.placement import continuous
from teleop.record import Array

BRIDGED_S = 0.25  # a shorter gap is interpolated
RETURN_S = 0.75  # after a longer gap or a jump, the way back takes this long
JUMP_M, JUMP_M_S = 0.1, 10.0  # a step that is both this long and this fast is no movement of a person's


def is_tracked(poses: Array) -> Array:
    """For rows of x, y, z and w, x, y, z: false where blank, NaN, zero or a placeholder."""
    poses = np.where(np.abs(poses) < 1e9, poses, np.nan)
    positions, quaternions = poses[:, :3], poses[:, 3:]
    tracked = (np.abs(length(quaternions) - 1) < 0.1) & (length(positions) > 0)
    identity = length(quaternions[:, 1:]) == 0
    # A hand may really be unturned, but then it gets there gradually.
    snaps = (identity[1:] != identity[:-1]) & (np.abs(dot(quaternions[1:], quaternions[:-1])) < 0.985)
    return tracked & ~identity if (snaps & tracked[1:] & tracked[:-1]).any() else tracked


def resample(times_s: Array, poses: Array, grid_s: Array) -> Array:
    """Tracked rows at new times. Over a gap the pose is held, and then it moves smoothly to where the device is."""
    poses = np.hstack([poses[:, :3], continuous(unit(poses[:, 3:]))])
    gaps_s, steps_m = np.diff(times_s), length(np.diff(poses[:, :3], axis=0))
    jumps = steps_m > np.maximum(JUMP_M, np.where(gaps_s > 3 * np.median(gaps_s), 0.2, 1) * JUMP_M_S * gaps_s)
    returns = np.r_[False, (gaps_s > BRIDGED_S) | jumps]
    last_return_s = np.maximum.accumulate(np.where(returns, times_s, -np.inf))
    trusted = times_s >= last_return_s + RETURN_S
    held = np.maximum.accumulate(np.where(trusted, np.arange(len(times_s)), 0))
    knots = trusted | returns
    poses = poses[held[knots]]
    poses[:, 3:] = continuous(poses[:, 3:])
    poses = np.column_stack([np.interp(grid_s, times_s[knots], column) for column in poses.T])
    return np.hstack([poses[:, :3], unit(poses[:, 3:])])
