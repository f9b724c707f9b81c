"""The running stack's own classes around MuJoCo, with no ROS and no waiting."""

from teleop.control.command import Command
from teleop.control.modes import Mode, Request
from teleop.control.network import Network
from teleop.control.policy import TICK_S, Policy
from teleop.human.descriptor_layout import Descriptor
from teleop.human.sample import Sample
from teleop.human.tracker import Tracker
from teleop.robot.simulation import Simulation

COMMAND_DELAY_S = 0.005


class ClosedLoop:
    def __init__(self, network: Network, simulation: Simulation | None = None) -> None:
        self.tracker, self.policy = Tracker(), Policy(network)
        self.simulation = simulation or Simulation()
        self.simulation.set_gains(network.info.kp_nm_rad, network.info.kd_nm_s_rad)
        self.state, self.command = self.simulation.read(), Command()
        self._fresh: Descriptor | None = None

    @property
    def time_s(self) -> float:
        return self.state.time_s

    @property
    def mode(self) -> Mode:
        return self.policy.supervisor.mode

    def request(self, request: Request) -> None:
        self.policy.request(request)

    def send(self, sample: Sample, age_s: float = 0.0) -> None:
        """Stamp a sample as captured `age_s` ago, and deliver it."""
        sample.capture_s = sample.motion_s = self.time_s - age_s
        self._fresh = self.tracker.update(sample, self.time_s, following=self.mode.follows) or self._fresh

    def tick(self) -> None:
        self.state.balancing = self.state.realtime_factor = 1
        self.command, self._fresh = self.policy.step(self.state, self._fresh, self.time_s), None
        self.simulation.advance(COMMAND_DELAY_S)
        self.simulation.aim(self.command.target_rad)
        self.simulation.advance(TICK_S - COMMAND_DELAY_S)
        self.state = self.simulation.read()
