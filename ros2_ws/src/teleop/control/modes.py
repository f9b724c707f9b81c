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
        return Mode.ENGAGING <= self <= Mode.STALLED


@dataclass(frozen=True)
class Status:
    """What a person is shown: the JSON on /teleop/status."""

    mode: str = "starting"  # a Mode's name in lower case, or the bridge's own state when the policy is not in charge
    hint: str = "Waiting for the robot."  # what happened and what to do next
    following: bool = False
    calibrated: bool = False
    simulated: bool = True
