"""A calibration kept between launches."""

import hashlib

import msgspec
import numpy as np

from teleop.human.calibration import Calibration
from teleop.paths import state_dir

FORMAT_VERSION = 1
_Turn = tuple[float, float, float, float]


class _Stored(msgspec.Struct):
    format_version: int
    head_height_m: float
    floor_m: float
    hand_corrections_wxyz: tuple[_Turn, _Turn]


class SavedCalibration:
    """`owner` is a person's name or a folder. Each kind of source has its own floor and its own hands."""

    def __init__(self, owner: str, source: str) -> None:
        key = hashlib.sha256(f"{source}\n{owner}".encode()).hexdigest()[:24]
        self.path = state_dir() / "calibrations" / f"{key}.json"

    def load(self) -> Calibration | None:
        """None if there is none that can be used: a T-pose then makes another."""
        try:
            stored = msgspec.json.decode(self.path.read_bytes(), type=_Stored)
        except (OSError, msgspec.DecodeError):
            return None
        calibration = Calibration(stored.head_height_m, stored.floor_m, np.array(stored.hand_corrections_wxyz))
        are_turns = np.allclose(np.linalg.norm(calibration.hand_corrections_wxyz, axis=1), 1)
        return calibration if stored.format_version == FORMAT_VERSION and calibration.plausible and are_turns else None

    def save(self, calibration: Calibration) -> None:
        turns = calibration.hand_corrections_wxyz.tolist()
        stored = _Stored(FORMAT_VERSION, calibration.head_height_m, calibration.floor_m, turns)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        partial = self.path.with_suffix(".partial")
        partial.write_bytes(msgspec.json.encode(stored))
        partial.replace(self.path)
