"""A video with the operator's landmarks drawn in, to see whom MediaPipe followed and what it missed."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from teleop.record import Array
from teleop.robot.video import VideoWriter
from teleop.sources.video.landmarks import ANKLES, EARS, ELBOWS, HIPS, KNEES, SHOULDERS, WRISTS, Sighting

_SIDE_COLOURS, _GUESSED = ("lime", "red"), "grey"  # left, then right
_BONES = ((EARS, SHOULDERS), (SHOULDERS, ELBOWS), (ELBOWS, WRISTS), (SHOULDERS, HIPS), (HIPS, KNEES), (KNEES, ANKLES))


class Overlay:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._writer: VideoWriter | None = None

    def add(self, picture: Array, time_s: float, found: Sighting | None) -> None:
        image = Image.fromarray(picture)
        self._writer = self._writer or VideoWriter(self._path, *image.size)
        if found is not None:
            _draw(ImageDraw.Draw(image), found)
        self._writer.add(np.asarray(image), time_s)

    def close(self) -> None:
        if self._writer:
            self._writer.close()


def _draw(pen: ImageDraw.ImageDraw, found: Sighting) -> None:
    for start, end in _BONES:
        for side, colour in enumerate(_SIDE_COLOURS):
            ends_px = found.pixels[[start[side], end[side]]].ravel().tolist()
            pen.line(ends_px, colour if found.visibility[end[side]] > 0.5 else _GUESSED, 3)
