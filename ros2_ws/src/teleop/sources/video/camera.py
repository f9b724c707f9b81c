"""The newest picture from a webcam or a stream, which is opened again whenever it is lost."""

import math
import re
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

import av
from av.format import Flags

from teleop.errors import TeleopError
from teleop.record import Array
from teleop.sources.video.frames import upright

_STREAMS, _DEVICES = ("http://", "https://", "rtsp://", "tcp://"), ("/dev/video", "/dev/v4l/")
_OPTIONS = {"fflags": "nobuffer", "probesize": "32", "analyzeduration": "0", "video_size": "640x480"}
_TIMEOUTS_S, _RETRY_S = (5.0, 2.0), 0.5  # to open, and to read
_CLOCK_DRIFT = 0.002
_PACE_S, _FASTEST_PACE, _UNTIMED_HZ, _RUSHED_S = 0.5, 1.3, 100, 3.0
_RECORDING = "it is a recording, not a live stream: download it, and give its path"


def camera_address(text: str) -> str | None:
    """None for what must be a file."""
    if text.lower() == "webcam" or re.fullmatch(r"[0-9]{1,2}", text):
        return f"/dev/video{text if text.isdigit() else 0}"
    if text.lower().startswith(_STREAMS + _DEVICES):
        return re.sub(r"^\w+://", lambda scheme: scheme[0].lower(), text)
    if re.match(r"\w+://", text):
        raise TeleopError(f"A stream's address must start with one of {', '.join(_STREAMS)}.")
    return None


class Camera:
    def __init__(self, address: str, say: Callable[[str], None]) -> None:
        self._address, self._say, self._device = address, say, address.startswith(_DEVICES)
        self.name = re.sub(r"(?<=://)[^/]*@|\?.*", "", address)  # without a password
        if self._device and not Path(address).exists():
            others = ", ".join(sorted(map(str, Path("/dev").glob("video*")))) or "none"
            raise TeleopError(f"There is no camera {address}. This computer has: {others}.")
        self._newest: tuple[float, av.VideoFrame | bytes] | None = None
        self._arrived, self._closed = threading.Condition(), threading.Event()
        self._jpeg = av.CodecContext.create("mjpeg", "r")
        self._jpeg.thread_count = 1

    def start(self) -> None:
        threading.Thread(target=self._keep_reading, daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def take(self, timeout_s: float) -> tuple[float, Array] | None:
        """A picture not taken before, and its capture time on the monotonic clock."""
        with self._arrived:
            newest, self._newest = self._arrived.wait_for(lambda: self._newest, timeout_s), None
        if newest is None:
            return None
        capture_s, frame = newest
        try:
            return capture_s, upright(self._jpeg.decode(av.Packet(frame))[0] if isinstance(frame, bytes) else frame)
        except (av.FFmpegError, IndexError):  # one broken JPEG
            return None

    def _keep_reading(self) -> None:
        told = ""
        while not self._closed.is_set():
            cause = "no more pictures"
            try:
                for newest in self._read():
                    with self._arrived:
                        self._newest = newest
                        self._arrived.notify()
                    if told != "open":
                        told = "open"
                        self._say(f"The camera {self.name} is open.")
            except (av.FFmpegError, OSError) as error:
                cause = error.strerror or cause
            if told != "lost" and not self._closed.is_set():
                told = "lost"
                self._say(f"No pictures from {self.name} ({cause}). Trying again.")
            self._closed.wait(_RETRY_S)

    def _read(self) -> Iterator[tuple[float, av.VideoFrame | bytes]]:
        kind = "v4l2" if self._device else None
        with av.open(self._address, "r", kind, options=_OPTIONS, timeout=_TIMEOUTS_S) as stream:
            if (stream.size or 0) > 0 and stream.format.name != "mpjpeg":  # some such cameras claim a length
                raise OSError(0, _RECORDING)
            # FFmpeg makes up the times of a bare stream.
            timed = Flags.no_timestamps not in Flags(stream.format.flags) and "pipe" not in stream.format.name
            clock, pace = StreamClock(), Pace()
            for packet in stream.demux(video=0) if stream.streams.video else ():
                if self._closed.is_set():
                    return
                for stream_s, picture in _pictures(packet, stream.streams.video[0].codec_context.name):
                    now_s, stream_s = time.monotonic(), stream_s if timed else None
                    capture_s = clock.capture_s(stream_s, now_s)
                    if pace.is_lifelike(stream_s, now_s):
                        yield capture_s, picture


def _pictures(packet: av.Packet, codec: str) -> list[tuple[float | None, av.VideoFrame | bytes]]:
    """With their times in the stream. A JPEG is decoded only if it is used."""
    if codec == "mjpeg":
        stream_s = None if packet.pts is None else float(packet.pts * packet.time_base)
        return [(stream_s, bytes(packet))] if packet.size else []
    try:
        return [(frame.time, frame) for frame in packet.decode()]
    except av.InvalidDataError:  # until the first key frame
        return []


class StreamClock:
    """A picture that took longer to come than the quickest did is that much older than it seems."""

    def __init__(self) -> None:
        self._least_delay_s, self._last_s, self._stream_s = math.inf, 0.0, -math.inf

    def capture_s(self, stream_s: float | None, now_s: float) -> float:
        if stream_s is None:
            return now_s
        allowed_s = self._least_delay_s + _CLOCK_DRIFT * (now_s - self._last_s)
        self._least_delay_s = min(now_s - stream_s, allowed_s if stream_s >= self._stream_s else math.inf)
        self._last_s, self._stream_s = now_s, stream_s
        return stream_s + self._least_delay_s


class Pace:
    """Tells a camera from a recording of unknown length, which comes as fast as it downloads."""

    def __init__(self) -> None:
        self._recent = deque[tuple[float, float]]()  # our time and the stream's
        self._count, self._lifelike_s = 0, math.inf

    def is_lifelike(self, stream_s: float | None, now_s: float) -> bool:
        """Raises OSError if it has not been for longer than a live server's opening burst takes."""
        recent, self._count = self._recent, self._count + 1
        recent.append((now_s, self._count / _UNTIMED_HZ if stream_s is None else stream_s))
        while len(recent) > 1 and recent[1][0] <= now_s - _PACE_S:
            recent.popleft()
        waited_s, played_s = now_s - recent[0][0], recent[-1][1] - recent[0][1]
        lifelike = waited_s >= _PACE_S and played_s < _FASTEST_PACE * waited_s
        self._lifelike_s = now_s if lifelike else min(self._lifelike_s, now_s)
        if now_s - self._lifelike_s > _RUSHED_S:
            raise OSError(0, _RECORDING)
        return lifelike
