"""`teleop watchdog`: needs no ROS, so it can run alone on the robot's own computer."""

import argparse
import os

from teleop.realtime import Interrupts, raise_priority, ticks
from teleop.robot.unitree import dds
from teleop.robot.unitree.watchdog import PERIOD_S, Watchdog


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--interface", required=True, help="the network interface on the robot's network")
    parser.add_argument("--domain", type=int, default=dds.ROBOT_DOMAIN, help="Unitree's DDS domain (default: 0)")
    parser.add_argument("--parent", type=int, help="end after this process, the one that started it")


def run(arguments: argparse.Namespace) -> int:
    """Asked to end, it first sees the robot damped."""
    interrupts = Interrupts()
    watchdog = Watchdog(dds.Bus(arguments.interface, arguments.domain))
    print(f"The watchdog is on {arguments.interface}, domain {arguments.domain}.", flush=True)
    raise_priority(30)
    for _ in ticks(PERIOD_S):  # nothing in here prints: the terminal may be gone, or blocked
        watchdog.tick()
        orphaned = arguments.parent not in (None, os.getppid())
        if (interrupts.received or orphaned) and not watchdog.needed:
            break
    return 0
