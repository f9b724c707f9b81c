"""`teleop hil`: run the simulated G1, or work its remote and gantry and inject faults."""

import argparse
import os
import time

import msgspec

from teleop.errors import TeleopError
from teleop.realtime import Interrupts, raise_priority, ticks
from teleop.robot.unitree import dds
from teleop.robot.unitree.hil_settings import Console, Settings

_LINGER_S = 0.5
_ORPHAN_S = 5.0  # a simulation must not run on unseen after its launch is killed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=("run", "set"), help="be the robot, or change the one that is running")
    parser.add_argument("settings", nargs="*", metavar="NAME=VALUE", help=", ".join(Settings.__struct_fields__))
    parser.add_argument("--domain", type=int, default=dds.SIMULATOR_DOMAIN, help="its DDS domain (default: 1)")
    parser.add_argument("--hands", default="none", help="for run: none or dex3")
    parser.add_argument("--scene", default="", help="for run: box, cup, or an MJCF file")
    parser.add_argument("--seed", type=int, default=-1, help="for run: fixes the scene's layouts")


def run(arguments: argparse.Namespace) -> int:
    changes = {name: value for name, _, value in (setting.partition("=") for setting in arguments.settings)}
    Settings().changed(changes)
    bus = dds.Bus(dds.LOOPBACK, arguments.domain)
    if arguments.action == "run":
        _be_the_robot(bus, arguments, changes)
    else:
        print(msgspec.json.encode(Console(bus).change(changes)).decode())
    return 0


def _be_the_robot(bus: dds.Bus, arguments: argparse.Namespace, changes: dict[str, str]) -> None:
    """Asked to end, it stays for as long as someone is commanding it."""
    from teleop.robot.hands import hands_named
    from teleop.robot.scenes.scene import load_scene
    from teleop.robot.simulated_link import simulated_dex3
    from teleop.robot.unitree.hil import STEP_S, SimulatedG1

    interrupts, parent, others = Interrupts(), os.getppid(), bus.reader(dds.STATE)
    dex3, scene = simulated_dex3(hands_named(arguments.hands)), load_scene(arguments.scene)
    robot = SimulatedG1(bus, time.monotonic(), dex3=dex3, scene=scene, seed=arguments.seed)
    robot.change(time.monotonic(), changes)
    time.sleep(_LINGER_S)
    if others.take():
        raise TeleopError("Another robot is on this DDS domain. Choose another with unitree_domain:=N or --domain N.")
    del others
    raise_priority(20)
    adopted_s = time.monotonic()
    for now_s in ticks(STEP_S):
        robot.tick(now_s)
        adopted_s = now_s if os.getppid() == parent else adopted_s
        if now_s - adopted_s > _ORPHAN_S or (interrupts.received and now_s - robot.commanded_s > _LINGER_S):
            break
