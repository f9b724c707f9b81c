"""A table of device poses as text: its separator, its header and its numbers."""

import contextlib
import csv
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from teleop.errors import TeleopError
from teleop.human.formats.reading import check_frame_count, read_lines
from teleop.human.formats.words import words_of
from teleop.record import Array

DEVICES = ("headset", "left controller", "right controller")
DEVICE_WORDS = ({"head", "hmd", "headset", "camera"}, {"left", "l"}, {"right", "r"})
PART_WORDS = {
    **dict.fromkeys(("p", "pos", "position", "t", "translation", "loc", "location"), "position"),
    **dict.fromkeys(("q", "r", "rot", "rotation", "quat", "quaternion", "ori", "orientation"), "orientation"),
}
FILLER_WORDS = {"controller", "ctrl", "hand", "grip", "pose", "anchor", "main", "m", "dm", "cm", "mm", "in", "ft"}
TIME_WORDS = {"time", "timestamp", "stamp", "t", "seconds", "elapsed"}
POSE = (*(("position", axis) for axis in "xyz"), *(("orientation", axis) for axis in "wxyz"))
MISSING = {"", "na", "n/a", "#n/a", "null", "none", "-"}
HEADER_SEARCH_LINES, LONGEST_LINE = 50, 100_000


@dataclass(frozen=True)
class Table:
    times: Array | None  # in the file's unit
    poses: Array  # rows × DEVICES × POSE; NaN where a cell is empty
    names: dict[str, str]  # "time" and each device → the name of its first column


def read_table(path: Path) -> Table:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = [line.rstrip("\n") for line in read_lines(file)]
    header_line, separator, header = _find_header(lines)
    found = _pose_columns(header)
    for device in DEVICES:
        if missing := [" ".join(part) for part in POSE if (device, *part) not in found]:
            raise TeleopError(
                f"it has no column for the {device}'s {', '.join(missing)}. "
                "Name columns like head_pos_x, left_pos_x and right_rot_w; orientations are quaternions."
            )
    columns = [found[device, *part] for device in DEVICES for part in POSE]
    clock = [index for index, name in enumerate(header) if TIME_WORDS & set(words_of(name)) and index not in columns]
    clock.sort(key=lambda index: "delta" in header[index].lower())
    values = read_numbers(lines, header_line, separator, header, columns + clock[:1])
    check_frame_count(len(values))
    names = {device: header[found[device, "position", "x"]] for device in DEVICES}
    poses = values[:, : len(columns)].reshape(-1, len(DEVICES), len(POSE))
    return Table(values[:, -1], poses, names | {"time": header[clock[0]]}) if clock else Table(None, poses, names)


def _find_header(lines: list[str]) -> tuple[int, str, list[str]]:
    """Titles and comments may come first. The separator is the one that gives the most known names."""
    best: tuple[int, int, str, list[str]] = (0, 0, "", [])
    for index, line in enumerate(lines[:HEADER_SEARCH_LINES]):
        for separator in ",;\t| ":
            names = split_cells(line[:LONGEST_LINE].lstrip("# "), separator)
            if (count := len(_pose_columns(names))) > best[0]:
                best = count, index, separator, names
        if best[0] == len(DEVICES) * len(POSE):
            break
    if not best[0]:
        raise TeleopError("it has no header that names headset and controller columns, such as head_pos_x.")
    return best[1:]


def split_cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _pose_columns(header: list[str]) -> dict[tuple[str, str, str], int]:
    found: dict[tuple[str, str, str], int] = {}
    for index, name in enumerate(header):
        text = " ".join(word for word in words_of(name) if word not in FILLER_WORDS)
        if match := re.fullmatch(r"(\w+) (\w*?) ?([wxyz])", text.replace("center eye", "head")):
            owner, part, axis = match[1], PART_WORDS.get(match[2] or "p"), match[3]
            for device, known in zip(DEVICES, DEVICE_WORDS, strict=True):
                if owner in known and part:
                    found.setdefault((device, part, axis), index)
    return found


def read_numbers(lines: list[str], header_line: int, separator: str, header: list[str], columns: list[int]) -> Array:
    """At NumPy's speed if the cells are numbers or empty; else cell by cell, which can also say what is wrong."""
    rows = lines[header_line + 1 :]
    plain = [_plain(row, separator) for row in rows if row.strip() and not row.startswith("#")]
    if plain and max(row.count(separator) for row in plain) < len(header):
        with contextlib.suppress(ValueError):
            return np.loadtxt(plain, delimiter=separator, usecols=columns, quotechar='"', ndmin=2)
    table = []
    for number, line in enumerate(rows, header_line + 2):
        cells = split_cells(line[:LONGEST_LINE], separator)
        if line.startswith("#") or not any(map(str.isdigit, line)) or cells == header:  # also a row of units
            continue
        if any(cells[len(header) :]):
            raise TeleopError(f"line {number} has {len(cells)} cells for {len(header)} columns. Decimal commas?")
        table.append([_number(cells[c], header[c], number) if c < len(cells) else np.nan for c in columns])
    return np.array(table).reshape(-1, len(columns))


def _plain(row: str, separator: str) -> str:
    """With decimal points, and NaN in empty cells."""
    if separator != ",":
        row = row.replace(",", ".")
    if separator != " " and (2 * separator in row or row.endswith(separator)):
        row = separator.join(cell or "nan" for cell in row.split(separator))
    return row


def _number(cell: str, column: str, line: int) -> float:
    try:
        return float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        if cell.lower() in MISSING:
            return np.nan
    if ":" in cell:
        with contextlib.suppress(ValueError):
            moment = datetime.fromisoformat(cell)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    raise TeleopError(f"line {line}: {column} is {cell[:40]!r}, which is not a number.")
