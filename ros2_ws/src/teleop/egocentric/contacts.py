"""Where measured depth shows fingertips on a surface. Estimated depth cannot tell a touch from a near miss."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import binary_closing, binary_opening, median_filter

from teleop.control.model_file import RATE_HZ
from teleop.egocentric.episode import HAND_BONES, TIPS, WRIST, Episode, resized_intrinsics
from teleop.record import Array
from teleop.retarget.arrays import dot, norm, unit, window

DIGITS = (TIPS[0], TIPS[2], TIPS[1])  # thumb, middle, index: the Dex3's order
SAMPLES = 4  # of the surface, for each of them
SHORTEST_S, LONGEST_GAP_S = 0.15, 0.3
_TOUCH_M, _BESIDE_M, _PATCH_M = 0.018, 0.026, 0.04  # from the middle of a fingertip
# Points this near to a bone are the person's own: its radius, and a centimetre for the key points' error.
_FINGER_M, _PALM_M = 0.019, 0.028
_FLAT_M, _NARROWEST_M, _FEWEST_POINTS, _PATCH_PIXELS = 0.003, 0.005, 8, 20
_ROUGHEST_M, _LEAST_STEADY = 0.005, 0.6  # a pixel's distance from its neighbours' median; the share within that
_COVER_M, _LEAST_COVERED = 0.018, 0.2  # around a tip in the picture; the share of that which a thing must hide
_CURLED_RAD = 0.8
_GRASPED_M = (0.012, 0.1)  # how far a held thing's near side is before a finger behind it
_STARTS, _ENDS = np.array(HAND_BONES).T
_RADII_M = np.where(_STARTS == WRIST, _PALM_M, _FINGER_M)


@dataclass(frozen=True)
class Contacts:
    """A row a tick, for the left and right hand."""

    reliable: Array  # a fingertip touches, and another touches or is just behind something, for long enough
    pinched: Array  # the thumb touches, and the thing lies between it and a curled finger
    surface_m: Array  # (DIGITS × SAMPLES) × 3, in the episode's world; NaN for a fingertip that touches nothing


def find_contacts(episode: Episode, ticks: int) -> Contacts:
    surface_m = np.full((len(episode.times_s), 2, len(DIGITS), SAMPLES, 3), np.nan)
    behind = np.zeros(surface_m.shape[:3], bool)
    for frame, depth_m in enumerate(episode.depths_m or ()):
        look = _Look(episode, frame, depth_m)
        for side, digit in np.ndindex(2, len(DIGITS)):
            surface_m[frame, side, digit], behind[frame, side, digit] = look.at(look.hands_m[side, DIGITS[digit]])
    frames = episode.frames_at(np.arange(ticks) / RATE_HZ)
    surface_m, behind = surface_m[frames], behind[frames]
    toward = surface_m.mean(3) - episode.hands_m[frames][:, :, DIGITS]
    touching = np.isfinite(toward[..., 0])
    opposed = (dot(toward[:, :, :1], toward[:, :, 1:])[..., 0] < 0) | behind[..., 1:]
    reliable = _lasting(touching.any(-1) & ((touching | behind).sum(-1) >= 2))
    opposed &= _curled(episode.hands_m[frames])
    pinched = reliable & _lasting(touching[..., 0] & opposed.any(-1))
    return Contacts(reliable, pinched, surface_m.reshape(ticks, 2, -1, 3))


class _Look:
    """One depth map, and the hands in its camera's frame."""

    def __init__(self, episode: Episode, frame: int, depth_m: Array) -> None:
        self._depth_m, self._pose, self._size = depth_m, episode.camera_poses[frame], np.array(depth_m.shape[::-1])
        intrinsics = resized_intrinsics(episode.intrinsics, episode.size, depth_m.shape[::-1])
        self._focal, self._centre = intrinsics.diagonal()[:2], intrinsics[:2, 2]
        self.hands_m = (episode.hands_m[frame] - self._pose[:3, 3]) @ self._pose[:3, :3]

    def at(self, tip_m: Array) -> tuple[Array | float, bool]:
        """World points of a surface that the tip touches, or NaN; and whether a thing hides it from close by."""
        if not tip_m[2] > _PATCH_M:
            return np.nan, False
        pixel = np.rint(self._centre + self._focal * tip_m[:2] / tip_m[2]).astype(int)
        if (pixel < 0).any() or (pixel >= self._size).any():
            return np.nan, False
        half = np.ceil(self._focal * _PATCH_M / tip_m[2]).astype(int)
        (left, top), (right, bottom) = np.maximum(pixel - half, 0), np.minimum(pixel + half + 1, self._size)
        stride = max(1, 2 * half[0] // _PATCH_PIXELS)
        rows, columns = np.mgrid[top:bottom:stride, left:right:stride]
        depth_m = self._depth_m[rows, columns]
        rays = np.c_[(np.c_[columns.ravel(), rows.ravel()] - self._centre) / self._focal, np.ones(depth_m.size)]
        points_m = rays * depth_m.reshape(-1, 1)
        steady = abs(depth_m - median_filter(np.nan_to_num(depth_m), 3)).ravel() < _ROUGHEST_M
        if steady.sum() < _LEAST_STEADY * np.isfinite(depth_m).sum():
            return np.nan, False
        before_m, over_tip = tip_m[2] - points_m[:, 2], norm(rays * tip_m[2] - tip_m)[:, 0] < _COVER_M
        near = norm(points_m - tip_m)[:, 0] < _PATCH_M
        covers = over_tip & (before_m > _GRASPED_M[0]) & (before_m < _GRASPED_M[1])
        thing = steady & (near | covers)
        thing[thing] = ~self._on_hands(points_m[thing])
        touched_m = _touched_m(tip_m, points_m[thing & near]) @ self._pose[:3, :3].T + self._pose[:3, 3]
        return touched_m, (thing & covers).sum() > _LEAST_COVERED * over_tip.sum()

    def _on_hands(self, points_m: Array) -> Array:
        starts_m = self.hands_m[:, _STARTS]
        bones_m, from_start_m = self.hands_m[:, _ENDS] - starts_m, points_m[:, None, None] - starts_m
        along = np.clip(dot(from_start_m, bones_m) / np.maximum(dot(bones_m, bones_m), 1e-12), 0, 1)
        return np.asarray((norm(from_start_m - along * bones_m)[..., 0] < _RADII_M).any((1, 2)))


def _touched_m(tip_m: Array, points_m: Array) -> Array:
    """The finger hides the very place. So a flat surface must pass by the tip, and any other come up to the finger."""
    if len(points_m) < _FEWEST_POINTS:
        return np.full(3, np.nan)
    apart_m = norm(points_m - tip_m)[:, 0]
    nearest, (variances_m2, axes) = np.argsort(apart_m), np.linalg.eigh(np.cov(points_m.T))
    if variances_m2[0] < _FLAT_M**2 and variances_m2[1] > _NARROWEST_M**2:
        touches = abs((points_m.mean(0) - tip_m) @ axes[:, 0]) < _TOUCH_M
    else:
        touches = apart_m[nearest[SAMPLES]] < _BESIDE_M
    return points_m[nearest[np.linspace(0, len(points_m) // 2, SAMPLES).astype(int)]] if touches else np.full(3, np.nan)


def _curled(hands_m: Array) -> Array:
    """For each of the two fingers. A flat hand presses on a thing, and must not become a fist."""
    tips = np.array(DIGITS[1:])
    palms_m, ends_m = hands_m[:, :, tips - 3] - hands_m[:, :, [WRIST]], hands_m[:, :, tips] - hands_m[:, :, tips - 1]
    return np.asarray(dot(unit(palms_m), unit(ends_m))[..., 0] < np.cos(_CURLED_RAD))


def _lasting(flags: Array) -> Array:
    """Without brief touches, and then without brief gaps."""
    touch, gap = (np.ones((window(seconds, RATE_HZ), 1)) for seconds in (SHORTEST_S, LONGEST_GAP_S))
    padded = np.pad(binary_opening(flags, touch), ((len(gap), len(gap)), (0, 0)))
    return binary_closing(padded, gap)[len(gap) : -len(gap)]
