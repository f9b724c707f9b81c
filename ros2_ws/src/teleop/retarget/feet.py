"""The robot's feet from a person's: on the floor, flat or rolling over heel or toe, and pinned while planted."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from teleop.easing import smoothstep
from teleop.record import Array
from teleop.retarget import arrays
from teleop.retarget.arrays import SIDES, X, Y, Z, about, blur, compose, norm, turn, undo, window
from teleop.retarget.geometry import HEEL_M, TOE_M
from teleop.retarget.vectors import kernel
from teleop.robot import g1

ANKLE_HEIGHT_M = 0.056  # of a standing person's ankle joint, at the robot's size
_WIDER_M = 0.022  # the robot's legs are thicker
_SWING_LIFT_M = 0.018
_FADE_S = 0.13
_FLAT_RAD = (-0.15, 0.2)  # a planted foot pitched less than this is flat
# A planted foot that has crept or swivelled this far takes a small step.
_CREEP_M, _SWIVEL_RAD, _SHUFFLE_S = 0.06, 0.4, 0.13


@dataclass(frozen=True)
class Feet:
    """Frames × 2 (left, right)."""

    ankles_m: Array
    turns: Array
    contacts: Array
    stance: Array


def follow_feet(ankles_m: Array, toes_m: Array, turns: Array, fps: float) -> tuple[Feet, Array]:
    """The feet, and how far the recording's floor lies above the robot's in each frame."""
    points_m = np.stack([ankles_m, toes_m], 1)  # frames × (ankle, toe) × side
    speeds_m_s = norm(np.gradient(points_m, axis=0))[..., 0] * fps if len(points_m) > 1 else 0 * points_m[..., 0]
    still = (speeds_m_s.max(1) < 0.25) & (ankles_m[..., 2] < np.percentile(ankles_m[..., 2], 10) + 0.035)
    clearance_m, floor_m = _clearance(points_m[..., 2], still, fps)
    slowest_m_s = speeds_m_s.min(1)
    touching = (clearance_m < 0.03) & (slowest_m_s < 0.35) | (clearance_m < 0.004) & (slowest_m_s < 0.7)
    touching = blur(touching.astype(float), 0.033, fps) > 0.5

    turns = _level(turns, still)
    yaw_rad = arrays.heading(turns)
    tilt = compose(about(Z, -yaw_rad), turns)
    up = turn(tilt, Z)
    roll_rad, pitch_rad = np.arcsin(np.clip(-up[..., 1], -1, 1)), np.arctan2(up[..., 0], up[..., 2])
    facing = about(Z, yaw_rad)
    flat_m = ankles_m + turn(facing, _WIDER_M * SIDES * Y - _rolled_m(pitch_rad))
    prints = np.concatenate([flat_m[..., :2], yaw_rad[..., None]], -1)
    contacts = _break_at_creep(prints, touching, max(1, round(_SHUFFLE_S * fps)))
    prints, stance = _pin(prints, contacts, _FADE_S * fps)
    pitch_rad -= stance * arrays.saturate(pitch_rad, *_FLAT_RAD, 0.05)
    lift_m = (np.maximum(clearance_m, 0) + _SWING_LIFT_M) * (1 - stance)
    return pose_feet(prints, lift_m, pitch_rad, 0.5 * roll_rad * (1 - stance), contacts, stance), floor_m


def pose_feet(prints: Array, lift_m: Array, pitch_rad: Array, roll_rad: Array, contacts: Array, stance: Array) -> Feet:
    """From footprints (x, y, yaw), with the sole's lowest corner `lift_m` above the floor."""
    facing = about(Z, prints[..., 2])
    turns = compose(facing, about(Y, pitch_rad), about(X, roll_rad))
    ankles_m = prints * (1, 1, 0) + turn(facing, _rolled_m(pitch_rad))
    ankles_m[..., 2] = lift_m - lowest_corner_m(turns)
    return Feet(ankles_m, turns, contacts, stance)


def lowest_corner_m(turns: Array) -> Array:
    """The height of a sole's lowest corner above its ankle."""
    return (turn(undo(turns), Z) @ g1.SOLE_CORNERS_M.T).min(-1)


def _rolled_m(pitch_rad: Array) -> Array:
    """How far the ankle moves forward as the foot pitches about its toe or heel."""
    pivot_m = np.where(pitch_rad > 0, TOE_M[0], HEEL_M[0])
    return (pivot_m * (1 - np.cos(pitch_rad)) - TOE_M[2] * np.sin(pitch_rad))[..., None] * X


def _clearance(heights_m: Array, still: Array, fps: float) -> tuple[Array, Array]:
    """Each foot's height above a floor that may drift, as it does in video; and that floor's error."""
    levels_m = np.stack(
        [
            np.median(side_m[resting], 0) if resting.sum() > 0.1 * fps else np.percentile(side_m, 5, 0)
            for side_m, resting in zip(heights_m.transpose(2, 0, 1), still.T, strict=True)
        ],
        1,
    )
    clearance_m, frames = (heights_m - levels_m).min(1), window(0.7, fps)
    floor_m = blur(maximum_filter1d(minimum_filter1d(clearance_m.min(1), frames), frames), 0.13, fps)
    return clearance_m - floor_m[:, None], floor_m + levels_m[0].mean() - ANKLE_HEIGHT_M


def _level(turns: Array, still: Array) -> Array:
    """Take out the tilt that a skeleton's foot has when it stands flat."""
    ups = arrays.unit((turn(undo(turns), Z) * still[..., None]).sum(0) + 1e-6 * Z)
    return compose(turns, arrays.unit(np.stack([1 + ups[:, 2], -ups[:, 1], ups[:, 0], np.zeros(2)], 1)))


@kernel
def _break_at_creep(prints: Array, contacts: Array, gap_frames: int) -> Array:
    for side in range(2):
        landed, lifted_until = 0, 0
        for frame in range(len(prints)):
            now, then = prints[frame, side], prints[landed, side]
            crept = (now[0] - then[0]) ** 2 + (now[1] - then[1]) ** 2 > _CREEP_M**2
            if contacts[landed, side] and contacts[frame, side] and (crept or abs(now[2] - then[2]) > _SWIVEL_RAD):
                lifted_until = frame + gap_frames
            if frame < lifted_until:
                contacts[frame, side] = False
            if not (contacts[frame, side] and contacts[landed, side]):
                landed = frame
    return contacts


def _pin(prints: Array, contacts: Array, fade_frames: float) -> tuple[Array, Array]:
    """Hold each contact at its mean footprint, and fade from it to the free foot and on to the next."""
    pinned, stance, frames = prints.copy(), np.zeros(contacts.shape), np.arange(len(prints))
    for side, planted in enumerate(contacts.T):
        starts, stops = np.flatnonzero(np.diff(planted, prepend=False, append=False)).reshape(-1, 2).T
        if not len(starts):
            continue
        sums = np.concatenate([np.zeros((1, 3)), np.cumsum(prints[:, side], 0)])
        means = np.pad((sums[stops] - sums[starts]) / (stops - starts)[:, None], ((1, 1), (0, 0)))
        last = np.searchsorted(starts, frames, "right")
        since = np.maximum(frames - np.concatenate([[-np.inf], stops - 1])[last], 0)
        until = np.concatenate([starts, [np.inf]])[last] - frames
        fade = np.minimum(fade_frames, since + until)
        leaving, landing = smoothstep(1 - since / fade), smoothstep(1 - until / fade)
        pinned[:, side] += leaving[:, None] * (means[last] - prints[:, side])
        pinned[:, side] += landing[:, None] * (means[last + 1] - prints[:, side])
        stance[:, side] = leaving + landing
    return pinned, stance
