"""The images of a ROS camera driver as JPEGs, and their stamps on this host's clock."""

import io
import math
from collections import deque
from typing import Any

import numpy as np
from PIL import Image

from teleop.errors import TeleopError

MOST_PIXELS = 4096 * 4096
QUALITY = 85
TRUSTED_DELAY_S = 0.25  # a stamp that is never this fresh comes from a clock that is set differently
_WINDOW_S = 30.0
# By ROS's name: Pillow's for the picture and for its bytes, and the bytes in a pixel.
_PLAIN = {
    "rgb8": ("RGB", "RGB", 3),
    "bgr8": ("RGB", "BGR", 3),
    "8uc3": ("RGB", "BGR", 3),
    "rgba8": ("RGB", "RGBX", 4),
    "bgra8": ("RGB", "BGRX", 4),
    "8uc4": ("RGB", "BGRX", 4),
    "mono8": ("L", "L", 1),
    "8uc1": ("L", "L", 1),
}
# FFmpeg's name, the bytes in a pixel of a row, and the rows for each of the picture's.
_CODED = (
    dict.fromkeys(("yuv422", "uyvy"), ("uyvy422", 2, 1.0))
    | dict.fromkeys(("yuv422_yuy2", "yuyv"), ("yuyv422", 2, 1.0))
    | {name: (name, 1, 1.5) for name in ("nv12", "nv21")}
    | {f"bayer_{order}8": (f"bayer_{order}8", 1, 1.0) for order in ("rggb", "bggr", "gbrg", "grbg")}
)
_DEEP = {"mono16": "mono8", "rgb16": "rgb8", "bgr16": "bgr8", "rgba16": "rgba8", "bgra16": "bgra8"}
_DEPTH = "Depth images cannot be kept as JPEG. Name the colour topic."


def raw_to_jpeg(data: Any, encoding: str, width: int, height: int, step: int, big_endian: int = 0) -> bytes:
    """The fields of a sensor_msgs/Image."""
    name, values = encoding.lower(), np.frombuffer(data, np.uint8)
    if name in _DEEP:
        name, values, step = _DEEP[name], values[0 if big_endian else 1 :: 2].copy(), step // 2
    if name not in _PLAIN and name not in _CODED:
        known = ", ".join([*_PLAIN, *_DEEP, *_CODED])
        unknown = f"Its encoding {encoding[:40]!r} cannot be read. These can: {known}."
        raise TeleopError(_DEPTH if name in ("16uc1", "32fc1") else unknown)
    pixel_bytes, rows = (
        (_PLAIN[name][2], height) if name in _PLAIN else (_CODED[name][1], int(height * _CODED[name][2]))
    )
    step = step or width * pixel_bytes
    odd = name in _CODED and (width % 2 or height % 2)
    if not 0 < width * height <= MOST_PIXELS or step < width * pixel_bytes or len(values) < step * rows or odd:
        raise TeleopError("Its size, step and data cannot belong to one picture of up to 16 megapixels.")
    if name in _PLAIN:
        return _jpeg(Image.frombytes(_PLAIN[name][0], (width, height), values.data, "raw", _PLAIN[name][1], step))
    return _jpeg(_decode(values[: step * rows].reshape(rows, step)[:, : width * pixel_bytes], name, width, height))


def compressed_to_jpeg(data: Any, form: str) -> bytes:
    """The fields of a sensor_msgs/CompressedImage. A JPEG passes through undecoded."""
    if "compresseddepth" in form.lower():
        raise TeleopError(_DEPTH)
    try:
        picture = Image.open(io.BytesIO(data), formats=("JPEG", "PNG", "TIFF", "WEBP"))
        if picture.width * picture.height > MOST_PIXELS:
            raise ValueError
        if picture.format in ("JPEG", "MPO"):
            return bytes(data)
        if picture.mode.startswith("I;16"):
            return _jpeg(Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8)))
        return _jpeg(picture.convert("RGB"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise TeleopError("Its data cannot be read as a JPEG, PNG, TIFF or WebP of up to 16 megapixels.") from error


def _decode(rows: np.ndarray, name: str, width: int, height: int) -> Image.Image:
    import av  # FFmpeg is large, and most drivers do not need it

    frame, start = av.VideoFrame(width, height, _CODED[name][0]), 0
    for plane in frame.planes:
        target = np.frombuffer(plane, np.uint8).reshape(plane.height, plane.line_size)  # type: ignore[call-overload]
        target[:, : rows.shape[1]] = rows[start : start + plane.height]
        start += plane.height
    return Image.fromarray(frame.to_ndarray(format="rgb24"))


def _jpeg(picture: Image.Image) -> bytes:
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=QUALITY)
    return file.getvalue()


class CaptureClock:
    """A driver stamps with its own host's time of day, or with whatever it has, or not at all."""

    def __init__(self) -> None:
        self._least = deque[tuple[float, float]]()  # arrivals and rising ages: the first has the window's least
        self._stamp_s = self._capture_s = -math.inf

    def capture_s(self, stamp_s: float, time_of_day_s: float, now_s: float) -> float:
        """On the clock of `now_s`. If the clocks disagree, the quickest recent picture is taken to have no delay."""
        age_s, least = time_of_day_s - stamp_s, self._least
        if stamp_s <= self._stamp_s:
            least.clear()
        while least and least[-1][1] >= age_s:
            least.pop()
        least.append((now_s, age_s))
        while least[0][0] < now_s - _WINDOW_S:
            least.popleft()
        offset_s = 0.0 if 0 <= least[0][1] <= TRUSTED_DELAY_S else least[0][1]
        self._stamp_s, self._capture_s = stamp_s, min(max(now_s - (age_s - offset_s), self._capture_s + 1e-3), now_s)
        return self._capture_s
