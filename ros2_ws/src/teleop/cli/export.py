"""`teleop export`: recorded episodes as a LeRobot dataset, or a checkpoint as a model file."""

import argparse
import json
import sys
import time
from collections import Counter
from pathlib import Path

from teleop.errors import FAILURE_PREFIX, TeleopError, import_extra


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources", nargs="+", type=Path, metavar="SOURCE",
        help="folders of episodes, or single episodes; or one training run's folder or checkpoint file",
    )  # fmt: skip
    parser.add_argument("-o", "--output", type=Path, required=True, help="a new folder for a dataset, or MODEL.onnx")
    parser.add_argument("--json", action="store_true", help="print JSON")
    episodes = parser.add_argument_group("episodes")
    episodes.add_argument("--flagged", action="store_true", help="also take the sound stretches of flagged episodes")
    episodes.add_argument("--cameras", metavar="A,B", help="only these cameras, or none (default: all)")
    episodes.add_argument("--hands", help="only episodes with these hands")
    episodes.add_argument("--rig", choices=("three", "full"), help="head and wrists, or the body (default: as tracked)")
    episodes.add_argument("--size", metavar="WxH", help="of the pictures (default: 320x240)")
    episodes.add_argument("-j", "--jobs", type=int, help="processes (default: one a core)")
    checkpoint = parser.add_argument_group("a checkpoint")
    checkpoint.add_argument(
        "--float", action="store_true", help="do not quantise: for CUDA, which has no integer kernels"
    )


def run(arguments: argparse.Namespace) -> int:
    first, to_model = arguments.sources[0], arguments.output.suffix.lower() == ".onnx"
    if (first / "episode.json").exists() or any(first.glob("episode_*/")):
        if to_model:
            raise TeleopError(f"{first} holds episodes, which make a dataset: give -o a new folder.")
    elif to_model or first.is_file() or any(first.glob("*.npz")) or any(first.glob("*.pt")):
        return _export_checkpoint(arguments)
    return _export_episodes(arguments)


def _export_checkpoint(arguments: argparse.Namespace) -> int:
    path = arguments.output
    if path.suffix.lower() != ".onnx":
        raise TeleopError(f"A model's name must end in .onnx: {path}")
    if len(arguments.sources) > 1:
        raise TeleopError("A model is made of one checkpoint.")
    exporting = import_extra("teleop.training.export", "train")
    figures = exporting.export_checkpoint(arguments.sources[0], path, quantised=not arguments.float)
    size_mb, error_rad = figures["bytes"] / 1e6, figures["target_rms_error_rad"]
    text = f"Wrote {path} ({size_mb:.1f} MB). Its targets are {error_rad:.2g} rad RMS from PyTorch's."
    print(json.dumps(figures, indent=2) if arguments.json else text)
    return 0


def _export_episodes(arguments: argparse.Namespace) -> int:
    from teleop.recording.dataset.choice import Choice
    from teleop.recording.dataset.export import Report, export
    from teleop.robot.observation import IMAGE_SIZE, parse_size

    start_s, report = time.perf_counter(), Report()
    named = (arguments.cameras or "").lower().replace(",", " ").split()
    cameras = tuple(name for name in named if name != "none") if named else None
    choice = Choice(arguments.flagged, cameras, arguments.hands and arguments.hands.lower())
    size = parse_size(arguments.size) if arguments.size else IMAGE_SIZE
    try:
        export(arguments.sources, arguments.output, report, choice, size, arguments.rig, arguments.jobs)
    finally:
        for line in (*report.skipped, *report.failed):
            print(FAILURE_PREFIX + line, file=sys.stderr)
    summary = {
        "dataset": str(arguments.output),
        "episodes": len(report.episodes),
        "frames": sum(notes["frames"] for notes in report.episodes),
        "action_size": len(report.layout.action_names),
        "cameras": report.layout.cameras,
        "models": Counter(notes["model_sha256"] for notes in report.episodes),
        "skipped": report.skipped,
        "failed": report.failed,
        "seconds": time.perf_counter() - start_s,
    }
    print(json.dumps(summary, indent=2) if arguments.json else _in_words(summary))
    return 1 if report.failed else 0


def _in_words(summary: dict) -> str:
    count, left_out, models = summary["episodes"], len(summary["skipped"] + summary["failed"]), len(summary["models"])
    return (
        f"Wrote {count} episode{'s' * (count != 1)} ({summary['frames']:,} frames) to {summary['dataset']}"
        f" in {summary['seconds']:.1f} s{f', and left out {left_out}' * bool(left_out)}."
        f"\nActions have {summary['action_size']} values. Cameras: {', '.join(summary['cameras']) or 'none'}."
        + f"\nThey were recorded with {models} different models, which follow an action differently."
        * (models > 1)
    )
