"""A sensor_msgs/CompressedImage as the bytes that ROS sends and a bag stores."""

import struct

_HEAD = struct.Struct("<4siI")  # the encapsulation, and the stamp's seconds and nanoseconds
_LENGTH = struct.Struct("<I")
_NO_FRAME_AND_JPEG = struct.pack("<I4sI8s", 1, b"", 5, b"jpeg")


def picture_message(jpeg: bytes, stamp_s: float) -> bytes:
    head = _HEAD.pack(b"\0\1\0\0", *divmod(round(stamp_s * 1e9), 10**9))
    return b"".join((head, _NO_FRAME_AND_JPEG, _LENGTH.pack(len(jpeg)), jpeg))


def stamp_of(message: bytes | memoryview) -> float:
    _, seconds, nanoseconds = _HEAD.unpack_from(message)
    return seconds + nanoseconds / 1e9


def jpeg_of(message: bytes | memoryview) -> bytes:
    at = _HEAD.size
    for _ in ("frame_id", "format"):
        at += _LENGTH.size + _LENGTH.unpack_from(message, at)[0]
        at += -at % 4
    return bytes(message[at + _LENGTH.size :][: _LENGTH.unpack_from(message, at)[0]])
