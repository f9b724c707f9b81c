"""Files that appear whole or not at all, so that a killed run leaves nothing half written."""

import hashlib
import os
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from teleop.errors import TeleopError, import_extra


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """A hidden folder on the same disk. One that a killed run left for the same path is removed."""
    prefix = f".{path.name}.partial-"
    path.parent.mkdir(parents=True, exist_ok=True)
    for other in path.parent.iterdir():
        owner = other.name.removeprefix(prefix)
        if owner != other.name and owner.isdigit() and (int(owner) == os.getpid() or not psutil.pid_exists(int(owner))):
            shutil.rmtree(other, ignore_errors=True)
    scratch = path.with_name(f"{prefix}{os.getpid()}")
    scratch.mkdir()
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """A path to write to, with the same name, which becomes `path` on success."""
    with scratch_beside(path) as scratch:
        yield scratch / path.name
        (scratch / path.name).replace(path)


def save_fields(path: Path, value: Any, version_key: str, version: int) -> None:
    with whole_file(path) as partial, partial.open("wb") as file:
        np.savez_compressed(file, **{**vars(value), version_key: version})


def load_fields(path: Path, version_key: str, version: int) -> dict[str, Any]:
    try:
        with np.load(path) as archive:
            fields = {name: rows if rows.ndim else rows.item() for name, rows in archive.items()}
        found = fields.pop(version_key)
    except (ValueError, KeyError, EOFError, TypeError, zipfile.BadZipFile, zlib.error) as error:
        raise TeleopError(f"{path} is damaged, or was not written by `teleop ego`.") from error
    if found > version:
        raise TeleopError(f"{path} has format version {found}, and this release reads up to {version}. Update teleop.")
    return fields


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def model_digest(path: Path) -> str:
    return key_of(*(file_digest(file) for file in (path, *(path.parent / name for name in weight_files(path)))))


def weight_files(path: Path) -> list[str]:
    """Those in which an ONNX model keeps its tensors, relative to its folder."""
    try:
        graph = import_extra("onnx", "ego").load(path, "protobuf", load_external_data=False).graph
    except import_extra("google.protobuf.message", "ego").DecodeError:
        return []  # in ONNX Runtime's own format, or no model at all, which loading it will show
    tensors = [*graph.initializer, *(attribute.t for node in graph.node for attribute in node.attribute)]
    return sorted({entry.value for tensor in tensors for entry in tensor.external_data if entry.key == "location"})


def key_of(*parts: object) -> str:
    """A short name for all that a result depends on."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]
