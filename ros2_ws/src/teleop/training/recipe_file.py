"""Reads a recipe from YAML, with what it extends and the command line's changes."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
import yaml

from teleop.errors import TeleopError
from teleop.paths import share_dir
from teleop.training.recipe import Recipe
from teleop.training.rewards import TERMS

SHIPPED = ("default", "aim", "coach", "paper", "smoke")
_LONGEST_CHAIN = 16


def load_recipe(name: str, changes: Iterable[str] = ()) -> Recipe:
    """`name` is one of SHIPPED or a file. A change is written `robot.hand_kg=0.5`."""
    try:
        values = _read(name, Path(), _LONGEST_CHAIN)
        for change in changes:
            values = _merge(values, _parse_change(change))
        recipe = msgspec.convert(values, Recipe, strict=False)
    except (msgspec.ValidationError, yaml.YAMLError, RecursionError) as error:
        raise TeleopError(f"The recipe {name} is wrong: {' '.join(str(error).replace('$.', '').split())}") from error
    if unknown := recipe.rewards.keys() - TERMS.keys():
        raise TeleopError(f"There is no reward {min(unknown)!r}. Choose from: {', '.join(TERMS)}.")
    return recipe


def difference(first: Any, second: Any, name: str = "") -> str | None:
    """The first setting in which two recipes differ, as words."""
    first, second = (msgspec.json.decode(msgspec.json.encode(side)) for side in (first, second))
    if isinstance(first, dict) and isinstance(second, dict):
        found = (difference(first.get(key), second.get(key), f"{name}.{key}") for key in first | second)
        return next(filter(None, found), None)
    return None if first == second else f"{name.lstrip('.')} was {first!s:.80} and is now {second!s:.80}"


def _read(name: str, folder: Path, depth: int) -> dict[str, Any]:
    path = share_dir() / "config" / f"train_{name}.yaml" if name in SHIPPED else folder / name
    if not path.is_file():
        raise TeleopError(f"There is no recipe {name}. Give a YAML file, or one of: {', '.join(SHIPPED)}.")
    if not depth:
        raise TeleopError(f"The recipe {name} extends itself.")
    values = yaml.safe_load(path.read_bytes())
    if not isinstance(values, dict):
        raise TeleopError(f"{path} is not a recipe: it should have lines such as `extends: default`.")
    if name == "default":
        return values
    return _merge(_read(str(values.pop("extends", "default")), path.parent, depth - 1), values)


def _parse_change(change: str) -> dict[str, Any]:
    name, equals, text = change.partition("=")
    if not equals:
        raise TeleopError(f"A setting is changed as NAME=VALUE, such as robot.hand_kg=0.5, not {change!r}.")
    value = yaml.safe_load(text)
    for key in reversed(name.strip().split(".")):
        value = {key: value}
    return value


def _merge(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: _merge(base.get(key), value) for key, value in changes.items()}
