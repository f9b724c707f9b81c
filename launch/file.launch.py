"""A motion file drives the robot."""

from dataclasses import fields

from launch import LaunchDescription

from teleop.human.formats import ReadOptions
from teleop.nodes.arguments import Argument, declared
from teleop.nodes.stack import describe_stack


def generate_launch_description() -> LaunchDescription:
    reading = [Argument(option.name, "text", option.metadata["help"], default="") for option in fields(ReadOptions)]
    return describe_stack("teleop.nodes.source:FileSourceNode", [*declared("file", "clip"), *reading])
