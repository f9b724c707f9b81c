"""Our end of the link to a G1, real or simulated."""

import math
import time

from teleop.record import Array
from teleop.robot.hands import Hands
from teleop.robot.link import Health
from teleop.robot.state import RobotState
from teleop.robot.unitree import dds, watchdog
from teleop.robot.unitree.hand_link import HandLink
from teleop.robot.unitree.switcher import MotionSwitcher
from teleop.robot.unitree.wire import LowCommand, LowState

# How long each may be silent before it counts as gone. Unitree's SDK allows the remote 3 s.
_RIVAL_S, _WATCHDOG_S, _REMOTE_S, _BATTERY_S, _HANDS_S = 0.3, 0.5, 3.0, 5.0, 2.0
_SURVEY_PERIOD_S = 0.02
_CLOCK_DRIFT = 0.005  # allowed between the robot's clock and ours; crystals differ by a fiftieth of it
_NO_COMMANDS_YET = 0x40000000  # a motor's error bit, which is no fault of the motor


class RobotClock:
    """Places the robot's ticks on our clock, taking the quickest state so far to have had no delay."""

    def __init__(self) -> None:
        self.measured_s = -math.inf  # our time of the newest state
        self.robot_s = 0.0
        self._tick_ms: int | None = None

    def accept(self, now_s: float, tick_ms: int) -> bool:
        """False for a state that is no newer than the last."""
        step_ms = 1 if self._tick_ms is None else (tick_ms - self._tick_ms + 2**31) % 2**32 - 2**31
        restarted = self._tick_ms is None or step_ms < -1000
        if step_ms <= 0 and not restarted:
            return False
        self.measured_s = now_s if restarted else min(now_s, self.measured_s + step_ms / 1000 * (1 + _CLOCK_DRIFT))
        self.robot_s += max(step_ms, 1) / 1000
        self._tick_ms = tick_ms
        return True


class UnitreeLink:
    def __init__(self, bus: dds.Bus, hands: Hands | None = None) -> None:
        self._states, self._battery = bus.reader(dds.STATE), bus.reader(dds.BATTERY)
        self._commands, self._rivals = bus.writer(dds.COMMAND), bus.reader(dds.COMMAND)
        self._pulse, self._watchdogs = bus.writer(dds.BRIDGE_PULSE), bus.reader(dds.WATCHDOG_PULSE, depth=8)
        self._switcher, self._hands = MotionSwitcher(bus), HandLink(bus, hands) if hands else None
        self._state, self._command, self._clock = LowState(), LowCommand(), RobotClock()
        self._buttons = self._state.fields["remote"][2:4].view("<u2")
        self._health = Health()
        self._heard_s = dict.fromkeys(("rival", "watchdog", "damping", "remote", "battery"), -math.inf)
        self._now_s = self._surveyed_s = self._pulsed_s = -math.inf
        self._last_pulse = b""

    def poll(self, now_s: float) -> Health:
        self._now_s, health = now_s, self._health
        for message in self._states.take():
            if self._state.decode(message) and self._clock.accept(now_s, int(self._state.fields["tick"])):
                health.buttons = self._buttons.item()
        health.state_age_s = now_s - self._clock.measured_s
        health.mode_machine = int(self._state.fields["mode_machine"])
        if now_s - self._surveyed_s >= _SURVEY_PERIOD_S:
            self._surveyed_s = now_s
            self._survey_robot(health)
            self._survey_others(health)
        return health

    def read(self) -> RobotState:
        state, imu, motors = RobotState(), self._state.fields["imu"], self._state.motors
        state.time_s = self._clock.robot_s
        state.orientation_wxyz, state.gyro_rad_s = imu["quaternion"], imu["gyroscope"]
        state.joint_rad, state.joint_rad_s, state.torque_nm = motors["q"], motors["dq"], motors["tau_est"]
        if self._hands:
            state.grip = self._hands.read_grip(self._now_s)
        return state

    def release(self) -> None:
        self._switcher.release()

    def servo(self, target_rad: Array, kp_nm_rad: Array, kd_nm_s_rad: Array) -> None:
        self._send(self._command.servo(self._health.mode_machine, target_rad, kp_nm_rad, kd_nm_s_rad), watchdog.DRIVING)

    def damp(self) -> None:
        self._send(self._command.damp(self._health.mode_machine), watchdog.DAMPING)
        if self._hands:
            self._hands.relax()

    def grip(self, closed: Array) -> None:
        if self._hands:
            self._hands.grip(closed)

    def _send(self, command: bytes, pulse: bytes) -> None:
        if pulse == watchdog.DRIVING and time.monotonic() - self._now_s > watchdog.SILENCE_S:
            return  # suspended since this was decided: the watchdog may have damped the robot
        due = pulse != self._last_pulse or self._now_s - self._pulsed_s >= watchdog.PERIOD_S
        if self._commands.write(command) and due:
            self._pulse.write(pulse)
            self._pulsed_s, self._last_pulse = self._now_s, pulse

    def _survey_robot(self, health: Health) -> None:
        motors = self._state.motors
        health.casing_c, health.winding_c = motors["temperature"].max(0).tolist()
        health.motor_error = bool((motors["motorstate"] | _NO_COMMANDS_YET).max() != _NO_COMMANDS_YET)
        health.remote = self._heard("remote", self._state.fields["remote"].any(), _REMOTE_S)
        batteries = self._battery.take_samples()
        if batteries:
            health.battery_percent = batteries[0].soc
        if not self._heard("battery", batteries, _BATTERY_S):
            health.battery_percent = None
        health.hands_missing = self._hands is not None and self._now_s - self._hands.heard_s.min() > _HANDS_S

    def _survey_others(self, health: Health) -> None:
        self._switcher.poll(self._now_s)
        health.built_in = self._switcher.built_in
        health.rival = self._heard("rival", self._rivals.take(), _RIVAL_S)
        pulses = self._watchdogs.take()
        health.watchdog = self._heard("watchdog", pulses, _WATCHDOG_S)
        health.watchdog_damping = self._heard("damping", watchdog.DAMPING in pulses, _RIVAL_S)

    def _heard(self, name: str, just_now: object, within_s: float) -> bool:
        if just_now:
            self._heard_s[name] = self._now_s
        return self._now_s - self._heard_s[name] < within_s
