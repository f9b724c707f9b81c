"""`teleop doctor`. Each check imports what it needs, so that one broken part does not hide the rest."""

import argparse
import importlib
import json
import socket
import subprocess
import sys
from collections.abc import Callable
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from teleop.errors import TeleopError
from teleop.nodes.portable import find_ros2, is_portable
from teleop.paths import default_model

_REINSTALL = "Install the package again."


class Check(NamedTuple):
    part: str
    required: bool  # for simulation
    run: Callable[[], str]
    mend: str  # where the error is not one of ours, which say so themselves


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", type=Path, help="check this policy in place of the shipped one")
    parser.add_argument("--json", action="store_true")


def run(arguments: argparse.Namespace) -> int:
    checks = [
        Check("ROS 2", True, _ros, "Source a ROS 2 Jazzy, or run: pip install '.[ros]' && teleop setup"),
        Check("robot", True, _robot, _REINSTALL),
        Check("policy", True, lambda: _policy(arguments.model or default_model()), _REINSTALL),
        Check("console", True, _console, _REINSTALL),
        Check("pictures", False, _pictures, _REINSTALL),
        Check("headset page", False, _headset, "Free port 8443, or launch with port:=N."),
        Check("devices", False, _devices, _REINSTALL),
        Check("Unitree SDK", False, _unitree, "In the checkout, run: scripts/install-unitree.sh"),
    ]
    results = []
    for check in checks:
        ok, detail = _outcome(check)
        results.append({"part": check.part, "ok": ok, "required": check.required, "detail": detail})
        if not arguments.json:
            print(f"{'ok' if ok else 'FAIL' if check.required else 'note':5}{check.part:14}{detail}", flush=True)
    if arguments.json:
        print(json.dumps(results))
    return int(any(result["required"] and not result["ok"] for result in results))


def _outcome(check: Check) -> tuple[bool, str]:
    try:
        return True, check.run()
    except TeleopError as error:
        return False, str(error)
    except Exception as error:
        return False, f"{str(error).rstrip('.')}. {check.mend}"


def _ros() -> str:
    ros2 = find_ros2()
    for command in ([sys.executable, "-m", "teleop.nodes.probe"], [ros2, "launch", "teleop", "vr.launch.py", "-s"]):
        result = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
        if result.returncode:
            raise RuntimeError((result.stderr.strip() or "it failed").splitlines()[-1])
    return f"{'portable' if is_portable() else 'installed'}; it finds the launch files and carries a message"


def _robot() -> str:
    from teleop.robot.kinematics import Kinematics
    from teleop.robot.mujoco_model import build_model

    return f"{Kinematics().model.nq} joints, {build_model().body_mass.sum():.1f} kg, in MuJoCo {version('mujoco')}"


def _policy(path: Path) -> str:
    from teleop.control.network import Network
    from teleop.evaluation.closed_loop import ClosedLoop

    loop = ClosedLoop(Network(path))
    while loop.time_s < 3:
        loop.tick()
    if loop.state.pelvis_m[2] < 0.6:
        raise TeleopError(f"{path} gives its known answer but cannot stand. Use another model.")
    return f"{path.name} gives its known answer and stands in simulation"


def _console() -> str:
    importlib.import_module("teleop.web.console")
    return f"viser {version('viser')}"


def _pictures() -> str:
    from teleop.robot.pictures import Renderer

    Renderer(64, 48)
    return "offscreen drawing works"


def _headset() -> str:
    from teleop.web.certificate import network_addresses

    with socket.socket() as probe:
        if probe.connect_ex(("127.0.0.1", 8443)) == 0:
            raise RuntimeError("Port 8443 is in use")
    return f"port 8443 is free; a headset can try {', '.join(network_addresses()) or 'USB only'}"


def _devices() -> str:
    modules = {"openxr": "xr", "pico": "xrobotoolkit_sdk", "optitrack": "natnet", "vicon": "pyvicon_datastream"}
    missing = [extra for extra, module in modules.items() if not find_spec(module)]
    return f"extras not installed: {', '.join(missing)}" if missing else f"libraries for {', '.join(modules)}"


def _unitree() -> str:
    importlib.import_module("teleop.robot.unitree.dds")
    return f"Cyclone DDS {version('cyclonedds')}" + ("; robot:=g1 also needs an installed ROS" if is_portable() else "")
