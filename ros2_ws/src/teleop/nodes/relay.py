"""Brings real cameras onto the launch's camera topics: streams, and the topics of the user's own drivers."""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection

import msgspec
from sensor_msgs.msg import CompressedImage

from teleop.control import topics
from teleop.nodes.base import StackNode
from teleop.nodes.cameras import is_stream, relayed_sources
from teleop.nodes.images import image_message

_RETRY_S = 0.5
# It ends with the relay: on hardware the operator still needs pictures after Ctrl-C.
_LISTENER = ("env", "--ignore-signal=INT,HUP", sys.executable, "-m", "teleop.nodes.camera_listener")


class RelayNode(StackNode):
    """A camera may come late or drop out; its pictures' age shows that, so the run goes on."""

    niceness = 5  # the operator steers by these pictures

    def __init__(self) -> None:
        super().__init__("relay")
        sources = relayed_sources(self.setting("relayed"))
        self._outlets = {name: self.create_publisher(CompressedImage, topics.camera(name), 1) for name in sources}
        self._streams = {name: source for name, source in sources.items() if is_stream(source)}
        self._topics = {name: source for name, source in sources.items() if not is_stream(source)}
        self._publishing = threading.Lock()
        if self._streams:
            from teleop.robot.camera_stream import require_stream  # FFmpeg is large

            for address in self._streams.values():
                require_stream(address)

    def spin(self) -> None:
        for stream in self._streams.items():
            threading.Thread(target=self._follow_stream, args=stream, daemon=True).start()
        if self._topics:
            threading.Thread(target=self._follow_topics, daemon=True).start()
        while self.running:
            time.sleep(0.1)

    def close(self) -> None:
        self._publishing.acquire()  # for good: ROS is about to shut down

    def _publish(self, name: str, jpeg: bytes, stamp_s: float) -> None:
        with self._publishing:
            self._outlets[name].publish(image_message(jpeg, stamp_s))

    def _follow_stream(self, name: str, address: str) -> None:
        from teleop.robot.camera_stream import pictures

        told = False
        while True:
            for picture in pictures(address):
                told = False
                self._publish(name, picture, time.monotonic())  # streams carry no capture time
            if not told:
                self.say(f"No pictures from the {name} camera. Trying again.")
            told = True
            time.sleep(_RETRY_S)

    def _follow_topics(self) -> None:
        """DDS's settings hold for a whole process, so another one listens where the user's drivers are."""
        environment = os.environ | json.loads(self.setting("users_environment"))
        environment = {name: value for name, value in environment.items() if value is not None}
        while self.running:
            ours, theirs = os.pipe()
            command = [*_LISTENER, str(theirs), json.dumps(self._topics)]
            with (
                subprocess.Popen(command, env=environment, pass_fds=[theirs]),
                Connection(ours, writable=False) as pipe,
            ):
                os.close(theirs)
                with suppress(EOFError, OSError):
                    while True:
                        self._publish(*msgspec.msgpack.decode(pipe.recv_bytes()))
            if self.running:
                self.say("The listener to the cameras' topics has died. Starting another.")
            time.sleep(10 * _RETRY_S)
