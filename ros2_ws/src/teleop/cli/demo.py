"""`teleop demo`"""

import argparse
import os

from teleop.nodes.portable import find_ros2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--duration", metavar="SECONDS", help="end by itself (default: run until Ctrl-C)")
    parser.add_argument("--video", metavar="FILE.mp4", help="save the robot beside its operator")
    parser.add_argument("--report", metavar="FILE.json", help="write the run report")
    parser.add_argument("--rig", choices=("full", "three"), help="the whole body, or head and wrists only")
    parser.add_argument("more", nargs="*", metavar="NAME:=VALUE", help="other launch arguments")


def run(arguments: argparse.Namespace) -> int:
    ros2 = find_ros2()
    given = {"duration": arguments.duration, "save_video": arguments.video}
    given |= {"report": arguments.report, "rig": arguments.rig}
    pairs = [f"{name}:={value}" for name, value in given.items() if value]
    os.execv(ros2, [ros2, "launch", "teleop", "demo.launch.py", *pairs, *arguments.more])
