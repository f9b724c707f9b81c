"""A clip played as an operator, on the robot's clock."""

import time

from teleop.control.modes import Request
from teleop.human.clip import Clip
from teleop.human.playback import HEAD_AND_WRISTS, Playback
from teleop.sources.protocol import Stack

RATE_HZ = 90
SETTLE_S = 1.0  # the last pose is held this long, since the robot runs a little behind
_ASK_EVERY_S = 0.25
_RESUMABLE = (
    "none",
    "no_operator",
    "unusable",
    "foot_up",
    "wrist_held",
)  # never a halt that a person or the bridge asked for


class ClipSource:
    """Holds its pose until the robot has engaged, and while it is paused. Engages by itself only in simulation."""

    def __init__(self, clip: Clip, rig: str = "full", *, loop: bool = False) -> None:
        self._playback, self._loop = Playback(clip, rig), loop
        self._clip_s = self._asked_s = 0.0
        self._legs_hidden = False

    def run(self, stack: Stack) -> None:
        due_s, last_s, seconds = time.monotonic(), stack.robot_time_s(), self._playback.clip.seconds
        while stack.running and (self._loop or self._clip_s < seconds + SETTLE_S):
            due_s = max(due_s + 1 / RATE_HZ, time.monotonic())
            time.sleep(max(0.0, due_s - time.monotonic()))
            robot_s = stack.robot_time_s()
            if robot_s <= last_s:
                continue
            self._advance(stack, robot_s, robot_s - last_s)
            last_s = robot_s
            sample = self._playback.sample(self._clip_s % seconds if self._loop else self._clip_s)
            if self._legs_hidden:
                sample.seen = HEAD_AND_WRISTS
            sample.capture_s, sample.motion_s = time.monotonic(), robot_s
            stack.send(sample)
        if stack.running:
            stack.say("The clip has ended.")
            stack.request(Request.STOP)

    def _advance(self, stack: Stack, robot_s: float, dt_s: float) -> None:
        status = stack.status
        # A stretch that cannot be followed, such as a cartwheel or what comes after a fall, has to be played through.
        if status.mode in ("engaged", "stalled") or (status.reason in ("unusable", "bridge") and status.simulated):
            self._clip_s += dt_s
        # A clip may start in mid-stride, and the robot engages only on an operator whose feet are down.
        self._legs_hidden = status.reason == "foot_up" or (self._legs_hidden and status.mode != "engaged")
        waiting = status.mode in ("standing", "paused") and status.reason in _RESUMABLE
        if status.simulated and status.calibrated and waiting and robot_s - self._asked_s > _ASK_EVERY_S:
            self._asked_s = robot_s
            stack.request(Request.ENGAGE)
