"""Our policy behind the runtime's action player, tracker and supervisor, told of a head and two wrists."""

import copy
from pathlib import Path
from typing import Any

import numpy as np

from teleop.control.model_file import TICK_S
from teleop.control.modes import Mode, Request
from teleop.control.network import Network
from teleop.control.policy import Policy
from teleop.egocentric import poses
from teleop.egocentric.controllers import LEAD_IN_FRAMES, TICKS_PER_FRAME, TRAVEL, Goal
from teleop.errors import TeleopError
from teleop.human import action
from teleop.human.sample import Sample
from teleop.human.tracker import Tracker
from teleop.record import Array
from teleop.retarget.arrays import X, Y, Z, about, compose, heading, turn, undo
from teleop.retarget.targets import HAND_TO_ROBOT
from teleop.robot.kinematics import Kinematics
from teleop.robot.state import RobotState
from teleop.sources.action_player import MOST_ACTIONS, ActionPlayer

_TO_PERSON = np.vstack([(1.0, 0, 0, 0), undo(HAND_TO_ROBOT)])
# The head's shift along the floor, its height and its turn; then each wrist's shift and turn.
_WIDTHS = (2, 1, 3, 3, 3, 3, 3)
_RATES = np.repeat((0.45, 0.4, 0.3, 0.8, 0.6, 0.8, 0.6), _WIDTHS)


class OwnController:
    """A correction moves the head and each wrist, in the world's axes. The wrists go along with the head's drift."""

    action_names = action.ACTION_NAMES
    travel_lag_frames = 7
    spread = np.repeat((0.03, 0.02, 0.1, 0.03, 0.15, 0.03, 0.15), _WIDTHS)
    largest = np.repeat((np.inf, 0.08, 0.35, 0.2, 0.5, 0.2, 0.5), _WIDTHS)
    group = np.repeat((TRAVEL, 1, 1, 2, 3, 2, 3), _WIDTHS)

    def __init__(self, model: Path) -> None:
        self._network = Network(model)
        self.kp_nm_rad, self.kd_nm_s_rad = self._network.info.kp_nm_rad, self._network.info.kd_nm_s_rad
        self._buffers = [*self._network.inputs.values(), *self._network.outputs.values()]

    def aim_at(self, goal: Goal) -> None:
        self._goal, self._operator = goal, poses.slide(goal.ends, poses.TO_OPERATOR_M)

    def actions(self, first: int, corrections: Array) -> Array:
        rows, moves = slice(first, first + len(corrections)), corrections.reshape(-1, 3, 6).copy()
        moves[:, poses.WRISTS, :2] += moves[:, poses.HEAD, None, :2]
        return _actions_of(poses.displace(self._operator[rows], moves), self._goal.grip[rows])

    def lesson(self, first: int, qpos: Array, ends: Array) -> Array:
        return _RATES * poses.difference(self._goal.ends[first + 1 :][: len(ends)], ends).reshape(len(ends), -1)

    def begin(self, first_action: Array) -> list[Any]:
        for buffer in self._buffers:
            buffer.fill(0)
        self._tracker, self._policy, self._player = Tracker(), Policy(self._network), ActionPlayer()
        self._offer(first_action[None])
        waiting = [self._player.wait(TICK_S, aim=True) for _ in range(TICKS_PER_FRAME)]
        return waiting * LEAD_IN_FRAMES

    def cues(self, actions: Array) -> list[Any]:
        samples = []
        for first in range(0, len(actions), MOST_ACTIONS):
            self._offer(actions[first : first + MOST_ACTIONS])
            samples += [self._player.play(TICK_S) for _ in range(self._player.actions_left * TICKS_PER_FRAME)]
        return samples

    def _offer(self, actions: Array) -> None:
        try:
            self._player.offer(self._player.frame + 1, actions, playing=True)
        except TeleopError as error:
            raise TeleopError(f"the runtime would refuse its actions: {error}.") from error

    def step(self, cue: Sample, state: RobotState) -> tuple[Array, Array]:
        mode, cue.capture_s, cue.motion_s = self._policy.supervisor.mode, state.time_s, state.time_s
        if mode is Mode.STANDING:
            self._policy.request(Request.ENGAGE)
        state.balancing = state.realtime_factor = 1
        descriptor = self._tracker.update(cue, state.time_s, following=mode.follows)
        command = self._policy.step(state, descriptor, state.time_s)
        return command.target_rad, command.grip

    def save(self) -> Any:
        return self._copy((self._tracker, self._policy, self._player)), [buffer.copy() for buffer in self._buffers]

    def restore(self, saved: Any) -> None:
        self._tracker, self._policy, self._player = self._copy(saved[0])
        for buffer, values in zip(self._buffers, saved[1], strict=True):
            buffer[:] = values

    def _copy(self, parts: Any) -> Any:
        """ONNX Runtime and Pinocchio write to fixed addresses, so every copy shares theirs."""
        kinematics = [part for part in vars(parts[1]).values() if isinstance(part, Kinematics)]
        return copy.deepcopy(parts, {id(shared): shared for shared in (self._network, *self._buffers, *kinematics)})


def _actions_of(ends: Array, grip: Array) -> Array:
    """From an operator's poses to the actions between them."""
    head_m, yaw_rad = ends[:, poses.HEAD, :3], heading(ends[:, poses.HEAD, 3:])
    body = np.hstack([head_m * (X + Y), about(Z, yaw_rad)])[:, None]
    turns = compose(undo(body[..., 3:]), ends[..., 3:], _TO_PERSON)
    rows = np.zeros((len(ends), len(action.ACTION_NAMES)))
    rows[:, :2], rows[:, 2], rows[:, action.HEAD_Z], rows[:, action.GRIPS] = head_m[:, :2], yaw_rad, head_m[:, 2], grip
    rows[:, action.PLACES[-2:]] = poses.locate(body, ends[:, poses.WRISTS, :3])
    rows[:, action.ROTATIONS[1:]] = np.concatenate([turn(turns, X), turn(turns, Y)], -1)
    return action.actions_between(rows).astype(np.float32)
