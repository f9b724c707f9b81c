"""The operator of a recorded run drives the robot again."""

from launch import LaunchDescription

from teleop.nodes.arguments import declared
from teleop.nodes.stack import describe_stack


def generate_launch_description() -> LaunchDescription:
    return describe_stack("teleop.nodes.replay:ReplaySourceNode", declared("replay"))
