"""Between the policy and a link: what reaches the motors, under the safety machine."""

import math
from collections import deque
from dataclasses import replace

import numpy as np

from teleop.control.command import Command
from teleop.control.model_file import RATE_HZ, ModelInfo
from teleop.control.modes import Request, Status
from teleop.control.safety import AT_REST, RAMP_S, SILENT, STIFF, Phase, Safety
from teleop.control.safety_rules import SILENCE_S, Rules
from teleop.easing import smoothstep
from teleop.record import Array
from teleop.robot import g1
from teleop.robot.kinematics import Kinematics
from teleop.robot.link import Button, Health, Link
from teleop.robot.state import RobotState

TICK_S = 0.002
GRIP_PER_S = 4.0
_RANGE_MARGIN_RAD = 0.1
_EMERGENCY = "Emergency stop."
_SELECT, _L2_B = int(Button.SELECT), int(Button.L2 | Button.B)
_FOR_POLICY = {int(Button.X): Request.ENGAGE, int(Button.Y): Request.PAUSE, int(Button.B): Request.STOP}


class Bridge:
    """Call `tick` as often as the link takes commands, and `observe` at 50 Hz. All times are on one clock."""

    def __init__(self, link: Link, info: ModelInfo, phase: Phase = Phase.DISARMED) -> None:
        self.link, self.safety, self.health = link, Safety(phase), Health()
        self.requests: list[Request] = []  # the remote's, for the policy; the owner takes them away
        self._info, self._rules = info, Rules(info.mode_machines)
        self._low_rad, self._high_rad = _target_range_rad(info)
        self._target_rad, self._ramp_from_rad = info.default_pose_rad.copy(), info.default_pose_rad.copy()
        self._grip = np.zeros(2)
        self._asked = deque[tuple[int, float]](maxlen=RATE_HZ)  # states not yet answered: tick, time of measurement
        self._tick, self._ticked_s, self._buttons = 0, math.inf, -1  # a button held at the start is no press

    def request(self, request: Request, now_s: float) -> None:
        if request is Request.EMERGENCY_STOP:
            self.safety.halt(now_s, _EMERGENCY)
        elif request is Request.ARM and not _is_emergency(self.health.buttons):
            self.safety.arm(now_s)

    def observe(self, now_s: float) -> RobotState | None:
        """The next state for the policy, unless the robot has given none that can be used."""
        if self.health.state_age_s > SILENCE_S:
            return None
        state = self.link.read()
        self._rules.review(now_s, state, self.health, self.safety.phase)
        if not np.isfinite(state.data).all():
            return None
        if self.safety.phase is not Phase.RAMPING:
            self._ramp_from_rad[:] = state.joint_rad
        self._tick += 1
        self._asked.append((self._tick, now_s - self.health.state_age_s))
        state.tick, state.balancing = self._tick, self.safety.phase is Phase.BALANCING
        state.must_stop = self.safety.must_stop
        return state

    def accept(self, command: Command, now_s: float) -> bool:
        """False for one that is unsound, or answers no recent state."""
        target_rad, grip = command.target_rad, command.grip
        if not (((self._low_rad <= target_rad) & (target_rad <= self._high_rad)).all() and np.isfinite(grip).all()):
            self.safety.halt(now_s, "The policy's command is not a number, or is out of range.")
            return False
        measured_s = next((time_s for tick, time_s in self._asked if tick == command.tick), -math.inf)
        if now_s - measured_s > SILENCE_S:
            return False
        while self._asked and self._asked[0][0] <= command.tick:
            self._asked.popleft()
        self._rules.note_answer(now_s, now_s - measured_s)
        if self.safety.phase is Phase.BALANCING:
            self._target_rad[:] = target_rad
            self._grip += np.clip(np.clip(grip, 0, 1) - self._grip, -GRIP_PER_S / RATE_HZ, GRIP_PER_S / RATE_HZ)
            self.link.grip(self._grip)
        return True

    def tick(self, now_s: float) -> None:
        safety = self.safety
        if now_s - self._ticked_s > SILENCE_S:
            safety.halt(now_s, "The bridge was held up for over 100 ms.")
        self._ticked_s, self.health = now_s, self.link.poll(now_s)
        safety.update(now_s, self._rules.check(now_s, self.health, safety.phase))
        if self.health.buttons or self._buttons:
            self._read_remote(now_s)
        if safety.phase in STIFF:
            self.link.servo(self._aim(now_s), self._info.kp_nm_rad, self._info.kd_nm_s_rad)
        elif safety.phase not in SILENT:
            self.link.damp()
        elif safety.phase is Phase.RELEASING and self.health.built_in:
            self.link.release()

    @property
    def hint(self) -> str:
        """What has happened and what to do next; empty when there is nothing to say."""
        safety = self.safety
        if safety.phase is Phase.BALANCING and safety.exiting:
            return "Standing. Support the robot, then press select (or Ctrl-C a second time): it will go limp."
        step = _NEXT_STEP[safety.phase] if safety.phase is not Phase.BALANCING or safety.reason else ""
        if safety.phase in (*AT_REST, Phase.HOLDING):
            step = "" if safety.exiting else safety.refusal or step
        return " ".join(dict.fromkeys(filter(None, (safety.reason or safety.findings.warning, step))))

    def status(self, of_policy: Status) -> Status:
        """The policy's own while it is in charge, with whatever the bridge has to add."""
        safety = self.safety
        if safety.phase is not Phase.BALANCING:
            reason = "bridge" if safety.reason else "none"
            return replace(of_policy, mode=str(safety.phase), hint=self.hint, following=False, reason=reason)
        return replace(of_policy, hint=self.hint if safety.must_stop else f"{of_policy.hint} {self.hint}".strip())

    def _aim(self, now_s: float) -> Array:
        if self.safety.phase is not Phase.BALANCING:
            eased = smoothstep((now_s - self.safety.since_s) / RAMP_S) if self.safety.phase is Phase.RAMPING else 1.0
            self._target_rad[:] = self._ramp_from_rad + eased * (self._info.default_pose_rad - self._ramp_from_rad)
        return self._target_rad

    def _read_remote(self, now_s: float) -> None:
        if self.health.state_age_s > SILENCE_S:
            self._buttons = -1
            return
        buttons, before, self._buttons = self.health.buttons, self._buttons, self.health.buttons
        if _is_emergency(buttons):
            self.request(Request.EMERGENCY_STOP, now_s)
        elif before:  # only a button pressed alone counts: chords belong to Unitree
            return
        elif buttons == (Button.START if self.safety.phase in AT_REST else Button.A):
            self.request(Request.ARM, now_s)
        elif buttons in _FOR_POLICY:
            self.requests.append(_FOR_POLICY[buttons])


_NEXT_STEP = {
    Phase.DISARMED: "Hang the robot from the gantry, then press start (or call /teleop/arm).",
    Phase.RELEASING: "Releasing Unitree's controller.",
    Phase.DAMPING: "Moving to the default pose. Keep clear.",
    Phase.RAMPING: "Moving to the default pose. Keep clear.",
    Phase.HOLDING: "Lower the robot onto its feet, then press A (or call /teleop/arm) to make it balance.",
    Phase.BALANCING: "Standing. Bring the gantry; or mend it and press A (or call /teleop/arm) to go on.",
    Phase.DAMPED: "Hang the robot from the gantry, then press start (or call /teleop/arm).",
}


def _is_emergency(buttons: int) -> bool:
    return bool(buttons & _SELECT) or buttons & _L2_B == _L2_B


def _target_range_rad(info: ModelInfo) -> tuple[Array, Array]:
    """A target past a joint's limit is how the policy asks for torque there."""
    model = Kinematics().model
    beyond_rad = g1.TORQUE_LIMIT_NM / info.kp_nm_rad + _RANGE_MARGIN_RAD
    return model.lowerPositionLimit - beyond_rad, model.upperPositionLimit + beyond_rad
