"""`episode.yaml`: the instruction, the camera's intrinsics, and whatever the other files do not show."""

import difflib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import yaml

from teleop.egocentric.episode import resized_intrinsics
from teleop.errors import TeleopError
from teleop.human.formats.words import words_of
from teleop.record import Array

VERSION = 1
UNITS_M = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
_MOST_BYTES = 2**20
_Positive = Annotated[float, msgspec.Meta(gt=0, lt=1e6)]
_Unit = Literal["m", "cm", "mm", "in"]


class Settings(msgspec.Struct, kw_only=True, frozen=True):
    version: int = VERSION
    instruction: str
    fx: _Positive
    fy: _Positive
    cx: _Positive
    cy: _Positive
    width: _Positive | None = None
    height: _Positive | None = None
    distortion: tuple[float, ...] = ()
    fps: Annotated[float, msgspec.Meta(ge=1, le=1000)] | None = None
    units: _Unit | None = None
    depth_units: _Unit | _Positive | None = None
    up: Literal["x", "y", "z", "-x", "-y", "-z"] | tuple[float, float, float] | None = None
    camera_axes: Literal["opencv", "opengl", "ros", "unity", "unreal"] | None = None
    poses: Literal["camera_to_world", "world_to_camera"] | None = None
    hands_frame: Literal["world", "camera"] | None = None

    def intrinsics(self, size: tuple[int, int]) -> Array:
        """For pictures of this size."""
        matrix = np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])
        stated = self.width or size[0], self.height or size[1]
        if not np.isclose(stated[0] / stated[1], size[0] / size[1], rtol=0.02):
            raise TeleopError(
                f"the pictures are {size[0]} × {size[1]} and the intrinsics are for {stated[0]:g} × {stated[1]:g}. "
                "Were they cropped or turned?"
            )
        if (np.abs(matrix[:2, 2] / stated - 0.5) > 0.1).any():
            raise TeleopError(
                f"cx and cy are far from the middle of {stated[0]:g} × {stated[1]:g} pixels. "
                "State the `width` and `height` that the intrinsics are for."
            )
        if not 0.15 < self.fx / stated[0] < 4:
            raise TeleopError(f"fx is {self.fx:g}, which cannot be in pixels.")
        return resized_intrinsics(matrix, stated, size)


def read_settings(path: Path) -> Settings:
    """YAML, or JSON."""
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise ValueError("it is over 1 MiB.")
        text = path.read_text("utf-8-sig")
        found = msgspec.json.decode(text) if path.suffix.lower() == ".json" else yaml.safe_load(text.expandtabs(2))
        if not isinstance(found, dict):
            raise ValueError("it must hold lines of `name: value`.")
        values = dict(_tidied(str(name), value) for name, value in found.items())
        if isinstance(version := values.get("version"), int) and version > VERSION:
            raise ValueError(f"version {version} needs a newer teleop.")
        settings = msgspec.convert(values, Settings, strict=False)
    except (ValueError, yaml.YAMLError, msgspec.MsgspecError, RecursionError) as error:
        raise TeleopError(f"{path.name}: {' '.join(str(error).replace('$.', '').split())[:300]}") from error
    if not settings.instruction:
        raise TeleopError(f"{path.name}: the instruction is empty.")
    if any(settings.distortion):
        raise TeleopError(f"{path.name}: the lens has distortion. Undistort the pictures first.")
    return settings


def _tidied(name: str, value: Any) -> tuple[str, Any]:
    """Users' own entries are ignored, but not a misspelling of ours."""
    name, ours = "_".join(words_of(name)), Settings.__struct_fields__
    if name not in ours and (meant := difflib.get_close_matches(name, ours, 1, 0.85)):
        raise ValueError(f"`{name}` is unknown. Is it `{meant[0]}`?")
    if isinstance(value, str):
        value = value.strip() if name == "instruction" else value.strip().lower().removeprefix("+")
    return name, value
