"""One control step: a robot state and the newest descriptor in, joint targets out."""

from teleop import rotations as rot
from teleop.control.command import Command
from teleop.control.inputs import push_robot, put_course, put_cue
from teleop.control.model_file import RATE_HZ
from teleop.control.modes import Mode, Request
from teleop.control.network import Network
from teleop.control.supervisor import Supervisor
from teleop.control.travel import Travel
from teleop.control.trim import Trim
from teleop.human.descriptor_layout import Descriptor, points_of
from teleop.human.tracker import OLDEST_S
from teleop.record import Array
from teleop.robot.kinematics import Kinematics
from teleop.robot.odometry import Odometry
from teleop.robot.state import RobotState

TICK_S = 1 / RATE_HZ


class Policy:
    """Owns the history, one row a tick, whatever the operator's rate."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self._target_rad, self._recovered = network.outputs["target"], network.outputs["recovered"]
        self._kinematics, self._odometry = Kinematics(), Odometry()
        self._request: Request | None = None
        self._restart(0.0)

    def request(self, request: Request) -> None:
        """Takes effect at the next tick. Of several the last counts, but nothing undoes a stop in the same tick."""
        if request is not Request.ARM and self._request not in (Request.STOP, Request.EMERGENCY_STOP):
            self._request = request

    def step(self, state: RobotState, fresh: Descriptor | None, now_s: float) -> Command:
        """`fresh` is a descriptor that has arrived since the last step; `now_s` is on the clock of its capture time."""
        orientation = state.orientation_wxyz
        if not (state.balancing and self._started):
            self._restart(rot.heading_of(orientation))
        cue = self._supervise(state, None if fresh is None or now_s - fresh.capture_s > OLDEST_S else fresh)
        self._feed(state, orientation, cue)
        self.network.run()
        self._started = state.balancing > 0
        self._compare(state, orientation, cue)
        return self._answer(state, cue)

    def start_engaged(self, state: RobotState, operator: Descriptor) -> None:
        """For scoring a simulated robot that was put in the operator's pose: no checks, no blend, one world."""
        self._restart(0.0)
        self._odometry, self._request = Odometry(), None
        self.supervisor.start_engaged(operator, state.time_s)
        self._feed(state, state.orientation_wxyz, operator)
        self._started = True

    def _restart(self, heading_rad: float) -> None:
        self.supervisor = Supervisor(heading_rad, self._recovered)
        self._travel, self._trim, self._started = Travel(), Trim(), False

    def _supervise(self, state: RobotState, fresh: Descriptor | None) -> Descriptor:
        supervisor, time_s = self.supervisor, state.time_s
        supervisor.update(time_s, fresh, must_stop=state.must_stop > 0, realtime_factor=state.realtime_factor)
        request, self._request = self._request, None
        if request is not None and state.balancing:
            supervisor.request(request, time_s)
        return supervisor.guide.advance(time_s)

    def _feed(self, state: RobotState, orientation: Array, cue: Descriptor) -> None:
        inputs, default_rad = self.network.inputs, self.network.info.default_pose_rad
        history, joint_rad = inputs["history"], state.joint_rad
        if not self._started:
            self._target_rad[:] = joint_rad
        push_robot(history, orientation, state.gyro_rad_s, joint_rad, state.joint_rad_s, self._target_rad, default_rad)
        put_cue(history, inputs["mask"], cue.values, cue.mask, self._trim.parts_m)
        if not self._started:
            history[1:] = history[0]
        put_course(inputs["heading"], inputs["offset"], cue.anchor, orientation, self._travel.offset_m)

    def _compare(self, state: RobotState, orientation: Array, cue: Descriptor) -> None:
        """Finds where the robot falls short of the operator, for the next step."""
        self._kinematics.pose(state.joint_rad)
        self._odometry.update(self._kinematics, orientation, self.network.outputs["velocity"], TICK_S)
        if self.supervisor.mode in (Mode.STANDING, Mode.STOPPED):
            self._travel.forget()
            self._trim.release(TICK_S)
            return
        if self.supervisor.waiting:
            head_m = rot.rotate(orientation, *self._kinematics.landmark_m("head"))
            self._travel.hold(cue, self._odometry.position_m + head_m)
        else:
            self._travel.follow(cue, self._recovered, self._odometry.position_m)
        self._trim.update(cue, self._travel.offset_m, self._kinematics, orientation, TICK_S)

    def _answer(self, state: RobotState, cue: Descriptor) -> Command:
        supervisor, command = self.supervisor, Command()
        command.tick, command.target_rad, command.grip = state.tick, self._target_rad, supervisor.grip
        command.mode, command.reason = supervisor.mode, supervisor.reason
        command.capture_s = cue.capture_s if Mode.ENGAGING <= supervisor.mode <= Mode.ENGAGED else 0
        command.heading_rad, command.odometry_m = cue.anchor[2], self._odometry.position_m
        command.operator_points_m, command.seen = points_of(cue.values), cue.mask[:-1]
        command.completed_points_m = points_of(self._recovered)
        return command
