"""A learned policy drives the robot."""

from launch import LaunchDescription

from teleop.nodes.arguments import declared
from teleop.nodes.stack import describe_stack


def generate_launch_description() -> LaunchDescription:
    return describe_stack("teleop.nodes.policy_source:PolicySourceNode", declared("policy"), views="head")
