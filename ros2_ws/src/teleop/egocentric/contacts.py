"""Where measured depth shows fingertips on a surface. Estimated depth is too coarse to tell a touch from a near miss."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import binary_closing, binary_opening

from teleop.control.model_file import RATE_HZ
from teleop.egocentric.episode import HAND_BONES, TIPS, WRIST, Episode
from teleop.record import Array
from teleop.retarget.arrays import dot, norm, window

DIGITS = (TIPS[0], TIPS[2], TIPS[1])  # thumb, middle, index: the Dex3's order
SAMPLES = 4  # of the surface, for each of them
SHORTEST_S = 0.15
_TOUCH_M, _PATCH_M = 0.02, 0.035  # from the middle of a fingertip
_FINGER_M, _PALM_M = 0.013, 0.024  # points this near to a bone are the person's own
_DEPTH_SLACK_M, _ROUGHEST_M, _FEWEST_POINTS, _PATCH_PIXELS = 0.02, 0.005, 8, 24
_STARTS, _ENDS = np.array(HAND_BONES).T
_RADII_M = np.where(_STARTS == WRIST, _PALM_M, _FINGER_M)


@dataclass(frozen=True)
class Contacts:
    """A row a tick, for the left and right hand."""

    reliable: Array  # two or three fingertips touch, and have for long enough
    pinched: Array  # the thumb is one of them, and the surface lies between it and the fingers
    surface_m: Array  # (DIGITS × SAMPLES) × 3, in the episode's world; NaN for a fingertip that touches nothing


def find_contacts(episode: Episode, ticks: int) -> Contacts:
    surface_m = np.full((len(episode.times_s), 2, len(DIGITS), SAMPLES, 3), np.nan)
    for frame, depth_m in enumerate(episode.depths_m or ()):
        for side, digit in np.ndindex(2, len(DIGITS)):
            surface_m[frame, side, digit] = _touched(
                episode, frame, depth_m, episode.hands_m[frame, side, DIGITS[digit]]
            )
    frames = episode.frames_at(np.arange(ticks) / RATE_HZ)
    surface_m, tips_m = surface_m[frames], episode.hands_m[frames][:, :, DIGITS]
    toward = surface_m.mean(3) - tips_m
    opposed = (dot(toward[:, :, :1], toward[:, :, 1:])[..., 0] < 0).any(-1)
    reliable = _lasting(np.isfinite(toward[..., 0]).sum(-1) >= 2)
    return Contacts(reliable, reliable & _lasting(opposed), surface_m.reshape(ticks, 2, -1, 3))


def _touched(episode: Episode, frame: int, depth_m: Array, tip_m: Array) -> Array | float:
    """Points of the surface that a fingertip touches, or NaN."""
    points_m = _points_around(episode, frame, depth_m, tip_m)
    points_m = points_m[norm(points_m - tip_m)[:, 0] < _PATCH_M]
    points_m = points_m[~_on_hands(points_m, episode.hands_m[frame])]
    distances_m = norm(points_m - tip_m)[:, 0]
    if len(points_m) < _FEWEST_POINTS or distances_m.min() > _TOUCH_M:
        return np.nan
    # Stray points at the edge of a finger lie on no surface.
    if np.linalg.eigvalsh(np.cov(points_m.T))[0] > _ROUGHEST_M**2:
        return np.nan
    return points_m[np.argsort(distances_m)[np.linspace(0, len(points_m) // 2, SAMPLES).astype(int)]]


def _points_around(episode: Episode, frame: int, depth_m: Array, tip_m: Array) -> Array:
    """None if the tip is out of view, or if the depth map sees through the place where it is said to be."""
    pose, size, nothing = episode.camera_poses[frame], np.array(depth_m.shape[::-1]), np.empty((0, 3))
    local_m = (tip_m - pose[:3, 3]) @ pose[:3, :3]
    if not local_m[2] > _PATCH_M:
        return nothing
    scale = size / episode.size
    focal, centre = episode.intrinsics.diagonal()[:2] * scale, (episode.intrinsics[:2, 2] + 0.5) * scale - 0.5
    pixel = np.rint(centre + focal * local_m[:2] / local_m[2]).astype(int)
    if (pixel < 0).any() or (pixel >= size).any() or not depth_m[pixel[1], pixel[0]] < local_m[2] + _DEPTH_SLACK_M:
        return nothing
    half = np.ceil(focal * _PATCH_M / local_m[2]).astype(int)
    (left, top), (right, bottom) = np.maximum(pixel - half, 0), np.minimum(pixel + half + 1, size)
    stride = max(1, 2 * half[0] // _PATCH_PIXELS)
    rows, columns = np.mgrid[top:bottom:stride, left:right:stride].reshape(2, -1)
    rays = np.c_[(np.c_[columns, rows] - centre) / focal, np.ones(len(rows))]
    return (rays * depth_m[rows, columns, None]) @ pose[:3, :3].T + pose[:3, 3]


def _on_hands(points_m: Array, hands_m: Array) -> Array:
    bones_m, from_start_m = hands_m[:, _ENDS] - hands_m[:, _STARTS], points_m[:, None, None] - hands_m[:, _STARTS]
    along = np.clip(dot(from_start_m, bones_m) / np.maximum(dot(bones_m, bones_m), 1e-12), 0, 1)
    return (norm(from_start_m - along * bones_m)[..., 0] < _RADII_M).any((1, 2))


def _lasting(flags: Array) -> Array:
    """Without brief touches or brief gaps."""
    span = window(SHORTEST_S, RATE_HZ)
    padded, along_time = np.pad(flags, ((span, span), (0, 0)), "edge"), np.ones((span, 1))
    return binary_closing(binary_opening(padded, along_time), along_time)[span:-span]
