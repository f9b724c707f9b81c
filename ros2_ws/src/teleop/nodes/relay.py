"""Brings a real camera's stream onto the head camera's topic."""

import time

from sensor_msgs.msg import CompressedImage

from teleop.control import topics
from teleop.nodes.base import StackNode
from teleop.nodes.images import image_message
from teleop.robot.camera_stream import pictures, require_stream

_RETRY_S = 0.5


class RelayNode(StackNode):
    niceness = 10

    def __init__(self) -> None:
        super().__init__("relay")
        require_stream(self.setting("camera"))
        self._outlet = self.create_publisher(CompressedImage, topics.camera("head"), 1)

    def spin(self) -> None:
        """A camera may come late or drop out; its pictures' age shows that, so the run goes on."""
        told = False
        while self.running:
            for picture in pictures(self.setting("camera")):
                told = False
                self._outlet.publish(image_message(picture, time.monotonic()))  # streams carry no capture time
                if not self.running:
                    return
            if not told:
                self.say("No pictures from the camera. Trying again.")
            told = True
            time.sleep(_RETRY_S)
