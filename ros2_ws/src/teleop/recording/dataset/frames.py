"""A recorded episode's ticks as a dataset's frames. A frame shows only what had been sensed by its time."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from teleop.control.command import Command
from teleop.control.model_file import TICK_S
from teleop.control.modes import Mode
from teleop.human.action import FPS, actions_between, interpolate, poses_of
from teleop.human.descriptor_layout import Descriptor
from teleop.record import Array
from teleop.recording.episode_info import Gap
from teleop.recording.episode_reader import Episode, Tick
from teleop.robot.observation import state_features
from teleop.robot.state import RobotState

BRIDGED_S = 0.6  # as long a gap as the robot itself rides out
SHORTEST_S = 1.0  # of what is left between longer ones
_BATCH_FRAMES = 20 * FPS
_JITTER_S = TICK_S / 4  # frames lie this much after their ticks, which on hardware come a little early or late
_LATEST_S = 0.25  # after its capture that a pose is still followed
_MARGIN_S = BRIDGED_S + 2 * _LATEST_S  # of ticks around a batch


class Frames(NamedTuple):
    stretch: int
    time_s: Array  # on the episode's clock
    states: Array
    actions: Array  # of the full rig


def sound_stretches(episode: Episode, gaps: Sequence[Gap], cameras: Sequence[str]) -> list[range]:
    """As numbers of frames from the episode's start: from when each camera has a picture, and between long gaps."""
    if not len(episode.time_s) or not all(len(episode.pictures[camera]) for camera in cameras):
        return []
    from_s = max([0.0, *(episode.pictures[camera].time_s[0] - _JITTER_S for camera in cameras)])
    spans_s, end_s = [], episode.time_s[-1]
    for gap in sorted(gaps, key=lambda gap: gap.from_s):
        if gap.to_s - gap.from_s > BRIDGED_S or gap.from_s <= 0 or gap.to_s >= end_s:  # a bridge needs two banks
            spans_s.append((from_s, min(gap.from_s, end_s)))
            from_s = max(from_s, gap.to_s)
    stretches = [range(math.ceil(a * FPS - 1e-6), int(b * FPS + 1e-6)) for a, b in (*spans_s, (from_s, end_s))]
    return [stretch for stretch in stretches if len(stretch) >= (SHORTEST_S * FPS if spans_s else 1)]


def frames_of(episode: Episode, stretches: Sequence[range]) -> Iterator[Frames]:
    """In batches, so that memory does not grow with the episode's length."""
    ticks, held, delay_s = episode.ticks(), list[Tick](), None
    for number, stretch in enumerate(stretches):
        for first in stretch[::_BATCH_FRAMES]:
            edges_s = np.arange(first, min(first + _BATCH_FRAMES, stretch.stop) + 1) / FPS
            held = [tick for tick in held if tick.time_s > edges_s[0] - _MARGIN_S]
            for tick in ticks:
                if tick.time_s > edges_s[0] - _MARGIN_S:
                    held.append(tick)
                if tick.time_s > edges_s[-1] + _MARGIN_S:
                    break
            ticks_s, states = np.array([tick.time_s for tick in held]), np.array([tick.state.data for tick in held])
            heard_s, captured_s, poses = _operator(held, ticks_s, states)
            if delay_s is None:  # the robot acts on a pose when it hears of it, and so will on a policy's
                delay_s = np.median(heard_s - captured_s)
            actions = actions_between(interpolate(captured_s + delay_s, poses, edges_s))
            time_s = edges_s[:-1] + _JITTER_S
            yield Frames(number, time_s, state_features(states[ticks_s.searchsorted(time_s, "right") - 1]), actions)


def _operator(held: list[Tick], ticks_s: Array, states: Array) -> tuple[Array, Array, Array]:
    """Of each pose that the robot followed: when it was first heard, when it was captured, and the pose."""
    descriptors = np.array([tick.descriptor.data for tick in held])
    commands = np.array([tick.command.data for tick in held])
    capture_s = Descriptor.column(descriptors, "capture_s")
    Descriptor.column(descriptors, "grip")[:] = Command.column(commands, "grip")  # after a pause, a grip is held
    followed = (Command.column(commands, "mode") == Mode.ENGAGED) & (Descriptor.column(descriptors, "problem") == 0)
    rows = np.flatnonzero(followed)
    rows = rows[np.diff(capture_s[rows], prepend=-np.inf) > 0]
    captured_s = _on_robot_clock(capture_s, Command.column(commands, "capture_s"), ticks_s, states)
    return ticks_s[rows], np.maximum.accumulate(captured_s[rows]), poses_of(descriptors[rows])


def _on_robot_clock(capture_s: Array, answered_s: Array, ticks_s: Array, states: Array) -> Array:
    """A source's rate beats against the robot's, so poses taken at their ticks would seem to travel in jerks."""
    age_s, loop_s = (RobotState.column(states, name)[1:] for name in ("sample_age_s", "loop_s"))
    last_state_sent_s = answered_s[:-1] + age_s - loop_s
    known = (age_s > 0) & (np.diff(RobotState.column(states, "tick")) == 1)
    early_s = np.where(known, np.diff(ticks_s) - (capture_s[1:] - last_state_sent_s), 0).clip(0, _LATEST_S)
    early_s[~known] = np.median(early_s[known]) if known.any() else 0
    return ticks_s - np.r_[early_s[:1].sum(), early_s]
