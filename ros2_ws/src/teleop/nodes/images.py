"""Pictures as ROS messages."""

import array

from rclpy.time import Time
from sensor_msgs.msg import CompressedImage


def image_message(jpeg: bytes, stamp_s: float) -> CompressedImage:
    """`stamp_s` is on the monotonic clock."""
    message = CompressedImage(format="jpeg", data=array.array("B", jpeg))
    message.header.stamp = Time(nanoseconds=int(stamp_s * 1e9)).to_msg()
    return message
