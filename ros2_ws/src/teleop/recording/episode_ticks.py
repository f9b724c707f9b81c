"""Joins an episode's stored messages into ticks of today's records."""

from collections import deque
from typing import Any, Generic, NamedTuple

import numpy as np

from teleop.control.command import Command
from teleop.control.topics import R, Topic
from teleop.human.descriptor_layout import Descriptor, Problem
from teleop.recording.description import Layout
from teleop.recording.episode_timeline import row_type
from teleop.recording.segment_reader import NUMBERS_AT
from teleop.robot.scenes.state import SceneState
from teleop.robot.state import RobotState

_RECENT = 256  # more than come between two writes


class Tick(NamedTuple):
    time_s: float
    state: RobotState
    descriptor: Descriptor  # that the command followed, or else the newest before it
    command: Command
    scene: SceneState | None = None


class Joiner:
    """Holds the last few records, until a state and its command have both come."""

    def __init__(self) -> None:
        self._states: dict[float, RobotState] = {}
        self._commands: dict[float, tuple[float, Command]] = {}
        self._descriptors = deque[tuple[float, Descriptor]](maxlen=_RECENT)
        self._scenes = deque[tuple[float, SceneState]](maxlen=_RECENT)

    def add(self, sent_s: float, record: Any) -> None:
        if isinstance(record, RobotState):
            self._states.setdefault(record.tick, record)
        elif isinstance(record, Command):
            self._commands.setdefault(record.tick, (sent_s, record))
        elif isinstance(record, Descriptor):
            self._descriptors.append((sent_s, record))
        else:
            self._scenes.append((sent_s, record))

    def take(self, number: float, time_s: float) -> Tick | None:
        if number not in self._states or number not in self._commands:
            return None
        state, (sent_s, command) = self._states[number], self._commands[number]
        self._states = {tick: held for tick, held in self._states.items() if tick > number}
        self._commands = {tick: held for tick, held in self._commands.items() if tick > number}
        scene = next((scene for at_s, scene in reversed(self._scenes) if at_s <= sent_s), None)
        return Tick(time_s, state, _followed(self._descriptors, command, sent_s), command, scene)


def _followed(descriptors: deque[tuple[float, Descriptor]], command: Command, sent_s: float) -> Descriptor:
    capture_s = command.capture_s or np.inf
    earlier = (each for at_s, each in reversed(descriptors) if at_s <= sent_s and each.capture_s <= capture_s)
    return next(earlier, None) or (descriptors[0][1] if descriptors else Descriptor(problem=Problem.ABSENT))


class Decoder(Generic[R]):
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
