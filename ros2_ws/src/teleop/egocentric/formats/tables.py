"""Camera poses and key points, from tables of text or from NumPy arrays, in the file's own units and axes."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from teleop.egocentric.episode import BODY_POINTS, FINGERS, HAND_POINTS, MOST_FRAMES, SIDES
from teleop.errors import TeleopError
from teleop.human.formats.reading import check_size, read_lines
from teleop.human.formats.table import (
    FILLER_WORDS,
    HEADER_SEARCH_LINES,
    LONGEST_LINE,
    PART_WORDS,
    TIME_WORDS,
    read_numbers,
    split_cells,
)
from teleop.human.formats.words import words_of
from teleop.record import Array

_FILLERS = FILLER_WORDS | {"camera", "cam", "finger", "point", "keypoint", "kp", "landmark", "joint"}
_SYNONYMS = {"l": "left", "r": "right", "pinky": "little", "conf": "confidence", "score": "confidence"}
_JOINTS = {"thumb": ("cmc", "mcp", "ip", "tip")} | dict.fromkeys(FINGERS[1:], ("mcp", "pip", "dip", "tip"))
_POINT_NAMES = (
    {str(index): name for index, name in enumerate(HAND_POINTS)}
    | {" ".join(words_of(name)): name for name in HAND_POINTS}
    | {f"{finger} {joint}": f"{finger}{n}" for finger in FINGERS for n, joint in enumerate(_JOINTS[finger], 1)}
)


@dataclass(frozen=True)
class Track:
    values: Array  # camera: rows × 4 × 4; hands: rows × SIDES × HAND_POINTS × (x, y, z, confidence)
    clocks: dict[str, Array] = field(default_factory=dict)  # "time", "frame"
    body: dict[str, Array] = field(default_factory=dict)


def read_camera(path: Path) -> Track:
    if path.suffix.lower() == ".npy":
        track = Track(_array(path, "frames × 4 × 4", (4, 4), (3, 4)))
    else:
        columns = _columns(path, _camera_column, "time, x, y, z, qw, qx, qy, qz")
        filled = ~np.isnan(list(columns.values())).all(0)  # a spreadsheet's blank rows are all separators
        columns = {name: values[filled] for name, values in columns.items()}
        if not np.isfinite(times := columns.get("time", np.zeros(1))).all():
            raise TeleopError(f"{path.name}: frame {np.isfinite(times).argmin()} has no time.")
        quaternions = _stacked(columns, ["qw", "qx", "qy", "qz"], path)
        if (bad := ~(np.abs(np.linalg.norm(quaternions, axis=1) - 1) < 0.05)).any():
            raise TeleopError(f"{path.name}: frame {bad.argmax()} has no unit quaternion. Cut out untracked frames.")
        turns = Rotation.from_quat(quaternions, scalar_first=True).as_matrix()
        track = Track(np.dstack([turns, _stacked(columns, ["x", "y", "z"], path)]), _clocks(columns))
    poses = np.tile(np.eye(4), (len(track.values), 1, 1))
    poses[:, :3] = track.values[:, :3]
    if (bad := ~np.isfinite(poses).all((1, 2))).any():
        raise TeleopError(f"{path.name}: frame {bad.argmax()} has no position. Cut out untracked frames.")
    turns = poses[:, :3, :3]
    if not np.allclose(turns @ turns.transpose(0, 2, 1), np.eye(3), atol=0.02) or track.values[:, 3:, :3].any():
        raise TeleopError(f"{path.name}: poses must be a rotation with the position in the last column.")
    return Track(poses, track.clocks)


def read_hands(path: Path) -> Track:
    if path.suffix.lower() == ".npy":
        points = _array(path, "frames × 2 × 21 × 3", (2, 21, 3), (2, 21, 4))
        return Track(np.concatenate([points, np.ones_like(points[..., :1])], -1)[..., :4])
    columns = _columns(path, _hand_column, "time, left_0_x, left_0_y, left_0_z, …, right_20_z")
    rows = len(next(iter(columns.values())))
    values = np.full((rows, len(SIDES), len(HAND_POINTS), 4), np.nan)
    for side, hand in zip(SIDES, values.transpose(1, 2, 0, 3), strict=True):
        if any(f"{side}_{name}_x" in columns for name in HAND_POINTS):
            for name, point in zip(HAND_POINTS, hand, strict=True):
                point[:, :3] = _stacked(columns, [f"{side}_{name}_{axis}" for axis in "xyz"], path)
                point[:, 3] = columns.get(f"{side}_{name}_confidence", columns.get(f"{side}_confidence", 1))
            if (blank := np.isnan(hand[..., :3]).all(1).any(1)).any() and not blank.all():
                raise TeleopError(f"{path.name} has an empty column for {side}_{blank.argmax()}. A hand needs all 21.")
    body = {n: _stacked(columns, [f"{n}_{axis}" for axis in "xyz"], path) for n in BODY_POINTS if f"{n}_x" in columns}
    return Track(values, _clocks(columns), body)


def _array(path: Path, wanted: str, *shapes: tuple[int, ...]) -> Array:
    try:
        array = np.load(path, mmap_mode="r")
    except (ValueError, EOFError) as error:
        raise TeleopError(f"{path.name} is not an array of numbers.") from error
    if array.shape[1:] not in shapes or array.dtype.kind not in "fiu" or not 0 < len(array) <= MOST_FRAMES:
        raise TeleopError(f"{path.name} should be {wanted} numbers, but has the shape {array.shape}.")
    return array.astype(float)


def _columns(path: Path, name_of: Callable[[list[str]], str | None], example: str) -> dict[str, Array]:
    """By our names. Titles may come first; the header and its separator are those with the most known names."""
    check_size(path.stat().st_size, f"{path.name} is")
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = [line.rstrip("\n") for line in read_lines(file)]
    best: tuple[dict[str, int], int, str, list[str]] = ({}, 0, "", [])
    for number, line in enumerate(lines[:HEADER_SEARCH_LINES]):
        for separator in ",;\t| " if re.search("[xX]", line) else "":
            header = split_cells(line[:LONGEST_LINE].lstrip("# "), separator)
            names = [name_of(words) or _clock_column(words) for words in map(words_of, header)]
            if len(found := {name: names.index(name) for name in names if name}) > len(best[0]):
                best = found, number, separator, header
    found, number, separator, header = best
    if len(found) < 3:
        raise TeleopError(f"{path.name} has no header that names its columns, such as: {example}")
    try:
        numbers = read_numbers(lines, number, separator, header, list(found.values()))
    except TeleopError as error:
        raise TeleopError(f"{path.name}: {error}") from error
    if not len(numbers):
        raise TeleopError(f"{path.name} has no rows.")
    return dict(zip(found, numbers.T, strict=True))


def _clock_column(words: list[str]) -> str | None:
    if words[:1] == ["frame"] and set(words[1:]) <= {"index", "id", "idx", "number", "no"}:
        return "frame"
    return "time" if TIME_WORDS & set(words) and "delta" not in words else None


def _camera_column(words: list[str]) -> str | None:
    match = re.fullmatch(r"(\w*?) ?([wxyz])", " ".join(word for word in words if word not in _FILLERS))
    if not match or not (part := PART_WORDS.get(match[1] or "p")):
        return None
    return match[2] if part == "position" and match[2] != "w" else f"q{match[2]}"


def _hand_column(words: list[str]) -> str | None:
    words = [str(int(w)) if w.isdigit() else _SYNONYMS.get(w, w) for w in words if w not in _FILLERS]
    parts = [word for word in words if word in ("x", "y", "z", "confidence")]
    if len(parts) != 1:
        return None
    rest = [word for word in words if word not in parts and PART_WORDS.get(word) != "position"]
    if "_".join(rest) in BODY_POINTS or (len(rest) == 1 and rest[0] in SIDES):
        return "_".join(rest + parts)
    if rest and rest[0] in SIDES and (point := _POINT_NAMES.get(" ".join(rest[1:]))):
        return f"{rest[0]}_{point}_{parts[0]}"
    return None


def _clocks(columns: dict[str, Array]) -> dict[str, Array]:
    return {name: columns[name] for name in ("time", "frame") if name in columns}


def _stacked(columns: dict[str, Array], names: list[str], path: Path) -> Array:
    if missing := [name for name in names if name not in columns]:
        raise TeleopError(f"{path.name} has no column {', '.join(missing)}.")
    return np.stack([columns[name] for name in names], -1)
