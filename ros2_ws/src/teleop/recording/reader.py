"""Reads our bags, of any release, by the names of their fields."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml

from teleop.control.topics import Topic
from teleop.errors import TeleopError
from teleop.record import Array
from teleop.recording.description import Description, Layout, layout_of
from teleop.recording.segment_reader import NUMBERS_AT, SegmentReader

Columns = dict[str, Array]  # a topic's fields, each with a row a message, in the order sent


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
    for file in map(SegmentReader, files):
        messages: dict[str, list[bytes]] = {topic.name: [] for topic in wanted}
        for _, chunk in file.chunks():
            for name, cdr in chunk:
                if name in messages:
                    messages[name].append(bytes(cdr[NUMBERS_AT:]))  # a view would keep the chunk's pictures alive
        lost += [] if file.whole else [file.name]
        if file.description is None:
            continue
        description = description or file.description
        if file.description != description:
            raise TeleopError(f"{file.name} belongs to another recording than {files[0].name}.")
        for topic, names in wanted.items():
            stored = description.fields.get(topic.name, {})
            parts[topic].append(_columns(messages[topic.name], stored, topic, ["sent_s", *names]))
    if description is None:
        raise TeleopError("it is empty, or cut off at its start." if lost else "teleop did not record it.")
    columns = {
        topic: {name: np.concatenate([part.pop(name) for part in each]) for name in list(each[0])}
        for topic, each in parts.items()
    }
    notes = [f"Part of the bag is cut off, damaged or missing ({', '.join(lost)}); the rest is used."] if lost else []
    return Bag(description, columns, notes)


def segment_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*.mcap"), key=lambda file: (len(file.name), file.name))


def _find_files(path: Path) -> tuple[list[Path], list[str]]:
    """In the order written; and the names of those that metadata.yaml lists in vain."""
    if not path.exists():
        raise TeleopError("there is no such folder.")
    if path.name == "metadata.yaml":
        path = path.parent
    if not path.is_dir():
        return [path], []
    files = segment_files(path)
    if not files:
        raise TeleopError("it holds no .mcap file. Name a folder that record:= wrote.")
    try:
        metadata = yaml.safe_load((path / "metadata.yaml").read_bytes())["rosbag2_bagfile_information"]
        return files, [name for name in metadata["relative_file_paths"] if not (path / name).exists()]
    except (OSError, yaml.YAMLError, LookupError, TypeError):  # each file describes itself
        return files, []


def _columns(messages: list[bytes], stored: Layout, topic: Topic, names: list[str]) -> Columns:
    row = np.dtype([(name, "<f8", shape) for name, shape in stored.items()])
    if not set(map(len, messages)) <= {row.itemsize}:
        raise TeleopError(f"its messages on {topic.name} do not have the size that it states.")
    rows, shapes = np.frombuffer(b"".join(messages), row, len(messages)), layout_of(topic)
    for name in names:
        if stored.get(name, shapes[name]) != shapes[name]:
            raise TeleopError(f"its {name} on {topic.name} has the shape {stored[name]}, not {shapes[name]}.")
    return {name: rows[name].copy() if name in stored else np.zeros((len(rows), *shapes[name])) for name in names}
