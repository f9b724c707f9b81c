"""A recorded operator played again, on the robot's clock."""

import math
import time
from collections import deque
from collections.abc import Callable

from teleop.control.modes import Request, Status
from teleop.errors import TeleopError
from teleop.human.playback import HEAD_AND_WRISTS
from teleop.sources.protocol import Stack
from teleop.sources.replay_script import Cue, Script

_HELD_PERIOD_S = 1 / 90
_ASK_EVERY_S = 0.25
_PATIENCE_S = 5.0
_POLL_S = (0.001, 0.01)
_BY_ITSELF = ("none", "no_operator", "unusable", "foot_up")
_MODE_AFTER = {Request.PAUSE: "paused", Request.STOP: "stopped"}


class ReplaySource:
    """Wherever the recorded robot followed and this one does not, the pose is held and the bag waits. It engages
    only in simulation, and never undoes a halt that a person or the bridge has asked for during the replay."""

    def __init__(self, script: Script, ready: Callable[[], bool]) -> None:
        """`ready` is true once the stack listens: a calibration may be in the first samples."""
        self._script, self._ready = script, ready
        self._coming, self._cue = deque(script.cues), Cue(-math.inf, -math.inf, Request.PAUSE)
        self._obeyed = True  # the robot has done what the cue says
        self._own_halt = ""  # the mode that the replay itself has asked for
        self._bag_s = self._held_s = self._refused_s = 0.0
        self._asked_s = self._sent_s = -math.inf
        self._next = 0  # sample
        self._legs_hidden = False

    @property
    def ended(self) -> bool:
        return self._bag_s >= self._script.seconds

    def run(self, stack: Stack) -> None:
        last_s = stack.robot_time_s()
        while stack.running and not (self._ready() and stack.status.mode != "starting"):
            time.sleep(_POLL_S[1])
            last_s = stack.robot_time_s()
        while stack.running and not self.ended:
            robot_s = stack.robot_time_s()
            if robot_s > last_s:
                # The first reading of a real robot's clock is a leap.
                self.step(stack, min(robot_s - last_s, _ASK_EVERY_S))
                last_s = robot_s
            times_s = self._script.times_s
            due_in_s = times_s[self._next] - self._bag_s if self._next < len(times_s) else math.inf
            time.sleep(min(max(due_in_s, _POLL_S[0]), _POLL_S[1]))
        if stack.running:
            stack.say("The bag has ended.")
            stack.request(Request.STOP)

    def step(self, stack: Stack, dt_s: float) -> None:
        status, times_s = stack.status, self._script.times_s
        engage = self._cue.request is Request.ENGAGE
        waiting = self._await_engaging(stack, status, dt_s) if engage else self._halt(stack, status)
        self._legs_hidden = engage and (status.reason == "foot_up" or (self._legs_hidden and status.mode != "engaged"))
        if waiting and self._next:
            self._held_s += dt_s
            if self._now_s - self._sent_s >= _HELD_PERIOD_S:
                self._send(stack, held=True)
            return
        self._bag_s += dt_s
        if self._coming and self._obeyed and self._bag_s >= self._coming[0].from_s:
            self._cue, self._obeyed, self._asked_s = self._coming.popleft(), False, -math.inf
        if (due := int(times_s.searchsorted(self._bag_s, "right"))) > self._next:
            self._next = due
            self._send(stack, held=False)

    @property
    def _now_s(self) -> float:
        return self._bag_s + self._held_s

    def _await_engaging(self, stack: Stack, status: Status, dt_s: float) -> bool:
        if status.following:
            self._obeyed, self._own_halt, self._refused_s = True, "", 0.0
            return False
        resumable = status.mode in ("standing", "paused") and status.reason in _BY_ITSELF
        if status.simulated and (resumable or (status.mode == self._own_halt and status.reason != "bridge")):
            self._refused_s += dt_s
            if self._refused_s > _PATIENCE_S:
                raise TeleopError(f"The robot does not engage {self._bag_s:.1f} s into the bag: {status.hint}")
            self._ask(stack)
        return True

    def _halt(self, stack: Stack, status: Status) -> bool:
        """Also pauses a robot that somebody engages where the recorded one did not follow."""
        cue = self._cue
        unstopped = cue.request is Request.STOP and not self._obeyed and status.mode in ("standing", "paused")
        self._obeyed = not (status.following or unstopped)
        if not self._obeyed and self._bag_s >= cue.ask_s:
            self._own_halt = _MODE_AFTER[cue.request] if status.reason != "asked" or self._own_halt else ""
            self._ask(stack)
        return not self._obeyed and bool(self._coming) and self._bag_s >= max(self._coming[0].from_s, cue.ask_s)

    def _ask(self, stack: Stack) -> None:
        if self._now_s - self._asked_s >= _ASK_EVERY_S:
            self._asked_s = self._now_s
            stack.request(self._cue.request)

    def _send(self, stack: Stack, *, held: bool) -> None:
        sample, self._sent_s = self._script.sample(self._next - 1), self._now_s
        if held:
            sample.walk = 0
        if self._legs_hidden:  # a pose held in mid-stride could never be engaged on
            sample.seen *= HEAD_AND_WRISTS
        sample.capture_s, sample.motion_s, sample.live = time.monotonic(), sample.motion_s + self._held_s, 0
        stack.send(sample)
