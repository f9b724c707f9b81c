"""One reader for every kind of motion file. A format's module is imported only when a file needs it."""

import importlib
from collections.abc import Iterable
from pathlib import Path

from teleop.errors import TeleopError
from teleop.human.clip import Clip
from teleop.human.formats.options import ReadOptions, add_read_arguments
from teleop.human.formats.own import write_clip
from teleop.human.formats.reading import Reading, check_size

__all__ = [
    "ReadOptions",
    "Reading",
    "add_read_arguments",
    "find_motion_files",
    "read_clip",
    "read_motion",
    "write_clip",
]

READERS = {".bvh": "bvh", ".csv": "trace", ".tsv": "trace", ".npz": "arrays", ".npy": "arrays", ".pt": "arrays"}
AUTOMATIC = ReadOptions()


def read_clip(path: Path, options: ReadOptions = AUTOMATIC) -> Clip:
    return read_motion(path, options).clip


def read_motion(path: Path, options: ReadOptions = AUTOMATIC) -> Reading:
    """The clip, with the format, up axis, units and bones that were found. Errors start with the path."""
    path = Path(path)
    try:
        if not path.is_file():
            raise TeleopError("it is a folder, not a file." if path.is_dir() else "there is no such file.")
        if path.suffix.lower() not in READERS:
            raise TeleopError(f"a motion file's name ends in one of {', '.join(READERS)}.")
        check_size(path.stat().st_size, "it is")
        return importlib.import_module(f"{__name__}.{READERS[path.suffix.lower()]}").read(path, options)
    except (TeleopError, OSError) as error:
        raise TeleopError(f"{path}: {error}") from error


def find_motion_files(paths: Iterable[Path]) -> list[Path]:
    """Files as they are given, and the motion files under folders, sorted; each once. Hidden files are left out."""
    found: dict[Path, Path] = {}
    for path in map(Path, paths):
        if not path.exists():
            raise TeleopError(f"{path}: there is no such file or folder.")
        files = sorted(file for file in path.rglob("*") if _is_motion(file, path)) if path.is_dir() else [path]
        if not files:
            raise TeleopError(f"{path}: the folder holds no motion file ({', '.join(READERS)}).")
        for file in files:
            found.setdefault(file.resolve(), file)
    return list(found.values())


def _is_motion(file: Path, folder: Path) -> bool:
    hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
    return file.suffix.lower() in READERS and not hidden and file.is_file()
