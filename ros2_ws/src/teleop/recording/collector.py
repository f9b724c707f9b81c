"""Cuts the stream of a run's messages into episodes. It knows no ROS, and a failing disk never makes it raise."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from teleop.control import topics
from teleop.control.episodes import EpisodeRequest, EpisodeStatus
from teleop.control.modes import Mode
from teleop.errors import TeleopError
from teleop.recording.episode_folder import Catalogue, open_folder
from teleop.recording.episode_info import EpisodeInfo, Outcome, task_sentence
from teleop.recording.episode_writer import EpisodeWriter, Heard
from teleop.robot.scenes.state import SceneState

WRITE_EVERY_S = 0.3
FRESH_S = 1.0  # an older message says nothing of now
_RESET_S = 0.5  # from the request until the states show it
_WARM_UP_S = 60.0  # how long after the launch a start waits for a camera's first picture
RESET, FAULT, ENDED = "the simulation was reset", "a fault or an emergency stop", "the launch ended"


class Collector:
    """`template` describes every episode. Times are on the monotonic clock."""

    def __init__(self, folder: Path, template: EpisodeInfo, now_s: float) -> None:
        self._folder, self._template, self._catalogue = folder, template, Catalogue(folder)
        self._writer: EpisodeWriter | None = None
        self._unwritten: list[Heard] = []
        self._newest: dict[str, Heard] = {}
        self._scene = SceneState()
        self._engaged = self._balancing = False
        self._robot_s = self._started_s = self._written_s = 0.0
        self._reset_s, self._warm_s = -math.inf, now_s + _WARM_UP_S
        self._status = EpisodeStatus("idle", task=template.task, scene=bool(template.scene))
        if recovered := open_folder(folder):
            numbers = ", ".join(str(info.number) for info in recovered)
            self.tell(f"Recovered episode {numbers}, marked as interrupted.", trouble=True)

    def status(self, now_s: float) -> EpisodeStatus:
        status = replace(self._status, kept=self._catalogue.kept(), success=self._scene.success > 0)
        if self._writer is None:
            return status
        status = replace(status, seconds=int(self._robot_s - self._started_s))
        silent = [name for name in self._template.cameras if not self._is_fresh(topics.camera(name), now_s)]
        return replace(status, message=f"No pictures from {', '.join(silent)}.", trouble=True) if silent else status

    def tell(self, message: str, *, trouble: bool = False) -> None:
        self._status = replace(self._status, message=message, trouble=trouble)

    def set_task(self, text: str) -> None:
        """For the episode under way too, once it ends."""
        try:
            self._template.task = task_sentence(text)
        except TeleopError as error:
            self.tell(str(error), trouble=True)
        self._status = replace(self._status, task=self._template.task)

    def hear(self, heard: Sequence[Heard], now_s: float) -> None:
        """Call it several times a second, with what has come since."""
        for message in sorted(heard):
            if reason := self._watch(message, now_s):
                self.interrupt(reason)
            self._newest[message[1]] = message
            if self._writer is not None:
                self._unwritten.append(message)
        if self._writer is not None and now_s - self._written_s >= WRITE_EVERY_S:
            self._written_s = now_s
            if failure := self._write(self._writer):
                self.interrupt(failure)
        self._begin_if_ready(now_s)

    def expect_reset(self, now_s: float) -> None:
        self._reset_s = now_s

    def request(self, request: EpisodeRequest, now_s: float) -> bool:
        """Whether it was done. The status says how, or why not."""
        if request is EpisodeRequest.START:
            if self._status.under_way:
                return False
            self._status = replace(self._status, phase="waiting")
            self.tell("Recording starts once the robot follows its operator.")
            self._begin_if_ready(now_s)
            return self._status.under_way
        if self._writer is not None:
            return self._finish(self._writer, "kept" if request is EpisodeRequest.KEEP else "discarded")
        was_waiting, self._status = self._status.under_way, replace(self._status, phase="idle")
        self.tell("Nothing was being recorded.", trouble=request is EpisodeRequest.KEEP)
        return was_waiting and request is EpisodeRequest.DISCARD

    def interrupt(self, reason: str) -> None:
        if self._writer is not None:
            self._finish(self._writer, "interrupted", reason)

    def _watch(self, message: Heard, now_s: float) -> str:
        """Why an episode cannot go on past this message, if it cannot."""
        _, topic, cdr = message
        if topic == topics.COMMAND.name and (command := topics.COMMAND.unpack(cdr)):
            self._engaged = command[1].mode == Mode.ENGAGED
        elif topic == topics.STATE.name and (state := topics.STATE.unpack(cdr)):
            self._balancing, self._robot_s = state[1].balancing > 0, state[1].time_s
            if not self._balancing:
                return RESET if now_s - self._reset_s < FRESH_S else FAULT
        elif topic == topics.SCENE.name and (scene := topics.SCENE.unpack(cdr)):
            before, self._scene = self._scene, scene[1]
            if before.layout not in (0, self._scene.layout):
                return RESET
        return ""

    def _is_fresh(self, topic: str, now_s: float) -> bool:
        return topic in self._newest and now_s - self._newest[topic][0] < FRESH_S

    def _begin_if_ready(self, now_s: float) -> None:
        ready = self._engaged and self._balancing and self._is_fresh(topics.COMMAND.name, now_s)
        if self._status.phase != "waiting" or not ready or now_s - self._reset_s < _RESET_S:
            return
        if now_s < self._warm_s and any(topics.camera(name) not in self._newest for name in self._template.cameras):
            self.tell("Recording starts once the cameras have.")
            return
        try:
            self._writer = EpisodeWriter(self._folder, self._template)
        except (OSError, TeleopError) as error:
            self._status = replace(self._status, phase="idle")
            self.tell(f"Not recording: {_cause(error)}.", trouble=True)
            return
        # The newest of each comes along, so that the first tick has a descriptor and pictures.
        before = self._newest.keys() - {topics.STATE.name, topics.COMMAND.name}
        self._unwritten = [self._newest[topic] for topic in before if self._is_fresh(topic, now_s)]
        self._started_s, self._written_s = self._robot_s, now_s
        self._status = replace(self._status, phase="recording", number=self._writer.info.number)
        self.tell(f"Recording episode {self._status.number}.")

    def _write(self, writer: EpisodeWriter) -> str:
        heard, self._unwritten = self._unwritten, []
        try:
            writer.write(heard)
        except OSError as error:
            return _cause(error)
        return ""

    def _finish(self, writer: EpisodeWriter, outcome: Outcome, reason: str = "") -> bool:
        failure, self._writer = self._write(writer), None
        if outcome == "discarded":
            failure = ""
        if failure and outcome == "kept":
            outcome, reason = "interrupted", failure
        if outcome == "kept" and not writer.has_ticks():
            outcome, failure = "discarded", "it was empty"
        self._status, writer.info.task = replace(self._status, phase="idle"), self._template.task
        try:
            info = writer.finish(outcome, reason)
        except (OSError, TeleopError) as error:
            self.tell(f"Episode {writer.info.number} was interrupted: {_cause(error)}.", trouble=True)
            return False
        self.tell(_account(info, failure), trouble=bool(failure or (info.flags and outcome != "discarded")))
        return not failure


def _cause(error: Exception) -> str:
    return (getattr(error, "strerror", None) or str(error)).removesuffix(".")


def _account(info: EpisodeInfo, failure: str) -> str:
    if info.outcome == "interrupted":
        return f"Episode {info.number} was interrupted after {info.seconds:.1f} s: {info.reason}."
    if info.outcome == "discarded":
        return f"Discarded episode {info.number}{failure and f': {failure}'}."
    verdict = {None: "", True: "task done", False: "task not done"}[info.success]
    return f"Kept episode {info.number}: {', '.join(filter(None, (f'{info.seconds:.1f} s', verdict, info.flags)))}."
