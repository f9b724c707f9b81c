"""MediaPipe's process: pictures in, landmarks out. It runs on packages of its own, so it imports nothing of ours.

In: height, width and 1 for a new frame (0 for another look at the same one) as uint32, then RGB bytes.
Out, as float32: how far the background moved since the last frame, in picture diagonals. Then 33 rows of pixel x and
y, metres from the hips (right, down, away) and visibility, which are NaN if nobody was found.
"""

import os
import struct
import sys
from types import ModuleType
from typing import Any

import cv2
import numpy as np

_FLOW_PX, _CORNERS, _FEWEST_CORNERS = 240, 60, 8
_REFERENCE_FRAMES = 6  # motion is measured against an older picture, so that a slow pan stands out from noise
_LOST_CORNER_PX = 24


class Background:
    """Follows corners outside the person."""

    def __init__(self) -> None:
        self._grey: Any = None
        self._corners: Any = None
        self._age = 0

    def moved(self, picture: Any, person_px: Any) -> float:
        scale = _FLOW_PX / max(picture.shape)
        grey = cv2.resize(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), None, None, scale, scale, cv2.INTER_AREA)
        shift_px, self._age = 0.0, self._age + 1
        if self._corners is not None and len(self._corners) >= _FEWEST_CORNERS and grey.shape == self._grey.shape:
            now, found, _ = cv2.calcOpticalFlowPyrLK(self._grey, grey, self._corners, None, winSize=(11, 11))
            shifts_px = np.where(found, np.linalg.norm(now - self._corners, axis=-1), _LOST_CORNER_PX)
            shift_px = np.percentile(shifts_px, 30) / self._age  # most corners must move: passers-by do not count
        if self._grey is None or self._age >= _REFERENCE_FRAMES:
            self._grey, self._age = grey, 0
            self._corners = cv2.goodFeaturesToTrack(grey, _CORNERS, 0.02, 10, mask=_outside(grey, person_px * scale))
        return shift_px / np.hypot(*grey.shape)


def _outside(grey: Any, person_px: Any) -> Any:
    mask = np.full_like(grey, 255)
    if np.isfinite(person_px).all():
        low, high = person_px.min(0), person_px.max(0)
        margin = 0.12 * (high - low).max()
        cv2.rectangle(mask, (low - margin).astype(int), (high + margin).astype(int), 0, -1)
    return mask


def _rows(found: Any, width: int, height: int) -> Any:
    if not found.pose_landmarks:
        return np.full((33, 6), np.nan)
    pairs = zip(found.pose_landmarks.landmark, found.pose_world_landmarks.landmark, strict=True)
    return np.array([(a.x * width, a.y * height, b.x, b.y, b.z, a.visibility) for a, b in pairs])


def main() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not land among the answers
    for name in ("matplotlib", "matplotlib.pyplot"):  # MediaPipe imports them only to draw
        sys.modules[name] = ModuleType(name)
    from mediapipe.python.solutions.pose import Pose

    cv2.setNumThreads(0)
    pose, background = Pose(model_complexity=1, smooth_landmarks=False), Background()
    while header := sys.stdin.buffer.read(12):
        height, width, is_new = struct.unpack("3I", header)
        picture = np.frombuffer(sys.stdin.buffer.read(height * width * 3), np.uint8).reshape(height, width, 3)
        rows = _rows(pose.process(picture), width, height)
        moved = background.moved(picture, rows[:, :2]) if is_new else 0.0
        answers.write(np.array([moved, *rows.ravel()], np.float32).tobytes())
        answers.flush()


if __name__ == "__main__":
    main()
