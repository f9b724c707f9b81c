"""TWIST2's policy. An action is its own command, held for a frame, then the grips."""

import copy
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from scipy.ndimage import maximum_filter1d

from teleop.easing import smoothstep
from teleop.egocentric import poses
from teleop.egocentric.controllers import LEAD_IN_FRAMES, TICKS_PER_FRAME, TRAVEL, Goal
from teleop.evaluation import twist2
from teleop.human.action import FPS
from teleop.record import Array
from teleop.retarget.arrays import norm, turn, undo, window
from teleop.robot import g1
from teleop.robot.state import RobotState

_PELVIS = ("forward_m_s", "left_m_s", "z_m", "roll_rad", "pitch_rad", "turn_rad_s")
_SPEEDS = [0, 1, 5]
_AT_EASE = np.r_[0, 0, 0.78, 0, 0, 0, twist2.DEFAULT_POSE_RAD, 0, 0]
# Speed, height, tilt, turning; legs, waist, arms.
_WIDTHS = (2, 1, 2, 1, 12, 3, 14)
_RATES = np.repeat((1.0, 0.4, 0.3, 1.0, 0.1, 0.3, 0.8), _WIDTHS)
_FORESIGHT_S = 0.7
# Speeds are bent less while the feet stand: a speed that only makes this robot lean makes another walk off.
_STEPPING_S, _STEPPING_M_S, _STANDING_SHARE = 2.0, 0.5, 0.15
_ARMS = slice(-14, None)
_LEVER_M, _DAMPING_M = 0.08, 0.03  # a radian of a wrist's error against a metre; a radian of a joint's move


class Twist2Controller:
    """A correction is added to the command: three for the pelvis's place, three for its turn, and one a joint."""

    action_names = (
        *(f"twist2.pelvis.{name}" for name in _PELVIS),
        *(f"twist2.{name.removesuffix('_joint')}_rad" for name in g1.JOINT_NAMES),
        "left_grip",
        "right_grip",
    )
    kp_nm_rad, kd_nm_s_rad = twist2.KP_NM_RAD, twist2.KD_NM_S_RAD
    travel_lag_frames = 4
    spread = np.repeat((0.15, 0.02, 0.08, 0.3, 0.08, 0.1, 0.15), _WIDTHS)
    largest = np.repeat((1.0, 0.08, 0.3, 1.0, 0.3, 0.4, 1.0), _WIDTHS)
    group = np.repeat((TRAVEL, 1, 1, TRAVEL, 1, 1, 2), _WIDTHS)

    def __init__(self, path: Path) -> None:
        self._policy, self._data = twist2.Twist2(path), mujoco.MjData(poses.plain_model())

    def aim_at(self, goal: Goal) -> None:
        assert goal.qpos is not None
        commands = twist2.commands_for(goal.qpos)
        commands[:, _SPEEDS] /= TICKS_PER_FRAME  # its rows were taken for ticks
        self._goal, self._commands = goal, np.hstack([commands, goal.grip])
        feet_m = goal.links[:, [poses.link_names().index(link) for link in g1.FOOT_LINKS], :3]
        fastest_m_s = maximum_filter1d(FPS * norm(np.gradient(feet_m, axis=0)).max((1, 2)), window(_STEPPING_S, FPS))
        self._shares = np.ones((len(commands), len(self.spread)))
        self._shares[:, _SPEEDS] = np.clip(fastest_m_s / _STEPPING_M_S, _STANDING_SHARE, 1)[:, None]

    def actions(self, first: int, corrections: Array) -> Array:
        rows = slice(first + 1, first + len(corrections))
        return (self._commands[rows] + np.pad(self._shares[rows] * corrections[1:], ((0, 0), (0, 2)))).astype(
            np.float32
        )

    def lesson(self, first: int, qpos: Array, ends: Array) -> Array:
        assert self._goal.qpos is not None
        rows = slice(first + 1, first + 1 + len(qpos))
        wanted, pelvis = self._goal.qpos[rows], qpos[:, None, 3:7]
        shift_m, tilt_rad = np.moveaxis(
            turn(undo(pelvis), poses.difference(wanted[:, :7], qpos[:, :7]).reshape(-1, 2, 3)), 1, 0
        )
        joints_rad = wanted[:, 7:] - qpos[:, 7:]
        misses = poses.difference(self._goal.ends[rows], ends)[:, poses.WRISTS]
        joints_rad[:, _ARMS] = [self._arm_moves_rad(*row) for row in zip(qpos, misses, strict=True)]
        errors = np.hstack([shift_m, tilt_rad, joints_rad])
        if len(errors) > 1:  # a speed that answered to the error of place alone would swing about
            errors[:, _SPEEDS] += _FORESIGHT_S * FPS * np.gradient(errors[:, _SPEEDS], axis=0)
        return _RATES * errors

    def _arm_moves_rad(self, qpos: Array, misses: Array) -> Array:
        """The arms make up for the whole body's error, by damped least squares."""
        model, data, weights = poses.plain_model(), self._data, np.tile(np.repeat((1, _LEVER_M), 3), 2)
        data.qpos, slopes = qpos, np.empty((2, 2, 3, model.nv))
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        for link, (shift, spin) in zip(poses.END_LINKS[poses.WRISTS], slopes, strict=True):
            mujoco.mj_jacBody(model, data, shift, spin, model.body(link).id)
        arms = slopes.reshape(12, -1)[:, _ARMS] * weights[:, None]
        return np.linalg.solve(arms.T @ arms + _DAMPING_M**2 * np.eye(14), arms.T @ (weights * misses.ravel()))

    def begin(self, action: Array) -> list[Array]:
        self._policy.reset()
        still = action.astype(float)
        still[_SPEEDS] = 0
        shares = smoothstep(np.linspace(0, 1.25, LEAD_IN_FRAMES * TICKS_PER_FRAME))
        return list(_AT_EASE + shares[:, None] * (still - _AT_EASE))

    def cues(self, actions: Array) -> list[Array]:
        return list(np.repeat(actions.astype(float), TICKS_PER_FRAME, 0))

    def step(self, cue: Array, state: RobotState) -> tuple[Array, Array]:
        return self._policy.step(cue[: twist2.COMMAND_SIZE], state), cue[twist2.COMMAND_SIZE :]

    def save(self) -> Any:
        return [copy.copy(part) for part in self._memory()]

    def restore(self, saved: Any) -> None:
        for part, values in zip(self._memory(), saved, strict=True):
            part[:] = values

    def _memory(self) -> list[Array]:
        return [part for part in vars(self._policy).values() if isinstance(part, np.ndarray)]
