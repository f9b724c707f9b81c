"""Puts the stack's state into words for the operator."""

from teleop.control.modes import Mode, Reason, Status
from teleop.human.descriptor_layout import Descriptor, Problem
from teleop.robot.state import RobotState

# The policy's view. The bridge adds its own, which it can give even with no robot and no policy, for topics.STATUS.
POLICY_STATUS = "/teleop/policy_status"
_FOLLOWING = {
    Mode.ENGAGING: "Blending to your pose. Hold still.",
    Mode.ENGAGED: "The robot follows you.",
    Mode.STALLED: "The link has stalled. The robot waits.",
}
_WHY = {
    Reason.NO_OPERATOR: "The operator's link was lost. ",
    Reason.UNUSABLE: "Tracking was lost. ",
    Reason.FOOT_UP: "Put both feet down. ",
    Reason.WRIST_HELD: "Both hands must be tracked, and the clutch released. ",
    Reason.TOO_SLOW: "The simulation fell behind real time. ",
}
_PROBLEMS = {
    Problem.UNCALIBRATED: "To calibrate, stand tall with both arms straight out to the sides for one second.",
    Problem.ODD_SIZE: "Those measures are not a standing person's. Check the floor height, and hold the T-pose again.",
    Problem.ABSENT: "Put the headset on, and close any menu.",
    Problem.IMPLAUSIBLE: "The head is too low, or has jumped. Stand up, with any headset on, or calibrate again.",
}


def describe_status(state: RobotState, mode: Mode, reason: Reason, operator: Descriptor | None) -> Status:
    return Status(
        mode=mode.name.lower(),
        hint=_FOLLOWING.get(mode)
        or _WHY.get(reason, "Stopped. " if mode is Mode.STOPPED else "") + _next_step(mode, operator),
        following=mode.follows,
        calibrated=operator is not None and operator.head_height_m > 0,
        simulated=state.simulated > 0,
        reason=reason.name.lower(),
    )


def _next_step(mode: Mode, operator: Descriptor | None) -> str:
    if operator is None:
        return "Waiting for an operator."
    if operator.problem:
        return _PROBLEMS[Problem(int(operator.problem))]
    if mode is Mode.PAUSED:
        return "Take the robot's pose, then engage to resume."
    return "Ready. Lower your arms, then engage." if operator.live else "Ready to engage."
