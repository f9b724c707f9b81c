"""Clips as the stretches that are scored: a frame a tick, and at most 20 s each."""

import math
import zlib
from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import make_interp_spline

from teleop.control.model_file import RATE_HZ
from teleop.errors import TeleopError
from teleop.human.clip import Clip
from teleop.record import Array
from teleop.retarget.arrays import continuous, unit

SHORTEST_S, LONGEST_S = 0.5, 20


@dataclass(frozen=True)
class Stretch:
    file: str
    start_s: float
    clip: Clip

    @property
    def fingerprint(self) -> int:
        """Seeds its random draws, which so depend on neither the file's name nor its neighbours."""
        return zlib.crc32(self.clip.positions_m.tobytes())


def cut(file: str, clip: Clip) -> list[Stretch]:
    """The whole clip, in equal parts."""
    ticks = math.floor(clip.seconds * RATE_HZ + 1e-6)
    if ticks < SHORTEST_S * RATE_HZ:
        raise TeleopError(f"it lasts {clip.seconds:.2f} s, and scoring needs at least {SHORTEST_S} s.")
    positions_m = _at_ticks(clip.positions_m, clip.fps, ticks).astype(np.float32)
    turns = unit(_at_ticks(continuous(clip.orientations_wxyz), clip.fps, ticks)).astype(np.float32)

    def part(first: int, last: int) -> Stretch:
        frames = slice(first, last + 1)
        poses = replace(clip, positions_m=positions_m[frames], orientations_wxyz=turns[frames], fps=RATE_HZ)
        return Stretch(file, first / RATE_HZ, poses)

    parts = math.ceil(ticks / (LONGEST_S * RATE_HZ))
    return [part(k * ticks // parts, (k + 1) * ticks // parts) for k in range(parts)]


def _at_ticks(values: Array, fps: float, ticks: int) -> Array:
    return make_interp_spline(np.arange(len(values)) / fps, values, k=1)(np.arange(ticks + 1) / RATE_HZ)
