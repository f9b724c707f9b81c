"""Puts an episode's messages on one clock, the robot's, and finds its gaps."""

import math
import struct
from array import array
from collections.abc import Callable, Mapping, Sequence

import msgspec
import numpy as np

from teleop.control import topics
from teleop.control.model_file import TICK_S
from teleop.control.modes import Mode
from teleop.errors import TeleopError
from teleop.record import Array
from teleop.recording.description import Layout
from teleop.recording.episode_info import EpisodeInfo, Gap
from teleop.recording.pictures import stamp_of
from teleop.recording.segment_reader import NUMBERS_AT

ROBOT_GAP_S = 2.5 * TICK_S  # on hardware one late tick is jitter
CAMERA_GAP_S = 0.3

Cdr = bytes | memoryview


class Timeline:
    """Keeps a few numbers of each message. A tick is a state with the command that answers it.

    Messages carry the host's time, which runs ahead of a slow simulation's. Each state has both, and so joins them.
    """

    def __init__(self, layouts: Mapping[str, Layout], cameras: Sequence[str]) -> None:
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
        states, commands = np.reshape(self._states, (-1, 3)), np.reshape(self._commands, (-1, 2))
        numbers, state_rows, command_rows = np.intersect1d(states[:, 2], commands[:, 0], return_indices=True)
        return numbers, states[state_rows, 1], commands[command_rows, 1]

    def picture_times_s(self, camera: str) -> Array:
        """On the robot's clock, which outside the recorded states is taken to run like the host's."""
        stamps_s = np.array(self._stamps_s[topics.camera(camera)])
        if not self._states:
            return stamps_s
        sent_s, robot_s, _ = np.reshape(self._states, (-1, 3)).T
        return np.interp(stamps_s, sent_s, robot_s) + stamps_s - stamps_s.clip(sent_s[0], sent_s[-1])

    def summarised(self, info: EpisodeInfo) -> EpisodeInfo:
        _, robot_s, modes = self.ticks()
        pictures = {name: len(self._stamps_s[topics.camera(name)]) for name in info.cameras}
        if self._seed_and_success:
            seed, success = self._seed_and_success
            info = msgspec.structs.replace(info, seed=int(seed), success=success > 0)
        if not len(robot_s):
            return msgspec.structs.replace(info, seconds=0.0, ticks=0, pictures=pictures, gaps=[])
        time_s = robot_s - robot_s[0]
        seconds = round(float(time_s[-1]) + TICK_S, 3)
        gaps = _silences("robot", time_s, ROBOT_GAP_S) + _unfollowed(np.append(time_s, seconds), modes)
        for name in info.cameras:
            taken_s = np.sort(self.picture_times_s(name)) - robot_s[0]
            first_s = max(taken_s[taken_s <= 0], default=0.0)
            inside_s = taken_s[(taken_s > 0) & (taken_s < time_s[-1])]
            limit_s = CAMERA_GAP_S if len(taken_s) else -math.inf
            gaps += _silences(f"camera {name}", np.r_[first_s, inside_s, time_s[-1]], limit_s)
        gaps.sort(key=lambda gap: gap.from_s)
        return msgspec.structs.replace(info, seconds=seconds, ticks=len(time_s), pictures=pictures, gaps=gaps)


def _silences(what: str, times_s: Array, longest_s: float) -> list[Gap]:
    return [_gap(what, times_s[row], times_s[row + 1]) for row in np.flatnonzero(np.diff(times_s) > longest_s)]


def _unfollowed(edges_s: Array, modes: Array) -> list[Gap]:
    changes = np.flatnonzero(np.diff(modes != Mode.ENGAGED, prepend=False, append=False))
    return [_gap("operator", *span_s) for span_s in edges_s[changes].reshape(-1, 2)]


def _gap(what: str, from_s: float, to_s: float) -> Gap:
    return Gap(what, round(max(float(from_s), 0.0), 3), round(float(to_s), 3))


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
