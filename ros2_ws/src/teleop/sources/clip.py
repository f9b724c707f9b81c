"""A clip played as an operator, on the robot's clock."""

import time
from collections.abc import Callable

from teleop.control.modes import Request, Status
from teleop.human.clip import Clip
from teleop.human.playback import HEAD_AND_WRISTS, Playback
from teleop.human.sample import Sample
from teleop.sources.protocol import Stack
from teleop.sources.unattended import SETTLE_S, SelfEngaging, robot_ticks

RATE_HZ = 90

# The clip check, which a node hands to its source. Takes the clip and its name; raises TeleopError to refuse it.
Admit = Callable[[Clip, str], None]


class Playhead:
    """Holds its pose until the robot has engaged, and while it is paused. The clip check plays through it too."""

    def __init__(self, clip: Clip, rig: str = "full", *, loop: bool = False) -> None:
        self._playback, self._loop = Playback(clip, rig), loop
        self.clip_s, self._legs_hidden = 0.0, False
        self.asks_to_engage = SelfEngaging().due

    @property
    def ended(self) -> bool:
        return not self._loop and self.clip_s >= self._playback.clip.seconds + SETTLE_S

    def advance(self, status: Status, dt_s: float) -> Sample:
        # A stretch that cannot be followed, such as a cartwheel or what comes after a fall, has to be played through.
        if status.mode in ("engaged", "stalled") or (status.reason in ("unusable", "bridge") and status.simulated):
            self.clip_s += dt_s
        # A clip may start in mid-stride, and the robot engages only on an operator whose feet are down.
        self._legs_hidden = status.reason == "foot_up" or (self._legs_hidden and status.mode != "engaged")
        sample = self._playback.sample(self.clip_s % self._playback.clip.seconds if self._loop else self.clip_s)
        if self._legs_hidden:
            sample.seen = HEAD_AND_WRISTS
        return sample


class ClipSource:
    """Engages by itself only in simulation."""

    def __init__(self, clip: Clip, rig: str = "full", *, loop: bool = False) -> None:
        self._playhead = Playhead(clip, rig, loop=loop)

    def run(self, stack: Stack) -> None:
        for robot_s, dt_s in robot_ticks(stack, RATE_HZ):
            status = stack.status
            sample = self._playhead.advance(status, dt_s)
            if self._playhead.asks_to_engage(status, robot_s):
                stack.request(Request.ENGAGE)
            sample.capture_s, sample.motion_s = time.monotonic(), robot_s
            stack.send(sample)
            if self._playhead.ended:
                stack.say("The clip has ended.")
                stack.request(Request.STOP)
                return
