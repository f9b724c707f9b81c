"""Carries poses between MuJoCo and a SceneState."""

import mujoco
import numpy as np

from teleop.robot.mujoco_model import robot_indices
from teleop.robot.scenes.scene import PREFIX, Scene
from teleop.robot.scenes.state import SceneState


class Poses:
    """For one model, which holds the robot and then the scene."""

    def __init__(self, model: mujoco.MjModel, scene: Scene) -> None:
        self.robot, self.fingers = robot_indices(model)
        bodies = np.array([model.body(PREFIX + name).id for name in scene.objects], int)
        is_loose = model.body_mocapid[bodies] < 0
        self._mocaps = model.body_mocapid[bodies[~is_loose]]
        self._loose = model.jnt_qposadr[model.body_jntadr[bodies[is_loose]], None] + np.arange(7)
        self._joints = np.setdiff1d(np.arange(model.nq), np.r_[self.robot, self.fingers, self._loose.ravel()])
        self._loose_rows, self._placed_rows = np.flatnonzero(is_loose), np.flatnonzero(~is_loose)

    def read(self, data: mujoco.MjData, state: SceneState) -> None:
        qpos, poses = data.qpos, state.object_poses
        state.robot_qpos = qpos[self.robot]
        state.finger_rad.ravel()[: len(self.fingers)] = qpos[self.fingers]
        state.joint_values[: len(self._joints)] = qpos[self._joints]
        poses[self._loose_rows] = qpos[self._loose]
        poses[self._placed_rows, :3] = data.mocap_pos[self._mocaps]
        poses[self._placed_rows, 3:] = data.mocap_quat[self._mocaps]

    def write_objects(self, state: SceneState, data: mujoco.MjData) -> None:
        poses = state.object_poses
        data.qpos[self._joints] = state.joint_values[: len(self._joints)]
        data.qpos[self._loose] = poses[self._loose_rows]
        data.mocap_pos[self._mocaps] = poses[self._placed_rows, :3]
        data.mocap_quat[self._mocaps] = poses[self._placed_rows, 3:]

    def write(self, state: SceneState, data: mujoco.MjData) -> None:
        data.qpos[self.robot] = state.robot_qpos
        data.qpos[self.fingers] = state.finger_rad.ravel()[: len(self.fingers)]
        self.write_objects(state, data)
