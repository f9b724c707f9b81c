"""A clip, and what the reader understood about its file."""

from dataclasses import dataclass, field
from itertools import islice
from typing import TextIO

import numpy as np

from teleop.errors import TeleopError
from teleop.human.clip import Clip
from teleop.human.formats.options import FASTEST_FPS, SLOWEST_FPS, ReadOptions, hint
from teleop.record import Array

MAX_BYTES = 512 * 2**20  # of a file, and of what it unpacks to
MAX_FRAMES = 1_000_000


@dataclass(frozen=True)
class Reading:
    clip: Clip
    format: str
    up_axis: str
    unit_m: float  # the length of one of the file's units
    bones: dict[str, str] = field(default_factory=dict)  # our joint → the file's bone or column
    notes: tuple[str, ...] = ()  # what was assumed or mended


def check_size(size_bytes: int, what: str) -> None:
    if size_bytes > MAX_BYTES:
        raise TeleopError(f"{what} {size_bytes >> 20} MiB; the limit is {MAX_BYTES >> 20}. Split the recording.")


def read_lines(file: TextIO) -> list[str]:
    """Stops as soon as there are too many, with room for a header and a blank line after each frame."""
    lines = list(islice(file, most := 2 * MAX_FRAMES + 100))
    if len(lines) == most:
        raise TeleopError(f"it has more lines than the limit of {MAX_FRAMES} frames allows. Split the recording.")
    return lines


def check_frame_count(frames: int) -> None:
    if frames > MAX_FRAMES:
        raise TeleopError(f"it has {frames} frames; the limit is {MAX_FRAMES}. Split the recording.")
    if frames < 2:
        raise TeleopError(f"it has {frames} frames; a motion needs at least 2.")


def checked_frames(values: object, name: str, *shape: int) -> Array:
    """An array of finite numbers, frames × shape, where -1 stands for any size."""
    array = np.asarray(values)
    fits = array.ndim == len(shape) + 1 and all(
        want in (-1, size) for want, size in zip(shape, array.shape[1:], strict=False)
    )
    if not fits or array.dtype.kind not in "fiu":
        wanted = " × ".join(["frames", *("N" if size < 0 else str(size) for size in shape)])
        raise TeleopError(f"`{name}` should be numbers, {wanted}, but is {array.dtype} with shape {array.shape}.")
    check_frame_count(len(array))
    array = array.astype(np.float64, copy=False)
    bad = ~(np.abs(array) < 1e12).all(axis=tuple(range(1, array.ndim)))
    if bad.any():
        raise TeleopError(
            f"`{name}` is NaN or infinite in {bad.sum()} of {len(bad)} frames, first in frame {bad.argmax()}. "
            "Fill the gaps or cut them out, and export it again."
        )
    return array


def choose_fps(stated_fps: float | None, options: ReadOptions) -> float:
    fps = options.fps or stated_fps
    if fps is None:
        raise TeleopError(f"it does not state its frame rate. Give it with {hint('fps')}.")
    if not SLOWEST_FPS <= fps <= FASTEST_FPS:
        raise TeleopError(
            f"it states {fps:g} frames a second, which cannot be right. Give the rate with {hint('fps')}."
        )
    return float(fps)
