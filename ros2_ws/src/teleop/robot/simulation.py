"""The G1 in MuJoCo, behind its joint servos."""

from collections.abc import Callable

import mujoco
import numpy as np

from teleop.record import Array
from teleop.robot import g1
from teleop.robot.hands import DEX3_JOINT_NAMES
from teleop.robot.mujoco_model import build_model
from teleop.robot.state import RobotState

COMMAND_DELAY_S = 0.005
_ROOT_QPOS, _ROOT_QVEL = 7, 6


class Simulation:
    """Starts standing in the default pose. The model may hold more joints and bodies than the robot's 29."""

    def __init__(self, model: mujoco.MjModel | None = None) -> None:
        self.model = model or build_model()
        self.data = mujoco.MjData(self.model)
        joints = [self.model.joint(name) for name in g1.JOINT_NAMES]
        self.qpos_index = np.array([joint.qposadr[0] for joint in joints])
        self.qvel_index = np.array([joint.dofadr[0] for joint in joints])
        self.reset()

    def reset(self) -> None:
        mujoco.mj_resetData(self.model, self.data)
        self.stand()

    def stand(self) -> None:
        """Puts the robot back at its start, at rest. The clock and all else go on."""
        pelvis = self.model.body("pelvis").id
        joints = np.flatnonzero(self.model.body_rootid[self.model.jnt_bodyid] == pelvis)
        last = self.model.joint(joints[-1])
        self.data.qpos[: last.qposadr[0] + 1] = self.model.qpos0[: last.qposadr[0] + 1]
        self.data.qvel[: last.dofadr[0] + 1] = self.data.qacc_warmstart[: last.dofadr[0] + 1] = 0
        self.data.qpos[2] = g1.STANDING_PELVIS_HEIGHT_M
        self.data.qpos[self.qpos_index] = g1.DEFAULT_POSE_RAD
        self.aim(g1.DEFAULT_POSE_RAD)
        mujoco.mj_forward(self.model, self.data)

    def aim(self, target_rad: Array) -> None:
        self.data.ctrl[: g1.JOINT_COUNT] = target_rad

    def set_gains(self, kp_nm_rad: Array, kd_nm_s_rad: Array) -> None:
        self.model.actuator_gainprm[: g1.JOINT_COUNT, 0] = kp_nm_rad
        self.model.actuator_biasprm[: g1.JOINT_COUNT, 1] = -kp_nm_rad
        self.model.actuator_biasprm[: g1.JOINT_COUNT, 2] = -kd_nm_s_rad

    def advance(self, seconds: float) -> None:
        mujoco.mj_step(self.model, self.data, round(seconds / self.model.opt.timestep))

    def step(self, seconds: float, command: Callable[[], None]) -> None:
        """One period of lockstep control. `command` acts a little way into it, as on a real link."""
        self.advance(COMMAND_DELAY_S)
        command()
        self.advance(seconds - COMMAND_DELAY_S)

    def read(self) -> RobotState:
        state, data = RobotState(), self.data
        state.time_s, state.simulated = data.time, 1
        state.pelvis_m, state.orientation_wxyz = data.qpos[:3], data.qpos[3:_ROOT_QPOS]
        state.gyro_rad_s = data.qvel[3:_ROOT_QVEL]
        state.joint_rad, state.joint_rad_s = data.qpos[self.qpos_index], data.qvel[self.qvel_index]
        state.torque_nm = data.actuator_force[: g1.JOINT_COUNT]
        return state

    def finger_rad(self) -> Array:
        """A row for each Dex3 hand, if the model has them."""
        return np.array([self.data.joint(name).qpos[0] for name in DEX3_JOINT_NAMES]).reshape(2, -1)

    def landmark_m(self, name: str) -> Array:
        """The world position of one of g1.LANDMARKS_M."""
        mujoco.mj_kinematics(self.model, self.data)
        return self.data.site(name).xpos.copy()
