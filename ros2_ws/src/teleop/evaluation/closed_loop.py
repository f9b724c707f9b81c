"""The running stack's own classes around MuJoCo, with no ROS and no waiting."""

from collections import deque
from collections.abc import Callable

import numpy as np

from teleop import rotations as rot
from teleop.control import cues
from teleop.control.command import Command
from teleop.control.modes import Mode, Request
from teleop.control.network import Network
from teleop.control.policy import TICK_S, Policy
from teleop.human.descriptor_layout import Descriptor
from teleop.human.sample import Sample
from teleop.human.tracker import Tracker
from teleop.record import Array
from teleop.robot.simulation import COMMAND_DELAY_S, Simulation
from teleop.robot.state import RobotState


class DelayedLink:
    """Runs the simulation a tick at a time. Each target reaches the servos `delay_s` after it was sent."""

    def __init__(self, simulation: Simulation, delay_s: float = COMMAND_DELAY_S) -> None:
        self._simulation, step_s = simulation, simulation.model.opt.timestep
        self._late_ticks, late_steps = divmod(round(delay_s / step_s), round(TICK_S / step_s))
        self._late_s, self._under_way = late_steps * step_s, deque[Array]()

    def tick(self, target_rad: Array) -> RobotState:
        self._under_way.append(target_rad)
        if self._late_s:
            self._simulation.advance(self._late_s)
        if len(self._under_way) > self._late_ticks:
            self._simulation.aim(self._under_way.popleft())
        self._simulation.advance(TICK_S - self._late_s)
        return self._simulation.read()


class ClosedLoop:
    def __init__(self, network: Network, simulation: Simulation | None = None) -> None:
        self.tracker, self.policy = Tracker(), Policy(network)
        self.simulation = simulation or Simulation()
        self.simulation.set_gains(network.info.kp_nm_rad, network.info.kd_nm_s_rad)
        self.state, self.command = self.simulation.read(), Command()
        self.corrupt: Callable[[Descriptor], None] | None = None  # edits descriptors after the tracker's guards
        self._link = DelayedLink(self.simulation)
        self._fresh: Descriptor | None = None

    @property
    def time_s(self) -> float:
        return self.state.time_s

    @property
    def mode(self) -> Mode:
        return self.policy.supervisor.mode

    def request(self, request: Request) -> None:
        self.policy.request(request)

    def start_engaged(self, sample: Sample, delay_s: float = COMMAND_DELAY_S) -> None:
        """In place of the first `send`: forget the past, and follow at once from wherever the robot has been put."""
        self.tracker, self._link = Tracker(), DelayedLink(self.simulation, delay_s)
        self.state = self.simulation.read()
        first = self._describe(sample, 0.0, following=False)
        self._fresh = None if first is None or first.problem else first
        here = np.array([*self.state.pelvis_m[:2], rot.heading_of(self.state.orientation_wxyz)])
        self.policy.start_engaged(self.state, self._fresh or cues.neutral(here))

    def send(self, sample: Sample, age_s: float = 0.0) -> None:
        """Stamp a sample as captured `age_s` ago, and deliver it."""
        self._fresh = self._describe(sample, age_s, following=self.mode.follows) or self._fresh

    def tick(self) -> None:
        self.state.balancing = self.state.realtime_factor = 1
        self.command, self._fresh = self.policy.step(self.state, self._fresh, self.time_s), None
        self.state = self._link.tick(self.command.target_rad)

    def _describe(self, sample: Sample, age_s: float, *, following: bool) -> Descriptor | None:
        sample.capture_s = sample.motion_s = self.time_s - age_s
        descriptor = self.tracker.update(sample, self.time_s, following=following)
        if self.corrupt and descriptor and not descriptor.problem:
            self.corrupt(descriptor)
        return descriptor
