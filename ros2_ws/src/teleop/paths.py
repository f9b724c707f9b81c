"""Where the package's own files are, in a checkout, a wheel or a colcon install."""

import os
from functools import cache
from pathlib import Path

from teleop.errors import TeleopError


@cache
def share_dir() -> Path:
    """The folder that holds launch/, config/ and models/."""
    for parent in Path(__file__).resolve().parents:
        for folder in (parent / "share" / "teleop", parent):
            if (folder / "package.xml").is_file():
                return folder
    raise TeleopError("teleop's launch files and model are not installed. Install the package again.")


def default_model() -> Path:
    return share_dir() / "models" / "g1.onnx"


def state_dir() -> Path:
    """What teleop keeps for this user between runs."""
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state") / "teleop"


def cache_dir() -> Path:
    """What teleop can fetch or work out again."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "teleop"
