"""What a launch does differently for robot:=hil and robot:=g1."""

import sys
from typing import Any

from launch.actions import ExecuteProcess

from teleop.errors import TeleopError
from teleop.nodes.arguments import Value
from teleop.nodes.portable import is_portable
from teleop.robot.scenes import SHIPPED, scene_path

_FOR_HIL = ("hands", "scene", "seed")
BRIDGE = "teleop.nodes.unitree_bridge:UnitreeBridgeNode"
# Unitree's SDK crashes in a process whose ROS also runs on Cyclone.
ENVIRONMENT = {"RMW_IMPLEMENTATION": "rmw_fastrtps_cpp"}
# While the robot stands, neither the launch's patience nor Ctrl-Z may end or suspend a node.
PROCESS_OPTIONS: dict[str, Any] = {
    "sigterm_timeout": "1000000",
    "sigkill_timeout": "1000000",
    "prefix": "env --ignore-signal=TSTP,QUIT",
}


def scene_settings(settings: dict[str, Value]) -> dict[str, Value]:
    """A shipped scene brings the hands that it needs."""
    scene = str(settings["scene"])
    if not scene:
        return {}
    if settings["robot"] == "g1":
        raise TeleopError("scene:= is for robot:=sim and robot:=hil. A real G1 has the room that it stands in.")
    scene_path(scene)
    return {"hands": SHIPPED.get(scene.lower(), "none")} if settings["hands"] == "none" else {}


def link_settings(settings: dict[str, Value], ros_domain: int) -> dict[str, Value]:
    """The interface and DDS domain that the bridge is to use."""
    robot, interface, domain = settings["robot"], settings["interface"], settings["unitree_domain"]
    if robot != "g1" and interface not in ("", "lo"):
        raise TeleopError(f"interface:= is for robot:=g1; robot:={robot} stays on this computer.")
    if robot == "sim":
        return {}
    if robot == "g1" and is_portable():
        raise TeleopError(
            "robot:=g1 needs an installed ROS 2 Jazzy: the portable one's terms exclude uses that can injure people. "
            "See docs/hardware.md."
        )
    if robot == "g1" and not interface:
        raise TeleopError("robot:=g1 needs interface:=NAME, the network interface that is wired to the robot.")
    from teleop.robot.unitree import dds  # says so if the SDK is missing

    if domain == -1:
        domain = dds.ROBOT_DOMAIN if robot == "g1" else dds.SIMULATOR_DOMAIN
    interface = interface or dds.LOOPBACK
    if (interface, domain) == (dds.LOOPBACK, ros_domain):
        raise TeleopError(f"ROS and the robot cannot share DDS domain {domain}. Change ROS_DOMAIN_ID.")
    return {"interface": interface, "unitree_domain": domain}


def simulated_g1(settings: dict[str, Value], environment: dict[str, str]) -> ExecuteProcess:
    arguments = [f"--domain={settings['unitree_domain']}", *(f"--{name}={settings[name]}" for name in _FOR_HIL)]
    return ExecuteProcess(
        cmd=[sys.executable, "-m", "teleop", "hil", "run", *arguments],
        additional_env=environment,
        output={"both": "log"},
        **PROCESS_OPTIONS,
    )
