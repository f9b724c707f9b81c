"""What a person, or a test, can do to the simulated G1 while it runs, and what it says of itself."""

import json
import time
from enum import StrEnum
from typing import Annotated, Any

import msgspec
import numpy as np

from teleop.errors import TeleopError
from teleop.robot.link import Button
from teleop.robot.scenes.state import SceneState
from teleop.robot.unitree import dds

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Delay = Annotated[float, msgspec.Meta(ge=0, le=5)]


class Hoist(StrEnum):
    UP = "up"  # the feet are off the floor
    DOWN = "down"  # the feet carry most of the weight, and the ropes keep the robot from toppling
    OFF = "off"


class Settings(msgspec.Struct, forbid_unknown_fields=True):
    gantry: Hoist = Hoist.UP
    remote: bool = True  # switched on
    mode_machine: Annotated[int, msgspec.Meta(ge=0, le=255)] = 5
    state_delay_s: Delay = 0.0
    state_loss: Share = 0.0
    state_corruption: Share = 0.0
    command_delay_s: Delay = 0.0
    command_loss: Share = 0.0
    noise: Annotated[float, msgspec.Meta(ge=0, le=100)] = 0.0  # 1 is a plausible robot's
    motor_error: Annotated[int, msgspec.Meta(ge=0, lt=2**32)] = 0  # the left knee's error bits
    # These happen once.
    press: str = ""  # buttons, such as start or L2+B
    winding_c: Annotated[float, msgspec.Meta(ge=0, le=200)] | None = None  # of the left knee
    battery_percent: Annotated[float, msgspec.Meta(ge=0, le=100)] | None = None
    push_m_s: Annotated[float, msgspec.Meta(ge=-10, le=10)] = 0.0  # along the world's x
    reset: bool = False  # lay the scene out anew

    def changed(self, changes: dict[str, Any]) -> "Settings":
        """Values may be text, as from a command line."""
        once = {"press": "", "winding_c": None, "battery_percent": None, "push_m_s": 0, "reset": False}
        kept = msgspec.structs.asdict(self) | once
        try:
            settings = msgspec.convert(kept | changes, Settings, strict=False)
        except msgspec.ValidationError as error:
            raise TeleopError(f"{error}. The settings are: {', '.join(self.__struct_fields__)}.") from error
        settings.buttons()
        return settings

    def buttons(self) -> int:
        try:
            return sum({Button[name.upper()] for name in self.press.split("+") if name})
        except KeyError as error:
            raise TeleopError(f"The remote has no button {error}. It has: {', '.join(Button.__members__)}.") from error


class Truth(msgspec.Struct):
    """What only the simulated robot knows. Times are on this computer's monotonic clock."""

    now_s: float
    last_change: int  # its number; a change is sent again until this shows it
    gantry_settled: bool
    built_in: bool
    pelvis_m: list[float]
    stiff: bool  # some motor has a position gain or a torque
    stiffened_s: float  # when it last became so
    softened_s: float  # when it last ceased to be
    least_kd: float
    commands: int  # accepted from anyone but the built-in controller
    rejected: int


class SceneLink:
    """The bridge's end of the simulated robot's scene. Nothing blocks."""

    def __init__(self, bus: dds.Bus) -> None:
        self._changes, self._scenes = bus.writer(dds.HIL_SETTINGS), bus.reader(dds.HIL_SCENE)

    def reset(self) -> None:
        self._changes.write(dds.text(json.dumps([time.monotonic_ns(), {"reset": True}])))

    def take(self) -> SceneState | None:
        for sample in self._scenes.take_samples():
            if len(sample.data) == 16 * SceneState.size:
                return SceneState(np.frombuffer(bytes.fromhex(sample.data)))
        return None


class Console:
    """Another process's hands on the simulated robot."""

    def __init__(self, bus: dds.Bus, patience_s: float = 5.0) -> None:
        self._changes, self._truths = bus.writer(dds.HIL_SETTINGS), bus.reader(dds.HIL_TRUTH)
        self._patience_s = patience_s

    def truth(self) -> Truth:
        """Waits for a report that has not been read before."""
        deadline_s = time.monotonic() + self._patience_s
        while not (samples := self._truths.take_samples()):
            if time.monotonic() > deadline_s:
                raise TeleopError("No simulated G1 answers. Start one with robot:=hil or `teleop hil run`.")
            time.sleep(0.005)
        return msgspec.json.decode(samples[0].data, type=Truth)

    def change(self, changes: dict[str, Any]) -> Truth:
        """Returns once the robot has taken them and its gantry is still."""
        number = time.monotonic_ns()
        while (truth := self.truth()).last_change != number:
            self._changes.write(dds.text(json.dumps([number, changes])))
        while not truth.gantry_settled:
            truth = self.truth()
        return truth
