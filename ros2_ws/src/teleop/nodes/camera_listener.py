"""The relay's ear on the user's own ROS network: `python -m teleop.nodes.camera_listener PIPE TOPICS`.

It takes only images and passes on only JPEGs, so it opens no way from that network to the robot.
"""

import json
import os
import select
import sys
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import msgspec
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import CompressedImage, Image

from teleop.errors import TeleopError
from teleop.robot.camera_frames import CaptureClock, compressed_to_jpeg, raw_to_jpeg

_KINDS = {"sensor_msgs/msg/Image": Image, "sensor_msgs/msg/CompressedImage": CompressedImage}
_LOOK_EVERY_S, _PATIENCE_S = 0.5, 5.0


class Camera:
    def __init__(self, node: Node, name: str, topic: str, pipe: Connection) -> None:
        self._node, self._name, self._topic, self._pipe = node, name, topic, pipe
        self._subscription: Any = None
        self._clock, self._heard_s, self._told = CaptureClock(), time.monotonic(), ""
        node.create_timer(_LOOK_EVERY_S, self._look)

    def _look(self) -> None:
        """Subscribes as the publisher offers, also when a driver returns with other settings."""
        offers = self._node.get_publishers_info_by_topic(self._topic)
        if usable := [offer for offer in offers if offer.topic_type in _KINDS]:
            # Without retries, one lost packet loses a whole large picture.
            reliable = all(offer.qos_profile.reliability == ReliabilityPolicy.RELIABLE for offer in usable)
            reliability = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
            self._subscribe(_KINDS[usable[0].topic_type], reliability)
        if time.monotonic() - self._heard_s > _PATIENCE_S:
            self._tell(self._silence(offers))

    def _subscribe(self, kind: type, reliability: ReliabilityPolicy) -> None:
        if (old := self._subscription) is not None:
            if (old.msg_type, old.qos_profile.reliability) == (kind, reliability):
                return
            self._node.destroy_subscription(old)
        quality = QoSProfile(depth=1, reliability=reliability)
        self._subscription = self._node.create_subscription(kind, self._topic, self._receive, quality)

    def _silence(self, offers: list[Any]) -> str:
        if offers:
            kind = offers[0].topic_type
            return "It is silent." if kind in _KINDS else f"It is a {kind}, not an Image or a CompressedImage."
        seen = [
            name
            for name, kinds in self._node.get_topic_names_and_types()
            if kinds[0] in _KINDS and not name.startswith("/teleop/") and self._node.count_publishers(name)
        ]
        others = f" These have images: {', '.join(seen[:12])}." if seen else ""
        return f"Nothing publishes it on ROS domain {self._node.context.get_domain_id()}.{others}"

    def _receive(self, image: Image | CompressedImage) -> None:
        self._heard_s, stamp = time.monotonic(), image.header.stamp
        capture_s = self._clock.capture_s(stamp.sec + stamp.nanosec / 1e9, time.time(), self._heard_s)
        try:
            if isinstance(image, Image):
                jpeg = raw_to_jpeg(
                    image.data, image.encoding, image.width, image.height, image.step, image.is_bigendian
                )
            else:
                jpeg = compressed_to_jpeg(image.data, image.format)
        except TeleopError as error:
            self._tell(str(error))
            return
        self._told = self._told if "cannot" in self._told else ""  # a bad picture now and then is told once
        self._pipe.send_bytes(msgspec.msgpack.encode((self._name, jpeg, capture_s)))

    def _tell(self, cause: str) -> None:
        if cause != self._told:
            self._told = cause
            with suppress(BrokenPipeError):  # on hardware, nodes outlive a killed launch
                os.write(1, f"No pictures from the {self._name} camera, {self._topic}. {cause}\n".encode())


def main() -> None:
    pipe, watch = Connection(int(sys.argv[1]), readable=False), select.poll()
    watch.register(pipe, select.POLLERR)  # when the relay has ended
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    node = Node(f"teleop_cameras_{os.getpid()}", enable_rosout=False, start_parameter_services=False)
    for name, topic in json.loads(sys.argv[2]).items():
        Camera(node, name, topic, pipe)
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    with suppress(BrokenPipeError):
        while not watch.poll(0):
            executor.spin_once(0.1)
    os._exit(0)


if __name__ == "__main__":
    main()
