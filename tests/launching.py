"""Starts `ros2 launch` as a user would, on loopback and a ROS domain of its own, and watches its topics."""

import contextlib
import itertools
import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

import psutil

from teleop.control import topics
from teleop.control.modes import Status
from teleop.nodes.isolation import loopback_environment

os.environ.update(loopback_environment())
ROS2 = Path(sys.executable).with_name("ros2")
_domains = itertools.cycle(range(30, 100))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def claim_test_domain():
    """A domain that no other test run on this host has, held while the socket is open."""
    while True:
        domain, claim = next(_domains), socket.socket(socket.AF_UNIX)
        with contextlib.suppress(OSError):
            claim.bind(f"\0teleop-test/domain/{domain}")
            return domain, claim
        claim.close()


class Launch:
    """`with Launch("demo", duration=5) as run: ...`. The console is off unless asked for."""

    def __init__(self, name, domain=None, ros2=ROS2, environment=None, **arguments):
        self.domain, self._claim = claim_test_domain() if domain is None else (domain, socket.socket(socket.AF_UNIX))
        self.environment = os.environ | (environment or {}) | {"ROS_DOMAIN_ID": str(self.domain)}
        pairs = [f"{key}:={value}" for key, value in ({"console": "off"} | arguments).items()]
        self.process = subprocess.Popen(
            [ros2, "launch", "teleop", f"{name}.launch.py", *pairs],
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            process_group=0,
        )
        self.lines = []
        self._reader = threading.Thread(target=lambda: [self.lines.append(line) for line in self.process.stdout])
        self._reader.start()
        self._watcher = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self._watcher:
            self._watcher.close()
        for process in self.processes():
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()
        self._reader.join(5)
        self._claim.close()
        print(self.output)

    @property
    def output(self):
        return "".join(self.lines)

    @property
    def watcher(self):
        self._watcher = self._watcher or Watcher(self.domain)
        return self._watcher

    def processes(self):
        """Every living process that the launch started, orphans too."""
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(OSError, psutil.Error):
                if os.getpgid(process.pid) == self.process.pid and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found

    def node(self, name):
        """The process of a node, such as "policy"."""
        prefix = f"teleop.nodes.{name}:"
        return self.until(lambda: next((p for p in self.processes() if prefix in " ".join(p.cmdline())), None))

    def until(self, condition, timeout_s=60):
        deadline_s = time.monotonic() + timeout_s
        while not (result := condition()):
            assert time.monotonic() < deadline_s, f"timed out:\n{self.output}"
            time.sleep(0.02)
        return result

    def says(self, pattern, timeout_s=60):
        return self.until(lambda: re.search(pattern, self.output), timeout_s)

    def reaches(self, mode, timeout_s=60):
        self.until(lambda: self.watcher.status.mode == mode, timeout_s)

    def runs_for(self, robot_s):
        end_s = self.until(lambda: self.watcher.state).time_s + robot_s
        self.until(lambda: self.watcher.state.time_s >= end_s, 30 + 5 * robot_s)

    def ctrl_c(self):
        """As a terminal does it: to every process of the launch."""
        os.killpg(self.process.pid, signal.SIGINT)

    def wait(self, timeout_s=90):
        code = self.process.wait(timeout_s)
        self._reader.join(5)
        return code


class Watcher:
    """The newest `state`, `command`, `descriptor`, `sample` and `status`, and every mode seen, in `modes`."""

    def __init__(self, domain):
        import rclpy
        from rclpy.executors import SingleThreadedExecutor
        from std_msgs.msg import Float64MultiArray, String

        from teleop.nodes.base import LATCHED, Polled, newest

        self.state = self.command = self.descriptor = self.sample = self.run_key = None
        self.status, self.modes = Status(), []
        self._context = rclpy.Context()
        self._context.init(domain_id=domain)
        self.node = rclpy.create_node("watcher", context=self._context)
        watched = {"state": topics.STATE, "command": topics.COMMAND}
        watched |= {"descriptor": topics.DESCRIPTOR, "sample": topics.OPERATOR}
        polled = partial(self.node.create_subscription, Float64MultiArray, raw=True, callback_group=Polled())
        self._subscriptions = [(name, topic, polled(topic.name, print, newest())) for name, topic in watched.items()]
        self.node.create_subscription(String, topics.STATUS, self._on_status, LATCHED)
        self._requests = self.node.create_publisher(String, topics.REQUEST, 10)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._open, self._thread = True, threading.Thread(target=self._spin)
        self._thread.start()

    def request(self, request):
        deadline_s = time.monotonic() + 30
        while self._requests.get_subscription_count() < 2 and time.monotonic() < deadline_s:  # policy and bridge
            time.sleep(0.02)
        self._requests.publish(self._requests.msg_type(data=str(request)))

    def _on_status(self, message):
        self.status = Status(**json.loads(message.data))
        if self.modes[-1:] != [self.status.mode]:
            self.modes.append(self.status.mode)

    def _spin(self):
        while self._open:
            self._executor.spin_once(0.02)
            for name, topic, subscription in self._subscriptions:  # polled, to leave the cores to the stack
                taken = subscription.handle.take_message(subscription.msg_type, True)
                if taken and (unpacked := topic.unpack(taken[0])):
                    self.run_key = self.run_key or unpacked[0].run
                    setattr(self, name, unpacked[1])

    def close(self):
        self._open = False
        self._thread.join()
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.shutdown()
