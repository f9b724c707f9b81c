"""A learned policy in the operator's place."""

import math
import time
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple, Protocol

import numpy as np

from teleop.control.modes import Request
from teleop.errors import TeleopError
from teleop.human.action import FPS
from teleop.human.sample import Sample
from teleop.record import Array
from teleop.robot.observation import state_features
from teleop.robot.state import RobotState
from teleop.sources.action_player import MOST_ACTIONS, ActionPlayer
from teleop.sources.policy_link import PolicyLink
from teleop.sources.protocol import Stack
from teleop.sources.unattended import SETTLE_S, SelfEngaging, robot_ticks

RATE_HZ = 100
OLDEST_S = 1.0  # the most that a picture may be old when it is sent, and an observation when it is answered
_ASK_EVERY_S = 0.25  # while the robot is not following


class Senses(Stack, Protocol):
    def robot_state(self) -> RobotState | None:
        """The newest."""


class _Question(NamedTuple):
    frame: int
    asked_s: float
    answer: Future[Array]


class PolicySource:
    """Engages by itself only in simulation, and never after a halt that a person or an unfit answer caused."""

    def __init__(self, link: PolicyLink, stack: Senses, task: str, cameras: Sequence[str]) -> None:
        self._link, self._stack, self._task, self._cameras = link, stack, task, cameras
        self._player, self._engaging, self._said = ActionPlayer(), SelfEngaging(), set[str]()
        self._question: _Question | None = None
        self._now_s = self._lead_frames = self._next_question_s = 0.0
        self._followed = False
        self._longest = 0  # chunk so far
        self._observed_s = -math.inf  # for the last answer that was taken
        self._done_s: float | None = None  # counts up once the policy has said that it is done
        self._refused = False  # until the robot has stopped following

    def run(self, stack: Stack) -> None:
        for robot_s, _ in robot_ticks(stack, RATE_HZ):
            if not self.step(robot_s):
                return

    def step(self, robot_s: float) -> bool:
        """False once the run should end."""
        if robot_s <= self._now_s:
            return True
        status, dt_s, self._now_s = self._stack.status, robot_s - self._now_s, robot_s
        playing = status.mode in ("engaged", "stalled")
        self._refused = self._refused and status.following
        if status.following and not self._followed:
            self._said.clear()  # what ends this attempt is said, even if it was said before
        self._followed = status.following
        if status.mode == "standing" and self._player.frame:  # the simulation was reset, or the robot armed again
            self._question = self._done_s = None
            self._player.count_anew()
            self._forget()
        if self._question is not None and self._question.answer.done():
            self._take_answer(self._question, playing)
        if (sample := self._advance(dt_s, playing, status.following)) is not None:
            sample.capture_s, sample.motion_s = time.monotonic(), robot_s
            self._stack.send(sample)
            if self._engaging.due(self._stack.status, robot_s):
                self._stack.request(Request.ENGAGE)
        if self._question is None and self._done_s is None and not self._refused:
            self._ask(playing)
        return self._done_s is None or self._done_s < SETTLE_S or self._finish()

    def _advance(self, dt_s: float, playing: bool, following: bool) -> Sample | None:
        if self._done_s is not None and not (playing and self._player.actions_left):
            self._done_s += dt_s
            return self._player.wait(dt_s, aim=False)
        if playing:
            return self._player.play(dt_s)
        if self._now_s - self._observed_s > 2 * OLDEST_S:  # the answer that should have replaced them is late
            self._player.clear()
            return None
        return self._player.wait(dt_s, aim=not following)

    def _ask(self, playing: bool) -> None:
        if self._player.frames_left > self._lead_frames if playing else self._now_s < self._next_question_s:
            return
        if (observation := self._observe()) is not None:
            self._question = _Question(self._player.frame, self._now_s, self._link.ask(observation))
            self._next_question_s = self._now_s + _ASK_EVERY_S

    def _observe(self) -> dict[str, Any] | None:
        state, pictures = self._stack.robot_state(), {name: self._stack.picture(name) for name in self._cameras}
        observation: dict[str, Any] = {"task": self._task, "frame_index": self._player.frame}
        for camera, picture in pictures.items():
            if picture is None or time.monotonic() - picture[1] > OLDEST_S:
                self._say_once(f"The policy waits for a picture from the camera {camera}.")
                return None
            observation[f"observation.images.{camera}"] = picture[0]
        if state is None:
            return None
        return observation | {"observation.state": state_features(state.data[None])[0].astype(np.float32)}

    def _take_answer(self, question: _Question, playing: bool) -> None:
        self._question, took_s = None, self._now_s - question.asked_s
        try:
            actions = question.answer.result()
            if not actions.size:
                self._done_s = 0.0 if self._stack.status.following or self._stack.status.simulated else None
            elif took_s > OLDEST_S:
                self._say_once(f"Answers that take the policy over {OLDEST_S:g} s are ignored.")
            else:
                self._player.offer(question.frame, actions, playing=playing)
                self._pace(min(len(actions), MOST_ACTIONS), took_s)
                self._observed_s = question.asked_s
        except ConnectionError as error:
            self._say_once(f"No answer from the policy at {self._link.address}: {error}.")
            self._forget()
        except TeleopError as error:
            self._say_once(f"The policy's answer was refused: {error}.")
            self._forget()
            if self._stack.status.following:
                self._refused = True
                self._stack.request(Request.PAUSE)

    def _pace(self, length: int, took_s: float) -> None:
        """Ask again in time for the answer to come before the actions run out, but play at least half of them."""
        self._lead_frames = min(length // 2, max(0.9 * self._lead_frames, 1.5 * took_s * FPS + 3))
        self._longest = max(self._longest, length)
        if took_s * FPS > self._longest // 2 + 1:
            self._say_once("The policy answers too slowly for so few actions: its chunks must last twice its delay.")

    def _forget(self) -> None:
        self._player.clear()
        self._observed_s = -math.inf

    def _finish(self) -> bool:
        """A real robot may be holding something: it pauses, and the run goes on."""
        self._say_once("The policy is done.")
        simulated, self._done_s, self._refused = self._stack.status.simulated, None, True
        self._forget()
        self._stack.request(Request.STOP if simulated else Request.PAUSE)
        return not simulated

    def _say_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self._stack.say(text)
