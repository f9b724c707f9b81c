"""What a model file says about itself, in its ONNX metadata."""

import json
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from teleop.errors import TeleopError
from teleop.record import Array
from teleop.robot import g1

METADATA_KEY = "teleop"
FORMAT_VERSION = 1
RATE_HZ = 50
TICK_S = 1 / RATE_HZ
HISTORY_ROWS = 13
ROW = {"gyro": 3, "gravity": 3, "joint_position": 29, "joint_velocity": 29, "previous_target": 29, "descriptor": 64}
INPUTS = {"history": (HISTORY_ROWS, sum(ROW.values())), "mask": (14,), "heading": (2,), "offset": (3,)}
OUTPUTS = {"target": (g1.JOINT_COUNT,), "velocity": (3,), "recovered": (64,)}


@dataclass(frozen=True)
class ModelInfo:
    kp_nm_rad: Array
    kd_nm_s_rad: Array
    default_pose_rad: Array
    mode_machines: Array  # the hardware revisions that it was trained for
    known_input: Array  # every one of INPUTS, flattened and joined
    known_target_rad: Array
    coached: bool = False  # it answers small offsets more strongly, so the runtime boosts them less

    def to_metadata(self) -> dict[str, str]:
        values = {name: getattr(self, name).tolist() for name in _ARRAYS} | {"coached": self.coached}
        return {METADATA_KEY: json.dumps(_contract() | values)}

    @classmethod
    def from_metadata(cls, metadata: dict[str, str]) -> "ModelInfo":
        """Raises TeleopError unless the model fits this runtime and this robot."""
        if METADATA_KEY not in metadata:
            raise TeleopError("it has no teleop metadata")
        try:
            stored = json.loads(metadata[METADATA_KEY])
            for key, expected in _contract().items():
                _check_same(key, stored[key], expected)
            arrays: dict[str, Any] = {name: np.array(stored[name], float) for name in _ARRAYS}
            info = cls(**arrays, coached=stored.get("coached") is True)
        except (ValueError, KeyError, TypeError) as error:
            raise TeleopError(f"its metadata is damaged ({type(error).__name__}: {error})") from error
        info._check_values()
        return info

    def _check_values(self) -> None:
        sizes = {"mode_machines": self.mode_machines.size, "known_input": sum(map(np.prod, INPUTS.values()))}
        for name in _ARRAYS:
            value = getattr(self, name)
            if value.shape != (sizes.get(name, g1.JOINT_COUNT),) or not np.isfinite(value).all():
                raise TeleopError(f"its {name} has the wrong size or is not finite")
        gains = np.concatenate([self.kp_nm_rad / 500, self.kd_nm_s_rad / 20])
        if not ((gains > 0) & (gains <= 1)).all():
            raise TeleopError("its gains are outside what the motors take (kp up to 500, kd up to 20)")


_ARRAYS = [field.name for field in fields(ModelInfo) if field.type is not bool]


def _check_same(name: str, stored: object, expected: object) -> None:
    """Names the first difference, which two long lists side by side would hide."""
    if isinstance(stored, list) and isinstance(expected, list):
        if len(stored) != len(expected):
            raise TeleopError(f"it has {len(stored)} {name}, not {len(expected)}")
        for index, pair in enumerate(zip(stored, expected, strict=True)):
            _check_same(f"{name}[{index}]", *pair)
    elif stored != expected:
        raise TeleopError(f"its {name} is {stored!r:.100}, not {expected!r:.100}")


def _contract() -> dict[str, object]:
    return {
        "format_version": FORMAT_VERSION,
        "rate_hz": RATE_HZ,
        "joint_names": list(g1.JOINT_NAMES),
        "history_row": [list(part) for part in ROW.items()],
    }
