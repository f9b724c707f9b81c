"""A calibration kept between launches."""

import hashlib

import msgspec
import numpy as np

from teleop.errors import TeleopError
from teleop.human.calibration import SAME_HEIGHT_M, Calibration
from teleop.paths import state_dir

FORMAT_VERSION = 1
_Turn = tuple[float, float, float, float]


class _Stored(msgspec.Struct):
    format_version: int
    head_height_m: float
    floor_m: float
    hand_corrections_wxyz: tuple[_Turn, _Turn]


class SavedCalibration:
    """That of a named operator or, with no name, of whoever last recorded in the folder.

    Each kind of source has its own floor and its own hands. Its file only grows, by a line, and the last line counts.
    """

    def __init__(self, source: str, operator: str, folder: str = "") -> None:
        key = hashlib.sha256(f"{source}\n{operator.casefold() or folder}".encode()).hexdigest()[:24]
        self.path, self._operator = state_dir() / "calibrations" / f"{key}.jsonl", operator

    def load(self) -> Calibration | None:
        """None if there is none that can be used: a T-pose then makes another."""
        try:
            lines = self.path.read_bytes().splitlines()
        except OSError:
            return None
        return next(filter(None, map(_decode, reversed(lines))), None)

    def save(self, calibration: Calibration) -> None:
        """Refuses somebody whom the height shows not to be the named operator."""
        saved = self.load()
        if self._operator and saved and abs(calibration.head_height_m - saved.head_height_m) > SAME_HEIGHT_M:
            raise TeleopError(f"{self._operator}'s is {saved.head_height_m:.2f} m high, and stays in {self.path}.")
        turns = calibration.hand_corrections_wxyz.tolist()
        stored = _Stored(FORMAT_VERSION, calibration.head_height_m, calibration.floor_m, turns)
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("ab") as file:
                file.write(b"\n" * bool(file.tell()) + msgspec.json.encode(stored))  # the last may have been cut short
        except OSError as error:
            raise TeleopError(f"{error.strerror}.") from error


def _decode(line: bytes) -> Calibration | None:
    try:
        stored = msgspec.json.decode(line, type=_Stored)
    except msgspec.DecodeError:
        return None
    calibration = Calibration(stored.head_height_m, stored.floor_m, np.array(stored.hand_corrections_wxyz))
    are_turns = np.allclose(np.linalg.norm(calibration.hand_corrections_wxyz, axis=1), 1)
    return calibration if stored.format_version == FORMAT_VERSION and calibration.plausible and are_turns else None
