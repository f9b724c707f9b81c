"""The frames of a video file."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from teleop.errors import TeleopError
from teleop.record import Array


class Video:
    """Upright, as a player shows them."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()  # FFmpeg would take a relative `a:b.mp4` for a protocol
        try:
            with av.open(str(self.path)) as container:
                stream = container.streams.video[0]
                # Phones keep frames from before a trimmed video's start, marked to be discarded.
                stamps = [packet.pts for packet in container.demux(stream) if packet.size and not packet.is_discard]
                tick_s, rate_hz = float(stream.time_base or 0), float(stream.average_rate or 30)
        except (av.FFmpegError, IndexError) as error:
            raise TeleopError(f"{path.name} is not a video that can be read.") from error
        ticks = sorted(stamp for stamp in stamps if stamp is not None)
        stamped = len(set(ticks)) == len(stamps)
        self.times_s = (np.array(ticks) - ticks[:1]) * tick_s if stamped else np.arange(len(stamps)) / rate_hz
        self.size: tuple[int, int] = next(iter(self)).shape[1::-1]

    def __len__(self) -> int:
        return len(self.times_s)

    def __iter__(self) -> Iterator[Array]:
        count = 0
        try:
            with av.open(str(self.path)) as container:
                for frame in container.decode(video=0):
                    count += 1
                    yield np.ascontiguousarray(np.rot90(frame.to_ndarray(format="rgb24"), frame.rotation // 90))
        except av.FFmpegError as error:
            raise TeleopError(f"{self.path.name} is damaged at frame {count}.") from error
        if count < max(len(self), 1):
            raise TeleopError(f"{self.path.name} is damaged: only {count} of its frames can be read.")
