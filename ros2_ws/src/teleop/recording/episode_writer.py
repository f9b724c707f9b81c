"""Writes one episode: a bag, and the episode.json beside it."""

import fcntl
import os
import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

import msgspec

from teleop.recording.description import todays_layouts
from teleop.recording.episode_folder import move_to_trash, new_episode
from teleop.recording.episode_info import EpisodeInfo, Outcome
from teleop.recording.episode_timeline import Timeline
from teleop.recording.writer import BagWriter

Heard = tuple[float, str, bytes]  # a time on the monotonic clock, a topic and its message


class EpisodeWriter:
    """Until `finish` has succeeded the episode says "recording", so whatever goes wrong it reads as interrupted."""

    def __init__(self, folder: Path, info: EpisodeInfo) -> None:
        self._timeline = Timeline(todays_layouts(scene=bool(info.scene)), info.cameras)
        with new_episode(folder) as (self.path, number), ExitStack() as undo:
            undo.callback(shutil.rmtree, self.path, ignore_errors=True)
            self._lock = os.open(self.path, os.O_RDONLY)
            undo.callback(os.close, self._lock)
            fcntl.flock(self._lock, fcntl.LOCK_EX)
            self._bag = BagWriter(self.path, info.model_sha256, info.robot, info.cameras, scene=bool(info.scene))
            undo.callback(self._bag.close)
            started = datetime.now().astimezone().isoformat(timespec="seconds")
            self.info = msgspec.structs.replace(info, number=number, started=started, outcome="recording")
            self.info.save(self.path)
            undo.pop_all()

    def write(self, heard: Sequence[Heard]) -> None:
        """After an OSError, finish the episode."""
        before = self._bag.counts.total()
        try:
            self._bag.write(heard)
        finally:
            if self._bag.counts.total() > before:  # the messages may have fitted where the bag's metadata did not
                for _, topic, cdr in sorted(heard):
                    self._timeline.add(topic, cdr)
                self._timeline.forget_the_past()

    def has_ticks(self) -> bool:
        return self._timeline.summarised(self.info).ticks > 0

    def finish(self, outcome: Outcome, reason: str = "") -> EpisodeInfo:
        self.info = msgspec.structs.replace(self._timeline.summarised(self.info), outcome=outcome, reason=reason)
        try:
            self._bag.sync()
            self.info.save(self.path)
            os.fsync(self._lock)
        except OSError:
            if outcome != "discarded":  # in the trash it need not say so
                raise
        finally:
            self._bag.close()
            os.close(self._lock)
        if outcome == "discarded":
            self.path = move_to_trash(self.path)
        return self.info
