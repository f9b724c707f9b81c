"""Launch arguments, as config/parameters.yaml declares them."""

import difflib
import math
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import yaml

from teleop.errors import TeleopError
from teleop.paths import share_dir

Value = str | float | int


@dataclass(frozen=True)
class Argument:
    name: str
    type: str
    description: str
    default: Value | None = None
    choices: list[str] | None = None
    bounds: tuple[float, float] = (-math.inf, math.inf)
    output: bool = False  # a path that will be written

    def parse(self, text: str) -> Value:
        if not text and self.default is None:
            raise TeleopError(f"{self.name}:= is required. {self.description}")
        if self.choices and text not in self.choices:
            raise TeleopError(f"{self.name}:={text} is not one of {', '.join(self.choices)}.")
        if self.type == "path":
            return text and self._path(text)
        return text if self.type == "text" else self._number(text)

    def _path(self, text: str) -> str:
        path = Path(text).expanduser().absolute()
        if self.output and (path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK)):
            raise TeleopError(f"{self.name}:={text} is not a file in a folder that you can write to.")
        return str(path)

    def _number(self, text: str) -> float | int:
        try:
            value = int(text) if self.type == "integer" else float(text)
        except ValueError:
            value = math.nan
        if not self.bounds[0] <= value <= self.bounds[1]:
            raise TeleopError(f"{self.name}:={text} must be a {self.type} from {self.bounds[0]} to {self.bounds[1]}.")
        return value


def declared(*groups: str) -> list[Argument]:
    table = yaml.safe_load((share_dir() / "config" / "parameters.yaml").read_text())
    return [Argument(name, **fields) for group in groups for name, fields in table[group].items()]


def refuse_misspelt(given: Iterable[str], arguments: list[Argument]) -> None:
    """ROS ignores an unknown argument. One unlike any of ours may belong to a launch file that includes this one."""
    names = [argument.name for argument in arguments]
    for name in given:
        if name not in names and (close := difflib.get_close_matches(name.lower(), names, 1, 0.8)):
            raise TeleopError(f"There is no argument {name}:=. Did you mean {close[0]}:=?")


def source_kind(source: str, settings: dict[str, Value]) -> str:
    """What a saved calibration holds for. One node serves several runtimes, each with its own floor and hands."""
    return " ".join([source, *(str(settings[name]) for name in ("runtime", "system") if name in settings)])
