"""The bridge on a bench: a link that only records, a policy that answers at once, and a clock that we turn."""

import numpy as np

from teleop.control.bridge import Bridge
from teleop.control.command import Command
from teleop.control.safety import Phase
from teleop.robot.link import Button, Health
from teleop.robot.state import RobotState


class RecordingLink:
    def __init__(self):
        self.health, self.state = Health(), RobotState(orientation_wxyz=(1, 0, 0, 0))
        self.sent, self.target_rad, self.closed = [], np.zeros(29), None

    def poll(self, now_s):
        return self.health

    def read(self):
        return self.state.copy()

    def release(self):
        self.sent.append("release")

    def servo(self, target_rad, kp_nm_rad, kd_nm_s_rad):
        self.sent.append("servo")
        self.target_rad = target_rad.copy()

    def damp(self):
        self.sent.append("damp")

    def grip(self, closed):
        self.closed = closed.copy()


class Bench:
    def __init__(self, info):
        self.link, self.now_s, self.state = RecordingLink(), 0.0, None
        self.bridge = Bridge(self.link, info)

    @property
    def phase(self):
        return self.bridge.safety.phase

    def run(self, seconds, *, answer=True, delay_s=0.0, **command):
        for _ in range(round(seconds * 50)):
            self.now_s += 0.02
            self.bridge.tick(self.now_s)
            self.state = self.bridge.observe(self.now_s)
            if self.state and answer:
                self.bridge.accept(Command(tick=self.state.tick, **command), self.now_s + delay_s)

    def press(self, buttons):
        for self.link.health.buttons in (buttons, 0):
            self.run(0.04)

    def reach(self, phase):
        self.run(1.1)
        if phase is not Phase.DISARMED:
            self.press(Button.START)
            self.run(2.6)
        if phase is Phase.BALANCING:
            self.press(Button.A)
        assert self.phase is phase, self.bridge.hint
        return self
