"""Reads our bags, of any release, by the names of their fields."""

import io
import struct
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import yaml
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, Metadata
from mcap.stream_reader import get_chunk_data_stream
from mcap.writer import MCAP0_MAGIC
from zstandard import ZstdError

from teleop.control.topics import Topic
from teleop.errors import TeleopError
from teleop.record import Array
from teleop.recording.description import METADATA_NAME, Description, Layout, layout_of

Columns = dict[str, Array]  # a topic's fields, each with a row a message, in the order sent

_RECORD_HEAD = struct.Struct("<BQ")  # opcode, length
_CDR_AT, _CDR_HEAD = 22, 20  # bytes of a message record before its CDR, and of that before the numbers
_LARGEST_CHUNK = 2**26  # ours hold at most about 2**20 bytes
_DAMAGE = (McapError, ZstdError, ValueError, struct.error, OverflowError, MemoryError)


@dataclass(frozen=True)
class Bag:
    description: Description
    columns: dict[Topic, Columns]
    notes: list[str]  # what could not be read


def read_bag(path: Path, wanted: Mapping[Topic, Sequence[str]]) -> Bag:
    """`path` is a bag's folder or one of its files. Each topic also has `sent_s`; a field that the bag lacks is 0."""
    try:
        return _read(path, wanted)
    except TeleopError as error:
        raise TeleopError(f"Cannot read the bag {path}: {error}") from error


def _read(path: Path, wanted: Mapping[Topic, Sequence[str]]) -> Bag:
    files, lost = _find_files(path)
    description, parts = None, defaultdict[Topic, list[Columns]](list)
    for file in map(_File, files):
        lost += [] if file.whole else [file.name]
        if file.description is None:
            continue
        description = description or file.description
        if file.description != description:
            raise TeleopError(f"{file.name} belongs to another recording than {files[0].name}.")
        for topic, names in wanted.items():
            stored = description.fields.get(topic.name, {})
            parts[topic].append(_columns(file.messages[topic.name], stored, topic, ["sent_s", *names]))
    if description is None:
        raise TeleopError("it is empty, or cut off at its start." if lost else "teleop did not record it.")
    columns = {
        topic: {name: np.concatenate([part.pop(name) for part in each]) for name in list(each[0])}
        for topic, each in parts.items()
    }
    notes = [f"Part of the bag is cut off, damaged or missing ({', '.join(lost)}); the rest is used."] if lost else []
    return Bag(description, columns, notes)


def _find_files(path: Path) -> tuple[list[Path], list[str]]:
    """In the order written; and the names of those that metadata.yaml lists in vain."""
    if not path.exists():
        raise TeleopError("there is no such folder.")
    if path.name == "metadata.yaml":
        path = path.parent
    if not path.is_dir():
        return [path], []
    files = sorted(path.glob("[!.]*.mcap"), key=lambda file: (len(file.name), file.name))
    if not files:
        raise TeleopError("it holds no .mcap file. Name a folder that record:= wrote.")
    try:
        metadata = yaml.safe_load((path / "metadata.yaml").read_bytes())["rosbag2_bagfile_information"]
        return files, [name for name in metadata["relative_file_paths"] if not (path / name).exists()]
    except (OSError, yaml.YAMLError, LookupError, TypeError):  # each file describes itself
        return files, []


class _File:
    """Read from its start, not by its index, so that all before a cut is kept. mcap's own reader makes an object of
    each message and index entry, which takes several times as long."""

    def __init__(self, path: Path) -> None:
        self.name, self.whole = path.name, True
        self.description: Description | None = None
        self.messages = defaultdict[str, list[memoryview]](list)
        self._channels: dict[int, list[memoryview]] = {}
        with path.open("rb") as file:
            if not MCAP0_MAGIC.startswith(file.read(len(MCAP0_MAGIC))):
                raise TeleopError(f"{path.name} is not an MCAP file.")
            self._read_records(file)

    def _read_records(self, file: io.BufferedReader) -> None:
        try:
            while True:
                opcode, length = _RECORD_HEAD.unpack(file.read(_RECORD_HEAD.size))
                if opcode == Opcode.DATA_END:
                    return
                if opcode in (Opcode.CHUNK, Opcode.MESSAGE) and self.description is None:
                    return  # another program's, and perhaps huge
                self._read_record(opcode, ReadDataStream(io.BytesIO(file.read(min(length, _LARGEST_CHUNK)))))
        except (*_DAMAGE, msgspec.DecodeError):
            self.whole = False

    def _read_record(self, opcode: int, body: ReadDataStream) -> None:
        if opcode == Opcode.METADATA and (record := Metadata.read(body)).name == METADATA_NAME:
            self.description = Description.decode(record.metadata.get("description", ""))
        elif opcode == Opcode.CHUNK:
            chunk = Chunk.read(body)
            if chunk.uncompressed_size > _LARGEST_CHUNK:
                raise OverflowError
            stream, size = get_chunk_data_stream(chunk, validate_crc=True)
            self._read_chunk(memoryview(stream.read(size)))

    def _read_chunk(self, chunk: memoryview) -> None:
        channels, message = self._channels, int(Opcode.MESSAGE)
        for opcode, body in _split(chunk):
            if opcode == message:
                channels.get(body[0] | body[1] << 8, []).append(body[_CDR_AT + _CDR_HEAD :])
            elif opcode == Opcode.CHANNEL:
                channel = Channel.read(ReadDataStream(io.BytesIO(body)))
                channels[channel.id] = self.messages[channel.topic]


def _split(chunk: memoryview) -> Iterator[tuple[int, memoryview]]:
    end, size = 0, len(chunk)
    while end < size:
        opcode, length = _RECORD_HEAD.unpack_from(chunk, end)
        start = end + _RECORD_HEAD.size
        end = start + length
        yield opcode, chunk[start:end]


def _columns(messages: list[memoryview], stored: Layout, topic: Topic, names: list[str]) -> Columns:
    row = np.dtype([(name, "<f8", shape) for name, shape in stored.items()])
    if not set(map(len, messages)) <= {row.itemsize}:
        raise TeleopError(f"its messages on {topic.name} do not have the size that it states.")
    rows, shapes = np.frombuffer(b"".join(messages), row, len(messages)), layout_of(topic)
    for name in names:
        if stored.get(name, shapes[name]) != shapes[name]:
            raise TeleopError(f"its {name} on {topic.name} has the shape {stored[name]}, not {shapes[name]}.")
    return {name: rows[name].copy() if name in stored else np.zeros((len(rows), *shapes[name])) for name in names}
