"""`teleop latency BAG`: each hop's delay, and how far the robot's wrists lag."""

import argparse
import json
from pathlib import Path

from teleop.errors import TeleopError
from teleop.evaluation.latency import as_text, measure_latency
from teleop.evaluation.latency_plot import plot_latency


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bag", type=Path, help="a folder that record:= wrote, or one of its .mcap files")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--plot", type=Path, metavar="OUT.png", help="draw the hops, the wrists and their correlation")


def run(arguments: argparse.Namespace) -> int:
    if arguments.plot and arguments.plot.suffix.lower() != ".png":
        raise TeleopError(f"--plot writes a PNG image, so its name must end in .png: {arguments.plot}")
    latency = measure_latency(arguments.bag)
    summary = latency.summary()
    print(json.dumps(summary, indent=2) if arguments.json else as_text(summary))
    if arguments.plot:
        plot_latency(latency, arguments.plot)
    return 0
