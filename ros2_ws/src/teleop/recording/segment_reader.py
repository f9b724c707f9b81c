"""Reads one MCAP file of a bag, a chunk at a time."""

import io
import struct
from collections.abc import Iterator
from pathlib import Path

import msgspec
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, Metadata
from mcap.stream_reader import get_chunk_data_stream
from mcap.writer import MCAP0_MAGIC
from zstandard import ZstdError

from teleop.errors import TeleopError
from teleop.recording.description import METADATA_NAME, Description

NUMBERS_AT = 20  # bytes of a control message's CDR before its numbers
Messages = list[tuple[str, memoryview]]  # each a topic and its CDR

_RECORD_HEAD = struct.Struct("<BQ")  # opcode, length
_CDR_AT = 22  # bytes of a message record before its CDR
_LARGEST_CHUNK = 2**26  # ours hold about 2**20 bytes, and one picture more
_DAMAGE = (McapError, ZstdError, ValueError, struct.error, OverflowError, MemoryError, msgspec.DecodeError)


class SegmentReader:
    """Read from its start, not by its index, so that all before a cut is kept. mcap's own reader makes an object of
    each message and index entry, which takes several times as long."""

    def __init__(self, path: Path) -> None:
        self.path, self.name, self.whole = path, path.name, True
        self.description: Description | None = None  # known before the first chunk comes
        self._topics: dict[int, str] = {}

    def chunks(self, start: int = 0) -> Iterator[tuple[int, Messages]]:
        """Each with where it starts, from which a later call may go on."""
        with self.path.open("rb") as file:
            if not MCAP0_MAGIC.startswith(file.read(len(MCAP0_MAGIC))):
                raise TeleopError(f"{self.name} is not an MCAP file.")
            file.seek(max(start, file.tell()))
            try:
                yield from self._read_records(file)
            except _DAMAGE:
                self.whole = False

    def _read_records(self, file: io.BufferedReader) -> Iterator[tuple[int, Messages]]:
        while True:
            start = file.tell()
            opcode, length = _RECORD_HEAD.unpack(file.read(_RECORD_HEAD.size))
            if opcode == Opcode.DATA_END:
                return
            if opcode in (Opcode.CHUNK, Opcode.MESSAGE) and self.description is None:
                return  # another program's, and perhaps huge
            body = ReadDataStream(io.BytesIO(file.read(min(length, _LARGEST_CHUNK))))
            if opcode == Opcode.METADATA and (record := Metadata.read(body)).name == METADATA_NAME:
                self.description = Description.decode(record.metadata.get("description", ""))
            elif opcode == Opcode.CHUNK:
                yield start, self._read_chunk(Chunk.read(body))

    def _read_chunk(self, chunk: Chunk) -> Messages:
        if chunk.uncompressed_size > _LARGEST_CHUNK:
            raise OverflowError
        stream, size = get_chunk_data_stream(chunk, validate_crc=True)
        messages, topics, message = [], self._topics, int(Opcode.MESSAGE)
        for opcode, body in _split(memoryview(stream.read(size))):
            if opcode == message:
                messages.append((topics.get(body[0] | body[1] << 8, ""), body[_CDR_AT:]))
            elif opcode == Opcode.CHANNEL:
                channel = Channel.read(ReadDataStream(io.BytesIO(body)))
                topics[channel.id] = channel.topic
        return messages


def _split(chunk: memoryview) -> Iterator[tuple[int, memoryview]]:
    end, size = 0, len(chunk)
    while end < size:
        opcode, length = _RECORD_HEAD.unpack_from(chunk, end)
        start = end + _RECORD_HEAD.size
        end = start + length
        yield opcode, chunk[start:end]
