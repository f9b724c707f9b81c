"""A folder of episodes, which several launches may share. Nothing in it is ever overwritten or erased."""

import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from teleop.errors import TeleopError
from teleop.recording.episode_info import INFO_NAME, EpisodeInfo
from teleop.recording.episode_reader import Episode, is_being_written

TRASH = "trash"
_NAME = re.compile(r"episode_([0-9]{1,18})")
_COUNTER = ".next_episode"  # so that no number returns after the trash has been emptied


class Listing(NamedTuple):
    episodes: list[tuple[Path, EpisodeInfo]]  # by number
    problems: list[str]  # a line for each episode that cannot be read


def list_episodes(folder: Path) -> Listing:
    """Writes nothing. An episode whose writer died is counted from its messages, and given as interrupted."""
    if not folder.is_dir():
        raise TeleopError(f"There is no folder {folder}. Name one that episodes:= wrote.")
    listing = Listing([], [])
    for path in [folder] if (folder / INFO_NAME).exists() else episode_paths(folder):
        try:
            listing.episodes.append((path, read_info(path)))
        except TeleopError as error:
            listing.problems.append(str(error))
    return listing


def episode_paths(folder: Path) -> list[Path]:
    """Also those that a person has renamed, as in episode_000003_good."""
    return sorted(folder.glob("episode_*/"), key=lambda path: (_number(path), path.name))


def read_info(path: Path) -> EpisodeInfo:
    try:
        info = EpisodeInfo.load(path)
        if info.outcome != "recording" or is_being_written(path):
            return info
    except TeleopError as error:
        raise TeleopError(f"Cannot read the episode {path}: {error}") from error
    return Episode(path).info


def recover(folder: Path) -> list[EpisodeInfo]:
    """Marks the episodes whose writers died, and gives them."""
    recovered = []
    with _locked(folder):
        for path in episode_paths(folder):
            with suppress(TeleopError, OSError):  # a listing still finds it
                if not is_being_written(path) and EpisodeInfo.load(path).outcome == "recording":
                    recovered.append(Episode(path).info)
                    recovered[-1].save(path)
    return recovered


@contextmanager
def new_episode(folder: Path) -> Iterator[tuple[Path, int]]:
    """An empty folder with a number that has never been used. Other launches wait until the block ends."""
    folder.mkdir(parents=True, exist_ok=True)
    with _locked(folder):
        number = max(map(_number, [*folder.glob("episode_*"), *folder.glob(f"{TRASH}/episode_*")]), default=-1) + 1
        with suppress(FileNotFoundError, ValueError):
            number = max(number, int((folder / _COUNTER).read_text()))
        partial = folder / f"{_COUNTER}.partial"
        partial.write_text(f"{number + 1}\n")
        partial.replace(folder / _COUNTER)
        path = folder / f"episode_{number:06d}"
        path.mkdir()
        yield path, number


def move_to_trash(path: Path) -> Path:
    """Moving it back undoes this."""
    if is_being_written(path):
        raise TeleopError(f"{path.name} is still being recorded.")
    (path.parent / TRASH).mkdir(exist_ok=True)
    return path.rename(path.parent / TRASH / path.name)  # the system refuses to replace a folder that holds anything


def _number(path: Path) -> int:
    return int(match[1]) if (match := _NAME.match(path.name)) else -1


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    handle = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        os.close(handle)
