"""A person in a Vicon or OptiTrack volume drives the robot."""

from launch import LaunchDescription

from teleop.nodes.arguments import declared
from teleop.nodes.stack import describe_stack


def generate_launch_description() -> LaunchDescription:
    return describe_stack("teleop.nodes.source:MocapSourceNode", declared("mocap", "subject"))
