"""What a learned policy is shown, in a dataset and on the robot alike: only what a real G1 can sense."""

import io
import re

import numpy as np
from PIL import Image, ImageOps

from teleop.errors import TeleopError
from teleop.record import Array
from teleop.robot.g1 import JOINT_NAMES
from teleop.robot.state import RobotState

IMAGE_SIZE = (320, 240)  # width and height
_LONGEST_SIDE = 4096
STATE_NAMES = (
    *(f"{name.removesuffix('_joint')}_rad" for name in JOINT_NAMES),
    *(f"gravity.{axis}" for axis in "xyz"),  # a unit vector in the pelvis frame: the tilt, without the heading
    *(f"gyro.{axis}_rad_s" for axis in "xyz"),
    "left_grip",
    "right_grip",
)


def state_features(states: Array) -> Array:
    """A row of STATE_NAMES for each row of RobotState data."""
    joint_rad, pelvis, gyro_rad_s, grip = (
        RobotState.column(states, name) for name in ("joint_rad", "orientation_wxyz", "gyro_rad_s", "grip")
    )
    w, x, y, z = pelvis.T
    return np.c_[joint_rad, 2 * (w * y - x * z), -2 * (w * x + y * z), 2 * (x * x + y * y) - 1, gyro_rad_s, grip]


def fitted(picture: Array | bytes, size: tuple[int, int] = IMAGE_SIZE, channels: str = "RGB") -> Array:
    """An RGB array or a JPEG as an array of this size. Another shape gets black bars: nothing is cut or bent.

    RGBX, with a spare byte in each pixel, is how Pillow holds it, and so the quicker to get.
    """
    try:
        image = Image.open(io.BytesIO(picture)) if isinstance(picture, bytes) else Image.fromarray(picture)
        image.draft("RGB", size)  # a JPEG decodes fastest at a half, a quarter or an eighth of its size
        image.load()
        rgb = image if image.mode == "RGB" else image.convert("RGB")  # which would copy it
    except (OSError, Image.DecompressionBombError) as error:
        raise TeleopError("a camera's picture cannot be decoded") from error
    rgb = rgb if rgb.size == size else ImageOps.pad(rgb, size, Image.Resampling.BILINEAR)
    return np.frombuffer(rgb.tobytes("raw", channels), np.uint8).reshape(size[1], size[0], len(channels))


def parse_size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,9})[x×](\d{1,9})", text.strip().lower())
    size = (int(match[1]), int(match[2])) if match else (0, 0)
    if not all(16 <= side <= _LONGEST_SIDE and side % 2 == 0 for side in size):
        raise TeleopError(f"A size is like 640x480, with even sides from 16 to {_LONGEST_SIDE}, not {text!r}.")
    return size
