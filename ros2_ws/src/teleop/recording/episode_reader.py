"""Reads an episode, of any release, without holding it in memory."""

import fcntl
import os
from array import array
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from teleop.control import topics
from teleop.errors import TeleopError
from teleop.record import Array
from teleop.recording.description import CONTROL_TOPICS, Layout, todays_layouts
from teleop.recording.episode_info import EpisodeInfo, Gap
from teleop.recording.episode_ticks import Decoder, Joiner, Tick
from teleop.recording.episode_timeline import Timeline
from teleop.recording.pictures import jpeg_of
from teleop.recording.reader import segment_files
from teleop.recording.segment_reader import Messages, SegmentReader

KILLED = "the launch was killed, or the disk failed"
_LEAD_S = 1.0  # read before the first tick wanted, for its descriptor and scene


class Pictures:
    """One camera's JPEGs, each read when it is asked for."""

    def __init__(self, files: list[SegmentReader], places: Array, time_s: Array) -> None:
        order = time_s.argsort(kind="stable")
        self.time_s, self._places = time_s[order], places[order]

        @lru_cache(2)
        def chunk(file: int, start: int) -> Messages:
            for _, messages in files[file].chunks(start):
                return messages
            raise TeleopError(f"{files[file].path} changed while it was read.")

        self._chunk = chunk

    def __len__(self) -> int:
        return len(self.time_s)

    def __getitem__(self, index: int) -> bytes:
        file, start, row = self._places[index].tolist()
        return jpeg_of(self._chunk(file, start)[row][1])

    def index_at(self, time_s: Any) -> Any:
        """Of the newest picture taken by then, or of the first."""
        return np.maximum(self.time_s.searchsorted(np.add(time_s, 1e-6), "right") - 1, 0)


class Episode:
    """Times are on the robot's clock, from the first tick. `info` is counted from what can be read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._open()
        except TeleopError as error:
            raise TeleopError(f"Cannot read the episode {path}: {error}") from error

    def _open(self) -> None:
        live, stated = is_being_written(self.path), EpisodeInfo.load(self.path)
        self._files = [SegmentReader(file) for file in segment_files(self.path)]
        self._layouts = self._stored_layouts()
        timeline = Timeline(self._layouts, stated.cameras)
        places = self._scan(timeline, stated.cameras)
        self._numbers, robot_s, _ = timeline.ticks()
        start_s = self._start_s = robot_s[0] if len(robot_s) else 0.0
        self.time_s, self.info = robot_s - start_s, timeline.summarised(stated)
        self.pictures = {
            name: Pictures(self._files, places[name], timeline.picture_times_s(name) - start_s) for name in places
        }
        if self.info.ticks < stated.ticks:
            self.info.gaps.append(Gap("file", self.info.seconds, stated.seconds))
        if stated.outcome == "recording" and not live:
            self.info.outcome, self.info.reason = "interrupted", KILLED

    def _stored_layouts(self) -> dict[str, Layout]:
        for file in self._files:
            next(file.chunks(), None)
        descriptions = [file.description for file in self._files if file.description]
        if any(description != descriptions[0] for description in descriptions):
            raise TeleopError("it holds files of more than one recording.")
        return descriptions[0].fields if descriptions else todays_layouts()

    def _scan(self, timeline: Timeline, cameras: list[str]) -> dict[str, Array]:
        """Where each picture lies: its file, its chunk's start, and its row there."""
        places = {topics.camera(name): array("q") for name in cameras}
        self._marks: list[tuple[float, int, int]] = []  # each chunk's time on the robot's clock, file and start
        for index, file in enumerate(self._files):
            for start, messages in file.chunks():
                self._marks.append((timeline.robot_s, index, start))
                for row, (topic, cdr) in enumerate(messages):
                    timeline.add(topic, cdr)
                    if topic in places:
                        places[topic].extend((index, start, row))
        return {name: np.array(places[topics.camera(name)], int).reshape(-1, 3) for name in cameras}

    def ticks(self, from_s: float = 0.0) -> Iterator[Tick]:
        """One for each of `time_s` from `from_s` on. What lies before is not read."""
        kinds = [kind for kind in (*CONTROL_TOPICS, topics.SCENE) if kind.name in self._layouts]
        decoders = {kind.name: Decoder(kind, self._layouts) for kind in kinds if kind != topics.OPERATOR}
        first, joiner = int(self.time_s.searchsorted(from_s - 1e-6)), Joiner()
        coming = zip(map(float, self._numbers[first:]), map(float, self.time_s[first:]), strict=True)
        number, time_s = next(coming, (None, 0.0))
        for topic, cdr in self._messages(self._start_s + from_s - _LEAD_S):
            if topic in decoders:
                joiner.add(*decoders[topic](cdr))
            while number is not None and (tick := joiner.take(number, time_s)):
                yield tick
                number, time_s = next(coming, (None, 0.0))
            if number is None:
                return
        if number is not None:
            raise TeleopError(f"The episode {self.path} changed while it was read.")

    def _messages(self, robot_s: float) -> Iterator[tuple[str, memoryview]]:
        """From the last chunk that began before this time."""
        _, file, start = max((mark for mark in self._marks if mark[0] < robot_s), default=(0, 0, 0))
        for reader in self._files[file:]:
            for _, messages in reader.chunks(start):
                yield from messages
            start = 0


def is_being_written(episode: Path) -> bool:
    """A writer holds a lock on the episode's folder, which any death frees."""
    try:
        handle = os.open(episode, os.O_RDONLY)
    except OSError as error:
        raise TeleopError(f"{error.strerror}.") from error
    try:
        fcntl.flock(handle, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(handle)
    return False
