"""What the sources with no person in them share: the robot's clock, and when they may engage."""

import time
from collections.abc import Iterator

from teleop.control.modes import Status
from teleop.sources.protocol import Stack

SETTLE_S = 1.0  # the last pose is held this long, since the robot runs a little behind
_ASK_EVERY_S = 0.25
_RESUMABLE = ("none", "no_operator", "unusable", "foot_up", "wrist_held")


class SelfEngaging:
    """Only ever in simulation, and never after a halt that a person or the bridge asked for."""

    def __init__(self) -> None:
        self._asked_s = 0.0

    def due(self, status: Status, robot_s: float) -> bool:
        """Whether to ask now."""
        waiting = status.mode in ("standing", "paused") and status.reason in _RESUMABLE
        asks = status.simulated and status.calibrated and waiting and robot_s - self._asked_s > _ASK_EVERY_S
        if asks:
            self._asked_s = robot_s
        return asks


def robot_ticks(stack: Stack, rate_hz: float) -> Iterator[tuple[float, float]]:
    """The robot's time and how far it has advanced, for as long as the stack runs."""
    due_s, last_s = time.monotonic(), stack.robot_time_s()
    while stack.running:
        due_s = max(due_s + 1 / rate_hz, time.monotonic())
        time.sleep(max(0.0, due_s - time.monotonic()))
        robot_s = stack.robot_time_s()
        if robot_s > last_s:
            yield robot_s, robot_s - last_s
            last_s = robot_s
