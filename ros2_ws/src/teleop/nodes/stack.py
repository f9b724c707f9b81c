"""The launch description that every launch file shares."""

import logging
import os
import secrets
import signal
import socket
import sys
from collections.abc import Sequence
from contextlib import suppress

import launch.logging
import yaml
from launch.action import Action
from launch.actions import DeclareLaunchArgument, EmitEvent, OpaqueFunction, RegisterEventHandler
from launch.event_handlers import OnProcessExit, OnProcessIO
from launch.events import Shutdown
from launch.events.process import ProcessExited, ProcessIO
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from teleop.errors import FAILURE_PREFIX, TeleopError
from teleop.nodes import hardware
from teleop.nodes.arguments import Argument, Value, declared, refuse_misspelt, source_kind
from teleop.nodes.cameras import camera_settings, relayed_sources, users_environment
from teleop.nodes.clip_check import SOURCE_READY
from teleop.nodes.isolation import claim_domain, loopback_environment, wanted_domain
from teleop.paths import default_model

_INTERRUPTED = (-signal.SIGINT, -signal.SIGTERM, 130, 255)  # a node that was still starting; 255 if asyncio lost it
_LAST_EXIT_S = 10.0  # after the bridge's, on hardware
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")


def describe_stack(
    source: str, arguments: Sequence[Argument], views: str = "", *, source_first: bool = False
) -> LaunchDescription:
    """`source` is the MODULE:CLASS of a SourceNode, `arguments` its own, and `views` the cameras that it shows.

    With `source_first`, for a source that is slow to make, even a simulated robot waits for it.
    """
    run = _Run(source, [*arguments, *declared("stack")], views, source_first)
    return LaunchDescription([*map(_declare, run.arguments), OpaqueFunction(function=run.start)])


def _declare(argument: Argument) -> DeclareLaunchArgument:
    choices = f" One of: {', '.join(argument.choices)}." if argument.choices else ""
    default = "" if argument.default is None else str(argument.default)
    return DeclareLaunchArgument(argument.name, default_value=default, description=argument.description + choices)


class _Run:
    """Starts the nodes, shows what they say, and ends them all when one ends."""

    def __init__(self, source: str, arguments: list[Argument], views: str, source_first: bool) -> None:
        self._source_first = source_first
        self.arguments, self._source, self._views = arguments, source, views
        self._alive: dict[Action, str] = {}
        self._held_back: dict[Action, str] = {}
        self._failed = self._hardware = False
        self._claim: socket.socket | None = None

    def start(self, context: LaunchContext) -> list[Action]:
        if launch.logging.launch_config.level >= logging.INFO:  # unless --debug; the nodes say what matters
            launch.logging.launch_config.get_screen_handler().setLevel(logging.CRITICAL)
        try:
            refuse_misspelt(context.launch_configurations, self.arguments)
            settings = {each.name: each.parse(context.launch_configurations[each.name]) for each in self.arguments}
            domain, self._claim = claim_domain()
            settings |= hardware.scene_settings(settings)
            settings |= camera_settings(settings)
            settings |= hardware.link_settings(settings, domain)
        except TeleopError as error:
            self._fail(str(error))
            raise
        if domain != wanted_domain():
            print(f"Another launch has ROS domain {wanted_domain()}; this one uses ROS_DOMAIN_ID={domain}.", flush=True)
        views = dict.fromkeys(f"{self._views} {settings['draw']}".replace(",", " ").split())
        drawn = [view for view in views if view not in relayed_sources(settings["relayed"])]
        settings |= {"run_key": float(secrets.randbits(52)), "views": " ".join(drawn)}
        settings["model"] = settings["model"] or str(default_model())
        environment = {"ROS_DOMAIN_ID": str(domain), **_ONE_THREAD}
        if settings["ros_network"] == "host":
            environment |= loopback_environment()
        self._hardware = settings["robot"] != "sim"
        environment |= hardware.ENVIRONMENT if self._hardware else {}
        settings["users_environment"] = users_environment(environment)
        settings["source_kind"] = source_kind(self._source, settings)
        self._alive = {_node(kind, settings, environment): name for name, kind in self._nodes(settings).items()}
        if settings["robot"] == "hil":
            self._alive[hardware.simulated_g1(settings, environment)] = "hil"
        # Nothing can be armed beside a source that is still checking its clip, or has refused it.
        if self._hardware or self._source_first:
            self._held_back = {node: self._alive.pop(node) for node in list(self._alive)[1:]}
        return [
            RegisterEventHandler(OnProcessIO(on_stdout=self._show, on_stderr=self._show)),
            RegisterEventHandler(OnProcessExit(on_exit=self._on_exit)),
            *self._alive,
        ]

    def _nodes(self, settings: dict[str, Value]) -> dict[str, str]:
        names = ["descriptor", "policy", "bridge", "monitor"]
        if settings["console"] == "on":
            names.append("console")
        if settings["views"] or settings["save_video"]:
            names.append("camera")
        if settings["relayed"]:
            names.append("relay")
        if settings["episodes"]:
            names.append("episodes")
        if settings.get("record"):
            names.append("recorder")
        kinds = {"source": self._source} | {name: f"teleop.nodes.{name}:{name.title()}Node" for name in names}
        return kinds | ({"bridge": hardware.BRIDGE} if self._hardware else {})

    def _show(self, event: ProcessIO) -> list[Action]:
        if event.action not in self._alive:
            return []
        started: dict[Action, str] = {}
        for line in filter(None, event.text.decode(errors="replace").splitlines()):
            if line.startswith(FAILURE_PREFIX):
                self._fail(line.removeprefix(FAILURE_PREFIX))
            elif line == SOURCE_READY:
                started, self._held_back = self._held_back, {}
            else:
                print(line, file=sys.stderr if event.from_stderr else sys.stdout, flush=True)
        self._alive |= started
        return list(started)

    def _on_exit(self, event: ProcessExited, context: LaunchContext) -> list[Action]:
        name = self._alive.pop(event.action, None)
        if name is None:  # a process of the launch file that included this one
            return []
        if event.returncode and not (context.is_shutdown and event.returncode in _INTERRUPTED):
            self._fail(f"The {name} node died (exit status {event.returncode}).")
        if self._failed and not self._alive:
            raise TeleopError("a node failed")  # only an exception makes a launch exit non-zero
        if self._hardware and "bridge" in self._alive.values():
            self._signal(signal.SIGHUP, "bridge")  # it ends the run once the robot is damped
            return []
        if self._hardware:
            context.asyncio_loop.call_later(_LAST_EXIT_S, self._signal, signal.SIGKILL)
        return [] if context.is_shutdown else [EmitEvent(event=Shutdown(reason=f"the {name} node ended"))]

    def _signal(self, number: int, only: str = "") -> None:
        for process, name in self._alive.items():
            if only in ("", name) and process.process_details:
                with suppress(ProcessLookupError):
                    os.kill(process.process_details["pid"], number)

    def _fail(self, message: str) -> None:
        """Only the first cause is shown: several nodes may meet the same one."""
        if not self._failed:
            print(FAILURE_PREFIX + message, file=sys.stderr, flush=True)
        self._failed = True


class _Text(str):
    """Always quoted in the nodes' parameter file: bare, ROS reads y as a boolean and 1e3 as a number."""


yaml.add_representer(_Text, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, style='"'))


def _parameter(value: Value) -> ParameterValue:
    return ParameterValue(_Text(value) if isinstance(value, str) else value, value_type=type(value))


def _node(kind: str, settings: dict[str, Value], environment: dict[str, str]) -> Node:
    return Node(
        executable=sys.executable,  # the launcher's own Python, whatever installed the package
        exec_name=kind.rpartition(":")[2],
        arguments=["-m", "teleop.nodes.run", kind],
        parameters=[{name: _parameter(value) for name, value in settings.items()}],
        additional_env=environment,
        output={"both": "log"},
        **({} if settings["robot"] == "sim" else hardware.PROCESS_OPTIONS),
    )
