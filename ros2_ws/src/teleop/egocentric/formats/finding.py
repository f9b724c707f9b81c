"""Finds the episodes under a folder, and reads each in its own format."""

from dataclasses import dataclass
from pathlib import Path

from teleop.egocentric.episode import Episode
from teleop.egocentric.formats.egodex import read_egodex


@dataclass(frozen=True)
class Found:
    name: str
    path: Path

    def read(self) -> Episode:
        return read_egodex(self.path, self.path.with_suffix(".mp4"), self.name)


def find_episodes(root: Path) -> list[Found]:
    if root.is_file():
        return [Found(root.stem, root.with_suffix(".hdf5"))]
    return [Found(path.relative_to(root).with_suffix("").as_posix(), path) for path in sorted(root.rglob("*.hdf5"))]
