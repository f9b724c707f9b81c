"""What an episode says about itself: its episode.json."""

import os
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from teleop.errors import TeleopError

FORMAT_VERSION = 1
INFO_NAME = "episode.json"
LONGEST_TASK = 1000
CAMERA_NAME = "[a-z][a-z0-9_]{0,31}"  # an export names files after it
_CAMERA = msgspec.Meta(pattern=rf"^{CAMERA_NAME}\Z")

Outcome = Literal["recording", "kept", "interrupted", "discarded"]


class Gap(msgspec.Struct, frozen=True):
    """A stretch of the episode's clock in which something is missing."""

    what: str  # "robot", "operator", "camera NAME" or "file"
    from_s: float
    to_s: float


class EpisodeInfo(msgspec.Struct, kw_only=True):
    format_version: int = FORMAT_VERSION
    number: int = 0
    task: str
    outcome: Outcome = "recording"
    reason: str = ""  # why it was interrupted
    started: str = ""  # ISO 8601
    operator: str = ""
    robot: str
    hands: str = "none"
    model_sha256: str
    cameras: list[Annotated[str, _CAMERA]] = []
    scene: str = ""
    seed: int | None = None
    success: bool | None = None  # at its end; None where no scene judges it
    seconds: float = 0.0
    ticks: int = 0
    pictures: dict[str, int] = {}
    gaps: list[Gap] = []

    @property
    def flags(self) -> str:
        """What a person should know before using it; empty if nothing."""
        gaps = ", ".join(dict.fromkeys(gap.what for gap in self.gaps))
        outcome = "" if self.outcome == "kept" else f"{self.outcome}: {self.reason}".removesuffix(": ")
        return "; ".join(filter(None, (outcome, gaps and f"gaps: {gaps}")))

    @property
    def verdict(self) -> str:
        """Whether the task was done."""
        return {None: "-", True: "yes", False: "no"}[self.success]

    def save(self, episode: Path) -> None:
        """All or nothing."""
        partial = episode / f".{INFO_NAME}.partial"
        try:
            with partial.open("wb") as file:
                file.write(msgspec.json.format(msgspec.json.encode(self)) + b"\n")
                file.flush()
                os.fdatasync(file.fileno())
            partial.replace(episode / INFO_NAME)
        finally:
            partial.unlink(missing_ok=True)

    @classmethod
    def load(cls, episode: Path) -> "EpisodeInfo":
        try:
            text = (episode / INFO_NAME).read_text("utf-8-sig")
            version = msgspec.json.decode(text, type=_Version).format_version
            if version > FORMAT_VERSION:
                raise TeleopError(f"its format is version {version}, and this release reads up to {FORMAT_VERSION}.")
            return msgspec.json.decode(text, type=cls)
        except OSError as error:
            raise TeleopError(f"{INFO_NAME}: {error.strerror}.") from error
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise TeleopError(f"{INFO_NAME}: {error}.") from error


def task_sentence(text: str) -> str:
    if len(text) > LONGEST_TASK:
        raise TeleopError(f"The task has {len(text)} characters, and the most is {LONGEST_TASK}.")
    return " ".join(text.split())


class _Version(msgspec.Struct):
    format_version: int
