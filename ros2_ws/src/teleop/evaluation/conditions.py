"""What a rollout is put through. Each setting is declared once, with its bounds."""

import argparse
from dataclasses import Field, dataclass, field, fields
from typing import Any

from teleop.errors import TeleopError
from teleop.human.playback import RIGS
from teleop.human.skeleton import POINTS
from teleop.robot.g1 import MODE_MACHINE, REVISIONS

HANDS = ("none", "dex3")
DELAY_STEP_MS = 5  # the simulation's


def _setting(default: float, low: float, high: float, unit: str, summary: str) -> Any:
    return field(default=default, metadata={"range": (low, high), "unit": unit, "help": summary})


@dataclass(frozen=True)
class Condition:
    rig: str = "full"
    points: int = _setting(len(POINTS), 3, len(POINTS), "K", "key points seen: head, wrists and K − 3 drawn at random")
    noise: float = _setting(0.0, 0, 2, "M", "deviation of Gaussian noise on each key point")
    dropout: float = _setting(0.0, 0, 1, "P", "chance that a channel of the descriptor is zeroed, each tick")
    drift: float = _setting(0.0, 0, 1, "M", "scale of a wandering error in the operator's height")
    bias: float = _setting(0.0, 0, 1, "S", "the robot starts this far off in place (m), yaw and each joint (rad)")
    delay: int = _setting(5, 0, 500, "MS", f"from the policy to the servos, in steps of {DELAY_STEP_MS}")
    push: float = _setting(0.0, 0, 5, "M/S", "a level shove every 2 s changes the robot's velocity by this")
    payload: float = _setting(0.0, 0, 20, "KG", "a mass in each palm")
    revision: int = _setting(MODE_MACHINE, 5, 15, "N", "the hardware revision whose motors are simulated")
    hands: str = "none"
    unaided: bool = False

    def __post_init__(self) -> None:
        if self.rig not in RIGS:
            raise TeleopError(f"--rig is {self.rig!r}. Choose from: {', '.join(RIGS)}.")
        for setting in _numbers():
            (low, high), value = setting.metadata["range"], getattr(self, setting.name)
            if not low <= value <= high:
                raise TeleopError(f"--{setting.name} is {value}. It must be from {low} to {high}.")
        if self.revision not in REVISIONS:
            raise TeleopError(f"--revision is {self.revision}. Choose from: {', '.join(map(str, REVISIONS))}.")
        if self.delay % DELAY_STEP_MS:
            raise TeleopError(f"--delay is {self.delay}. It must be a multiple of {DELAY_STEP_MS} milliseconds.")
        if self.rig != "full" and self.points != len(POINTS):
            raise TeleopError("--points hides part of the full rig, so it does not go with --rig three.")

    def __str__(self) -> str:
        changed = [f.name for f in fields(self) if getattr(self, f.name) != f.default]
        return ", ".join(f"{name} {getattr(self, name)}" for name in changed) or "clean"

    @classmethod
    def from_arguments(cls, arguments: argparse.Namespace) -> "Condition":
        return cls(**{setting.name: getattr(arguments, setting.name) for setting in fields(cls)})


def _numbers() -> list[Field[Any]]:
    return [setting for setting in fields(Condition) if setting.metadata]


def add_condition_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("condition", "They combine. Lengths are at the robot's size.")
    group.add_argument("--rig", choices=list(RIGS), default="full", help="three is a headset's: head and wrists only")
    group.add_argument("--hands", choices=HANDS, default="none", help="what the robot has at its wrists")
    group.add_argument("--unaided", action="store_true", help="the network alone: no leg odometry and no trims")
    for setting in _numbers():
        default, about = setting.default, setting.metadata
        summary = f"{about['help']} (default {default})"
        group.add_argument(
            f"--{setting.name}", type=type(default), default=default, metavar=about["unit"], help=summary
        )
