"""Works a launch's episodes node as a user's program would, and plays the camera drivers."""

import array
import io
import json
import threading
import time

import numpy as np
import rclpy
from PIL import Image as pillow  # noqa: N813
from rclpy.qos import QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import String
from std_srvs.srv import Trigger

from episode_rig import grey_jpeg
from teleop.control.episodes import EPISODE_STATUS, EpisodeStatus
from teleop.nodes.base import LATCHED

CAMERAS = "head=/camera/color/image_raw,left_wrist=/wrist/image_raw/compressed"


class Remote:
    def __init__(self, run):
        self.run, self.status, self._clients = run, EpisodeStatus(), {}
        run.watcher.node.create_subscription(String, EPISODE_STATUS, self._on_status, LATCHED)

    def _on_status(self, message):
        self.status = EpisodeStatus(**json.loads(message.data))

    def call(self, service):
        if service not in self._clients:
            self._clients[service] = self.run.watcher.node.create_client(Trigger, f"/teleop/{service}")
            self.run.until(self._clients[service].service_is_ready, 120)
        answer = self._clients[service].call_async(Trigger.Request())
        self.run.until(answer.done)
        return answer.result()

    def start(self):
        before = self.status.number
        assert self.call("episode/start").success
        self.run.until(lambda: self.status.number != before, 120)
        return self.status.number

    def collect(self, robot_s):
        self.start()
        self.run.runs_for(robot_s)
        return self.call("episode/keep")


class Drivers:
    """A raw, reliable head camera and a compressed, best-effort wrist camera. Both grey up by one a frame."""

    def __init__(self, domain, size=(160, 120), fps=30, noise=False):
        self._context = rclpy.Context()
        self._context.init(domain_id=domain)
        self._node = rclpy.create_node("drivers", context=self._context, start_parameter_services=False)
        self.head = self._node.create_publisher(Image, "/camera/color/image_raw", QoSProfile(depth=5))
        self.wrist = self._node.create_publisher(
            CompressedImage, "/wrist/image_raw/compressed", qos_profile_sensor_data
        )
        self.head_on = self.wrist_on = self._open = True
        self.frames = 0
        self._thread = threading.Thread(target=self._film, args=(size, fps, noise))
        self._thread.start()

    def _film(self, size, fps, noise):
        width, height = size
        raw, compressed = Image(width=width, height=height, step=3 * width, encoding="bgr8"), CompressedImage()
        if noise:  # about as hard to compress as a real picture
            grains = np.random.default_rng(0).integers(0, 256, (height // 8, width // 8, 3), np.uint8)
            (picture := pillow.fromarray(grains).resize(size)).save(file := io.BytesIO(), "JPEG")
            raw.data, compressed.data = array.array("B", picture.tobytes()), array.array("B", file.getvalue())
        while self._open:
            level, stamp = self.frames % 256, self._node.get_clock().now().to_msg()
            if not noise:
                raw.data = array.array("B", bytes([level]) * (3 * width * height))
                compressed.data = array.array("B", grey_jpeg(level, size))
            raw.header.stamp = compressed.header.stamp = stamp
            if self.head_on:
                self.head.publish(raw)
            if self.wrist_on:
                self.wrist.publish(compressed)
            self.frames += 1
            time.sleep(1 / fps - time.monotonic() % (1 / fps))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._open = False
        self._thread.join()
        self._node.destroy_node()
        self._context.shutdown()
