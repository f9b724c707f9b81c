"""Records the running stack behind a waving operator at 90 Hz, and prints `teleop latency` of that bag.

python benchmarks/latency.py [--seconds 30] [--json] [--plot OUT.png] [LAUNCH_ARGUMENT:=VALUE ...]
"""

import argparse
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from teleop.cli.main import main as teleop
from teleop.control.supervisor import ENGAGE_S
from teleop.human.formats.own import write_clip
from teleop.human.procedural import Wave, compose
from teleop.sources.clip import RATE_HZ


def waving(seconds):
    """The wave alone. The robot follows the raising of an arm with less lag, which would flatter the figure."""
    clip, steady = compose([Wave("right", seconds + 2)], fps=RATE_HZ), slice(RATE_HZ, -RATE_HZ)
    return replace(clip, positions_m=clip.positions_m[steady], orientations_wxyz=clip.orientations_wxyz[steady])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=30, help=f"of waving, after the {ENGAGE_S:g} s of engaging")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--plot", metavar="OUT.png")
    parser.add_argument("launch_arguments", nargs="*", metavar="NAME:=VALUE", help="such as rig:=three or model:=FILE")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        clip, bag = Path(folder) / "wave.npz", Path(folder) / "bag"
        write_clip(waving(arguments.seconds), clip)
        beside_python = Path(sys.executable).with_name("ros2")
        launch = [beside_python if beside_python.exists() else "ros2", "launch", "teleop", "file.launch.py"]
        settings = [f"motion:={clip}", f"record:={bag}", "console:=off", *arguments.launch_arguments]
        if failure := subprocess.run([*launch, *settings], stdout=sys.stderr, check=False).returncode:
            return failure
        options = ["--json"] * arguments.json + (["--plot", arguments.plot] if arguments.plot else [])
        return teleop(["latency", str(bag), *options])


if __name__ == "__main__":
    sys.exit(main())
