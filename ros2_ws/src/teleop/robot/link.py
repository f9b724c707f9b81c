"""What the bridge needs of a robot, simulated or real."""

from dataclasses import dataclass
from enum import IntFlag, auto
from typing import Protocol

from teleop.record import Array
from teleop.robot.g1 import MODE_MACHINE
from teleop.robot.state import RobotState

DAMPING_NM_S_RAD = 8.0  # as in Unitree's own deployment code


class Button(IntFlag):
    """Unitree's remote, in its bit order."""

    R1 = auto()
    L1 = auto()
    START = auto()
    SELECT = auto()
    R2 = auto()
    L2 = auto()
    F1 = auto()
    F2 = auto()
    A = auto()
    B = auto()
    X = auto()
    Y = auto()
    UP = auto()
    RIGHT = auto()
    DOWN = auto()
    LEFT = auto()


@dataclass
class Health:
    """All that a link knows beyond the robot's motion. The defaults are those of a sound robot."""

    state_age_s: float = 0.0  # of the newest undamaged state; infinite before the first
    mode_machine: int = MODE_MACHINE
    winding_c: float = 25.0  # the hottest
    casing_c: float = 25.0
    battery_percent: float | None = 100.0  # None while unknown
    motor_error: bool = False
    built_in: bool | None = False  # whether Unitree's controller is in charge; None until the robot has said
    rival: bool = False  # someone else has commanded the motors just now
    watchdog: bool = True  # one is alive
    watchdog_damping: bool = False
    remote: bool = True  # it is switched on
    buttons: int = 0  # those down now
    hands_missing: bool = False


class Link(Protocol):
    """No method blocks."""

    def poll(self, now_s: float) -> Health:
        """Take in what has arrived."""

    def read(self) -> RobotState:
        """The state as of the last poll."""

    def release(self) -> None:
        """Ask Unitree's controller to let go."""

    def servo(self, target_rad: Array, kp_nm_rad: Array, kd_nm_s_rad: Array) -> None: ...

    def damp(self) -> None: ...

    def grip(self, closed: Array) -> None:
        """Close the left and the right hand, each from 0 to 1."""
