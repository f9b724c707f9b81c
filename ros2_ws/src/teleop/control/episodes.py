"""The words that the episodes node shares with sources and pages."""

from dataclasses import dataclass
from enum import StrEnum

from teleop.control.modes import Request

# std_msgs/String
EPISODE_REQUEST = "/teleop/episode/request"
EPISODE_STATUS = "/teleop/episode/status"
EPISODE_TASK = "/teleop/episode/task"  # the sentence from now on
CALIBRATION_NOTICE = "/teleop/calibration_notice"


class EpisodeRequest(StrEnum):
    """The text on EPISODE_REQUEST, and the services /teleop/episode/NAME."""

    START = "start"
    KEEP = "keep"
    DISCARD = "discard"


@dataclass(frozen=True)
class EpisodeStatus:
    """The JSON on EPISODE_STATUS."""

    phase: str = "off"  # or "idle", "waiting" for the robot to follow, "recording"
    kept: int = 0  # in the folder, from every launch
    number: int = -1  # of the episode under way, or else of this launch's last
    seconds: int = 0
    task: str = ""
    message: str = ""  # what happened last
    trouble: bool = False  # the message is a warning
    scene: bool = False  # there is one, which can be reset
    success: bool = False  # the scene's task is done

    @property
    def under_way(self) -> bool:
        return self.phase in ("waiting", "recording")


class EpisodeButton(StrEnum):
    """A controller has only two buttons to spare, so each means two things."""

    START_OR_KEEP = "start_or_keep"
    DISCARD_OR_RESET = "discard_or_reset"

    def meaning(self, status: EpisodeStatus) -> Request | EpisodeRequest:
        if self is EpisodeButton.START_OR_KEEP:
            return EpisodeRequest.KEEP if status.phase == "recording" else EpisodeRequest.START
        return EpisodeRequest.DISCARD if status.under_way else Request.RESET


AnyRequest = Request | EpisodeRequest | EpisodeButton
