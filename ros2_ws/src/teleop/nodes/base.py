"""What every node of the stack shares: its topics, its settings, and how it starts and ends."""

import ctypes
import json
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict
from typing import Any, Generic

import rclpy
from rclpy.callback_groups import CallbackGroup, ReentrantCallbackGroup
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import Float64MultiArray, String

from teleop.control import topics
from teleop.control.modes import Request, Status
from teleop.control.topics import Envelope, R, Topic
from teleop.errors import FAILURE_PREFIX, TeleopError
from teleop.realtime import ask_for_short_turns

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
REQUESTS = QoSProfile(depth=32)


def newest(depth: int = 1) -> QoSProfile:
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)


class StackNode(Node):
    niceness = 0  # onlookers raise it, so that they never delay control
    closes_the_loop = False  # from the robot's state to its command

    def __init__(self, name: str) -> None:
        super().__init__(
            name,
            namespace="teleop",
            enable_rosout=False,
            start_parameter_services=False,  # settings are fixed at launch, and each service slows every wake-up
            parameter_overrides=[Parameter("start_type_description_service", value=False)],
            automatically_declare_parameters_from_overrides=True,
        )
        self.running = True
        self.run_key: float = self.setting("run_key")
        self._request_publisher: Any = None

    def setting(self, name: str) -> Any:
        """A launch argument, as config/parameters.yaml declares it."""
        if not self.has_parameter(name):
            raise TeleopError(f"The {self.get_name()} node has no {name}. Start it with `ros2 launch teleop ...`.")
        return self.get_parameter(name).value

    def say(self, text: str) -> None:
        with suppress(BrokenPipeError):  # on hardware, nodes outlive a killed launch
            os.write(sys.stdout.fileno(), f"{text}\n".encode(errors="replace"))  # one write, relayed as one line

    def writer(self, topic: Topic[R]) -> Callable[[R], None]:
        publish, pid = self.create_publisher(Float64MultiArray, topic.name, newest()).publish, os.getpid()
        return lambda record: publish(topic.pack(Envelope(self.run_key, pid, time.monotonic()), record))

    def reader(self, topic: Topic[R], callback: Callable[[R], None] | None = None, backlog: int = 8) -> "Reader[R]":
        """The callback gets the newest record only. Without one nothing wakes the node: call `take` or `drain`.

        Even so a few messages are kept, so that a rival's cannot push out the real one.
        """
        return Reader(self, topic, callback, backlog)

    def request(self, request: Request) -> None:
        self._request_publisher.publish(String(data=request.value))

    def offer_requests(self) -> None:
        """Call at start-up in a node that will `request`, so that the others have found it by then."""
        self._request_publisher = self.create_publisher(String, topics.REQUEST, REQUESTS)

    def on_request(self, callback: Callable[[Request], None]) -> None:
        known = {request.value: request for request in Request}

        def receive(message: String) -> None:
            if message.data in known:
                callback(known[message.data])

        self.create_subscription(String, topics.REQUEST, receive, REQUESTS)

    def status_writer(self) -> Callable[[Status], None]:
        publish = self.create_publisher(String, topics.STATUS, LATCHED).publish
        return lambda status: publish(String(data=json.dumps(asdict(status))))

    def on_status(self, callback: Callable[[Status], None]) -> None:
        def receive(message: String) -> None:
            try:
                status = Status(**json.loads(message.data))
            except (ValueError, TypeError, RecursionError):
                return
            callback(status)

        self.create_subscription(String, topics.STATUS, receive, LATCHED)

    def interrupt(self) -> None:
        """Ctrl-C, or the end of the launch. Runs as a signal handler."""
        self.running = False

    def spin(self) -> None:
        """Until `running` is false."""
        executor = SingleThreadedExecutor()
        executor.add_node(self)
        while self.running:
            executor.spin_once(0.1)

    def close(self) -> None:
        """Runs after `spin`, also when that failed."""


class Reader(Generic[R]):
    """Hears one writer of this launch, and counts what it refuses."""

    def __init__(self, node: StackNode, topic: Topic[R], callback: Callable[[R], None] | None, backlog: int) -> None:
        self.refused = 0
        self.sent_s = 0.0  # of the last record accepted
        self._node, self._topic, self._callback, self._backlog = node, topic, callback, backlog
        self._writer: float | None = None
        group = None if callback else Polled()
        self.subscription = node.create_subscription(
            Float64MultiArray, topic.name, self._receive, newest(backlog), raw=True, callback_group=group
        )

    def drain(self) -> Iterator[R]:
        """What has arrived, oldest first; no more than the backlog, so that a flood cannot hold the node here."""
        for _ in range(self._backlog):
            taken = self.subscription.handle.take_message(Float64MultiArray, True)
            if taken is None:
                return
            if (record := self._accept(taken[0])) is not None:
                yield record

    def take(self) -> R | None:
        """The newest record that has arrived since the last call."""
        records = list(self.drain())
        return records[-1] if records else None

    def _receive(self, message: bytes) -> None:
        first = self._accept(message)
        record = self.take() or first
        if record is not None and self._callback is not None:
            self._callback(record)

    def _accept(self, message: bytes) -> R | None:
        unpacked = self._topic.unpack(message)
        if unpacked is not None:
            envelope, record = unpacked
            if envelope.run == self._node.run_key and self._writer in (None, envelope.writer):
                self._writer, self.sent_s = envelope.writer, envelope.sent_s
                return record
        self.refused += 1
        if self.refused == 1:
            cause = "malformed messages" if unpacked is None else "a second publisher"
            self._node.say(f"The {self._node.get_name()} node refuses {cause} on {self._topic.name}.")
        return None


class Polled(ReentrantCallbackGroup):
    """For a subscription that never wakes its node."""

    def can_execute(self, entity: CallbackGroup) -> bool:
        return False


def run_node(kind: type[StackNode]) -> None:
    """The whole life of a node's process. A TeleopError becomes one line and exit status 1."""
    os.nice(kind.niceness)
    if kind.closes_the_loop:
        ask_for_short_turns()  # before DDS starts its threads
    node: StackNode | None = None
    status = 0

    def interrupt(*_: object) -> None:
        if node is None:
            sys.exit(0)
        node.interrupt()

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, interrupt)
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        node = kind()  # type: ignore[call-arg]
        ctypes.CDLL(None).malloc_trim(0)  # loading meshes and compiled code leaves tens of megabytes free
        try:
            node.spin()
        finally:
            node.close()
    except (TeleopError, OSError) as error:
        print(f"{FAILURE_PREFIX}{error}\n", end="", file=sys.stderr, flush=True)
        status = 1
    except ImportError as error:
        if not isinstance(error.__cause__, SystemExit):  # an interrupt, while an extension was loading
            raise
    rclpy.try_shutdown()
    os._exit(status)  # all is closed; Python's own teardown is slow enough for the launch to kill it
