"""`teleop export CHECKPOINT -o MODEL.onnx`: the model file of a trained student."""

import argparse
import json
from pathlib import Path

from teleop.errors import TeleopError, import_extra


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("checkpoint", type=Path, help="a run's folder, or a checkpoint file")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL.onnx")
    parser.add_argument("--float", action="store_true", help="do not quantise: for CUDA, which has no integer kernels")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: argparse.Namespace) -> int:
    path = arguments.output
    if path.suffix.lower() != ".onnx":
        raise TeleopError(f"A model's name must end in .onnx: {path}")
    exporting = import_extra("teleop.training.export", "train")
    figures = exporting.export_checkpoint(arguments.checkpoint, path, quantised=not arguments.float)
    size_mb, error_rad = figures["bytes"] / 1e6, figures["target_rms_error_rad"]
    text = f"Wrote {path} ({size_mb:.1f} MB). Its targets are {error_rad:.2g} rad RMS from PyTorch's."
    print(json.dumps(figures, indent=2) if arguments.json else text)
    return 0
