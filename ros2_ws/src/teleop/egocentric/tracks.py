"""An episode's camera and hands at the control rate, with short gaps bridged."""

from dataclasses import dataclass

import numpy as np

from teleop.control.model_file import RATE_HZ
from teleop.egocentric import dex3, poses
from teleop.egocentric.episode import KNUCKLES, WRIST, Episode
from teleop.errors import TeleopError
from teleop.human.action import FPS
from teleop.record import Array
from teleop.retarget.arrays import blur, continuous, dot, norm, unit

SHORTEST_S = 0.5
LONGEST_GAP_S = 0.5
SMOOTHING_S = 0.04
_LEAST_CONFIDENCE = 0.3
_PALM_M = (0.04, 0.16)  # from wrist to knuckles
_FURTHEST_HAND_M, _FASTEST_CAMERA_M_S = 1.5, 6.0
_, _INDEX, _MIDDLE, _, _LITTLE = KNUCKLES


@dataclass(frozen=True)
class Tracks:
    """A row a tick, in the episode's world. Pairs are left, then right."""

    camera: Array  # a pose, with OpenCV's axes
    hands_m: Array  # 2 × 21 × 3
    wrists: Array  # 2 poses: of a Dex3 whose knuckles are on the person's
    seen: Array  # 2; where false, the hand's rows mean nothing


def tracks_of(episode: Episode) -> Tracks:
    if episode.duration_s < SHORTEST_S:
        raise TeleopError(f"it is shorter than {SHORTEST_S} s.")
    frames, matrices = int(episode.duration_s * FPS + 1e-6), episode.camera_poses
    times_s = np.arange(frames * RATE_HZ // FPS + 1) / RATE_HZ
    speeds_m_s = norm(np.diff(matrices[:, :3, 3], axis=0))[:, 0] / np.diff(episode.times_s)
    if speeds_m_s.max() > _FASTEST_CAMERA_M_S:
        raise TeleopError(f"its camera jumps after frame {speeds_m_s.argmax()}. Split it there.")
    turns = continuous(poses.from_axes(*np.moveaxis(matrices[:, :3, :3], -1, 0)))
    camera = _resample(times_s, episode.times_s, np.hstack([matrices[:, :3, 3], turns]))
    camera[:, 3:] = unit(camera[:, 3:])
    tracked = _tracked(episode)
    if not tracked.any():
        raise TeleopError("no frame has a confident hand of a person's size near the camera.")
    sides = [_hand(times_s, episode.times_s[rows], episode.hands_m[rows, side]) for side, rows in enumerate(tracked.T)]
    hands_m, seen = (np.stack(parts, 1) for parts in zip(*sides, strict=True))
    hands_m = np.where(tracked.sum(0)[:, None, None] > 0, hands_m, hands_m[:, ::-1])  # any valid shape will do
    return Tracks(camera, hands_m, wrist_poses(hands_m), seen)


def wrist_poses(hands_m: Array) -> Array:
    """The Dex3 is the longer hand. Matching knuckles, not wrists, puts its fingers on the object."""
    knuckles_m = (hands_m[..., _INDEX, :] + hands_m[..., _MIDDLE, :]) / 2
    x, across = unit(knuckles_m - hands_m[..., WRIST, :]), hands_m[..., _INDEX, :] - hands_m[..., _LITTLE, :]
    z = unit(across - dot(across, x) * x)
    at_knuckles = np.concatenate([knuckles_m, continuous(poses.from_axes(x, np.cross(z, x), z))], -1)
    return poses.slide(at_knuckles, -dex3.KNUCKLES_M * dex3.MIRROR_M)


def _tracked(episode: Episode) -> Array:
    hands_m = episode.hands_m
    palm_m = norm(hands_m[:, :, _MIDDLE] - hands_m[:, :, WRIST])[..., 0]
    near = norm(hands_m[:, :, WRIST] - episode.camera_poses[:, None, :3, 3])[..., 0] < _FURTHEST_HAND_M
    sized = (palm_m > _PALM_M[0]) & (palm_m < _PALM_M[1]) & np.isfinite(hands_m).all((2, 3))
    return near & sized & (episode.hand_confidence[..., WRIST] >= _LEAST_CONFIDENCE)


def _hand(times_s: Array, known_s: Array, points_m: Array) -> tuple[Array, Array]:
    if not len(known_s):
        return np.zeros((len(times_s), *points_m.shape[1:])), np.zeros(len(times_s), bool)
    edges_s = np.r_[-np.inf, known_s, np.inf]
    after = np.searchsorted(edges_s, times_s)
    before_s, after_s = times_s - edges_s[after - 1], edges_s[after] - times_s
    seen = (before_s + after_s <= LONGEST_GAP_S) | (np.minimum(before_s, after_s) <= 1 / RATE_HZ)
    return _resample(times_s, known_s, points_m), seen


def _resample(times_s: Array, known_s: Array, rows: Array) -> Array:
    columns = [np.interp(times_s, known_s, column) for column in rows.reshape(len(rows), -1).T]
    return blur(np.stack(columns, -1).reshape(-1, *rows.shape[1:]), SMOOTHING_S, RATE_HZ)
