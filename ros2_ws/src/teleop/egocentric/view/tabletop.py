"""Depth with no sensor and no model: a level surface under the hands, and things that stand on it or are held."""

import cv2
import numpy as np
from scipy.ndimage import minimum_filter1d, uniform_filter1d

from teleop.egocentric.episode import TIPS, Episode, moved, projected
from teleop.egocentric.view.footage import Shot
from teleop.egocentric.view.limbs import hands_at
from teleop.egocentric.view.masks import Masks, things_in
from teleop.egocentric.view.warping import View
from teleop.record import Array

_UNDER_HANDS_M = 0.012  # half a finger
_SAME_SURFACE_S = 20.0
_LEAST_DROP_M = 0.15  # below the camera
_WALL_M = 2.5  # where the surface ends
_COARSENESS = 4
_SAME_COLOUR, _SETTLING_S = 30, 2.0  # what looks as it did keeps its depth for so long
_TOUCH_M, _LIFTED_M = 0.03, 0.03


class Tabletop:
    def __init__(self, episode: Episode) -> None:
        """The surface is as low as the hands come while they are in the picture."""
        pixels = projected(episode.intrinsics, moved(np.linalg.inv(episode.camera_poses), episode.hands_m))
        seen = ((pixels >= 0) & (pixels < episode.size)).all(-1)
        lowest_m = np.where(seen if seen.any() else np.isfinite(pixels[..., 0]), episode.hands_m[..., 2], np.inf)
        lowest_m = lowest_m.min((1, 2))
        frames = np.flatnonzero(np.isfinite(lowest_m))
        if not len(frames):
            lowest_m, frames = np.array([np.nanmin(episode.hands_m[..., 2])]), np.zeros(1, int)
        window = round(_SAME_SURFACE_S * len(episode.times_s) / episode.duration_s)
        steady_m = uniform_filter1d(lowest_m[frames], 5, mode="nearest")  # a single wild frame must not count
        heights_m = uniform_filter1d(minimum_filter1d(steady_m, window), window // 2 + 1) - _UNDER_HANDS_M
        self._heights_m = np.interp(np.arange(len(episode.times_s)), frames, heights_m)
        self._last: tuple[float, View] | None = None

    def depth_m(self, shot: Shot, masks: Masks) -> Array:
        """For shots in their order."""
        drop_m = max(float(shot.camera.pose[2, 3] - self._heights_m[shot.frame]), _LEAST_DROP_M)
        camera = shot.camera.reduced(_COARSENESS)
        x, y, z = cv2.split(camera.rays())
        surface = np.maximum(-z / drop_m, cv2.magnitude(x, y) / _WALL_M)  # inverse depth
        nearness = self._things(shot, masks, drop_m)
        things = cv2.resize(nearness, camera.size, interpolation=cv2.INTER_NEAREST_EXACT)
        # An outline that is a little off must bend the picture around a thing, not tear the thing apart.
        relief = np.maximum(cv2.dilate(things, np.ones((5, 5), np.uint8)) - surface, 0)
        self._last = shot.time_s, View(shot.camera, shot.rgb.copy(), 1 / np.where(nearness > 0, nearness, np.nan))
        return 1 / cv2.resize(surface + cv2.GaussianBlur(relief, (0, 0), 1.2), shot.camera.size)

    def _things(self, shot: Shot, masks: Masks, drop_m: float) -> Array:
        """Their inverse depth, and 0 elsewhere."""
        nearness = np.zeros(masks.things.shape, np.float32)
        before = self._last[1].seen_from(shot.camera, 2) if self._last else None
        for box, thing in things_in(masks):
            depth_m, held_m = _standing_m(shot.camera.rays(box), thing, drop_m), _held_m(shot, box, thing)
            if held_m is not None and held_m < np.median(depth_m[thing]) - _LIFTED_M:
                depth_m *= (held_m + _LIFTED_M) / np.median(depth_m[thing])
            if before and self._last:
                seen = thing & masks.things[box] & np.isfinite(before.depth_m[box])
                same = seen & (cv2.absdiff(before.rgb[box], shot.rgb[box]).max(2) < _SAME_COLOUR)
                if same.sum() > 0.5 * masks.things[box][thing].sum():
                    kept = np.exp((self._last[0] - shot.time_s) / _SETTLING_S)
                    depth_m *= np.median((before.depth_m[box] / depth_m)[same]) ** kept
            nearness[box][thing] = 1 / depth_m[thing]
        return nearness


def _standing_m(rays: Array, thing: Array, drop_m: float) -> Array:
    """A block as deep as it is wide. Its height is what is left of its outline, so a plate gets none."""
    away = rays[thing].mean(0) * (1, 1, 0)
    away /= max(np.linalg.norm(away), 1e-6)
    ahead, down = np.maximum(rays @ away, 1e-3), np.maximum(-rays[..., 2], 1e-3)
    aside, slope = rays @ np.cross(away, (0, 0, 1)) / ahead, (down / ahead)[thing]
    front_m = drop_m / slope.max()
    back_m = front_m * (1 + np.ptp(aside[thing]))
    top_drop_m = min(back_m * slope.min(), drop_m)
    return np.maximum(front_m / ahead, top_drop_m / down).astype(np.float32)


def _held_m(shot: Shot, box: tuple[slice, slice], thing: Array) -> float | None:
    """The depth of the finger tips, if two of one hand seem to touch the thing."""
    camera = shot.camera
    tips_m = moved(np.linalg.inv(camera.pose), hands_at(shot.episode, shot.frame)[:, TIPS])
    outline = np.argwhere(thing)[::4, ::-1] + (box[1].start, box[0].start)
    apart = np.linalg.norm(projected(camera.intrinsics, tips_m)[:, :, None] - outline, axis=-1).min(-1)
    touching = apart * tips_m[..., 2] / camera.intrinsics[0, 0] < _TOUCH_M
    touching &= (touching.sum(1) > 1)[:, None]
    return float(np.median(tips_m[touching][:, 2])) if touching.any() else None
