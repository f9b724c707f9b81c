"""Reads an episode, of any release, without holding it in memory."""

import fcntl
import os
from array import array
from collections import deque
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, Generic, NamedTuple

import numpy as np

from teleop.control import topics
from teleop.control.command import Command
from teleop.control.topics import R, Topic
from teleop.errors import TeleopError
from teleop.human.descriptor_layout import Descriptor, Problem
from teleop.record import Array
from teleop.recording.description import CONTROL_TOPICS, Layout, layout_of
from teleop.recording.episode_info import EpisodeInfo, Gap
from teleop.recording.episode_timeline import Timeline, row_type
from teleop.recording.pictures import jpeg_of
from teleop.recording.reader import segment_files
from teleop.recording.segment_reader import NUMBERS_AT, Messages, SegmentReader
from teleop.robot.state import RobotState

KILLED = "the launch was killed, or the disk failed"
_RECENT = 256  # descriptors; more than come between two writes


class Tick(NamedTuple):
    time_s: float
    state: RobotState
    descriptor: Descriptor  # that the command followed, or else the newest before it
    command: Command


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
        start_s = robot_s[0] if len(robot_s) else 0.0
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
        return descriptions[0].fields if descriptions else {topic.name: layout_of(topic) for topic in CONTROL_TOPICS}

    def _scan(self, timeline: Timeline, cameras: list[str]) -> dict[str, Array]:
        """Where each picture lies: its file, its chunk's start, and its row there."""
        places = {topics.camera(name): array("q") for name in cameras}
        for index, file in enumerate(self._files):
            for start, messages in file.chunks():
                for row, (topic, cdr) in enumerate(messages):
                    timeline.add(topic, cdr)
                    if topic in places:
                        places[topic].extend((index, start, row))
        return {name: np.array(places[topics.camera(name)], int).reshape(-1, 3) for name in cameras}

    def ticks(self) -> Iterator[Tick]:
        """One for each of `time_s`."""
        read_state, read_command, read_descriptor = (
            _Decoder(topic, self._layouts) for topic in (topics.STATE, topics.COMMAND, topics.DESCRIPTOR)
        )
        states: dict[float, RobotState] = {}
        commands: dict[float, tuple[float, Command]] = {}
        descriptors = deque[tuple[float, Descriptor]](maxlen=_RECENT)
        rows = {topics.STATE.name: read_state, topics.COMMAND.name: read_command}
        coming = zip(map(float, self._numbers), map(float, self.time_s), strict=True)
        number, time_s = next(coming, (None, 0.0))
        for topic, cdr in (message for file in self._files for _, chunk in file.chunks() for message in chunk):
            if number is None:
                return
            if topic == topics.DESCRIPTOR.name:
                descriptors.append(read_descriptor(cdr))
            elif topic in rows:
                sent_s, record = rows[topic](cdr)
                if isinstance(record, Command):
                    commands.setdefault(record.tick, (sent_s, record))
                else:
                    states.setdefault(record.tick, record)
            while number in states and number in commands:
                sent_s, command = commands[number]
                yield Tick(time_s, states[number], _followed(descriptors, command, sent_s), command)
                states = {tick: held for tick, held in states.items() if tick > number}
                commands = {tick: held for tick, held in commands.items() if tick > number}
                number, time_s = next(coming, (None, 0.0))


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


def _followed(descriptors: deque[tuple[float, Descriptor]], command: Command, sent_s: float) -> Descriptor:
    capture_s = command.capture_s or np.inf
    earlier = (each for at_s, each in reversed(descriptors) if at_s <= sent_s and each.capture_s <= capture_s)
    return next(earlier, None) or (descriptors[0][1] if descriptors else Descriptor(problem=Problem.ABSENT))


class _Decoder(Generic[R]):
    """A stored message as its time of sending and today's record. A field that it lacks is 0."""

    def __init__(self, topic: Topic[R], layouts: dict[str, Layout]) -> None:
        stored, self._record = layouts.get(topic.name, {}), topic.record
        row = row_type(stored)
        columns = np.arange(row.itemsize / 8).view(row)[0]
        sources = topic.record(np.full(topic.record.size, -1.0))
        for name, field in topic.record.fields.items():
            if stored.get(name) == field.shape:
                setattr(sources, name, columns[name])
        self._sent_at, self._sources, self._stored = int(columns["sent_s"]), sources.data.astype(int), sources.data >= 0

    def __call__(self, cdr: memoryview) -> tuple[float, Any]:
        numbers = np.frombuffer(cdr, "<f8", offset=NUMBERS_AT)
        return numbers.item(self._sent_at), self._record(numbers[self._sources] * self._stored)
