"""The skeletons and the time of a NatNet frame, from version 3.0 on.

`natnet.DataFrame`, which the tests hold this equal to, makes an object of every marker: 0.7 ms for each person.
"""

import struct

import numpy as np

from teleop.record import Array

BONE = np.dtype([("id", "<u2"), ("owner", "<u2"), ("pose", "<f4", 7), ("error", "<f4"), ("flags", "<u2")])
_POINT_BYTES, _LABELLED_BYTES, _TIMECODE_BYTES = 12, 26, 8


def decode(packet: bytes, version: tuple[int, int]) -> tuple[float, dict[int, Array]]:
    """The server's time in seconds, and each skeleton's BONEs by its id. Raises ValueError or struct.error."""
    cursor = _Cursor(packet, sized=version >= (4, 1))
    for _ in range(cursor.skip_section()):  # named sets of markers
        cursor.at = packet.index(b"\0", cursor.at) + 1
        cursor.skip(cursor.number(), _POINT_BYTES)
    cursor.skip(cursor.skip_section(), _POINT_BYTES)
    cursor.skip(cursor.skip_section(), BONE.itemsize)  # rigid bodies
    skeletons = {}
    for _ in range(cursor.enter_section()):
        number, count = cursor.number(), cursor.number()
        skeletons[number] = np.frombuffer(packet, BONE, count, cursor.at)
        cursor.skip(count, BONE.itemsize)
    if cursor.sized:
        cursor.skip_section()  # assets
    cursor.skip(cursor.skip_section(), _LABELLED_BYTES)
    for _section in ("force plates", "devices"):
        for _ in range(cursor.skip_section()):
            cursor.number()
            for _channel in range(cursor.number()):
                cursor.skip(cursor.number(), 4)
    return struct.unpack_from("<d", packet, cursor.at + _TIMECODE_BYTES)[0], skeletons


class _Cursor:
    def __init__(self, packet: bytes, *, sized: bool) -> None:
        self._packet, self.sized, self.at = packet, sized, 8  # after the header and the frame's number

    def number(self) -> int:
        self.at += 4
        return struct.unpack_from("<I", self._packet, self.at - 4)[0]

    def skip(self, count: int, size: int) -> None:
        self.at += count * size

    def enter_section(self) -> int:
        count = self.number()
        self.skip(self.sized, 4)
        return count

    def skip_section(self) -> int:
        """How many items are still to be skipped: none if the section gave its size."""
        count = self.number()
        if not self.sized:
            return count
        self.skip(self.number(), 1)
        return 0
