"""The simulated robot, in lockstep with the policy."""

import time
from collections import deque
from pathlib import Path

import numpy as np
from rclpy.executors import SingleThreadedExecutor

from teleop.control import topics
from teleop.control.command import Command
from teleop.control.model_file import RATE_HZ
from teleop.control.modes import Request
from teleop.control.network import Network
from teleop.nodes.base import StackNode
from teleop.robot.simulation import Simulation

TICK_S = 1 / RATE_HZ
COMMAND_DELAY_S = 0.005


class BridgeNode(StackNode):
    def __init__(self) -> None:
        super().__init__("bridge")
        info = Network(Path(self.setting("model"))).info
        self._simulation = Simulation()
        self._simulation.set_gains(info.kp_nm_rad, info.kd_nm_s_rad)
        self._command: Command | None = None
        self._balancing = True
        self._publish = self.writer(topics.STATE)
        self.reader(topics.COMMAND, self._on_command)
        self.on_request(self._on_request)

    def _on_command(self, command: Command) -> None:
        self._command = command

    def _on_request(self, request: Request) -> None:
        if request is Request.EMERGENCY_STOP:
            self._balancing = False
            self._simulation.set_gains(np.zeros(29), np.full(29, 8.0))

    def spin(self) -> None:
        executor = SingleThreadedExecutor()
        executor.add_node(self)
        answered_s: deque[float] = deque(maxlen=2 * RATE_HZ)
        tick, due_s, loop_s, age_s = 0, time.monotonic(), 0.0, 0.0
        while self.running:
            state = self._simulation.read()
            state.tick, state.balancing, state.loop_s, state.sample_age_s = tick, self._balancing, loop_s, age_s
            state.realtime_factor = (
                (len(answered_s) - 1) * TICK_S / (answered_s[-1] - answered_s[0]) if len(answered_s) > 10 else 1
            )
            sent_s = time.monotonic()
            while self.running and (self._command is None or self._command.tick != tick):
                self._publish(state)
                executor.spin_once(TICK_S)
            if self._command is None:
                return
            now_s = time.monotonic()
            answered_s.append(now_s)
            loop_s = now_s - sent_s if tick else 0
            age_s = now_s - self._command.capture_s if self._command.capture_s else 0
            self._simulation.advance(COMMAND_DELAY_S)
            self._simulation.aim(self._command.target_rad)
            self._simulation.advance(TICK_S - COMMAND_DELAY_S)
            tick, due_s = tick + 1, max(due_s + TICK_S, now_s - TICK_S)
            time.sleep(max(0, due_s - time.monotonic()))
