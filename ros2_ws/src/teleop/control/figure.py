"""Where onlookers are shown the robot and its operator: one placement for the console and the video."""

import math
from dataclasses import dataclass

import numpy as np

from teleop.angles import heading_of
from teleop.control.command import Command
from teleop.human.skeleton import HIPS, POINTS
from teleop.record import Array
from teleop.robot.scenes.state import SceneState
from teleop.robot.state import RobotState

OPERATOR_RGB, COMPLETED_RGB = (255, 140, 20), (20, 130, 255)

# No source reports the neck and shoulders. They are guessed from the trunk, only so that the arms hang from something.
_NECK_SHARE, _SHOULDER_M = 0.55, 0.13
_JOINTS = (*POINTS, "neck", "left_shoulder", "right_shoulder")
_CHAINS = (
    ("left_hip", "right_hip"),
    ("spine1", "spine2", "neck", "head"),
    *(("spine1", f"{side}_hip", f"{side}_knee", f"{side}_ankle") for side in ("left", "right")),
    *(("neck", f"{side}_shoulder", f"{side}_elbow", f"{side}_wrist") for side in ("left", "right")),
)
BONES = np.array(
    [[_JOINTS.index(name) for name in chain[k : k + 2]] for chain in _CHAINS for k in range(len(chain) - 1)]
)


@dataclass(frozen=True)
class Figures:
    """In the robot's world."""

    operator_points_m: Array  # those that are seen
    operator_bones_m: Array  # n × 2 × 3; none unless the whole body is seen
    completed_bones_m: Array  # len(BONES) × 2 × 3


def pelvis_m(state: RobotState, command: Command) -> Array:
    return state.pelvis_m if state.simulated else command.odometry_m


def qpos(state: RobotState, command: Command) -> Array:
    """The robot's pose, as mujoco_model orders it."""
    return np.concatenate([pelvis_m(state, command), state.orientation_wxyz, state.joint_rad])


def in_scene(state: RobotState, command: Command, scene: SceneState) -> tuple[RobotState, Command]:
    """Copies in the scene's frame. Behind Unitree's protocol the robot does not know where it is."""
    if state.simulated:
        return state, command
    state, command, true = state.copy(), command.copy(), scene.robot_qpos
    command.heading_rad += heading_of(true[3:7]) - heading_of(state.orientation_wxyz)
    state.simulated, state.pelvis_m, state.orientation_wxyz, state.joint_rad = 1, true[:3], true[3:7], true[7:]
    return state, command


def place_figures(state: RobotState, command: Command) -> Figures:
    """The completed body's hips lie over the robot's pelvis; heights stay measured from the floor."""
    cos, sin = math.cos(command.heading_rad), math.sin(command.heading_rad)
    to_world = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
    operator_m, completed_m = command.operator_points_m @ to_world, command.completed_points_m @ to_world
    shift_m = (pelvis_m(state, command) - completed_m[HIPS : HIPS + 2].mean(0)) * (1, 1, 0)
    seen = command.seen > 0
    operator_bones_m = _bones_m(operator_m + shift_m) if seen.all() else np.empty((0, 2, 3))
    return Figures(operator_m[seen] + shift_m, operator_bones_m, _bones_m(completed_m + shift_m))


def _bones_m(points_m: Array) -> Array:
    head_m, spine_m = (points_m[POINTS.index(name)] for name in ("head", "spine2"))
    neck_m, across_m = spine_m + _NECK_SHARE * (head_m - spine_m), points_m[HIPS] - points_m[HIPS + 1]
    across_m *= _SHOULDER_M / max(math.hypot(*across_m), 1e-6)
    return np.vstack([points_m, neck_m, neck_m + across_m, neck_m - across_m])[BONES]
