"""`teleop bench`"""

import argparse
import json
from pathlib import Path

from teleop.control.network import PROVIDERS
from teleop.evaluation.bench import measure
from teleop.evaluation.twist2 import parse_peer
from teleop.paths import default_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", type=Path, help="an ONNX policy (default: the shipped one)")
    parser.add_argument("--peer", metavar="twist2:PATH", help="also time TWIST2's bare network")
    parser.add_argument("--device", choices=PROVIDERS, default="cpu")
    parser.add_argument("--json", action="store_true")


def run(arguments: argparse.Namespace) -> int:
    peer = parse_peer(arguments.peer) if arguments.peer else None
    if not arguments.json:
        print(f"Timing for about {25 if peer else 15} s.", flush=True)
    ms = measure(arguments.model or default_model(), peer, arguments.device)
    if arguments.json:
        print(json.dumps(ms))
        return 0
    print(f"{'median, ms':24}{'back to back':>14}{'at 50 Hz':>10}")
    print(f"{'whole step':24}{ms['step_ms']:14.3f}{ms['paced_ms']:10.3f}")
    if peer:
        print(f"{'TWIST2, network only':24}{ms['peer_ms']:14.3f}{ms['peer_paced_ms']:10.3f}")
        print(f"{'ratio':24}{ms['step_ms'] / ms['peer_ms']:14.2f}{ms['paced_ms'] / ms['peer_paced_ms']:10.2f}")
    return 0
