"""Finds the episodes under a folder, and reads each in its own format."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from teleop.egocentric.episode import Episode
from teleop.egocentric.formats.egodex import read_egodex
from teleop.egocentric.formats.files import VIDEO_SUFFIXES, entry, in_natural_order
from teleop.egocentric.formats.folder import is_episode, read_folder
from teleop.errors import TeleopError

_EGODEX_SUFFIXES = (".hdf5", ".h5")


@dataclass(frozen=True)
class Found:
    name: str  # its path below the folder that was searched
    path: Path  # an episode's folder, or an EgoDex file

    def read(self) -> Episode:
        """Decodes one picture only."""
        try:
            if self.path.is_dir():
                return read_folder(self.path, self.name)
            if not (video := entry(self.path.parent, [self.path.stem], VIDEO_SUFFIXES)):
                raise TeleopError(f"there is no {self.path.stem}.mp4 beside {self.path.name}.")
            return read_egodex(self.path, video, self.name)
        except OSError as error:
            raise TeleopError(f"cannot read {error.filename or self.path}: {error.strerror or error}.") from error


def find_episodes(root: Path) -> list[Found]:
    """`root` is a folder with episodes anywhere below it, an episode's folder, or a file of an episode."""
    root = Path(os.path.abspath(root.expanduser()))  # noqa: PTH100 (a link keeps its own name)
    if not root.exists():
        raise TeleopError(f"There is no file or folder {root}.")
    if root.is_file():
        if data := entry(root.parent, [root.stem], _EGODEX_SUFFIXES):
            return [Found(root.stem, data)]
        if not is_episode(root.parent):
            raise TeleopError(f"{root} is not part of an episode: there is no {root.stem}.hdf5 or episode.yaml by it.")
        root = root.parent
    if is_episode(root):
        return [Found(root.name, root)]
    if not (paths := list(_below(root, set()))):
        raise TeleopError(
            f"There are no episodes under {root}: no EgoDex .hdf5 file, and no folder with an episode.yaml."
        )
    bare = [path if path.is_dir() else path.with_suffix("") for path in paths]
    uses = Counter(bare)  # 0.hdf5 keeps its suffix beside an episode 0/ or 0.h5
    return [
        Found((name if uses[name] == 1 else path).relative_to(root).as_posix(), path)
        for name, path in zip(bare, paths, strict=True)
    ]


def _below(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Links are followed, and each folder is visited once."""
    if folder.resolve() in seen or not os.access(folder, os.R_OK | os.X_OK):
        return
    seen.add(folder.resolve())
    if is_episode(folder):
        yield folder
        return
    for path in in_natural_order(folder):
        if path.is_dir():
            yield from _below(path, seen)
        elif path.suffix.lower() in _EGODEX_SUFFIXES:
            yield path
