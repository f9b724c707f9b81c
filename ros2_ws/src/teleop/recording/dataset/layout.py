"""A dataset's features. LeRobot merges two datasets only if these are equal."""

import re
from dataclasses import dataclass
from typing import Any

from teleop.errors import TeleopError
from teleop.human.action import ACTION_NAMES, FPS
from teleop.robot.observation import IMAGE_SIZE, STATE_NAMES

STATE, ACTION = "observation.state", "action"
INDICES = ("frame_index", "episode_index", "index", "task_index")
# Training reads frames at random, so every second one is a key frame, as in LeRobot's own videos.
ENCODER: dict[str, Any] = {"g": 2, "crf": 23, "preset": "superfast"}


@dataclass(frozen=True)
class Layout:
    action_names: tuple[str, ...] = ACTION_NAMES
    cameras: tuple[str, ...] = ("head",)
    size: tuple[int, int] = IMAGE_SIZE

    def __post_init__(self) -> None:
        for camera in self.cameras:
            if not re.fullmatch(r"[\w-]+", camera):  # it names a folder
                raise TeleopError(f"A camera's name may have only letters, digits, _ and -, not {camera!r}.")

    def features(self) -> dict[str, dict[str, Any]]:
        vectors = {STATE: STATE_NAMES, ACTION: self.action_names}
        scalars = {"timestamp": "float32"} | dict.fromkeys(INDICES, "int64")
        return (
            {key: {"dtype": "float32", "shape": [len(names)], "names": names} for key, names in vectors.items()}
            | {video_key(camera): self._video_feature() for camera in self.cameras}
            | {key: {"dtype": dtype, "shape": [1], "names": None} for key, dtype in scalars.items()}
        )

    def _video_feature(self) -> dict[str, Any]:
        width, height = self.size
        video = {"height": height, "width": width, "codec": "h264", "pix_fmt": "yuv420p", "fps": FPS, "channels": 3}
        video |= ENCODER | {"fast_decode": 0, "video_backend": "pyav", "extra_options": {}}
        info = {f"video.{name}": value for name, value in video.items()} | {"has_audio": False, "is_depth_map": False}
        return {"dtype": "video", "shape": [height, width, 3], "names": ["height", "width", "channels"], "info": info}


def video_key(camera: str) -> str:
    return f"observation.images.{camera}"
