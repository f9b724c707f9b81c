"""The contract between a device and the source node."""

from typing import Protocol

from teleop.control.episodes import AnyRequest, EpisodeStatus
from teleop.control.modes import Status
from teleop.human.sample import Sample


class Stack(Protocol):
    """The running stack, as a source sees it. Safe to use from the source's own threads."""

    @property
    def running(self) -> bool:
        """False once the source should return."""

    @property
    def status(self) -> Status: ...

    @property
    def episodes(self) -> EpisodeStatus: ...

    def send(self, sample: Sample) -> None: ...

    def request(self, request: AnyRequest) -> None: ...

    def robot_time_s(self) -> float:
        """The robot's clock, which a slow simulation slows."""

    def picture(self, view: str) -> tuple[bytes, float] | None:
        """The newest JPEG of a camera, such as "head" or "outside", and its capture time on the monotonic clock."""

    def say(self, text: str) -> None:
        """Print a line where the launch runs."""


class Source(Protocol):
    def run(self, stack: Stack) -> None:
        """Send samples until the motion ends or the stack stops. Raises TeleopError if it cannot start."""
