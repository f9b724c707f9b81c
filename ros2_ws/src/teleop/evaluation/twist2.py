"""TWIST2's released policy (amazon-far/TWIST2, `assets/ckpts/twist2_1017_20k.onnx`), as a peer to measure against."""

import math
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from teleop import rotations as rot
from teleop.control.model_file import RATE_HZ
from teleop.control.network import open_session
from teleop.errors import TeleopError
from teleop.record import Array
from teleop.robot.g1 import JOINT_COUNT
from teleop.robot.state import RobotState

DEFAULT_POSE_RAD = np.array(
    [-0.2, 0, 0, 0.4, -0.2, 0] * 2 + [0] * 3 + [0, 0.4, 0, 1.2, 0, 0, 0, 0, -0.4, 0, 1.2, 0, 0, 0]
)
KP_NM_RAD = np.array([100, 100, 100, 150, 40, 40] * 2 + [150] * 3 + ([40] * 4 + [4] * 3) * 2, float)
KD_NM_S_RAD = np.array([2, 2, 2, 4, 2, 2] * 2 + [4] * 3 + ([5] * 4 + [0.2] * 3) * 2)
COMMAND_SIZE, COMMAND_HEIGHT = 6 + JOINT_COUNT, 2
_ROWS, _ROW_SIZE = 11, COMMAND_SIZE + 5 + 3 * JOINT_COUNT
INPUT_SIZE = _ROWS * _ROW_SIZE + COMMAND_SIZE
_GYRO_SCALE, _ACTION_SCALE_RAD, _LARGEST_ACTION = 0.25, 0.5, 10
_SPEED_SCALE = np.where(np.isin(np.arange(JOINT_COUNT), (4, 5, 10, 11)), 0, 0.05)  # it is not told the ankles'


def parse_peer(text: str) -> Path:
    """The file in `twist2:PATH`."""
    kind, _, path = text.partition(":")
    if kind.lower() != "twist2" or not path:
        raise TeleopError(f"A peer is written twist2:PATH, not {text!r}.")
    return Path(path).expanduser()


class Twist2:
    """It follows robot joint angles, so it needs a retargeting. `session` takes 1 × INPUT_SIZE, as `input_name`."""

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise TeleopError(f"There is no TWIST2 policy at {path}.")
        try:
            self.session = open_session(path)
        except Exception as error:  # ONNX Runtime's own errors share no narrower base
            raise TeleopError(f"{path} is not an ONNX model: {' '.join(str(error).split())}") from error
        shapes = [x.shape[1:] for x in (*self.session.get_inputs(), *self.session.get_outputs())]
        if shapes != [[INPUT_SIZE], [JOINT_COUNT]]:
            raise TeleopError(f"{path} is not TWIST2's policy, which maps {INPUT_SIZE} values to {JOINT_COUNT}.")
        self.input_name: str = self.session.get_inputs()[0].name
        self._input = np.zeros((1, INPUT_SIZE), np.float32)
        self._rows = self._input[0, :-COMMAND_SIZE].reshape(_ROWS, _ROW_SIZE)  # now, then the past, oldest first
        self._action = np.zeros(JOINT_COUNT)

    def reset(self) -> None:
        self._input[:] = self._action[:] = 0

    def step(self, command: Array, state: RobotState) -> Array:
        """Joint targets for one row of `commands_for`."""
        up_x, up_y, up_z = rot.rotate(rot.inverse(state.orientation_wxyz), 0.0, 0.0, 1.0)
        roll_pitch_rad = math.atan2(up_y, up_z), math.atan2(-up_x, math.hypot(up_y, up_z))
        joints = state.joint_rad - DEFAULT_POSE_RAD, _SPEED_SCALE * state.joint_rad_s, self._action
        self._rows[1:-1], self._rows[-1] = self._rows[2:], self._rows[0]
        self._rows[0] = np.concatenate([command, _GYRO_SCALE * state.gyro_rad_s, roll_pitch_rad, *joints])
        self._input[0, -COMMAND_SIZE:] = command
        self._action = self.session.run(None, {self.input_name: self._input})[0][0]
        return DEFAULT_POSE_RAD + _ACTION_SCALE_RAD * self._action.clip(-_LARGEST_ACTION, _LARGEST_ACTION)


def commands_for(qpos: Array) -> Array:
    """A row a tick: the pelvis's planar velocity, height, roll, pitch and yaw rate, then the joint angles."""
    pelvis = Rotation.from_quat(qpos[:, 3:7], scalar_first=True)
    velocity_m_s = pelvis.inv().apply(np.gradient(qpos[:, :3], axis=0) * RATE_HZ)
    spin_rad_s = (pelvis[:-1].inv() * pelvis[1:]).as_rotvec()[:, 2] * RATE_HZ
    yaw_rad_s = np.r_[spin_rad_s[0], spin_rad_s]
    return np.c_[velocity_m_s[:, :2], qpos[:, 2], pelvis.as_euler("xyz")[:, :2], yaw_rad_s, qpos[:, 7:]]
