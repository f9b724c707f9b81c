"""Upright pictures, with their times, from a video file."""

import math
from collections.abc import Generator
from pathlib import Path

import av
import numpy as np

from teleop.errors import TeleopError
from teleop.record import Array

FPS = 30
MAX_SECONDS = 600
POSE_PIXELS = 640 * 480  # MediaPipe looks at a person in 256 × 256


def upright(frame: av.VideoFrame, most_pixels: int = POSE_PIXELS, pixel_aspect: float = 1.0) -> Array:
    """RGB, turned as a player would turn it: a phone stores its pictures sideways."""
    sides = frame.width * pixel_aspect, frame.height
    scale = min(1.0, math.sqrt(most_pixels / math.prod(sides)))
    width, height = (max(2, 2 * round(side * scale / 2)) for side in sides)
    picture = frame.to_ndarray(width=width, height=height, format="rgb24", interpolation="AREA")
    return np.ascontiguousarray(np.rot90(picture, round(frame.rotation / 90)))


def read_frames(path: Path, most_pixels: int = POSE_PIXELS) -> Generator[tuple[float, Array], None, None]:
    """Seconds from the first picture, and the picture. Of a faster video, about FPS a second."""
    try:
        # A file must not make us read other files or addresses, as a playlist would.
        with path.open("rb") as file, av.open(file, "r", options={"protocol_whitelist": "none"}) as video:
            if not video.streams.video:
                raise TeleopError("it holds no pictures.")
            _require_short((video.duration or 0) / av.time_base)
            stream, first_s, due_s = video.streams.video[0], None, 0.0
            rate, pixel_aspect = stream.guessed_rate or FPS, float(stream.sample_aspect_ratio or 1)
            for count, frame in enumerate(video.decode(video=0)):
                time_s = float(count / rate) if frame.time is None else frame.time
                first_s = time_s if first_s is None else first_s
                if (time_s := time_s - first_s) >= due_s:
                    _require_short(time_s)
                    due_s = time_s + 0.7 / FPS
                    yield time_s, upright(frame, most_pixels, pixel_aspect)
    except PermissionError as error:
        raise TeleopError(f"{error.strerror}.") from error
    except (av.FFmpegError, OSError) as error:
        raise TeleopError(f"it is not a video, or it is damaged ({error.strerror}).") from error


def _require_short(seconds: float) -> None:
    if seconds > MAX_SECONDS:
        raise TeleopError(f"it is longer than {MAX_SECONDS // 60} minutes. Cut out the part to play.")
