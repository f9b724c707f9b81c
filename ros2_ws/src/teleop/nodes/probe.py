"""Checks that this ROS can launch and carry a message: `python -m teleop.nodes.probe` exits 0 if so."""

import os
import sys
import time

from teleop.nodes.isolation import loopback_environment

if __name__ == "__main__":
    os.environ.update(loopback_environment())
    import launch_ros  # noqa: F401
    import rclpy
    from std_msgs.msg import String

    rclpy.init()
    node, heard = rclpy.create_node("teleop_doctor"), list[String]()
    node.create_subscription(String, "~/probe", heard.append, 1)
    publisher, deadline_s = node.create_publisher(String, "~/probe", 1), time.monotonic() + 5
    while not heard and time.monotonic() < deadline_s:
        publisher.publish(String())
        rclpy.spin_once(node, timeout_sec=0.1)
    sys.exit(0 if heard else "no message crossed 127.0.0.1")
