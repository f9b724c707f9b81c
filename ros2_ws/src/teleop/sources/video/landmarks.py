"""MediaPipe's 33 landmarks."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from teleop.record import Array

COUNT = 33
FACE = list(range(11))
# Each is a pair: left, then right.
EARS, SHOULDERS, ELBOWS, WRISTS = [7, 8], [11, 12], [13, 14], [15, 16]
HIPS, KNEES, ANKLES, TOES = [23, 24], [25, 26], [27, 28], [31, 32]
TRUNK = [*SHOULDERS, *HIPS]
_LEGS, _LEGS_SWAPPED = list(range(25, COUNT)), [26, 25, 28, 27, 30, 29, 32, 31]
_GUESSED = 0.08
_T_SPAN_M, _T_SAG_M = 0.95, 0.2  # in a T-pose: from wrist to wrist, and from the shoulders' height
_STEADY = np.array([*EARS, *TRUNK, *KNEES, *ANKLES])  # arms are too often guessed


@dataclass(frozen=True)
class Sighting:
    """One person in one picture."""

    pixels: Array  # COUNT × (x, y)
    body_m: Array  # COUNT × (right, down, away), from the hips, as seen along the line of sight to them
    visibility: Array  # from 0 to 1
    size_px: tuple[int, ...]  # the picture's width and height
    trust: float = 1.0  # less when their clothes look wrong, as when somebody steps in front

    @cached_property
    def inside(self) -> Array:
        """MediaPipe also places what is outside the picture, sometimes with confidence."""
        return np.minimum(self.pixels, self.size_px - self.pixels).min(1) > 0

    @cached_property
    def evident(self) -> Array:
        """Not plainly a guess."""
        return self.inside & (self.visibility > _GUESSED)

    @cached_property
    def steady(self) -> Array:
        """The landmarks to take size and place from."""
        shown = _STEADY[self.evident[_STEADY]]
        return shown if len(shown) >= 4 else _STEADY

    @cached_property
    def px_per_m(self) -> float:
        return float(np.sqrt(self.pixels[self.steady].var(0).sum() / self.body_m[self.steady, :2].var(0).sum()))

    @property
    def in_t_pose(self) -> bool:
        wrists_m, shoulders_m = self.pixels[[WRISTS, SHOULDERS]] / self.px_per_m
        level = np.abs(wrists_m - shoulders_m)[:, 1].max() < _T_SAG_M
        return bool(self.evident[WRISTS].all() and level and np.ptp(wrists_m[:, 0]) > _T_SPAN_M)

    def with_legs_like(self, before: "Sighting") -> "Sighting":
        """MediaPipe sometimes calls the left leg the right."""
        joints, swapped = _LEGS[:4], _LEGS_SWAPPED[:4]
        as_named, as_swapped = (np.abs(self.pixels[k] - before.pixels[joints]).mean() for k in (joints, swapped))
        if as_named < 2 * as_swapped + 0.04 * self.px_per_m:
            return self
        order = np.arange(COUNT)
        order[_LEGS] = _LEGS_SWAPPED
        return replace(self, pixels=self.pixels[order], body_m=self.body_m[order], visibility=self.visibility[order])
