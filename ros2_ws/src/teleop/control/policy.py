"""One control step: a robot state and the newest descriptor in, joint targets out."""

import math

from numba import njit

from teleop import rotations as rot
from teleop.control import travel
from teleop.control.command import Command
from teleop.control.model_file import RATE_HZ, ROW
from teleop.control.modes import Mode, Request
from teleop.control.network import Network
from teleop.control.supervisor import Supervisor
from teleop.control.travel import Travel
from teleop.human.descriptor import put
from teleop.human.descriptor_layout import POINTS_AT, Descriptor, points_of
from teleop.human.skeleton import WRISTS
from teleop.human.tracker import OLDEST_S
from teleop.record import Array
from teleop.robot.odometry import Odometry
from teleop.robot.state import RobotState

TICK_S = 1 / RATE_HZ
_GYRO, _GRAVITY, _ANGLES, _SPEEDS, _TARGETS, _CUE = (sum(list(ROW.values())[:k]) for k in range(len(ROW)))


class Policy:
    """Owns the history, one row a tick, whatever the operator's rate."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self._odometry = Odometry()
        self._requests: list[Request] = []
        self._command: Command | None = None
        self._restart(0.0)

    def request(self, request: Request) -> None:
        """Takes effect at the next tick. Of several, the last counts, but nothing undoes a stop in the same tick."""
        if not {Request.STOP, Request.EMERGENCY_STOP}.intersection(self._requests):
            self._requests = [request]

    def step(self, state: RobotState, fresh: Descriptor | None, now_s: float) -> Command:
        """`fresh` is a descriptor that has arrived since the last step; `now_s` is on the clock of its capture time."""
        orientation, joint_rad, time_s = state.orientation_wxyz, state.joint_rad, state.time_s
        heading_rad, balancing = rot.heading_of(orientation), state.balancing > 0
        if not balancing:
            self._restart(heading_rad)
        if fresh is not None and now_s - fresh.capture_s > OLDEST_S:
            fresh = None
        supervisor, outputs = self.supervisor, self.network.outputs
        supervisor.update(time_s, fresh, must_stop=state.must_stop > 0, realtime_factor=state.realtime_factor)
        if self._requests and balancing:
            supervisor.request(self._requests[0], time_s)
        self._requests = []
        cue = supervisor.guide.advance(time_s)
        self._feed(state, cue, heading_rad)
        self.network.run()
        self._started = True
        self._odometry.update(orientation, joint_rad, outputs["velocity"], TICK_S)
        self._travel.update(cue, outputs["recovered"], self._odometry.position_m, TICK_S, waiting=supervisor.waiting)
        return self._answer(state, cue)

    def _restart(self, heading_rad: float) -> None:
        self.supervisor = Supervisor(heading_rad, self.network.outputs["recovered"])
        self._travel, self._started = Travel(), False

    def _feed(self, state: RobotState, cue: Descriptor, heading_rad: float) -> None:
        inputs, default_rad = self.network.inputs, self.network.info.default_pose_rad
        history, anchor_rad = inputs["history"], cue.anchor[2]
        previous_rad = self.network.outputs["target"] if self._started else state.joint_rad.astype(history.dtype)
        _push_robot(
            history, state.orientation_wxyz, state.gyro_rad_s, state.joint_rad, state.joint_rad_s, previous_rad,
            default_rad,
        )  # fmt: skip
        _put_cue(history, inputs["mask"], cue.values, cue.mask, *rot.turn_xy(-anchor_rad, *self._travel.arms_m))
        if not self._started:
            history[1:] = history[0]
        inputs["heading"][:] = math.cos(anchor_rad - heading_rad), math.sin(anchor_rad - heading_rad)
        x, y = rot.turn_xy(-heading_rad, *self._travel.offset_m)
        inputs["offset"][:] = *travel._at_most(0.5, x * travel.GAIN, y * travel.GAIN), 1

    def _answer(self, state: RobotState, cue: Descriptor) -> Command:
        supervisor, outputs, command = self.supervisor, self.network.outputs, Command()
        command.tick, command.target_rad, command.grip = state.tick, outputs["target"], supervisor.grip
        command.mode, command.reason = supervisor.mode, supervisor.reason
        command.capture_s = cue.capture_s if Mode.ENGAGING <= supervisor.mode <= Mode.ENGAGED else 0
        command.heading_rad, command.odometry_m = cue.anchor[2], self._odometry.position_m
        command.operator_points_m, command.seen = points_of(cue.values), cue.mask[:-1]
        command.completed_points_m = points_of(outputs["recovered"])
        return command


@njit(cache=True)
def _push_robot(
    history: Array, orientation: Array, gyro: Array, angles: Array, speeds: Array, targets: Array, default: Array
) -> None:
    for row in range(len(history) - 1, 0, -1):
        rot.assign(history[row], history[row - 1])
    now = history[0]
    put(now, _GYRO, (gyro[0], gyro[1], gyro[2]))
    put(now, _GRAVITY, rot.rotate(rot.inverse(orientation), 0.0, 0.0, -1.0))
    for j in range(len(default)):
        now[_ANGLES + j], now[_SPEEDS + j], now[_TARGETS + j] = (
            angles[j] - default[j],
            speeds[j],
            targets[j] - default[j],
        )


@njit(cache=True)
def _put_cue(history: Array, last_mask: Array, values: Array, mask: Array, arms_x_m: float, arms_y_m: float) -> None:
    now = history[0, _CUE:]
    rot.assign(now, values)
    for wrist in (WRISTS, WRISTS + 1):
        now[POINTS_AT + 3 * wrist] += arms_x_m
        now[POINTS_AT + 3 * wrist + 1] += arms_y_m
    # Older rows hold zeros for a point that was unseen, or another anchor's frame: either would read as a jump.
    for k in range(len(mask)):
        if mask[k] != last_mask[k]:
            start, stop = (0, len(now)) if k == len(mask) - 1 else (POINTS_AT + 3 * k, POINTS_AT + 3 * k + 3)
            for row in range(1, len(history)):
                rot.assign(history[row, _CUE + start : _CUE + stop], now[start:stop])
            last_mask[k] = mask[k]
