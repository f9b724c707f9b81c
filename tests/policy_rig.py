"""A policy's server on loopback, and the policy source in closed loop with MuJoCo."""

import contextlib
import runpy
import threading
import time
from concurrent.futures import Future
from pathlib import Path

import numpy as np

from operating import network
from teleop.control import cues
from teleop.control.status import describe_status
from teleop.evaluation.closed_loop import ClosedLoop
from teleop.human.action import actions_of
from teleop.sources.policy import PolicySource

SCRIPT = Path(__file__).parents[1] / "scripts" / "serve_policy.py"
script = runpy.run_path(str(SCRIPT))


@contextlib.contextmanager
def serving(policy):
    with script["make_server"](policy, 0) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def standing(count=25):
    """Actions of an operator at ease."""
    return actions_of(np.tile(cues.neutral(np.zeros(3)).data, (count + 1, 1)))


class Driven(ClosedLoop):
    """Is both the source's stack and its link. The policy answers after `delay_s` of the robot's clock."""

    running, address = True, "the test"

    def __init__(self, answer, delay_s=0.0, simulated=True, cameras=()):
        super().__init__(network())
        self.answer, self.delay_s, self.simulated = answer, delay_s, simulated
        self.said, self.modes, self.states, self.picture_age_s, self._pending = [], [], [], 0.0, None
        self.source = PolicySource(self, self, "Stand.", cameras)

    @property
    def status(self):
        supervisor, self.state.simulated = self.policy.supervisor, self.simulated
        return describe_status(self.state, supervisor.mode, supervisor.reason, supervisor.operator)

    def robot_state(self):
        return self.state

    def picture(self, view):
        return b"", time.monotonic() - self.picture_age_s

    def say(self, text):
        self.said.append(text)

    def ask(self, observation):
        self._pending = self.time_s + self.delay_s, observation, Future()
        return self._pending[2]

    def run(self, seconds, until=None):
        """Returns the states passed through."""
        first = len(self.states)
        for _ in range(round(seconds * 50)):
            if self._pending and self._pending[0] <= self.time_s + 1e-9:
                (_, observation, future), self._pending = self._pending, None
                try:
                    future.set_result(np.array(self.answer(observation), ndmin=2))
                except ConnectionError as error:
                    future.set_exception(error)
            self.running = self.running and self.source.step(self.time_s)
            self.tick()
            self.states.append(self.state)
            self.modes.append(self.status.mode)
            assert self.state.pelvis_m[2] > 0.3, "the robot fell"
            if self.modes[-1] == until:
                break
        assert until in (None, self.modes[-1])
        return self.states[first:]
