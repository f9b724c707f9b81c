"""A stretch of an episode, encoded. This is the slow step, so any process may do it."""

import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np

from teleop.errors import TeleopError
from teleop.human.action import FPS
from teleop.record import Array
from teleop.recording.dataset.layout import ACTION, ENCODER, STATE, Layout, video_key
from teleop.robot.observation import STATE_NAMES, fitted

Picture = Array | bytes  # RGB or JPEG, of any size
_OPTIONS = {name: str(value) for name, value in ENCODER.items()} | {"bf": "0", "threads": "1"}
_PIXELS_A_FRAME = 16  # for the statistics


@dataclass(frozen=True)
class Part:
    folder: Path
    frames: int

    def video(self, camera: str) -> Path:
        return self.folder / f"{camera}.mp4"

    def rows(self) -> dict[str, Array]:
        """By feature; for a camera, a sample of its pixels."""
        with np.load(self.folder / "rows.npz") as rows:
            return dict(rows)


def write_part(
    scratch: Path, layout: Layout, states: Array, actions: Array, pictures: Mapping[str, Iterable[Picture]]
) -> Part:
    """Each camera gives a picture for each row of `states` and `actions`. Makes a new folder in `scratch`."""
    frames = len(states)
    if not frames or (states.shape, actions.shape) != ((frames, len(STATE_NAMES)), (frames, len(layout.action_names))):
        raise ValueError(f"States of shape {states.shape} and actions of shape {actions.shape} do not fit the layout.")
    rows: dict = {STATE: states.astype(np.float32), ACTION: actions.astype(np.float32)}
    if not all(np.isfinite(values).all() for values in rows.values()):
        raise TeleopError("A state or an action is not finite.")
    part = Part(Path(tempfile.mkdtemp(dir=scratch)).absolute(), frames)
    for camera in layout.cameras:
        rows[video_key(camera)] = _encode(part.video(camera), pictures[camera], layout.size, frames)
    np.savez(part.folder / "rows.npz", **rows)
    return part


def _encode(path: Path, pictures: Iterable[Picture], size: tuple[int, int], frames: int) -> Array:
    spots = np.random.default_rng(0).integers(size[0] * size[1], size=(frames, _PIXELS_A_FRAME))
    pixels, last = np.empty((*spots.shape, 3), np.float32), None
    converter = av.video.reformatter.VideoReformatter()
    with av.open(str(path), "w", "mp4") as container:
        stream = container.add_stream("h264", FPS, _OPTIONS, width=size[0], height=size[1])
        for index, picture in zip(range(frames), pictures, strict=True):
            if not (isinstance(picture, bytes) and picture == last):  # a slow camera's pictures repeat
                last, rgbx = picture if isinstance(picture, bytes) else None, fitted(picture, size, "RGBX")
                frame = av.VideoFrame.from_numpy_buffer(rgbx, "rgba")
                frame = converter.reformat(frame, format="yuv420p", threads=1)  # waking others costs more
            frame.pts, pixels[index] = index, rgbx.reshape(-1, 4)[spots[index], :3]
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return pixels.reshape(-1, 3) / 255
