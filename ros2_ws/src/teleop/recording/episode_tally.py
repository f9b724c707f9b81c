"""Counts what an episode holds, and finds its gaps, a stretch at a time."""

import math
from collections.abc import Mapping, Sequence

import msgspec
import numpy as np

from teleop.control.model_file import TICK_S
from teleop.control.modes import Mode
from teleop.record import Array
from teleop.recording.episode_info import EpisodeInfo, Gap

ROBOT_GAP_S = 2.5 * TICK_S  # on hardware one late tick is jitter
CAMERA_GAP_S = 0.3

Span = tuple[float, float]


class Tally:
    """All times are on the robot's clock."""

    def __init__(self, cameras: Sequence[str]) -> None:
        self._ticks, self._pictures = _Beats(ROBOT_GAP_S), {name: _Beats(CAMERA_GAP_S) for name in cameras}
        self._changes_s: list[float] = []  # when the robot left its operator, when it followed again, and so on

    def add(self, ticks_s: Array, modes: Array, pictures_s: Mapping[str, Array]) -> None:
        self._ticks.add(ticks_s)
        self._changes_s += ticks_s[np.diff(modes != Mode.ENGAGED, prepend=len(self._changes_s) % 2 == 1)].tolist()
        for name, taken_s in pictures_s.items():
            self._pictures[name].add(np.sort(taken_s))

    def summarised(self, info: EpisodeInfo) -> EpisodeInfo:
        ticks, pictures = self._ticks, {name: beats.count for name, beats in self._pictures.items()}
        if not ticks.count:
            return msgspec.structs.replace(info, seconds=0.0, ticks=0, pictures=pictures, gaps=[])
        start_s, end_s = ticks.first_s, ticks.last_s + TICK_S
        spans_s = {
            "robot": ticks.silences_s,
            "operator": list(zip(self._changes_s[::2], [*self._changes_s[1::2], end_s], strict=False)),
            **{
                f"camera {name}": beats.silences_within(start_s, ticks.last_s) for name, beats in self._pictures.items()
            },
        }
        gaps = [
            Gap(what, round(max(from_s - start_s, 0.0), 3), round(to_s - start_s, 3))
            for what, spans in spans_s.items()
            for from_s, to_s in spans
        ]
        gaps.sort(key=lambda gap: gap.from_s)
        seconds = round(end_s - start_s, 3)
        return msgspec.structs.replace(info, seconds=seconds, ticks=ticks.count, pictures=pictures, gaps=gaps)


class _Beats:
    """Something that should come regularly."""

    def __init__(self, longest_s: float) -> None:
        self._longest_s, self.count, self.silences_s = longest_s, 0, list[Span]()
        self.first_s, self.last_s = math.inf, -math.inf

    def add(self, times_s: Array) -> None:
        if len(times_s):
            beats_s = np.maximum.accumulate(np.r_[self.last_s if self.count else times_s[0], times_s])
            rows = np.flatnonzero(np.diff(beats_s) > self._longest_s)
            self.silences_s += zip(beats_s[rows].tolist(), beats_s[rows + 1].tolist(), strict=True)
            self.first_s, self.last_s = min(self.first_s, float(times_s[0])), float(beats_s[-1])
            self.count += len(times_s)

    def silences_within(self, start_s: float, end_s: float) -> list[Span]:
        if not self.count:
            return [(start_s, end_s)]
        spans_s = [(a, min(b, end_s)) for a, b in ((start_s, self.first_s), *self.silences_s, (self.last_s, end_s))]
        return [(from_s, to_s) for from_s, to_s in spans_s if to_s > start_s and to_s - from_s > self._longest_s]
