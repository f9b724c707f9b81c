"""Prompts drive the robot: from prompt:=, the console's box, or /teleop/prompt."""

from launch import LaunchDescription

from teleop.nodes.arguments import declared
from teleop.nodes.stack import describe_stack


def generate_launch_description() -> LaunchDescription:
    return describe_stack("teleop.nodes.text:TextSourceNode", declared("text"))
