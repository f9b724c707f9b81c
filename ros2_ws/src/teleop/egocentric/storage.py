"""Files that appear whole or not at all, so that a killed run leaves nothing half written."""

import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from teleop.errors import TeleopError


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """A path to write to, with the same suffix, which becomes `path` on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def save_fields(path: Path, value: Any, version_key: str, version: int) -> None:
    with whole_file(path) as partial, partial.open("wb") as file:
        np.savez_compressed(file, **vars(value), **{version_key: version})


def load_fields(path: Path, version_key: str, version: int) -> dict[str, Any]:
    try:
        with np.load(path) as archive:
            fields = {name: rows if rows.ndim else rows.item() for name, rows in archive.items()}
        found = fields.pop(version_key)
    except (ValueError, KeyError, EOFError, TypeError, zipfile.BadZipFile) as error:
        raise TeleopError(f"{path} is damaged, or was not written by `teleop ego`.") from error
    if found > version:
        raise TeleopError(f"{path} has format version {found}, and this release reads up to {version}. Update teleop.")
    return fields
