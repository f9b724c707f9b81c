"""Records the run as a rosbag2, from beside the control path."""

import hashlib
import json
import time
from dataclasses import asdict
from pathlib import Path

from rclpy.serialization import serialize_message
from std_msgs.msg import String

from teleop.control import topics
from teleop.control.topics import R, Topic
from teleop.nodes.base import Reader, StackNode
from teleop.recording.description import CONTROL_TOPICS
from teleop.recording.writer import BagWriter

_PERIOD_S = 0.5  # what a kill can lose
_BACKLOG = 2000  # of each topic: what a stalled disk can delay, at least 16 s

Heard = list[tuple[float, str, bytes]]


class RecorderNode(StackNode):
    niceness = 5

    def __init__(self) -> None:
        super().__init__("recorder")
        model_sha256 = hashlib.sha256(Path(self.setting("model")).read_bytes()).hexdigest()
        self._bag = BagWriter(Path(self.setting("record")), model_sha256, self.setting("robot"))
        self._heard: Heard = []
        self._recording = True
        self._taps = [Tap(self, topic, self._heard) for topic in CONTROL_TOPICS]
        self.on_request(lambda request: self._hear_text(topics.REQUEST, request.value))
        self.on_status(lambda status: self._hear_text(topics.STATUS, json.dumps(asdict(status))))
        self.create_timer(_PERIOD_S, self._write)

    def _hear_text(self, topic: str, text: str) -> None:
        self._heard.append((time.monotonic(), topic, serialize_message(String(data=text))))

    def _write(self) -> None:
        if self._recording:
            for tap in self._taps:
                tap.take()
            try:
                self._bag.write(self._heard)
            except OSError as error:  # the node lives on, since its end would end the launch
                self._recording = False
                self.say(f"Recording has stopped: {error.strerror}. {self._bag.folder} holds the run up to now.")
        self._heard.clear()

    def close(self) -> None:
        self._write()
        self._bag.close()
        if not (self._bag.counts[topics.OPERATOR.name] or self._bag.counts[topics.COMMAND.name]):
            self._bag.discard()  # the launch never got going, and its next try should find the folder free


class Tap(Reader[R]):
    """Keeps the bytes of what the stack's own readers accept."""

    def __init__(self, node: StackNode, topic: Topic[R], heard: Heard) -> None:
        super().__init__(node, topic, None, _BACKLOG)
        self._heard = heard

    def _accept(self, message: bytes) -> R | None:
        record = super()._accept(message)
        if record is not None:
            self._heard.append((self.sent_s, self._topic.name, message))
        return record
