"""A learned policy drives the robot."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument

from teleop.nodes.arguments import declared
from teleop.nodes.stack import describe_stack


def generate_launch_description() -> LaunchDescription:
    seen = "The cameras that the policy sees, named as in its dataset; or none."
    stack = describe_stack("teleop.nodes.policy_source:PolicySourceNode", declared("policy"))
    return LaunchDescription([DeclareLaunchArgument("cameras", default_value="head", description=seen), stack])
