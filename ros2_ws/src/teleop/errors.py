"""Errors that a user can mend. They are shown as one line, with no traceback."""

import importlib
from types import ModuleType

FAILURE_PREFIX = "teleop: "


class TeleopError(Exception):
    """The message says what is wrong and how to mend it."""


def import_extra(module: str, extra: str, command: str = "") -> ModuleType:
    """Import an optional dependency, or name the command that installs it, which is pip's unless given."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        command = command or f"pip install '.[{extra}]'"
        raise TeleopError(f"{error.name} is not installed. In the checkout, run: {command}") from error
