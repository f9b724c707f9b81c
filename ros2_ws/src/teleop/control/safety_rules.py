"""What counts as wrong. docs/safety.md explains each threshold."""

import math
from collections import deque

import numpy as np

from teleop.control.model_file import RATE_HZ
from teleop.control.safety import AT_REST, SILENT, STIFF, Findings, Phase
from teleop.control.safety_motion import ShakeMeter, flatter_sole_rad, tilt_rad
from teleop.record import Array
from teleop.robot.kinematics import Kinematics
from teleop.robot.link import Health
from teleop.robot.state import RobotState

SILENCE_S = 0.1  # of the robot, the policy or the bridge itself
DELAY_BUDGET_S, DELAY_ALARM_S = 0.02, 0.03  # from a state's measurement to its command
WINDING_C = 90, 105, 120  # warn, stop, damp
CASING_C = 70, 78, 85
BATTERY_PERCENT = 30, 20, 5
JOINT_RAD_S, PELVIS_RAD_S = 30.0, 18.0
SHAKE_RAD_S = 3.0
FALLEN_RAD, UPRIGHT_RAD = math.radians(60), math.radians(30)
STILL_RAD_S, LIMP_NM = 1.0, 5.0
KICK_RAD_S, MOST_KICKS = 4.0, 20  # states in the first second of balancing; on its feet it has about half as many
_LEGS = slice(12)


class Rules:
    """`review` looks at each 50 Hz state, and `check` adds what cannot wait for the next."""

    def __init__(self, mode_machines: Array) -> None:
        self._mode_machines = [int(revision) for revision in mode_machines]
        self._shake, self._since_s = ShakeMeter(), dict[str, float]()
        self._delays_s = deque[float](maxlen=RATE_HZ)
        self._found = Findings(obstacle="Waiting for the robot.")
        self._now_s, self._held_s, self._kicks = 0.0, -math.inf, 0
        self.answered_s = -math.inf
        self._kinematics = Kinematics()

    def note_answer(self, now_s: float, delay_s: float) -> None:
        self.answered_s = now_s
        self._delays_s.append(delay_s)

    def check(self, now_s: float, health: Health, phase: Phase) -> Findings:
        if health.state_age_s > SILENCE_S:
            return Findings(fault="No fresh state from the robot. Check its power, the cable and the interface.")
        if health.watchdog_damping:
            return Findings(fault="The watchdog lost the bridge and damped the robot.")
        if phase is Phase.BALANCING and now_s - self.answered_s > SILENCE_S:
            return Findings(fault="No command from the policy for 100 ms.")
        return self._found

    def review(self, now_s: float, state: RobotState, health: Health, phase: Phase) -> None:
        self._now_s = now_s
        if not np.isfinite(state.data).all() or not 0.9 < np.linalg.norm(state.orientation_wxyz) < 1.1:
            self._found = Findings(fault="The robot's sensors give impossible values.")
            return
        delays_s = sorted(self._delays_s) or [0.0]
        if phase is Phase.HOLDING:
            self._held_s = now_s
        self._kicks = self._kicks + _kicks(state) if 0 < now_s - self._held_s < 1 else 0
        shake_rad_s = self._shake.update(state.joint_rad_s)
        warn, stop, damp = (self._lasting_wear(health, level) for level in range(3))
        shaking = "The joints shook." if self._lasts(shake_rad_s > SHAKE_RAD_S, "shake", 0.2) else ""
        self._found = Findings(
            fault=self._revision_fault(health) or damp or self._motion_fault(state, shake_rad_s, phase in STIFF),
            contested=_contest(health),
            stop=stop or _stop(health, delays_s[len(delays_s) // 2]) or shaking,
            obstacle=self._timing_obstacle(delays_s) or _obstacle(state, health, phase),
            warning=warn or ("The hands do not answer." if health.hands_missing else ""),
        )

    def _revision_fault(self, health: Health) -> str:
        if health.mode_machine in self._mode_machines:
            return ""
        return f"This robot is revision (mode_machine) {health.mode_machine}; the model is for {self._mode_machines}."

    def _lasting_wear(self, health: Health, level: int) -> str:
        words = _wear(health, level)
        return words if self._lasts(words, f"wear {level}", 0.2) else ""

    def _motion_fault(self, state: RobotState, shake_rad_s: float, stiff: bool) -> str:
        pelvis = state.orientation_wxyz
        down = (
            tilt_rad(pelvis) > FALLEN_RAD and flatter_sole_rad(pelvis, state.joint_rad, self._kinematics) > FALLEN_RAD
        )
        trips = (
            ("The robot has fallen.", down, 0.2),
            ("The legs kicked: the feet were not on the floor.", self._kicks >= MOST_KICKS, 0.0),
            ("A joint moved too fast.", np.abs(state.joint_rad_s).max() > JOINT_RAD_S, 0.01),
            ("The pelvis turned too fast.", math.hypot(*state.gyro_rad_s) > PELVIS_RAD_S, 0.01),
            ("The joints shook violently.", shake_rad_s > SHAKE_RAD_S, 1.0),
        )
        found = [words for words, wrong, seconds in trips if self._lasts(stiff and wrong, words, seconds)]
        return found[0] if found else ""

    def _timing_obstacle(self, delays_s: list[float]) -> str:
        if len(delays_s) < RATE_HZ or self._now_s - self.answered_s > SILENCE_S:
            return "Waiting for the policy."
        usual_s = delays_s[len(delays_s) * 9 // 10]
        return "Commands take over 20 ms. Close other programs, or use a wire." if usual_s > DELAY_BUDGET_S else ""

    def _lasts(self, wrong: object, name: str, seconds: float) -> bool:
        """Whether it has been wrong for so long: a single bad reading must not drop the robot."""
        if not wrong:
            self._since_s.pop(name, None)
            return False
        return self._now_s - self._since_s.setdefault(name, self._now_s) >= seconds


def _kicks(state: RobotState) -> bool:
    return bool(np.abs(state.joint_rad_s[_LEGS]).max() > KICK_RAD_S)


def _wear(health: Health, level: int) -> str:
    if health.winding_c >= WINDING_C[level] or health.casing_c >= CASING_C[level]:
        return f"A motor is hot (over {WINDING_C[level]} °C inside or {CASING_C[level]} °C outside)."
    if health.battery_percent is not None and health.battery_percent <= BATTERY_PERCENT[level]:
        return f"The battery is down to {BATTERY_PERCENT[level]}%."
    return ""


def _contest(health: Health) -> str:
    if health.built_in is not False:
        return "Unitree's built-in controller is in charge."
    return "Another program is writing rt/lowcmd." if health.rival else ""


def _stop(health: Health, delay_s: float) -> str:
    if not health.watchdog:
        return "No watchdog is running."
    if not health.remote:
        return "Unitree's remote is off."
    if health.motor_error:
        return "A motor reports an error."
    if health.battery_percent is None:
        return "The battery does not report."
    return "Commands take over 30 ms." if delay_s > DELAY_ALARM_S else ""


def _obstacle(state: RobotState, health: Health, phase: Phase) -> str:
    if health.built_in is None:
        return "The robot's motion switcher does not answer."
    if phase in SILENT and health.built_in and np.abs(state.torque_nm[_LEGS]).max() > LIMP_NM:
        return "Unitree's controller is holding the robot up. Hang it from the gantry, then press L2+B."
    if phase in AT_REST and health.rival and not health.built_in:
        return _contest(health)
    if tilt_rad(state.orientation_wxyz) > UPRIGHT_RAD or np.abs(state.joint_rad_s).max() > STILL_RAD_S:
        return "The robot must be upright and still."
    return ""
