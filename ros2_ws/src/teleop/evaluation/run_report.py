"""What happened in one run, gathered in constant memory."""

import math
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from teleop.control.command import Command
from teleop.control.model_file import RATE_HZ
from teleop.control.modes import Mode
from teleop.human.skeleton import HEAD, WRISTS
from teleop.record import Array
from teleop.robot.kinematics import Kinematics
from teleop.robot.state import RobotState

FALLEN_HEAD_M = 0.4  # above the feet; a head that low is lower than in any squat or bow


class Histogram:
    """Of durations from 10 µs to 100 s, in bins 0.5% wide."""

    _SHORTEST_MS, _LOG_WIDTH, _BINS = 0.01, math.log(1.005), 3232

    def __init__(self) -> None:
        self._counts, self._longest_ms = np.zeros(self._BINS, int), 0.0

    def add(self, seconds: float) -> None:
        ms = max(1000 * seconds, self._SHORTEST_MS)
        self._counts[min(self._BINS - 1, round(math.log(ms / self._SHORTEST_MS) / self._LOG_WIDTH))] += 1
        self._longest_ms = max(self._longest_ms, ms)

    def summary_ms(self) -> dict[str, float | None]:
        total = np.cumsum(self._counts)
        if not total[-1]:
            return dict.fromkeys(("p50", "p99", "max"))
        p50, p99 = self._SHORTEST_MS * np.exp(
            np.searchsorted(total, total[-1] * np.array([0.5, 0.99])) * self._LOG_WIDTH
        )
        return {"p50": round(p50, 3), "p99": round(p99, 3), "max": round(self._longest_ms, 3)}


class RunReport:
    def __init__(self) -> None:
        self.fell = False
        self.loop, self.sample_age = Histogram(), Histogram()
        self._kinematics = Kinematics()
        self._first: RobotState | None = None
        self._last = RobotState()
        self._engaged_s, self._wrist_sum_m, self._wrist_count = 0.0, np.zeros(2), 0
        self._first_wall_s = self._last_wall_s = 0.0

    def add(self, state: RobotState, command: Command, wall_s: float) -> None:
        """A state, the command that answered it, and when the state was sent."""
        if self._first is None:
            self._first, self._first_wall_s, self._last.time_s = state, wall_s, state.time_s
        for histogram, seconds in ((self.loop, state.loop_s), (self.sample_age, state.sample_age_s)):
            if seconds > 0:
                histogram.add(seconds)
        self._kinematics.pose(state.joint_rad)
        pelvis = Rotation.from_quat(state.orientation_wxyz, scalar_first=True)
        robot_m = pelvis.apply([self._kinematics.landmark_m(name) for name in ("head", "left_wrist", "right_wrist")])
        pelvis_height_m = (state.pelvis_m if state.simulated else command.odometry_m)[2]
        self.fell |= bool(pelvis_height_m + robot_m[0, 2] < FALLEN_HEAD_M)
        if command.mode == Mode.ENGAGED:
            self._engaged_s += min(state.time_s - self._last.time_s, 10 / RATE_HZ)
            self._wrist_sum_m += wrist_errors_m(robot_m, command)
            self._wrist_count += 1
        self._last, self._last_wall_s = state, wall_s

    def summary(self) -> dict[str, Any]:
        seconds = self._last.time_s - self._first.time_s if self._first else 0.0
        wall_s = self._last_wall_s - self._first_wall_s
        left_m, right_m = self._wrist_sum_m / max(1, self._wrist_count)
        wrists_m = {"wrist": (left_m + right_m) / 2, "left_wrist": left_m, "right_wrist": right_m}
        return {
            "fell": self.fell,
            "seconds": round(seconds, 2),
            "seconds_engaged": round(self._engaged_s, 2),
            **{f"{name}_error_m": round(m, 4) if self._wrist_count else None for name, m in wrists_m.items()},
            "sample_age_ms": self.sample_age.summary_ms(),
            "loop_ms": self.loop.summary_ms(),
            "realtime_factor": round(seconds / wall_s, 3) if wall_s > 0 else None,
        }


def wrist_errors_m(robot_m: Array, command: Command) -> Array:
    """Each wrist's distance from the operator's, both taken from the head. `robot_m`: head and wrists, world axes."""
    points_m = command.operator_points_m
    wanted_m = Rotation.from_euler("z", command.heading_rad).apply(points_m[WRISTS:] - points_m[HEAD])
    return np.linalg.norm(robot_m[1:] - robot_m[0] - wanted_m, axis=1)
