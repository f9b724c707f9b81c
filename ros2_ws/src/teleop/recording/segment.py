"""One MCAP file of a bag, which is whole after every write."""

import io
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from mcap.writer import Writer

from teleop.recording.description import CONTROL_TOPICS, METADATA_NAME, TEXT_TOPICS, Description

ARRAY, TEXT, PICTURE = "std_msgs/msg/Float64MultiArray", "std_msgs/msg/String", "sensor_msgs/msg/CompressedImage"
TYPES = {topic.name: ARRAY for topic in CONTROL_TOPICS} | dict.fromkeys(TEXT_TOPICS, TEXT)
_RULE = f"\n{'=' * 80}\n"
_DEFINITIONS = {
    ARRAY: _RULE.join(
        (
            "std_msgs/MultiArrayLayout layout\nfloat64[] data",
            "MSG: std_msgs/MultiArrayLayout\nstd_msgs/MultiArrayDimension[] dim\nuint32 data_offset",
            "MSG: std_msgs/MultiArrayDimension\nstring label\nuint32 size\nuint32 stride\n",
        )
    ),
    TEXT: "string data\n",
    PICTURE: _RULE.join(
        (
            "std_msgs/Header header\nstring format\nuint8[] data",
            "MSG: std_msgs/Header\nbuiltin_interfaces/Time stamp\nstring frame_id",
            "MSG: builtin_interfaces/Time\nint32 sec\nuint32 nanosec\n",
        )
    ),
}


class Message(NamedTuple):
    time_ns: int  # since 1970
    topic: str
    cdr: bytes


class Segment:
    """Most readers refuse a file that has no index at its end. So each write puts a chunk over the old index, and a
    new index after it."""

    def __init__(self, path: Path, description: Description, types: Mapping[str, str] = TYPES) -> None:
        self.path, self.counts, self.span_ns = path, Counter[str](), (0, 0)
        self._file, self._pending, self._index = path.open("xb", buffering=0), _Pending(), b""
        self._writer = Writer(self._pending, use_summary_offsets=False)  # each `finish` would repeat them
        self._writer.start(profile="ros2")
        self._writer.add_metadata(METADATA_NAME, {"description": description.encode()})
        schemas = {
            name: self._writer.register_schema(name, "ros2msg", _DEFINITIONS[name].encode())
            for name in dict.fromkeys(types.values())
        }
        self._channels = {
            topic: self._writer.register_channel(topic, "cdr", schemas[kind], {"offered_qos_profiles": ""})
            for topic, kind in types.items()
        }

    def write(self, messages: Sequence[Message]) -> None:
        """In order of time. After an OSError the file is as it was before, and can only be closed."""
        for time_ns, topic, cdr in messages:
            self._writer.add_message(self._channels[topic], time_ns, cdr, time_ns)
        self._writer.flush()
        start, data_size = self._pending.start, len(self._pending.getvalue())
        self._writer.finish()
        written = self._pending.take(data_size)
        try:
            self._put(start, written)
        except OSError:
            self._put(start, self._index)  # needs no new space
            raise
        self._index = written[data_size:]
        first_ns, last_ns = self.span_ns if self.counts else (messages[0].time_ns, 0)
        self.span_ns = min(first_ns, messages[0].time_ns), max(last_ns, messages[-1].time_ns)
        self.counts.update(message.topic for message in messages)

    def _put(self, start: int, data: bytes) -> None:
        self._file.seek(start)
        while data:
            data = data[self._file.write(data) :]
        self._file.truncate()

    def sync(self) -> None:
        os.fdatasync(self._file.fileno())

    def close(self) -> None:
        self._file.close()
        if not self.counts:
            self.path.unlink(missing_ok=True)


class _Pending(io.BytesIO):
    """The bytes that belong in the file from `start` on."""

    start = 0

    def tell(self) -> int:
        return self.start + super().tell()

    def take(self, lasting: int) -> bytes:
        """All of them. The next ones follow the first `lasting`."""
        data = self.getvalue()
        self.start += lasting
        self.seek(0)
        self.truncate()
        return data
