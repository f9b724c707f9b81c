"""Compiled code loads on first use, which must not be in the middle of a run."""

from teleop.control.modes import Request
from teleop.control.network import Network
from teleop.control.policy import Policy
from teleop.human.warm_up import warm_up_tracker
from teleop.robot.state import RobotState


def warm_up_policy(network: Network) -> None:
    """Takes a throwaway policy through engaging and stopping."""
    policy, operator = Policy(network), warm_up_tracker()
    state = RobotState(orientation_wxyz=(1, 0, 0, 0), balancing=1, realtime_factor=1)
    for request in (Request.PAUSE, Request.ENGAGE, Request.ARM, Request.PAUSE, Request.STOP):
        policy.request(request)
        policy.step(state, operator, operator.capture_s)
