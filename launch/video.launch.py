"""A person in a video, or in front of a camera, drives the robot."""

from launch import LaunchDescription

from teleop.nodes.arguments import declared
from teleop.nodes.stack import describe_stack


def generate_launch_description() -> LaunchDescription:
    return describe_stack("teleop.nodes.video:VideoSourceNode", declared("video", "clip"), source_first=True)
