"""Writes a rosbag2 that is complete after every write, however the process ends."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import yaml

from teleop.control import topics
from teleop.errors import TeleopError
from teleop.recording.description import FORMAT_VERSION, METADATA_NAME, Description, todays_layouts
from teleop.recording.segment import ARRAY, PICTURE, TYPES, Message, Segment

SEGMENT_S = 300.0  # a file's index is held in memory, so a long bag is many files
_ROSBAG2_VERSION = 8


class BagWriter:
    def __init__(
        self, folder: Path, model_sha256: str, robot: str, cameras: Sequence[str] = (), *, scene: bool = False
    ) -> None:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise TeleopError(f"{folder} is already in use, and a bag is never overwritten. Record to a new folder.")
        self.folder, self.counts = folder, Counter[str]()
        self._epoch_ns = time.time_ns() - time.monotonic_ns()  # taken once, since the wall clock may be set
        layouts = todays_layouts(scene=scene)
        self._types = dict.fromkeys(layouts, ARRAY) | TYPES | {topics.camera(name): PICTURE for name in cameras}
        self._description = Description(FORMAT_VERSION, model_sha256, robot, time.time_ns(), layouts)
        self._files: dict[str, tuple[int, int, int]] = {}  # the first time, the last, and the number of messages
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._segment = self._next_segment()
        except OSError as error:
            raise TeleopError(f"Cannot record to {folder}: {error.strerror}.") from error

    def write(self, heard: Iterable[tuple[float, str, bytes]]) -> None:
        """Each is a time on the monotonic clock, a topic and its message. After an OSError, close the bag."""
        messages = sorted(Message(self._epoch_ns + round(time_s * 1e9), topic, cdr) for time_s, topic, cdr in heard)
        if not messages:
            return
        if self._segment.counts and messages[0].time_ns - self._segment.span_ns[0] >= SEGMENT_S * 1e9:
            self._segment.close()
            self._segment = self._next_segment()
        self._segment.write(messages)
        self._files[self._segment.path.name] = (*self._segment.span_ns, self._segment.counts.total())
        self.counts.update(message.topic for message in messages)
        self._write_metadata()

    def sync(self) -> None:
        """Waits until the disk has the newest file."""
        self._segment.sync()

    def close(self) -> None:
        self._segment.close()

    def discard(self) -> None:
        """Leaves the folder as empty as it was."""
        self.close()
        for name in (*self._files, "metadata.yaml"):
            (self.folder / name).unlink(missing_ok=True)

    def _next_segment(self) -> Segment:
        return Segment(self.folder / f"{self.folder.name}_{len(self._files)}.mcap", self._description, self._types)

    def _write_metadata(self) -> None:
        text = yaml.dump({"rosbag2_bagfile_information": self._metadata()}, Dumper=yaml.CSafeDumper, sort_keys=False)
        partial = self.folder / ".metadata.partial"
        try:
            partial.write_text(text)
            partial.replace(self.folder / "metadata.yaml")
        except OSError:
            partial.unlink(missing_ok=True)
            raise

    def _metadata(self) -> dict[str, Any]:
        firsts_ns, lasts_ns, counts = zip(*self._files.values(), strict=True)
        return {
            "version": _ROSBAG2_VERSION,
            "storage_identifier": "mcap",
            **_extent(min(firsts_ns), max(lasts_ns), sum(counts)),
            "topics_with_message_count": [
                {"topic_metadata": _topic_metadata(topic, kind), "message_count": self.counts[topic]}
                for topic, kind in self._types.items()
            ],
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": list(self._files),
            "files": [{"path": name, **_extent(*extent)} for name, extent in self._files.items()],
            "custom_data": {METADATA_NAME: self._description.encode()},
            "ros_distro": "jazzy",
        }


def _extent(first_ns: int, last_ns: int, count: int) -> dict[str, Any]:
    return {
        "starting_time": {"nanoseconds_since_epoch": first_ns},
        "duration": {"nanoseconds": last_ns - first_ns},
        "message_count": count,
    }


def _topic_metadata(topic: str, kind: str) -> dict[str, str]:
    unstated = dict.fromkeys(("offered_qos_profiles", "type_description_hash"), "")
    return {"name": topic, "type": kind, "serialization_format": "cdr", **unstated}
