"""Training's files: arrays and a versioned JSON header in an .npz, which holds no code."""

import json
import os
import zipfile
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from teleop.errors import TeleopError
from teleop.record import Array

VERSION = 1


def write_whole(path: Path, write: Callable[[BinaryIO], object]) -> None:
    """Killed at any moment, it leaves the old file or the new one."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            write(file)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_archive(path: Path, kind: str, header: dict[str, Any], arrays: Mapping[str, Array], *, small: bool) -> None:
    text = json.dumps({"kind": kind, "version": VERSION} | header)
    contents: dict[str, Any] = {"teleop": np.frombuffer(text.encode(), np.uint8), **arrays}
    write_whole(path, lambda file: (np.savez_compressed if small else np.savez)(file, **contents))


def read_archive(path: Path, kind: str) -> tuple[dict[str, Any], dict[str, Array]]:
    if not path.is_file():
        raise TeleopError(f"There is no {kind} at {path}.")
    try:
        with np.load(path, allow_pickle=False) as file:
            header = json.loads(file["teleop"].tobytes())
            if header["kind"] != kind:
                raise TeleopError(f"{path} is a {header['kind']}, not a {kind}.")
            if header["version"] > VERSION:
                raise TeleopError(f"{path} is from a newer teleop (version {header['version']} of the format).")
            return header, {name: file[name] for name in file if name != "teleop"}
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise TeleopError(f"{path} is not a {kind} of teleop's, or it is damaged.") from error
