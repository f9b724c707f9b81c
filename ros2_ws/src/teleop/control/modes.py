"""The words that operator, policy and bridge share."""

from dataclasses import dataclass
from enum import IntEnum, StrEnum


class Request(StrEnum):
    """What a person can ask for: the text on /teleop/request, and the services /teleop/NAME."""

    ARM = "arm"
    ENGAGE = "engage"
    PAUSE = "pause"
    STOP = "stop"
    EMERGENCY_STOP = "emergency_stop"
    RESET = "reset"  # of a simulation and its scene; a real robot ignores it


class Mode(IntEnum):
    """What the policy is shown. In every mode it keeps the robot balanced."""

    STANDING = 0  # a neutral stance: not engaged yet
    ENGAGING = 1  # blending toward the operator
    ENGAGED = 2
    STALLED = 3  # the operator's samples are late; it resumes by itself if they return soon
    PAUSED = 4  # feet down; wrists, height and grip held
    STOPPED = 5  # back to the neutral stance

    @property
    def follows(self) -> bool:
        return self in _FOLLOWING


_FOLLOWING = (Mode.ENGAGING, Mode.ENGAGED, Mode.STALLED)


class Reason(IntEnum):
    """Why the robot last left the operator, or would not engage."""

    NONE = 0
    ASKED = 1
    NO_OPERATOR = 2  # no samples, or only old ones
    UNUSABLE = 3  # the descriptor names a Problem
    FOOT_UP = 4
    TOO_SLOW = 5  # the simulation cannot keep up with a live operator
    BRIDGE = 6  # the bridge is not balancing, or wants the robot stopped
    WRIST_HELD = 7


@dataclass(frozen=True)
class Status:
    """What a person is shown: the JSON on /teleop/status."""

    mode: str = "starting"  # a Mode's name in lower case, or the bridge's own state when the policy is not in charge
    hint: str = "Waiting for the robot."  # what happened and what to do next
    following: bool = False
    calibrated: bool = False
    simulated: bool = True
    reason: str = "none"  # a Reason's name in lower case
