"""An episode's frames at the resolution that the robot's camera can use."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat

import cv2
import numpy as np

from teleop.egocentric.episode import Episode
from teleop.egocentric.view.limbs import Limbs, draw_limbs
from teleop.egocentric.view.warping import Camera
from teleop.record import Array

COLOURS = 32 * 64 * 64


@dataclass(frozen=True)
class Shot:
    episode: Episode
    frame: int
    camera: Camera
    rgb: Array
    measured_m: Array | None  # at the colour's resolution
    depth_pixel: float  # the width of a measured depth's pixel, in ours

    @property
    def time_s(self) -> float:
        return float(self.episode.times_s[self.frame])

    @cached_property
    def limbs(self) -> Limbs:
        return draw_limbs(self.episode, self.frame, self.camera)

    @cached_property
    def colours(self) -> Array:
        """Each pixel's cell of CIELAB, below COLOURS. Cells are long in lightness, which shading changes."""
        lightness, a, b = cv2.split(cv2.cvtColor(self.rgb, cv2.COLOR_RGB2LAB))
        a, b = ((channel.clip(64, 191).astype(np.int32) - 64) >> 1 for channel in (a, b))
        return (lightness.astype(np.int32) >> 3) << 12 | a << 6 | b


def shots(episode: Episode, frames: Sequence[int], focal_px: float) -> Iterator[Shot]:
    """The given frames, once each and in order, reduced to a focal length of at most `focal_px`."""
    scale = min(1, focal_px / episode.intrinsics[0, 0])
    size = round(episode.size[0] * scale), round(episode.size[1] * scale)
    wanted, last = set(frames), max(frames)
    depths_m = repeat(None) if episode.depths_m is None else episode.depths_m
    for frame, rgb, depth_m in zip(range(last + 1), episode.frames, depths_m, strict=False):
        if frame in wanted:
            camera = Camera(episode.camera_poses[frame], episode.intrinsics, episode.size).resized(size)
            rgb = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
            if depth_m is None:
                yield Shot(episode, frame, camera, rgb, None, 0)
            else:
                measured_m = cv2.resize(depth_m, size, interpolation=cv2.INTER_NEAREST_EXACT)
                yield Shot(episode, frame, camera, rgb, measured_m, size[0] / depth_m.shape[1])
