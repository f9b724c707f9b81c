"""Targets from a head and two hands: WARP's adaptive offset places the trunk, and its lazy base the feet."""

import math

import numpy as np

from teleop.easing import smoothstep
from teleop.human.clip import Clip
from teleop.human.skeleton import JOINT, ROBOT_HEAD_HEIGHT_M, SEGMENT
from teleop.record import Array
from teleop.retarget.arrays import (
    SIDES,
    X,
    Y,
    Z,
    about,
    blur,
    compose,
    dot,
    heading,
    norm,
    saturate,
    turn,
    unit,
)
from teleop.retarget.feet import Feet, pose_feet
from teleop.retarget.geometry import ARMS, LEGS, geometry
from teleop.retarget.targets import Targets, assemble, palms, resting_elbow_axes
from teleop.retarget.vectors import kernel
from teleop.retarget.whole_body import pair
from teleop.robot import g1

# A typical person at the robot's size: the left shoulder from the head joint, and the two bones of an arm.
_SHOULDER_M = np.array([-0.01, 0.14, -0.13])
_BONES_M = (0.21, 0.19)
_LEAN_RAD_M, _LOWEST_HIPS_M = 1.6, 0.36

DEADBAND_M, DEADBAND_RAD = 0.05, 0.25
_NATURAL_RAD_S, _DAMPING_RATIO = 8.0, 1.0
_STEP_S, _QUICKEST_STEP_S, _SWING_SHARE = 0.4, 0.17, 0.8
_STEP_HEIGHT_M, _SHORTEST_STEP_M, _LONGEST_STEP_M = 0.05, 0.03, 0.4


def upper_body_targets(clip: Clip) -> Targets:
    scale, fps, shape = float(clip.scale_to_robot), clip.fps, geometry()
    head_m = blur(clip.positions_m[:, JOINT["head"]].astype(float) * scale, 0.05, fps)
    wrists_m = pair(clip.positions_m, JOINT, "wrist").astype(float) * scale
    turns = unit(clip.orientations_wxyz.astype(float))
    yaw_rad = blur(_facing_rad(head_m, turns[:, SEGMENT["head"]], wrists_m), 0.2, fps)
    lean_rad = blur(saturate(_LEAN_RAD_M * (ROBOT_HEAD_HEIGHT_M - 0.04 - head_m[:, 2]), 0.0, 0.9, 0.05), 0.1, fps)
    chest = compose(about(Z, yaw_rad), about(Y, lean_rad))
    shoulders_m = head_m[:, None] + turn(chest[:, None], _SHOULDER_M * (X + SIDES * Y + Z))
    elbow_axes = unit(resting_elbow_axes(chest, unit(wrists_m - shoulders_m)))
    elbow_axes = unit(elbow_axes + 0.4 * SIDES * np.cross(unit(shoulders_m - wrists_m), elbow_axes))  # elbows out

    robot_shoulders_m = shape.limbs["root_m"][ARMS]
    origin_m = shoulders_m.mean(1) + blur(adaptive_offset(shoulders_m, wrists_m, elbow_axes), 0.1, fps)
    hips_m = origin_m - turn(chest, robot_shoulders_m.mean(0))
    hips_m += turn(compose(about(Z, yaw_rad), about(Y, 0.6 * lean_rad)), shape.hips_m - shape.waist_m)
    hips_m[:, 2] = saturate(hips_m[:, 2], _LOWEST_HIPS_M, g1.STANDING_PELVIS_HEIGHT_M + shape.hips_m[2] + 0.015, 0.02)

    under_m = hips_m + turn(about(Z, yaw_rad), X) * 0.15 * lean_rad[:, None]  # the feet stay under the weight
    base = _base_without_lag(np.column_stack([under_m[:, :2], yaw_rad]), fps)
    feet = _step_after(base, fps)
    pelvis = compose(about(Z, base[:, 2]), about(Y, 0.6 * lean_rad))
    hinge_axes = np.concatenate([turn(feet.turns, Y), blur(elbow_axes, 0.06, fps)], 1)
    return assemble(hips_m, pelvis, chest, feet, palms(wrists_m, pair(turns, SEGMENT, "hand")), hinge_axes, fps)


def _facing_rad(head_m: Array, head: Array, wrists_m: Array) -> Array:
    """Between where the head looks and where the hands are, since a head turns more than a chest."""
    toward = turn(about(Z, heading(head)), X) + 1.5 * (wrists_m.mean(1) - head_m)
    return np.unwrap(np.arctan2(toward[:, 1], toward[:, 0]))


def adaptive_offset(shoulders_m: Array, wrists_m: Array, elbow_axes: Array) -> Array:
    """From the middle of the robot's wrists, were its bones parallel to the person's, to the middle of theirs."""
    (upper_m, lower_m), (robot_upper_m, robot_lower_m) = _BONES_M, geometry().limbs["bones_m"][ARMS.start]
    reach_m = wrists_m - shoulders_m
    line, span_m = unit(reach_m), np.clip(norm(reach_m), 0.05, 0.995 * (upper_m + lower_m))
    along_m = (upper_m**2 - lower_m**2 + span_m**2) / (2 * span_m)
    elbows_m = line * along_m + np.cross(elbow_axes, line) * np.sqrt(upper_m**2 - along_m**2)
    copied_m = robot_upper_m * unit(elbows_m) + robot_lower_m * unit(line * span_m - elbows_m)
    return (reach_m - copied_m).mean(1)


@kernel
def lazy_base(desired: Array, fps: float) -> Array:
    """Rows of x, y and unwrapped yaw, through a deadband and a damped second-order filter."""
    base, substeps = np.empty_like(desired), math.ceil(200 / fps)
    x, y, yaw = desired[0, 0], desired[0, 1], desired[0, 2]
    vx = vy = spin = 0.0
    dt_s, stiffness, damping = 1 / (fps * substeps), _NATURAL_RAD_S**2, 2 * _DAMPING_RATIO * _NATURAL_RAD_S
    for frame in range(len(desired)):
        for _ in range(substeps):
            ex, ey, turn_rad = desired[frame, 0] - x, desired[frame, 1] - y, desired[frame, 2] - yaw
            pull = stiffness * (1 - DEADBAND_M / max(math.hypot(ex, ey), DEADBAND_M))
            twist = stiffness * (1 - DEADBAND_RAD / max(abs(turn_rad), DEADBAND_RAD))
            vx, vy = vx + dt_s * (pull * ex - damping * vx), vy + dt_s * (pull * ey - damping * vy)
            spin += dt_s * (twist * turn_rad - damping * spin)
            x, y, yaw = x + dt_s * vx, y + dt_s * vy, yaw + dt_s * spin
        base[frame, 0], base[frame, 1], base[frame, 2] = x, y, yaw
    return base


def _base_without_lag(desired: Array, fps: float) -> Array:
    """The filter trails steady motion by 2ζ/ω. Offline, it can be read that much later."""
    lag = round(2 * _DAMPING_RATIO / _NATURAL_RAD_S * fps)
    return lazy_base(np.pad(desired, ((0, lag), (0, 0)), "edge"), float(fps))[lag:]


def _homes(base: Array, velocities_m_s: Array, fps: float) -> Array:
    """Each foot's print (x, y, yaw) under the base; wider in a side-step, or the legs would cross."""
    facing = about(Z, base[:, 2])
    sideways_m_s = blur(abs(dot(velocities_m_s, turn(facing, Y))), 0.2, fps)
    wider_m = np.minimum(0.5 * _STEP_S * sideways_m_s, 0.15)[:, None] * SIDES
    return base[:, None] + turn(facing[:, None], (geometry().limbs["root_m"][LEGS] + wider_m) * Y - 0.02 * X)


def _step_after(base: Array, fps: float) -> Feet:
    """The feet take turns to step to where the base will be, and stay put while it does."""
    velocities_m_s = np.diff(base, axis=0, prepend=base[:1]) * (fps, fps, 0)
    homes, last = _homes(base, velocities_m_s, fps), len(base) - 1
    periods_s = np.clip(_LONGEST_STEP_M / np.maximum(norm(velocities_m_s)[:, 0], 1e-6), _QUICKEST_STEP_S, _STEP_S)
    moves, lift_m, standing = np.zeros(homes.shape), np.zeros((len(base), 2)), homes[0].copy()
    start = side = 0
    while start < last:
        period = max(3, round(periods_s[min(start + round(_STEP_S * fps), last)] * fps))
        swing = round(_SWING_SHARE * period)
        move = homes[min(start + swing + round(0.6 * period), last), side] - standing[side]
        if math.hypot(move[0], move[1], 0.25 * move[2]) > _SHORTEST_STEP_M:
            shares, span = np.arange(min(swing, last - start) + 1) / swing, slice(start, start + swing + 1)
            moves[span, side] = move * np.diff(smoothstep(shares), prepend=0)[:, None]
            lift_m[span, side] = _STEP_HEIGHT_M * (4 * shares * (1 - shares)) ** 2
            standing[side] += move
        start, side = start + period, 1 - side
    level = np.zeros_like(lift_m)
    return pose_feet(homes[0] + np.cumsum(moves, 0), lift_m, level, level, lift_m == 0, 1 - smoothstep(lift_m / 0.02))
