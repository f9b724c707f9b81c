"""One control step: a robot state and the newest descriptor in, joint targets out."""

from typing import Any

import numpy as np

from teleop import rotations as rot
from teleop.compiled import compiled
from teleop.control import travel as travelling
from teleop.control.command import Command
from teleop.control.inputs import BOOST, COACHED_BOOST, push_robot, put_course, put_cue
from teleop.control.model_file import TICK_S
from teleop.control.modes import Mode, Request
from teleop.control.network import Network
from teleop.control.supervisor import Supervisor
from teleop.control.travel import TRAVEL, Travel
from teleop.control.trim import ROWS, release_trim, update_trim
from teleop.human.descriptor_layout import DESCRIPTOR, POINTS_AT, Descriptor
from teleop.human.tracker import OLDEST_S
from teleop.record import Array
from teleop.robot.kinematics import Kinematics, landmark
from teleop.robot.odometry import ODOMETRY, Odometry, update_odometry
from teleop.robot.state import RobotState

_STATE, _COMMAND = RobotState.dtype(), Command.dtype()
_TORSO, _HEAD_M = landmark("head")
_FOR_THE_BRIDGE = (Request.ARM, Request.RESET)  # they must not displace a pause in the same tick


class Policy:
    """Owns the history, one row a tick, whatever the operator's rate."""

    def __init__(self, network: Network) -> None:
        self.network, self._boost = network, COACHED_BOOST if network.info.coached else BOOST
        self.aided = True  # by leg odometry and the trims; turned off only to score a network alone
        self._inputs = tuple(network.inputs[name] for name in ("history", "mask", "heading", "offset"))
        self._outputs = tuple(network.outputs[name] for name in ("target", "velocity", "recovered"))
        self._kinematics, self._odometry = Kinematics(), Odometry()
        self._request: Request | None = None
        self._restart(0.0)

    def request(self, request: Request) -> None:
        """Takes effect at the next tick. Of several the last counts, but nothing undoes a stop in the same tick."""
        if request not in _FOR_THE_BRIDGE and self._request not in (Request.STOP, Request.EMERGENCY_STOP):
            self._request = request

    def start_engaged(self, state: RobotState, operator: Descriptor) -> None:
        """For scoring a simulated robot that was put in the operator's pose: no checks, no blend, one world."""
        self._restart(0.0)
        self._odometry, self._request = Odometry(), None
        self.supervisor.start_engaged(operator, state.time_s)
        self._feed(state, operator)
        self._started = True

    def step(self, state: RobotState, fresh: Descriptor | None, now_s: float) -> Command:
        """`fresh` is a descriptor that has arrived since the last step; `now_s` is on the clock of its capture time."""
        balancing = state.balancing > 0
        if not (balancing and self._started):
            self._restart(rot.heading_of(state.orientation_wxyz))
        cue = self._supervise(state, None if fresh is None or now_s - fresh.capture_s > OLDEST_S else fresh)
        self._feed(state, cue)
        self.network.run()
        self._started = balancing
        return self._answer(state, cue)

    def _restart(self, heading_rad: float) -> None:
        self.supervisor = Supervisor(heading_rad, self.network.outputs["recovered"])
        self._travel, self._trim_m, self._started = Travel(), np.zeros((ROWS, 3)), False

    def _supervise(self, state: RobotState, fresh: Descriptor | None) -> Descriptor:
        supervisor, time_s = self.supervisor, state.time_s
        supervisor.update(time_s, fresh, must_stop=state.must_stop > 0, realtime_factor=state.realtime_factor)
        request, self._request = self._request, None
        if request is not None and state.balancing:
            supervisor.request(request, time_s)
        return supervisor.guide.advance(time_s)

    def _feed(self, state: RobotState, cue: Descriptor) -> None:
        history, target_rad, default_rad = self._inputs[0], self._outputs[0], self.network.info.default_pose_rad
        if not self._started:
            target_rad[:] = state.joint_rad
        _feed(
            state.data, cue.data, self._travel.data, self._trim_m, self._boost, target_rad, default_rad, *self._inputs
        )
        if not self._started:
            history[1:] = history[0]

    def _answer(self, state: RobotState, cue: Descriptor) -> Command:
        supervisor, command, kinematics = self.supervisor, Command(), self._kinematics
        kinematics.pose(state.joint_rad)
        _answer(
            command.data, state.data, cue.data, int(supervisor.mode), int(supervisor.reason), supervisor.waiting,
            self.aided, supervisor.grip, kinematics.links, self._odometry.data, self._travel.data, self._trim_m,
            *self._outputs,
        )  # fmt: skip
        return command


@compiled
def _feed(
    state_data: Array, cue_data: Array, travel_data: Array, trim_m: Array, boost: float, target_rad: Array,
    default_rad: Array, history: Array, mask: Array, heading: Array, offset: Array,
) -> None:  # fmt: skip
    state, cue, travel = state_data.view(_STATE)[0], cue_data.view(DESCRIPTOR)[0], travel_data.view(TRAVEL)[0]
    pelvis = state.orientation_wxyz
    push_robot(history, pelvis, state.gyro_rad_s, state.joint_rad, state.joint_rad_s, target_rad, default_rad)
    put_cue(history, mask, cue.values, cue.mask, trim_m)
    put_course(heading, offset, cue.anchor, pelvis, travel.offset_m, travelling.urgency(travel), boost)


@compiled
def _answer(
    command_data: Array, state_data: Array, cue_data: Array, mode: int, reason: int, waiting: bool, aided: bool,
    grip: Array, links: Array, odometry_data: Array, travel_data: Array, trim_m: Array,
    target_rad: Array, velocity_m_s: Array, recovered: Array,
) -> None:  # fmt: skip
    """Fills the command, and finds for the next step where the robot falls short of the operator."""
    command, state, cue = command_data.view(_COMMAND)[0], state_data.view(_STATE)[0], cue_data.view(DESCRIPTOR)[0]
    odometry, travel, pelvis = odometry_data.view(ODOMETRY)[0], travel_data.view(TRAVEL)[0], state.orientation_wxyz
    update_odometry(odometry, links, pelvis, velocity_m_s, TICK_S, aided)
    if mode == Mode.STANDING.value or mode == Mode.STOPPED.value:
        travel_data.fill(0)
        release_trim(trim_m, TICK_S)
    else:
        if aided:  # every trim is in proportion to it
            travelling.judge_calm(travel, cue, TICK_S)
        if waiting:
            x, y, _ = rot.rotate(pelvis, *rot.transform(links[_TORSO], _HEAD_M))
            travelling.hold(travel, cue, odometry.position_m[0] + x, odometry.position_m[1] + y)
        else:
            travelling.follow(travel, cue, recovered, odometry.position_m)
        update_trim(trim_m, cue, travel, links, pelvis, waiting, TICK_S)

    command.tick, command.mode, command.reason = state.tick, mode, reason
    command.capture_s = cue.capture_s if Mode.ENGAGING.value <= mode <= Mode.ENGAGED.value else 0
    rot.assign(command.target_rad, target_rad)
    rot.assign(command.grip, grip)
    _show(command, cue, recovered, odometry.position_m)


@compiled
def _show(command: Any, cue: Any, recovered: Array, odometry_m: Array) -> None:
    command.heading_rad = cue.anchor[2]
    rot.assign(command.odometry_m, odometry_m)
    rot.assign(command.seen, cue.mask)
    for k in range(len(command.seen)):
        rot.assign(command.operator_points_m[k], cue.values[POINTS_AT + 3 * k :])
        rot.assign(command.completed_points_m[k], recovered[POINTS_AT + 3 * k :])
