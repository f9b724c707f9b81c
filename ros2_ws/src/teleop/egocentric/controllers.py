"""What the search needs of a controller, and the motion that it is to track."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

from teleop.control.model_file import RATE_HZ
from teleop.control.supervisor import ENGAGE_S
from teleop.egocentric import poses
from teleop.human.action import FPS
from teleop.record import Array
from teleop.robot.state import RobotState

TICKS_PER_FRAME = RATE_HZ // FPS
LEAD_IN_FRAMES = round(ENGAGE_S * FPS) + 1  # from standing at ease to the first action's pose
TRAVEL = 0  # the group of the corrections that move the robot along the floor


@dataclass(frozen=True)
class Goal:
    """A row at the start of each of the dataset's frames, and one at the end of the last."""

    ends: Array  # poses of the head and wrists
    grip: Array
    qpos: Array | None = None  # the whole body, once it is known

    @classmethod
    def of_motion(cls, qpos: Array, grip: Array) -> "Goal":
        """From a row a tick."""
        qpos = qpos[::TICKS_PER_FRAME]
        return cls(poses.end_poses(poses.link_poses(qpos)), grip[::TICKS_PER_FRAME], qpos)

    @property
    def frames(self) -> int:
        return len(self.ends) - 1

    @cached_property
    def links(self) -> Array:
        assert self.qpos is not None
        return poses.link_poses(self.qpos)


class Controller(Protocol):
    """A whole-body controller, with what turns stored actions into its input. A correction bends one action."""

    action_names: tuple[str, ...]  # the last two are the grips
    kp_nm_rad: Array
    kd_nm_s_rad: Array
    travel_lag_frames: int  # until a change of travel shows
    # For each column of a correction:
    spread: Array  # its usual size
    largest: Array  # its limit; infinite for one that only makes up for drift
    group: Array  # columns that learn at one rate share a number

    def aim_at(self, goal: Goal) -> None: ...

    def actions(self, first: int, corrections: Array) -> Array:
        """As stored, for frames from `first` on. There is a correction for the frame before, then one for each."""

    def lesson(self, first: int, qpos: Array, ends: Array) -> Array:
        """The corrections that should undo the errors seen at the ends of frames from `first` on."""

    def begin(self, action: Array) -> list[Any]:
        """Forgets everything. The cues that lead a robot at ease into this action's pose."""

    def cues(self, actions: Array) -> list[Any]:
        """Its input for each tick of these actions, which follow on from the last."""

    def step(self, cue: Any, state: RobotState) -> tuple[Array, Array]:
        """Joint targets and grips."""

    def save(self) -> Any: ...

    def restore(self, saved: Any) -> None: ...
