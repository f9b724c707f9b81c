"""Processes on a Unitree DDS domain of their own, on loopback."""

import contextlib
import itertools
import socket
import subprocess
import sys
import time

import psutil

from launching import Launch
from teleop.robot.unitree import dds
from teleop.robot.unitree.hil_settings import Console
from waiting import wait

_domains = itertools.cycle(range(60, 100))  # below the ports that Linux hands out


def wait_for(condition, timeout_s=30):
    return wait(condition, timeout_s, poll_s=0.005)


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


class Rehearsal(Network):
    """A launch on the simulated G1, and the person beside it."""

    def __init__(self, name="demo", **arguments):
        super().__init__()
        self.run = self.enter_context(Launch(name, **{"robot": "hil", "unitree_domain": self.domain} | arguments))
        self.callback(lambda: [process.kill() for process in self.watchdogs()])

    @property
    def status(self):
        return self.run.watcher.status

    def watchdogs(self):
        mine = {"watchdog", f"--domain={self.domain}"}
        return [process for process in psutil.process_iter(["cmdline"]) if mine <= set(process.info["cmdline"] or ())]

    def process(self, name):
        if name == "watchdog":
            return self.watchdogs()[0]
        if name == "hil":
            return next(process for process in self.run.processes() if "hil" in process.cmdline())
        return self.run.node("unitree_bridge" if name == "bridge" else name)

    def ready(self):
        self.run.until(
            lambda: "then press start" in self.status.hint and self.status.calibrated, 240
        )  # Numba may be compiling

    def press_until(self, button, *modes):
        """A press is refused while the robot sways, and a person then presses again."""
        deadline_s = time.monotonic() + 30
        while self.status.mode not in modes:
            assert time.monotonic() < deadline_s, self.status
            self.set(press=button)
            time.sleep(0.3)

    def balance(self):
        self.ready()
        self.press_until("start", "releasing", "damping", "ramping")
        self.set(gantry="down")
        self.run.reaches("holding", 30)
        self.press_until("a", "standing")

    def engage(self):
        if self.status.mode not in ("standing", "stopped"):
            self.balance()
        self.set(gantry="off")
        self.press_until("x", "engaging", "engaged")
        self.run.reaches("engaged", 30)
        return self

    def stands(self, seconds=2.5):
        """It leaves the operator, stays up, and does not go back by itself."""
        self.run.until(lambda: self.status.mode in ("paused", "stopped"), 2)
        end_s = time.monotonic() + seconds
        while (truth := self.truth()).now_s < end_s:
            assert truth.stiff and truth.pelvis_m[2] > 0.4 and not self.status.following, self.status
        assert truth.pelvis_m[2] > 0.6  # only by now: a stop can come while the demo squats

    @contextlib.contextmanager
    def damped_within(self, limit_s, words="", hold_s=0.7):
        """The motors are damped so soon after the block begins, and stay so after it has ended."""
        assert self.truth().stiff, self.status
        start_s = time.monotonic()
        yield
        truth = self.until(lambda truth: not truth.stiff, 5)
        assert truth.least_kd == 8
        print(f"damped after {truth.softened_s - start_s:.3f} s of {limit_s:.2f}: {words}")
        assert 0 < truth.softened_s - start_s < limit_s
        self.run.until(lambda: words in self.status.hint, 5)
        if hold_s:
            time.sleep(hold_s)
            assert self.truth().stiffened_s < start_s
