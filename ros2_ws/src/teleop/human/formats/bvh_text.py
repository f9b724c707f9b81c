"""BVH's syntax and its forward kinematics."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from teleop.errors import TeleopError
from teleop.human.formats.reading import check_frame_count, checked_frames, read_lines
from teleop.human.formats.rig import Rig
from teleop.record import Array

MAX_BONES, MAX_DEPTH, MAX_HEADER_CHARACTERS = 1000, 100, 2**20
MOTION = re.compile(r"\bMOTION\s+Frames\s*:\s*(\d{1,15})\s+Frame\s*Time\s*:\s*(\S+)", re.IGNORECASE)
STATEMENT = re.compile(
    r"\b(?:ROOT|JOINT)[ \t]+(?P<bone>[^\n{]*)|(?P<site>\bEnd\s+Site)[^\n{]*|(?P<open>\{)|(?P<close>\})"
    r"|\bOFFSET\s+(?P<offset>\S+\s+\S+\s+[^\s}]+)|\bCHANNELS\s+\d+(?P<channels>(?:\s+[XYZ](?:position|rotation|scale))*)",
    re.IGNORECASE,
)


@dataclass
class Bone:
    name: str
    parent: int
    offset: Array = field(default_factory=lambda: np.zeros(3))
    channels: list[tuple[str, int, int]] = field(default_factory=list)  # kind, axis, column


@dataclass(frozen=True)
class Bvh:
    bones: list[Bone]
    values: Array  # frames × channels
    frame_time_s: float

    def pose(self, rows: Array | slice, wanted: list[int] | None = None) -> Rig:
        """The `wanted` bones (all by default) in those frames. Other bones are computed only on the way to them."""
        wanted = list(range(len(self.bones))) if wanted is None else wanted
        columns = np.ascontiguousarray(self.values[rows].T)
        frames = columns.shape[1]
        # Frames lie last and axes first, so that each step is a few operations on contiguous rows.
        poses = {-1: (np.zeros((3, frames)), np.repeat(np.eye(3)[..., None], frames, axis=2))}

        def solve(index: int) -> tuple[Array, Array]:
            if index not in poses:
                poses[index] = _step(self.bones[index], *solve(self.bones[index].parent), columns)
            return poses[index]

        positions, axes = (np.array(part) for part in zip(*map(solve, wanted), strict=True))
        names, parents = [self.bones[index].name for index in wanted], [self.bones[index].parent for index in wanted]
        return Rig(names, parents, positions.transpose(2, 0, 1), axes.transpose(3, 0, 2, 1))


def _step(bone: Bone, origin: Array, parent_axes: Array, columns: Array) -> tuple[Array, Array]:
    offset, axes = list(bone.offset), parent_axes.copy()
    for kind, axis, column in bone.channels:
        if kind == "position":
            offset[axis] = columns[column]
        elif kind == "rotation":
            angle_rad, a, b = np.radians(columns[column]), (axis + 1) % 3, (axis + 2) % 3
            cos, sin = np.cos(angle_rad), np.sin(angle_rad)
            axes[a], axes[b] = cos * axes[a] + sin * axes[b], cos * axes[b] - sin * axes[a]
    return origin + sum(parent_axes[axis] * offset[axis] for axis in range(3)), axes


def parse(path: Path) -> Bvh:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(MAX_HEADER_CHARACTERS)
        if not (motion := MOTION.search(text)):
            raise TeleopError("it has no MOTION section with `Frames:` and `Frame Time:`. Is it a whole BVH file?")
        check_frame_count(stated := int(motion[1]))
        bones = _hierarchy(text[: motion.start()])
        lines = (text[motion.end() :] + file.readline()).splitlines() + read_lines(file)
    channels = sum(len(bone.channels) for bone in bones)
    values = _rows(lines, channels, first_line=text.count("\n", 0, motion.end()) + 1)
    if len(values) < stated - 1:  # some exporters count one frame too many
        raise TeleopError(f"it is cut short: it states {stated} frames and holds {len(values)}.")
    values = checked_frames(values, "MOTION", channels)
    _check_no_frame_is_lost(values)
    _make_positions_absolute(bones, values)
    return Bvh(bones, values, _number(motion[2]))


def _hierarchy(text: str) -> list[Bone]:
    bones: list[Bone] = []
    open_bones, column = [-1], 0
    for statement in STATEMENT.finditer(text):
        kind = statement.lastgroup
        if kind == "bone" or (kind == "site" and bones):
            name = statement["bone"].strip() if kind == "bone" else f"{bones[open_bones[-1]].name} end"
            bones.append(Bone(name, open_bones[-1]))
        elif not bones or (kind == "close" and len(open_bones) == 1):
            raise TeleopError(f"line {text.count(chr(10), 0, statement.end()) + 1}: this lies outside any ROOT.")
        elif kind == "open":
            open_bones.append(len(bones) - 1)
        elif kind == "close":
            open_bones.pop()
        elif kind == "offset":
            bones[open_bones[-1]].offset = np.array([_number(word) for word in statement["offset"].split()])
        else:
            for word in statement["channels"].lower().split():
                bones[open_bones[-1]].channels.append((word[1:], "xyz".index(word[0]), column))
                column += 1
        if len(bones) > MAX_BONES or len(open_bones) > MAX_DEPTH:
            raise TeleopError(f"its rig is past the limit of {MAX_BONES} bones, {MAX_DEPTH} deep.")
    if len(open_bones) > 1 or not column:
        raise TeleopError("its HIERARCHY has no channels, or lacks a closing brace.")
    return bones


def _number(word: str) -> float:
    try:
        if abs(number := float(word.replace(",", "."))) < 1e12:
            return number
    except ValueError:
        pass
    raise TeleopError(f"{word[:40]!r} in its header is not a usable number.")


def _rows(lines: list[str], channels: int, first_line: int) -> Array:
    reason = ""
    if not any(map(str.strip, lines)):
        return np.empty((0, channels))
    try:
        values = np.loadtxt((line.replace(",", ".") for line in lines), ndmin=2, comments=None)
        if values.shape[1] == channels:
            return values
    except ValueError as error:
        reason = str(error)
    for number, line in enumerate(lines, first_line):
        if (count := len(line.split())) not in (0, channels):
            raise TeleopError(f"line {number} has {count} values for {channels} channels. Is the file cut short?")
    raise TeleopError(f"its MOTION section is not all numbers: {reason[:200]}")


def _check_no_frame_is_lost(values: Array) -> None:
    """Capture software writes zeros while it has no performer. Played, they would throw the body to the origin."""
    after_a_pose = np.flatnonzero(~values[1:].any(1))
    if (sudden := np.abs(values[after_a_pose]).max(1) > 30).any():
        raise TeleopError(f"frame {after_a_pose[sudden][0] + 1} is all zeros. Fill the gaps or cut them out.")


def _make_positions_absolute(bones: list[Bone], values: Array) -> None:
    """Position channels replace a bone's offset. A few exporters add them to it instead, and they then lie near 0."""
    pairs = [
        (column, bone.offset[axis])
        for bone in bones
        for kind, axis, column in bone.channels
        if kind == "position" and bone.parent >= 0 and abs(bone.offset[axis]) > 1e-3
    ]
    if len(pairs) > 6 and np.median([abs(values[-1, column] / offset) for column, offset in pairs]) < 0.2:
        for column, offset in pairs:
            values[:, column] += offset
