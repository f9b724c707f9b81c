"""`teleop demo`"""

import argparse
import os
import shutil
import sys
from pathlib import Path

from teleop.errors import TeleopError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--duration", metavar="SECONDS", help="end by itself (default: run until Ctrl-C)")
    parser.add_argument("--video", metavar="FILE.mp4", help="save the robot beside its operator")
    parser.add_argument("--report", metavar="FILE.json", help="write the run report")
    parser.add_argument("--rig", choices=("full", "three"), help="the whole body, or head and wrists only")
    parser.add_argument("more", nargs="*", metavar="NAME:=VALUE", help="other launch arguments")


def run(arguments: argparse.Namespace) -> int:
    ros2 = shutil.which("ros2", path=os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]))
    if ros2 is None:
        raise TeleopError("There is no `ros2` command. Run `teleop setup`, or source your ROS 2 Jazzy.")
    given = {"duration": arguments.duration, "save_video": arguments.video}
    given |= {"report": arguments.report, "rig": arguments.rig}
    pairs = [f"{name}:={value}" for name, value in given.items() if value]
    os.execv(ros2, [ros2, "launch", "teleop", "demo.launch.py", *pairs, *arguments.more])
