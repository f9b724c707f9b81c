"""An operator who stands at ease, and does each prompt from where the last one ended."""

import re
import time

import numpy as np

from teleop.control.modes import Request, Status
from teleop.control.prompts import LONGEST_PROMPT
from teleop.human.sample import Sample
from teleop.sources.clip import RATE_HZ, Playhead
from teleop.sources.protocol import Stack
from teleop.sources.text import staging
from teleop.sources.text.prompt_queue import Job, PromptQueue
from teleop.sources.unattended import SETTLE_S, robot_ticks

_HALTS = dict.fromkeys(("stop", "halt", "cancel", "abort", "estop"), Request.STOP)
_HALTS |= dict.fromkeys(("freeze", "pause"), Request.PAUSE)
_BEFORE_A_HALT = {"please", "now", "no", "wait", "whoa", "hey", "ok", "robot", "just", "can", "you", "emergency", "e"}
_PART_OF_A_PLAN = re.compile(r"\d.*|for|then")
_LONGEST_STEP_S = 0.25  # a source that was held up must not skip part of a prompt
_NOT_ENGAGED = "The robot is not engaged. Engage it, then send the prompt again."
_LOST = "The robot stopped following."


class TextSource:
    """Whatever stops the robot empties the queue, and no prompt is taken until it is engaged again."""

    def __init__(self, queue: PromptQueue, *, simulated: bool, ends: bool = False) -> None:
        """With `ends`, `run` returns once the queue is empty, unless a person has emptied it."""
        self._queue, self._simulated, self._ends = queue, simulated, ends
        self._place, self._mode, self._idle_s = np.zeros(3), "starting", 0.0
        self._job: Job | None = None
        self._clip, self._playhead = staging.at_ease(), Playhead(staging.at_ease())
        queue.close("" if simulated else _NOT_ENGAGED)

    def prompt(self, text: str, stack: Stack) -> None:
        """A call to stop must not wait its turn."""
        if halt := _halt_in(text):
            stack.request(halt)
        else:
            self._queue.submit(text)

    def run(self, stack: Stack) -> None:
        try:
            for robot_s, dt_s in robot_ticks(stack, RATE_HZ):
                status = stack.status
                sample = self.step(status, dt_s)
                if self._playhead.asks_to_engage(status, robot_s):
                    stack.request(Request.ENGAGE)
                sample.capture_s, sample.motion_s = time.monotonic(), robot_s
                stack.send(sample)
                if self._ends and self._idle_s > SETTLE_S:
                    stack.request(Request.STOP)
                    return
        finally:
            self._queue.shut_down()

    def step(self, status: Status, dt_s: float) -> Sample:
        interrupted, self._mode = self._interrupted(status), status.mode
        will_follow = status.following or (self._simulated and not interrupted)
        self._queue.close("" if will_follow else _NOT_ENGAGED)  # first, so that none slips in after the drop
        if interrupted and len(self._queue):
            self._queue.drop_all(_LOST)
            self._ends &= self._simulated and status.reason == "bridge"  # a script must not hang on a fallen robot
        if self._job and (interrupted or self._playhead.clip_s >= self._clip.seconds):
            self._queue.finish(self._job)
            self._rest()
        if self._job is None and status.mode == "engaged" and (job := self._queue.start_next()) and job.clip:
            self._job, self._clip = job, staging.moved(job.clip, self._place)
            self._playhead = Playhead(self._clip)
        self._idle_s = 0.0 if len(self._queue) else self._idle_s + dt_s
        return self._playhead.advance(status, min(dt_s, _LONGEST_STEP_S))

    def _interrupted(self, status: Status) -> bool:
        """A simulated robot that lost its link engages again by itself, as it does for a clip."""
        if status.reason in ("asked", "bridge") or status.mode in ("stopped", "damped"):
            return True
        if status.mode == "paused":
            return not self._simulated
        # A reset, or a pause and an engage that both came between two looks.
        return self._mode == "engaged" and status.mode in ("standing", "engaging")

    def _rest(self) -> None:
        if self._job:
            frame = min(round(self._playhead.clip_s * self._clip.fps), self._clip.frames - 1)
            self._place = staging.place_of(self._clip, frame)
        self._job, self._clip = None, staging.moved(staging.at_ease(), self._place)
        self._playhead = Playhead(self._clip)


def _halt_in(prompt: str) -> Request | None:
    """As in "please stop walking", but not "stop for 2 s, then wave"."""
    words = [word for word in re.findall(r"\w+", prompt[:LONGEST_PROMPT].casefold()) if word not in _BEFORE_A_HALT]
    return _HALTS.get(words[0]) if words and not any(map(_PART_OF_A_PLAN.fullmatch, words)) else None
