"""A scripted operator, with head and wrists only, does the task of scene:=box or scene:=cup."""

from launch import LaunchDescription

from teleop.nodes.arguments import declared
from teleop.nodes.stack import describe_stack


def generate_launch_description() -> LaunchDescription:
    return describe_stack("teleop.nodes.scripted:ScriptedSourceNode", declared("scripted"))
