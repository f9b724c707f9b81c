"""Processes on a Unitree DDS domain of their own, on loopback."""

import contextlib
import itertools
import socket
import subprocess
import sys
import time

from teleop.robot.unitree import dds
from teleop.robot.unitree.hil_settings import Console

_domains = itertools.cycle(range(60, 100))  # below the ports that Linux hands out


def wait_for(condition, timeout_s=30):
    deadline_s = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "timed out"
        time.sleep(0.005)
    return result


class Network(contextlib.ExitStack):
    """Claims the domain under the same name as ROS tests do, since both use the same ports."""

    def __init__(self):
        super().__init__()
        claim = self.enter_context(socket.socket(socket.AF_UNIX))
        for self.domain in _domains:
            with contextlib.suppress(OSError):
                claim.bind(f"\0teleop-test/domain/{self.domain}")
                break
        self.bus = dds.Bus("lo", self.domain)
        self.console = Console(self.bus, patience_s=60)

    def start(self, *words):
        process = subprocess.Popen([sys.executable, *words, "--domain", str(self.domain)], stdin=subprocess.DEVNULL)
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def teleop(self, *words):
        return self.start("-m", "teleop", *words)

    def set(self, **changes):
        return self.console.change(changes)

    def truth(self):
        self.console.truth()  # the first may be from a moment ago
        return self.console.truth()

    def until(self, condition, timeout_s=30):
        return wait_for(lambda: condition(truth := self.console.truth()) and truth, timeout_s)
