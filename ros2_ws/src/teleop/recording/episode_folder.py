"""A folder of episodes, which several launches may share. Nothing in it is ever overwritten or erased."""

import fcntl
import os
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from teleop.errors import TeleopError
from teleop.recording.episode_info import INFO_NAME, EpisodeInfo
from teleop.recording.episode_reader import Episode, is_being_written
from teleop.recording.reader import segment_files

TRASH = "trash"
_NAME = re.compile(r"episode_([0-9]{1,18})")
_COARSE_NS = 10**8
_COUNTER = ".next_episode"  # so that no number returns after the trash has been emptied


class Listing(NamedTuple):
    episodes: list[tuple[Path, EpisodeInfo]]  # by number
    problems: list[str]  # a line for each episode that cannot be read


def list_episodes(folder: Path) -> Listing:
    """Writes nothing. An episode whose writer died is counted from its messages, and given as interrupted."""
    return Catalogue(folder).listing()


class Catalogue:
    """A folder's listing, cheap enough to ask for several times a second: a finished episode is read once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._known: dict[Path, EpisodeInfo | str] = {}
        self._listing, self._changed_ns, self._unsettled = Listing([], []), 0, list[Path]()

    def listing(self) -> Listing:
        """The same object for as long as nothing changes."""
        if not self.folder.is_dir():
            raise TeleopError(f"There is no folder {self.folder}. Name one that episodes:= wrote.")
        known, changed_ns = self._known, self.folder.stat().st_mtime_ns
        if changed_ns != self._changed_ns:
            # A file system's clock is coarse, so another change may yet get the same time.
            self._changed_ns = 0 if abs(time.time_ns() - changed_ns) < _COARSE_NS else changed_ns
            paths = [self.folder] if (self.folder / INFO_NAME).exists() else episode_paths(self.folder)
            known = {path: known.get(path) or _info_or_problem(path) for path in paths}
        if changes := {path: _info_or_problem(path) for path in self._unsettled if path in known}:
            known = known | changes
        if known is not self._known and known != self._known:
            self._known, self._listing, self._unsettled = known, Listing([], []), []
            for path, info in known.items():
                if not isinstance(info, str):
                    self._listing.episodes.append((path, info))
                elif info:
                    self._listing.problems.append(info)
                if info == "" or (not isinstance(info, str) and info.outcome == "recording"):
                    self._unsettled.append(path)
        return self._listing

    def kept(self) -> int:
        """As last seen, if the folder has gone."""
        with suppress(TeleopError, OSError):
            self.listing()
        return sum(info.outcome == "kept" for _, info in self._listing.episodes)


def episode_paths(folder: Path) -> list[Path]:
    """Also those that a person has renamed, as in episode_000003_good."""
    return sorted(folder.glob("episode_*/"), key=lambda path: (_number(path), path.name))


def _info_or_problem(path: Path) -> EpisodeInfo | str:
    """An empty text for a folder with nothing in it: its writer has yet to begin, or died first."""
    try:
        if not (path / INFO_NAME).exists() and not any(file.stat().st_size for file in segment_files(path)):
            return ""
        live, info = is_being_written(path), EpisodeInfo.load(path)
    except (TeleopError, OSError) as error:
        return f"Cannot read the episode {path}: {error}"
    try:
        return Episode(path).info if info.outcome == "recording" and not live else info
    except (TeleopError, OSError) as error:
        return str(error)


def open_folder(folder: Path) -> list[EpisodeInfo]:
    """Makes it ready for recording. Marks the episodes whose writers died, and gives them."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise TeleopError(f"Cannot record episodes in {folder}: {error.strerror}.") from error
    if (folder / INFO_NAME).exists():
        raise TeleopError(f"{folder} is one episode. Record in the folder that holds it.")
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
    (folder / TRASH).mkdir(parents=True, exist_ok=True)  # now, since a full disk would have no room for it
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
