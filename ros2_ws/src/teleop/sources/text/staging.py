"""Every prompt's motion is robot-sized, and goes from standing at ease to standing at ease, so any can follow any."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.spatial.transform import Rotation

from teleop.angles import heading_of
from teleop.errors import TeleopError
from teleop.human.clip import Clip
from teleop.human.procedural import Action, Stand, compose
from teleop.human.procedural.action import ease
from teleop.human.skeleton import JOINT, ROBOT_HEAD_HEIGHT_M, SEGMENT
from teleop.record import Array

FPS = 50
LONGEST_S = 120
BLEND_S = 1.0
_VELOCITY_FRAMES = 10


def performed(actions: Sequence[Action]) -> Clip:
    """Lengths are the robot's own metres."""
    return compose(actions, ROBOT_HEAD_HEIGHT_M, FPS, longest_s=LONGEST_S)


@cache
def at_ease() -> Clip:
    return performed([Stand(0.1)])


def require_short(seconds: float) -> None:
    if seconds > LONGEST_S:
        raise TeleopError(f"It would last {seconds:.0f} s, and a prompt may last {LONGEST_S} s.")


def staged(clip: Clip) -> Clip:
    """A recorded or generated clip, led into and out of. It starts at the origin, facing +x."""
    require_short(clip.seconds)
    clip = _robot_sized(clip)
    backward = _frames(clip, slice(None, None, -1))
    whole = _concatenated([_frames(_lead_out(backward), slice(None, None, -1)), clip, _lead_out(clip)])
    x, y, yaw_rad = place_of(whole, 0)
    return moved(moved(whole, np.array([-x, -y, 0])), np.array([0, 0, -yaw_rad]))


def joined(clips: Sequence[Clip]) -> Clip:
    """Staged clips, each from where the last ended."""
    require_short(sum(clip.seconds for clip in clips))
    parts = [clips[0]]
    for clip in clips[1:]:
        parts.append(moved(clip, place_of(parts[-1], -1)))
    return _concatenated(parts)


def place_of(clip: Clip, frame: int) -> Array:
    """Where a person at ease would stand in for it: x, y and yaw."""
    root = "pelvis" if clip.has_body else "head"
    return np.array(
        [*clip.positions_m[frame, JOINT[root], :2], heading_of(clip.orientations_wxyz[frame, SEGMENT[root]])]
    )


def moved(clip: Clip, place: Array) -> Clip:
    """With its origin at `place`."""
    turn = Rotation.from_rotvec([0, 0, place[2]])
    turns = turn * Rotation.from_quat(clip.orientations_wxyz.reshape(-1, 4), scalar_first=True)
    return replace(
        clip,
        positions_m=clip.positions_m @ turn.as_matrix().T + place * (1, 1, 0),
        orientations_wxyz=turns.as_quat(scalar_first=True).reshape(clip.orientations_wxyz.shape),
    )


def _robot_sized(clip: Clip) -> Clip:
    if clip.seconds < (_VELOCITY_FRAMES + 1) / FPS:
        raise TeleopError(f"The motion lasts only {clip.seconds:.2f} s.")
    turns = clip.orientations_wxyz.astype(float)
    flipped = np.einsum("tkq,tkq->tk", turns[1:], turns[:-1]) < 0
    turns[1:] *= np.cumprod(np.where(flipped, -1, 1), axis=0)[..., None]
    known_s, wanted_s = np.arange(clip.frames) / clip.fps, np.arange(int(clip.seconds * FPS) + 1) / FPS
    positions_m, turns = (make_interp_spline(known_s, each, k=1)(wanted_s) for each in (clip.positions_m, turns))
    return Clip(positions_m * clip.scale_to_robot, _unit(turns), FPS, ROBOT_HEAD_HEIGHT_M, clip.has_body)


def _lead_out(clip: Clip) -> Clip:
    """From the last frame to standing at ease, coasting to a halt: a clip may end in mid-stride."""
    place, progress = place_of(clip, -1), np.arange(1, BLEND_S * FPS + 1) / (BLEND_S * FPS)
    velocity_m_s = (place - place_of(clip, -1 - _VELOCITY_FRAMES)) * (1, 1, 0) * FPS / _VELOCITY_FRAMES
    coasted_m = np.outer(BLEND_S * (1 - (1 - progress) ** 3) / 3, velocity_m_s)[:, None]
    rest, share = moved(at_ease(), place), ease(progress / 0.7)[:, None, None]
    last_m, last, rest_wxyz = clip.positions_m[-1], clip.orientations_wxyz[-1], rest.orientations_wxyz[0]
    rest_wxyz = rest_wxyz * np.where(np.sum(rest_wxyz * last, 1, keepdims=True) < 0, -1, 1)
    return replace(
        clip,
        positions_m=last_m + share * (rest.positions_m[0] - last_m) + coasted_m,
        orientations_wxyz=_unit(last + share * (rest_wxyz - last)),
    )


def _frames(clip: Clip, which: slice) -> Clip:
    return replace(clip, positions_m=clip.positions_m[which], orientations_wxyz=clip.orientations_wxyz[which])


def _concatenated(clips: Sequence[Clip]) -> Clip:
    return replace(
        clips[0],
        positions_m=np.concatenate([clip.positions_m for clip in clips]),
        orientations_wxyz=np.concatenate([clip.orientations_wxyz for clip in clips]),
        has_body=all(clip.has_body for clip in clips),
    )


def _unit(quaternions: Array) -> Array:
    return quaternions / np.linalg.norm(quaternions, axis=-1, keepdims=True)
