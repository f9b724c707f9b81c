"""What every bridge node does, and the one for the simulated robot, in lockstep with the policy."""

import time
from collections import deque
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec
from rclpy.executors import SingleThreadedExecutor
from std_msgs.msg import String

from teleop.control import topics
from teleop.control.bridge import Bridge
from teleop.control.command import Command
from teleop.control.model_file import RATE_HZ, TICK_S
from teleop.control.modes import Request, Status
from teleop.control.network import Network
from teleop.control.safety import Phase
from teleop.control.status import POLICY_STATUS
from teleop.nodes.base import LATCHED, StackNode
from teleop.robot.hands import hands_named
from teleop.robot.link import Link
from teleop.robot.scenes.scene import load_scene
from teleop.robot.scenes.world import World
from teleop.robot.simulated_link import SimulatedLink
from teleop.robot.state import RobotState

_REPEAT_S = 0.05
_SLOW_FACTOR, _SLOW_NOTICE_EVERY_S = 0.9, 30.0


class LinkedNode(StackNode):
    """Publishes the robot's state, and the one status that people see."""

    closes_the_loop = True

    def connect(self, link: Link, phase: Phase) -> None:
        self.bridge = Bridge(link, Network(Path(self.setting("model"))).info, phase)
        self.publish_state, self._publish_status = self.writer(topics.STATE), self.status_writer()
        self._policy_status = self._status = Status()
        self._loop_s = self._sample_age_s = 0.0
        self.create_subscription(String, POLICY_STATUS, self._on_policy_status, LATCHED)

    def _on_policy_status(self, message: String) -> None:
        with suppress(msgspec.DecodeError):
            self._policy_status = msgspec.json.decode(message.data, type=Status)

    def stamp(self, state: RobotState, realtime_factor: float) -> None:
        health = self.bridge.health
        state.winding_c, state.battery_percent = health.winding_c, health.battery_percent or 0
        state.loop_s, state.sample_age_s, state.realtime_factor = self._loop_s, self._sample_age_s, realtime_factor

    def time_answer(self, command: Command, sent_s: float) -> None:
        now_s = time.monotonic()
        self._loop_s, self._sample_age_s = now_s - sent_s, now_s - command.capture_s if command.capture_s else 0

    def show(self, status: Status) -> None:
        if status != self._status:
            self._status = status
            self._publish_status(status)

    def status(self) -> Status:
        return self.bridge.status(self._policy_status)


class BridgeNode(LinkedNode):
    """Starts armed and standing. The safety machine runs on the simulation's clock."""

    def __init__(self) -> None:
        super().__init__("bridge")
        scene = load_scene(self.setting("scene"))
        link = SimulatedLink(hands_named(self.setting("hands")), scene)
        self._world = World(scene, link.simulation, self.setting("seed")) if scene else None
        self._publish_scene = self.writer(topics.SCENE) if scene else None
        self._resetting = self._was_reset = False
        self.connect(link, Phase.BALANCING)
        self._simulation, self._command, self._raising = link.simulation, Command(), False
        self._spinner, self._answered_s = SingleThreadedExecutor(), deque[float](maxlen=2 * RATE_HZ)
        self._notice_s = 4.0  # the other nodes' start-up slows the first seconds
        self.reader(topics.COMMAND, lambda command: setattr(self, "_command", command))
        self.on_request(self._on_request)

    def _on_request(self, request: Request) -> None:
        damped = self.bridge.safety.phase is Phase.DAMPED
        self._resetting |= request is Request.RESET or (request is Request.ARM and damped)
        request = Request.ARM if request is Request.RESET else request
        self.bridge.request(request, self._simulation.data.time)
        if request in (Request.ARM, Request.EMERGENCY_STOP):
            self._raising = request is Request.ARM

    def spin(self) -> None:
        self._spinner.add_node(self)
        due_s = time.monotonic()
        while self.running and (state := self.bridge.observe(self._simulation.data.time)) and self._ask(state):
            self._step(state.time_s)
            self.show(self.status())
            due_s = max(due_s + TICK_S, self._answered_s[-1] - TICK_S)
            time.sleep(max(0, due_s - time.monotonic()))

    def _ask(self, state: RobotState) -> bool:
        """Repeats the state until it is answered. False if the run ended first."""
        self.stamp(state, self._realtime_factor())
        if self._was_reset:  # so that the policy starts afresh
            state.balancing = self._was_reset = False
        if self._world and self._publish_scene:
            self._publish_scene(self._world.observe())
        sent_s = repeat_s = time.monotonic()
        while self.running and self._command.tick != state.tick:
            if time.monotonic() >= repeat_s:
                self.publish_state(state)
                repeat_s = time.monotonic() + _REPEAT_S
            self._spinner.spin_once(_REPEAT_S)
        if self._answered_s:  # the first answer waited for the policy to start
            self.time_answer(self._command, sent_s)
        self._answered_s.append(time.monotonic())
        return self.running

    def _realtime_factor(self) -> float:
        answered_s = self._answered_s
        factor = (len(answered_s) - 1) * TICK_S / (answered_s[-1] - answered_s[0]) if len(answered_s) > 10 else 1
        if factor < _SLOW_FACTOR and self._simulation.data.time >= self._notice_s:
            self._notice_s = self._simulation.data.time + _SLOW_NOTICE_EVERY_S
            self.say(f"This computer runs the simulation at {factor:.0%} of real time.")
        return factor

    def _step(self, now_s: float) -> None:
        simulation = self._simulation
        self.bridge.accept(self._command, now_s)
        simulation.step(TICK_S, lambda: self.bridge.tick(now_s))
        self._raising &= self.bridge.safety.phase is not Phase.BALANCING
        if self._resetting:
            self._resetting, self._was_reset = False, True
            (self._world.reset if self._world else simulation.stand)()
        if self._raising:  # in place of a gantry, and of the presses that follow the first
            simulation.stand()
            self.bridge.request(Request.ARM, now_s)

    def status(self) -> Status:
        status, safety = super().status(), self.bridge.safety
        if self._raising:
            return replace(status, hint="Standing the robot up.")
        return (
            replace(status, hint=f"{safety.reason} Press Arm in the console, or call /teleop/arm.")
            if safety.reason
            else status
        )
