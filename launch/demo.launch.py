"""A procedural operator walks, turns, squats, reaches and waves, over and over."""

from launch import LaunchDescription

from teleop.nodes.arguments import declared
from teleop.nodes.stack import describe_stack


def generate_launch_description() -> LaunchDescription:
    return describe_stack("teleop.nodes.source:DemoSourceNode", declared("clip"))
