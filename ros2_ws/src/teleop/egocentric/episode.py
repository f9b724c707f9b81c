"""A person's demonstration, as filmed from the head or the chest. The world is z-up, in metres."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import numpy as np

from teleop.errors import TeleopError
from teleop.record import Array

SIDES = ("left", "right")
FINGERS = ("thumb", "index", "middle", "ring", "little")
# MediaPipe's and OpenPose's order: the wrist, then four points on each finger from its root to its tip.
HAND_POINTS = ("wrist", *(f"{finger}{joint}" for finger in FINGERS for joint in (1, 2, 3, 4)))
WRIST, KNUCKLES, TIPS = 0, (1, 5, 9, 13, 17), (4, 8, 12, 16, 20)
HAND_BONES = tuple((WRIST if point in KNUCKLES else point - 1, point) for point in range(1, len(HAND_POINTS)))
BODY_POINTS = ("hip", "neck", "left_shoulder", "right_shoulder", "left_elbow", "right_elbow")
LONGEST_S, MOST_FRAMES = 1800.0, 220_000


class Pictures(Protocol):
    """Read from disk anew at each pass, one at a time."""

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[Array]: ...


@dataclass(frozen=True)
class Episode:
    name: str
    instruction: str
    times_s: Array  # frames; rising from 0
    camera_poses: Array  # frames × 4 × 4, camera to world; x right, y down, z ahead
    intrinsics: Array  # 3 × 3, with pixel centres at whole numbers
    size: tuple[int, int]  # width, height
    hands_m: Array  # frames × SIDES × HAND_POINTS × 3; NaN where a hand was not tracked
    hand_confidence: Array  # frames × SIDES × HAND_POINTS, 0 to 1; 0 where not tracked
    frames: Pictures  # height × width × RGB
    depths_m: Pictures | None = None  # along the camera's z, at any resolution; NaN where unknown
    body_m: dict[str, Array] = field(default_factory=dict)  # some of BODY_POINTS: frames × 3
    files: tuple[Path, ...] = ()  # all that it is read from

    def __post_init__(self) -> None:
        count = len(self.times_s)
        if count < 2:
            raise TeleopError("it has fewer than two frames.")
        if not (np.diff(self.times_s) > 0).all():
            raise TeleopError(f"its time does not rise after frame {np.argmin(np.diff(self.times_s) > 0)}.")
        if self.duration_s > LONGEST_S or count > MOST_FRAMES:
            raise TeleopError(f"it is longer than {LONGEST_S / 60:.0f} minutes or {MOST_FRAMES} frames. Split it.")
        for what, pictures in (("pictures", self.frames), ("depth maps", self.depths_m)):
            if pictures is not None and len(pictures) != count:
                raise TeleopError(f"it has {len(pictures)} {what} for {count} camera poses.")
        if not np.isfinite(self.camera_poses).all():
            raise TeleopError(f"frame {np.argmin(np.isfinite(self.camera_poses).all((1, 2)))} has no camera pose.")
        if not np.isfinite(self.hands_m).any():
            raise TeleopError("neither hand is tracked in any frame.")

    @property
    def duration_s(self) -> float:
        return float(self.times_s[-1])

    def frames_at(self, times_s: Array) -> Array:
        """The index of the nearest frame to each time."""
        return np.searchsorted((self.times_s[1:] + self.times_s[:-1]) / 2, times_s)


def moved(transforms: Array, points: Array) -> Array:
    """Points (… × 3) through one 4 × 4 transform, or through one for each row of their first axis."""
    transforms = transforms.reshape(*transforms.shape[:-2], *[1] * (points.ndim - transforms.ndim + 1), 4, 4)
    return (transforms[..., :3, :3] @ points[..., None])[..., 0] + transforms[..., :3, 3]


def projected(intrinsics: Array, points_m: Array) -> Array:
    """Pixels of points in a camera's frame; NaN behind it."""
    ahead_m = np.where(points_m[..., 2:] > 1e-3, points_m[..., 2:], np.nan)
    return (points_m @ intrinsics[:2].T) / ahead_m


def resized_intrinsics(intrinsics: Array, size: tuple[float, float], new_size: tuple[int, int]) -> Array:
    x, y = np.divide(new_size, size)
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]]) @ intrinsics
