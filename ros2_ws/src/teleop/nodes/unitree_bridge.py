"""The bridge to a G1, or to its simulation, on Unitree's protocol: one thread at 500 Hz that never waits for anyone."""

import gc
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace

from teleop.control import topics
from teleop.control.bridge import TICK_S
from teleop.control.model_file import RATE_HZ
from teleop.control.modes import Request
from teleop.control.safety import Phase
from teleop.errors import TeleopError
from teleop.nodes import lifeline
from teleop.nodes.bridge import LinkedNode
from teleop.realtime import Interrupts, raise_priority, ticks
from teleop.robot.hands import hands_named
from teleop.robot.unitree.dds import Bus
from teleop.robot.unitree.hil_settings import SceneLink
from teleop.robot.unitree.link import UnitreeLink

_MOST_MESSAGES = 32  # from each slow topic in one turn


class UnitreeBridgeNode(LinkedNode):
    def __init__(self) -> None:
        super().__init__("bridge")
        interface, domain = self.setting("interface"), self.setting("unitree_domain")
        bus = Bus(interface, domain)
        self.connect(UnitreeLink(bus, hands_named(self.setting("hands"))), Phase.DISARMED)
        self._scene = (SceneLink(bus), self.writer(topics.SCENE)) if self.setting("scene") else None
        self.on_request(self._on_request)
        self.offer_requests()
        self._slow_topics = list(self.subscriptions)
        self._commands, self._sent_s, self._launch = self.reader(topics.COMMAND), 0.0, os.getppid()
        # In a session of its own, so that nothing aimed at the launch's process group reaches it.
        arguments = [f"--interface={interface}", f"--domain={domain}", f"--parent={os.getpid()}"]
        self._watchdog = subprocess.Popen(
            [sys.executable, "-m", "teleop", "watchdog", *arguments], stdout=subprocess.DEVNULL, start_new_session=True
        )

    def _on_request(self, request: Request) -> None:
        self.bridge.request(request, time.monotonic())
        if request is Request.RESET and self._scene:
            self._scene[0].reset()

    def spin(self) -> None:
        interrupts, safety, due_s = Interrupts(), self.bridge.safety, 0.0
        if not raise_priority(25):
            self.say("No real-time priority: other programs can delay the motors. See docs/hardware.md.")
        gc.freeze()
        with lifeline.hold(self.run_key):
            for now_s in ticks(TICK_S):
                command = self._commands.take()
                if command is not None and self.bridge.accept(command, now_s):
                    self.time_answer(command, self._sent_s)
                self.bridge.tick(now_s)
                if now_s >= due_s:
                    due_s = (due_s if now_s - due_s < 1 / RATE_HZ else now_s - TICK_S / 2) + 1 / RATE_HZ
                    self._publish(now_s)
                    self._listen(now_s, interrupts.received)
                    if safety.may_exit(now_s):
                        return

    def _publish(self, now_s: float) -> None:
        state = self.bridge.observe(now_s)
        if state is not None:
            self.stamp(state, realtime_factor=1)
            self._sent_s = time.monotonic()
            self.publish_state(state)
        if self._scene and (scene := self._scene[0].take()):
            self._scene[1](scene)
        while self.bridge.requests:
            self.request(self.bridge.requests.pop(0))
        self.show(replace(self.status(), simulated=False))

    def _listen(self, now_s: float, signals: list[int]) -> None:
        for subscription in self._slow_topics:
            for _ in range(_MOST_MESSAGES):
                taken = subscription.handle.take_message(subscription.msg_type, False)
                if taken is None:
                    break
                subscription.callback(taken[0])
        if signals or not self.running:
            self.bridge.safety.wind_up(now_s)
        # Only a person's Ctrl-C may drop the robot, and the death of the launch arrives as the same signal.
        if signals and signals.pop(0) == signal.SIGINT and os.getppid() == self._launch:
            self.bridge.safety.interrupt(now_s)

    def close(self) -> None:
        if self._watchdog.poll() is not None:
            raise TeleopError(f"The watchdog died (exit status {self._watchdog.returncode}).")
