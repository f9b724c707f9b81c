"""A clip played as an operator, on the robot's clock."""

import time
from collections.abc import Callable, Iterator

from teleop.control.modes import Request, Status
from teleop.human.clip import Clip
from teleop.human.playback import HEAD_AND_WRISTS, Playback
from teleop.human.sample import Sample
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

# The clip check, which a node hands to its source. Takes the clip and its name; raises TeleopError to refuse it.
Admit = Callable[[Clip, str], None]


class Playhead:
    """Holds its pose until the robot has engaged, and while it is paused. The clip check plays through it too."""

    def __init__(self, clip: Clip, rig: str = "full", *, loop: bool = False) -> None:
        self._playback, self._loop = Playback(clip, rig), loop
        self.clip_s = self._asked_s = 0.0
        self._legs_hidden = False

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

    def asks_to_engage(self, status: Status, robot_s: float) -> bool:
        """Only ever in simulation."""
        waiting = status.mode in ("standing", "paused") and status.reason in _RESUMABLE
        asks = status.simulated and status.calibrated and waiting and robot_s - self._asked_s > _ASK_EVERY_S
        if asks:
            self._asked_s = robot_s
        return asks


class ClipSource:
    """Engages by itself only in simulation."""

    def __init__(self, clip: Clip, rig: str = "full", *, loop: bool = False) -> None:
        self._playhead = Playhead(clip, rig, loop=loop)

    def run(self, stack: Stack) -> None:
        for robot_s, dt_s in robot_ticks(stack):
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


def robot_ticks(stack: Stack) -> Iterator[tuple[float, float]]:
    """The robot's time and how far it has advanced, at RATE_HZ, for as long as the stack runs."""
    due_s, last_s = time.monotonic(), stack.robot_time_s()
    while stack.running:
        due_s = max(due_s + 1 / RATE_HZ, time.monotonic())
        time.sleep(max(0.0, due_s - time.monotonic()))
        robot_s = stack.robot_time_s()
        if robot_s > last_s:
            yield robot_s, robot_s - last_s
            last_s = robot_s
