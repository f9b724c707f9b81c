"""Puts an episode's messages on one clock, the robot's."""

import copy
import math
import struct
from array import array
from collections.abc import Callable, Mapping, Sequence

import msgspec
import numpy as np

from teleop.control import topics
from teleop.errors import TeleopError
from teleop.record import Array
from teleop.recording.description import Layout
from teleop.recording.episode_info import EpisodeInfo
from teleop.recording.episode_tally import Tally
from teleop.recording.pictures import stamp_of
from teleop.recording.segment_reader import NUMBERS_AT

KEPT_TICKS = 3000  # a minute: no message comes later

Cdr = bytes | memoryview


class Timeline:
    """Keeps a few numbers of each message. A tick is a state with the command that answers it.

    Messages carry the host's time, which runs ahead of a slow simulation's. Each state has both, and so joins them.
    """

    def __init__(self, layouts: Mapping[str, Layout], cameras: Sequence[str]) -> None:
        self._cameras, self._past = cameras, Tally(cameras)
        self._states, self._commands = array("d"), array("d")
        self._stamps_s = {topics.camera(name): array("d") for name in cameras}
        self._read_state = _picker(layouts, topics.STATE.name, "sent_s", "time_s", "tick")
        self._read_command = _picker(layouts, topics.COMMAND.name, "tick", "mode")
        self._read_scene = (
            _picker(layouts, topics.SCENE.name, "seed", "success") if topics.SCENE.name in layouts else None
        )
        self._seed_and_success: list[float] = []
        self.robot_s = -math.inf  # of the newest state

    def add(self, topic: str, cdr: Cdr) -> None:
        if topic == topics.STATE.name:
            self._states.extend(self._read_state(cdr))
            self.robot_s = self._states[-2]
        elif topic == topics.COMMAND.name:
            self._commands.extend(self._read_command(cdr))
        elif topic == topics.SCENE.name and self._read_scene:
            self._seed_and_success = self._read_scene(cdr)
        elif topic in self._stamps_s:
            self._stamps_s[topic].append(stamp_of(cdr))

    def ticks(self) -> tuple[Array, Array, Array]:
        """Of each: its number, its time on the robot's clock, and its mode."""
        states, commands = self._rows()
        numbers, state_rows, command_rows = np.intersect1d(states[:, 2], commands[:, 0], return_indices=True)
        return numbers, states[state_rows, 1], commands[command_rows, 1]

    def picture_times_s(self, camera: str) -> Array:
        """On the robot's clock, which outside the recorded states is taken to run like the host's."""
        stamps_s = np.array(self._stamps_s[topics.camera(camera)])
        if not self._states:
            return stamps_s
        sent_s, robot_s, _ = self._rows()[0].T
        return np.interp(stamps_s, sent_s, robot_s) + stamps_s - stamps_s.clip(sent_s[0], sent_s[-1])

    def summarised(self, info: EpisodeInfo) -> EpisodeInfo:
        tally = copy.deepcopy(self._past)
        tally.add(*self.ticks()[1:], {name: self.picture_times_s(name) for name in info.cameras})
        if self._seed_and_success:
            seed, success = self._seed_and_success
            info = msgspec.structs.replace(info, seed=int(seed), success=success > 0)
        return tally.summarised(info)

    def forget_the_past(self) -> None:
        """Keeps memory flat: older ticks and pictures then count in `summarised` only."""
        if len(self._states) < 3 * 2 * KEPT_TICKS:
            return
        (numbers, robot_s, modes), states, commands = self.ticks(), *self._rows()
        last_s, last_number = states[-KEPT_TICKS, 1:]
        old, taken_s = numbers <= last_number, {}
        for name in self._cameras:
            time_s, stamps_s = self.picture_times_s(name), np.array(self._stamps_s[topics.camera(name)])
            taken_s[name] = time_s[time_s < last_s]
            self._stamps_s[topics.camera(name)] = array("d", stamps_s[time_s >= last_s].tobytes())
        self._past.add(robot_s[old], modes[old], taken_s)
        self._states = array("d", states[-KEPT_TICKS:].tobytes())
        self._commands = array("d", commands[commands[:, 0] > last_number].tobytes())

    def _rows(self) -> tuple[Array, Array]:
        return np.reshape(self._states, (-1, 3)), np.reshape(self._commands, (-1, 2))


def row_type(layout: Layout) -> np.dtype:
    return np.dtype([(name, "<f8", shape) for name, shape in layout.items()])


def _picker(layouts: Mapping[str, Layout], topic: str, *names: str) -> Callable[[Cdr], list[float]]:
    row, unpack = row_type(layouts.get(topic, {})), struct.Struct("<d").unpack_from
    if row.fields is None or not row.fields.keys() >= set(names):
        raise TeleopError(f"its messages on {topic} lack one of {', '.join(names)}.")
    starts = [NUMBERS_AT + row.fields[name][1] for name in names]

    def pick(cdr: Cdr) -> list[float]:
        if len(cdr) != NUMBERS_AT + row.itemsize:
            raise TeleopError(f"its messages on {topic} do not have the size that it states.")
        return [unpack(cdr, start)[0] for start in starts]

    return pick
