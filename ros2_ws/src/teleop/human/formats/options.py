"""What a user can say about a file that does not say it itself."""

import argparse
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from teleop.errors import TeleopError

UNITS_M = {"m": 1.0, "dm": 0.1, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
UP_AXES = ("x", "y", "z", "-x", "-y", "-z")
SLOWEST_FPS, FASTEST_FPS = 5.0, 2000.0


def _option(parse: type, summary: str) -> Any:
    return field(default=None, metadata={"type": parse, "help": summary})


@dataclass(frozen=True)
class ReadOptions:
    """None leaves it to the reader."""

    fps: float | None = _option(float, "the file's frames a second, if it has no rate or a wrong one")
    up_axis: str | None = _option(str, f"the file's up axis: {', '.join(UP_AXES)} (write --up-axis=-y)")
    handedness: str | None = _option(str, "of the file's axes: right, or left as in Unity")
    units: str | None = _option(str, f"the file's unit of length: {', '.join(UNITS_M)}")
    head_height_m: float | None = _option(float, "the standing height of the performer's head joint (base of skull)")
    bone_map: Path | None = _option(Path, "a YAML file with lines such as `left_wrist: Bone_17`")  # noqa: RUF009

    def __post_init__(self) -> None:
        for name, valid in (("up_axis", UP_AXES), ("handedness", ("right", "left")), ("units", tuple(UNITS_M))):
            if getattr(self, name) not in (None, *valid):
                raise TeleopError(f"{name} is {getattr(self, name)!r}. Choose from: {', '.join(valid)}.")
        for name, low, high in (("fps", SLOWEST_FPS, FASTEST_FPS), ("head_height_m", 0.5, 2.5)):
            if getattr(self, name) is not None and not low <= getattr(self, name) <= high:
                raise TeleopError(f"{name} is {getattr(self, name)}. It must be from {low:g} to {high:g}.")

    @classmethod
    def from_arguments(cls, arguments: argparse.Namespace) -> "ReadOptions":
        return cls(**{option.name: getattr(arguments, option.name) for option in fields(cls)})

    @classmethod
    def from_text(cls, texts: dict[str, str]) -> "ReadOptions":
        """From launch arguments, named as the fields are. An empty text is unset; other names are ignored."""
        values = {}
        for option in fields(cls):
            if text := texts.get(option.name, "").strip():
                try:
                    values[option.name] = option.metadata["type"](text)
                except ValueError as error:
                    raise TeleopError(f"{option.name} is {text!r}. It must be a number.") from error
        return cls(**values)


def add_read_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading", "Only needed where a file is ambiguous.")
    for option in fields(ReadOptions):
        group.add_argument(f"--{option.name.replace('_', '-')}", **option.metadata)


def hint(name: str) -> str:
    """How an error names the option that settles it, for the verbs and for launch files."""
    return f"--{name.replace('_', '-')} ({name}:= in a launch)"
