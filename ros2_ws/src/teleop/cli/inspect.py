"""`teleop inspect FILE`: what the reader understood."""

import argparse
import json
from pathlib import Path
from typing import Any

from teleop.errors import TeleopError
from teleop.human.formats import Reading, ReadOptions, add_read_arguments, read_motion


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="a .bvh, .npz, .npy, .pt or .csv motion file")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--draw", type=Path, metavar="OUT.png", help="draw six poses, with each segment's axes")
    add_read_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.draw and arguments.draw.suffix.lower() != ".png":
        raise TeleopError(f"--draw writes a PNG image, so its name must end in .png: {arguments.draw}")
    reading = read_motion(arguments.file, ReadOptions.from_arguments(arguments))
    if arguments.draw:
        from teleop.human.drawing import draw_clip  # Pillow is slow to import

        arguments.draw.parent.mkdir(parents=True, exist_ok=True)
        draw_clip(reading.clip, f"{arguments.file.name} ({reading.format})").save(arguments.draw)
    summary = summarise(reading)
    print(json.dumps(summary, indent=2) if arguments.json else _as_text(summary))
    return 0


def summarise(reading: Reading) -> dict[str, Any]:
    clip = reading.clip
    return {
        "format": reading.format,
        "frames": clip.frames,
        "fps": round(clip.fps, 3),
        "seconds": round(clip.seconds, 3),
        "head_height_m": round(clip.head_height_m, 3),
        "up_axis": reading.up_axis,
        "unit_m": float(f"{reading.unit_m:.4g}"),
        "has_body": clip.has_body,
        "bones": reading.bones,
        "notes": list(reading.notes),
    }


def _as_text(summary: dict[str, Any]) -> str:
    lines = [f"{key:<16}{value}" for key, value in summary.items() if key not in ("bones", "notes")]
    lines += [f"  {joint:<16}← {bone!r}" for joint, bone in summary["bones"].items()]
    return "\n".join(lines + [f"Note: {note}." for note in summary["notes"]])
