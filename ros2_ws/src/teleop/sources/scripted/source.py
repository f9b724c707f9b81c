"""The scripted person as a source: attempt after attempt, with a reset between."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from teleop.control.episodes import EpisodeRequest
from teleop.control.modes import Request
from teleop.robot.scenes.scene import Scene
from teleop.robot.scenes.state import SceneState
from teleop.sources.clip import RATE_HZ
from teleop.sources.protocol import Stack
from teleop.sources.scripted.attempt import Attempt, Outcome, tally
from teleop.sources.scripted.sight import Sight
from teleop.sources.unattended import SelfEngaging, robot_ticks


class _EndedError(Exception):
    """The launch has ended."""


class ScriptedSource:
    """`scenes` gives the scene's state if a new one has come. If `recorded`, each success is kept as an episode."""

    def __init__(
        self, task: str, attempts: int, scenes: Callable[[], SceneState | None], results: Path | None, *, recorded: bool
    ) -> None:
        self._task, self._attempts, self._scenes = task, attempts, scenes
        self._results, self._recorded = results, recorded
        self._sight, self._scene = Sight(Scene(task)), SceneState()
        self._attempt: Attempt | None = None
        self._engaging, self._halted_layout = SelfEngaging(), 0.0

    def hear(self, request: Request) -> None:
        """After an emergency stop the robot lies until a person stands it up."""
        if request is Request.EMERGENCY_STOP:
            self._halted_layout = self._scene.layout

    def run(self, stack: Stack) -> None:
        self._stack, self._ticks, outcomes = stack, robot_ticks(stack, RATE_HZ), list[Outcome]()
        with suppress(_EndedError):
            self._until(lambda: self._scene.layout > 0 and (not self._recorded or stack.episodes.phase == "idle"))
            while len(outcomes) < self._attempts:
                outcome = self._try()
                if outcome:
                    outcomes.append(outcome)
                    stack.say(f"Episode {len(outcomes)} of {self._attempts}: {outcome}.")
                if self._recorded and stack.episodes.under_way:
                    stack.request(EpisodeRequest.KEEP if outcome and outcome.success else EpisodeRequest.DISCARD)
                    self._until(lambda: not stack.episodes.under_way)
                if outcome and len(outcomes) < self._attempts:
                    self._reset()
            stack.request(Request.STOP)
        if self._results:
            self._results.write_text(json.dumps(tally(self._task, outcomes), indent=2) + "\n")

    def _try(self) -> Outcome | None:
        """None if somebody resets the scene first."""
        stack, layout = self._stack, self._scene.layout
        self._attempt = attempt = Attempt(self._task, self._sight, self._scene)
        if self._recorded:
            stack.request(EpisodeRequest.START)
            self._until(lambda: stack.episodes.under_way or stack.episodes.trouble)
        while self._scene.layout == layout:
            tripped = stack.status.reason == "bridge"
            if layout != self._halted_layout and (outcome := attempt.outcome(self._scene, tripped=tripped)):
                return outcome
            self._step(acting=True)
        return None

    def _reset(self) -> None:
        layout = self._scene.layout
        self._stack.request(Request.RESET)
        self._until(lambda: self._scene.layout != layout)

    def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._step(acting=False)

    def _step(self, *, acting: bool) -> None:
        if (tick := next(self._ticks, None)) is None:
            raise _EndedError
        (robot_s, dt_s), stack = tick, self._stack
        if scene := self._scenes():
            self._scene = scene
            self._sight.watch(scene)
        if acting and self._engaging.due(stack.status, robot_s):
            stack.request(Request.ENGAGE)
        if self._attempt:
            sample = self._attempt.sample(dt_s, engaged=acting and stack.status.mode == "engaged")
            sample.capture_s, sample.motion_s = time.monotonic(), robot_s
            stack.send(sample)
