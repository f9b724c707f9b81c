"""Answers each /teleop/state with a /teleop/command."""

import gc
import time
from pathlib import Path

import msgspec
from std_msgs.msg import String

from teleop.control import topics
from teleop.control.command import Command
from teleop.control.modes import Status
from teleop.control.network import Network
from teleop.control.policy import Policy
from teleop.control.status import POLICY_STATUS, describe_status
from teleop.control.warm_up import warm_up_policy
from teleop.nodes.base import LATCHED, StackNode
from teleop.realtime import raise_priority
from teleop.robot.state import RobotState


class PolicyNode(StackNode):
    closes_the_loop = True

    def __init__(self) -> None:
        super().__init__("policy")
        network = Network(Path(self.setting("model")), self.setting("device"))
        warm_up_policy(network)
        self._policy = Policy(network)
        self._command, self._status = Command(tick=-1), Status()
        self._publish, self._statuses = (
            self.writer(topics.COMMAND),
            self.create_publisher(String, POLICY_STATUS, LATCHED),
        )
        self._cues = self.reader(topics.DESCRIPTOR)
        self.on_request(self._policy.request)
        self.reader(topics.STATE, self._on_state)
        if self.setting("robot") != "sim":
            raise_priority(15)
        gc.freeze()  # a full collection over everything imported takes longer than a tick

    def _on_state(self, state: RobotState) -> None:
        if state.tick != self._command.tick:  # a repeated state must not enter the history twice
            self._command = self._policy.step(state, self._cues.take(), time.monotonic())
        self._publish(self._command)
        supervisor = self._policy.supervisor
        status = describe_status(state, supervisor.mode, supervisor.reason, supervisor.operator)
        if status != self._status:
            self._status = status
            self._statuses.publish(String(data=msgspec.json.encode(status).decode()))
