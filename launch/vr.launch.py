"""A person in a headset drives the robot."""

from launch import LaunchDescription

from teleop.nodes.arguments import declared
from teleop.nodes.stack import describe_stack


def generate_launch_description() -> LaunchDescription:
    return describe_stack("teleop.nodes.source:HeadsetSourceNode", declared("headset", "subject"), views="head,outside")
