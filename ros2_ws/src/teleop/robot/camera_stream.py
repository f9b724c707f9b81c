"""Pictures from the robot's camera. We connect to it, so no port of ours is open to the network."""

import io
from collections.abc import Iterator

import av

from teleop.errors import TeleopError

_TIMEOUT_S = 2.0
_NO_BUFFERING = {"fflags": "nobuffer", "probesize": "32", "analyzeduration": "0"}
_PLACES = ("http://", "https://", "rtsp://", "tcp://", "/dev/video")


def require_stream(address: str) -> None:
    if not address.startswith(_PLACES):
        raise TeleopError(f"camera:= must start with one of {', '.join(_PLACES)}.")


def pictures(address: str) -> Iterator[bytes]:
    """JPEGs until the stream ends or breaks. Motion JPEG passes through undecoded."""
    try:
        with av.open(address, options=_NO_BUFFERING, timeout=_TIMEOUT_S) as stream:
            for packet in stream.demux(video=0) if stream.streams.video else ():
                if stream.streams.video[0].codec_context.name != "mjpeg":
                    yield from map(_jpeg, packet.decode())
                elif packet.size:
                    yield bytes(packet)
    except av.FFmpegError:
        return


def _jpeg(frame: av.VideoFrame) -> bytes:
    file = io.BytesIO()
    frame.to_image().save(file, "JPEG", quality=80)
    return file.getvalue()
