"""Pictures into an H.264 MP4 file."""

from pathlib import Path

import av

from teleop.errors import TeleopError
from teleop.record import Array

FPS = 25
# Written a second at a time, so that a killed run still plays; closing makes it an ordinary MP4.
_CONTAINER_OPTIONS = {"movflags": "hybrid_fragmented+frag_keyframe", "flush_packets": "1"}
_ENCODER_OPTIONS = {"preset": "superfast", "tune": "zerolatency", "crf": "23", "g": str(FPS), "threads": "1"}


class VideoWriter:
    """Each picture is shown at its own time, so that missed ones do not speed the video up.

    An existing file is replaced only when the first picture comes.
    """

    def __init__(self, path: Path, width: int, height: int) -> None:
        self.path = path.expanduser().absolute()  # FFmpeg would take a relative `a:b.mp4` for a protocol
        if self.path.suffix.lower() != ".mp4":
            raise TeleopError(f"A video's name must end in .mp4: {path}")
        try:
            self.path.open("ab").close()
        except OSError as error:
            raise TeleopError(f"Cannot write the video {path}: {error.strerror}.") from error
        self._container = av.open(str(self.path), "w", "mp4", container_options=_CONTAINER_OPTIONS)
        self._stream = self._container.add_stream("h264", FPS, _ENCODER_OPTIONS, width=width, height=height)
        self.frames, self._first, self._latest = 0, 0, -1

    @property
    def missed(self) -> int:
        """Frames between the first and the latest for which no picture came."""
        return self._latest + 1 - self._first - self.frames

    def wants(self, time_s: float) -> bool:
        """Whether a picture at this time would be a new frame."""
        return _frame_at(time_s) > self._latest

    def add(self, picture: Array, time_s: float) -> None:
        if not self.wants(time_s):
            return
        self._latest = _frame_at(time_s)
        if not self.frames:
            self._first = self._latest
        self.frames += 1
        frame = av.VideoFrame.from_ndarray(picture, "rgb24")
        frame.pts = self._latest - self._first
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        if self.frames:
            self._container.mux(self._stream.encode())
        self._container.close()
        if not self.path.stat().st_size:
            self.path.unlink()


def _frame_at(time_s: float) -> int:
    return int(time_s * FPS + 1e-6)  # the clock's rounding must not put a tick in the frame before
