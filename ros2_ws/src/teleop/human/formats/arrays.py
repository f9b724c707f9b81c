"""Files of arrays (.npz, .npy, .pt). Their keys and shapes tell which program wrote them."""

import importlib
import pickle
import struct
import tokenize
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from teleop.errors import TeleopError
from teleop.human.formats import pickles
from teleop.human.formats.options import ReadOptions
from teleop.human.formats.reading import Reading, check_size

# The keys that mark a format → its module and function.
LAYOUTS = {
    ("pos", "quat"): ("own", "read"),
    ("posed_joints",): ("generated", "read_kimodo"),
    ("motion",): ("generated", "read_humanml3d"),
    ("smpl_params_global",): ("smpl", "read_gvhmr"),
    ("world_body_pose",): ("smpl", "read_gvhmr"),
    ("poses", "trans"): ("smpl", "read_amass"),
    ("pose_body", "root_orient", "trans"): ("smpl", "read_amass"),
}
# What Python's and NumPy's readers raise for bytes that are not what they claim to be.
DAMAGE = (
    zipfile.BadZipFile, zlib.error, pickle.UnpicklingError, tokenize.TokenError, EOFError, ValueError, TypeError,
    LookupError, AttributeError, ArithmeticError, MemoryError, RuntimeError, SyntaxError, struct.error,
)  # fmt: skip


def read(path: Path, options: ReadOptions) -> Reading:
    try:
        if not zipfile.is_zipfile(path):
            return _read_layout(_load_npy(path), options)
        with zipfile.ZipFile(path) as archive:
            check_size(sum(entry.file_size for entry in archive.infolist()), "unpacked, it is")
            if any(
                entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in archive.infolist()
            ):
                raise TeleopError("it is compressed in a way that NumPy and torch do not write.")
            if path.suffix.lower() == ".pt":
                return _read_layout(pickles.load_torch(archive), options)
        with np.load(path, allow_pickle=False) as arrays:
            return _read_layout(arrays, options)
    except DAMAGE as error:
        reason = " ".join(f"{type(error).__name__}: {error}".split())[:200]
        raise TeleopError(f"it is damaged, or not laid out as its format says ({reason}).") from error


def _load_npy(path: Path) -> dict[str, Any]:
    if path.suffix.lower() != ".npy":
        raise TeleopError(f"it is cut short, or not a {path.suffix} file: those are zip archives.")
    with path.open("rb") as file:
        old = np.lib.format.read_magic(file) == (1, 0)
        _, _, dtype = (np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0)(file)
        if dtype.hasobject:
            return pickles.load_numpy_dict(file)
    return {"motion": np.load(path, allow_pickle=False)}


def _read_layout(arrays: Any, options: ReadOptions) -> Reading:
    keys = list(arrays) if isinstance(arrays, Mapping) else []
    for marks, (module, function) in LAYOUTS.items():
        if all(mark in keys for mark in marks):
            return getattr(importlib.import_module(f"{__package__}.{module}"), function)(arrays, options)
    raise TeleopError(
        f"its arrays {str(keys)[:200]} are no motion from teleop, AMASS, GVHMR, HY-Motion, Kimodo or HumanML3D."
    )
