"""From a sighting to points in space with z up. One camera measures across its view well, and along it badly."""

import math

import numpy as np

from teleop.human.formats.geometry import X, Y, Z, across, length, swing, unit
from teleop.record import Array
from teleop.sources.video.landmarks import ANKLES, EARS, ELBOWS, HIPS, KNEES, SHOULDERS, TOES, WRISTS, Sighting

FOCAL_DIAGONALS = 0.65  # a view of 75° from corner to corner, as most webcams and phones have
MOST_TILT_RAD = 0.9  # of the camera; without a limit, lying down would pass for standing
_PITCH_S, _ROLL_S, _MOVING_S = 1.5, 10.0, 0.5  # time constants of the vertical
_STEPPING_S, _STANDING_S, _FEET_S = 0.12, 0.3, 0.25  # and of the distance
_LIFT_DOUBT_M, _DEPTH_DOUBT_M = 0.03, 0.35
_TRUNK_M, _SHORT_TRUNK_M, _BOW_M = 0.49, (0.465, 0.44), 0.2
_TO_TOES = 0.5  # where the weight rests, from the ankle
_FEET_MOVED_M, _UPRIGHT_M = (0.02, 0.05), (0.7, 0.76)
_MASSES = ((EARS, 0.08), (SHOULDERS, 0.26), (ELBOWS, 0.05), (WRISTS, 0.03), (HIPS, 0.36), (KNEES, 0.16), (ANKLES, 0.06))
_ARM_BONES_M = ((SHOULDERS, ELBOWS, 0.3), (ELBOWS, WRISTS, 0.27))  # the longest that they are, at MediaPipe's size


def share(dt_s: float, time_constant_s: float) -> float:
    """How far a first-order filter moves in one step."""
    return 1 - math.exp(-dt_s / time_constant_s)


def ramp(value: float, low: float, high: float) -> float:
    return min(1.0, max(0.0, (value - low) / (high - low)))


class Lifter:
    def __init__(self) -> None:
        self.distance_m = 0.0  # to the hips
        self.up = -Y  # in the camera's axes: right, down, away
        self.lift_doubt_m = np.zeros(2)  # of each foot's height
        self.stepping = 0.0  # 1 while a foot moves in the picture
        self._steady_s = 0.0
        self._feet_px: Array = np.zeros((2, 2))

    def lift(self, found: Sighting, dt_s: float, legs: bool, camera_rad_s: float) -> tuple[Array, Array]:
        """The landmarks from the hips, and the hips from the camera, with x away from it. At first `dt_s` is inf."""
        rays = unit(np.c_[found.pixels - np.divide(found.size_px, 2), np.full(len(found.pixels), _focal_px(found))])
        sight = unit(rays[HIPS].sum(0))
        rays = swing(rays, sight, Z)  # as if the camera looked at the hips, which is how MediaPipe sees them
        slopes, depths_m = rays[:, :2] / np.maximum(rays[:, 2:], 0.1), found.body_m[:, 2]
        moving = self._feet_moving(found, dt_s)
        self.stepping = moving.max() * legs * found.trust
        self._measure_distance(found, slopes, dt_s, max(self.stepping, ramp(camera_rad_s, 0, 0.02), not legs, dt_s > 1))
        points_m = np.c_[slopes * (self.distance_m + depths_m)[:, None], depths_m]
        if legs:
            _bow(points_m, slopes)
        _shorten_arms(points_m)
        points_m = swing(points_m, Z, sight)
        self._find_up(points_m, sight, dt_s, legs, camera_rad_s)
        away = unit(across(Z, self.up))
        level = np.array([away, np.cross(self.up, away), self.up])
        # A foot that is further away looks higher. One that keeps still is more likely that than lifted.
        downward = np.abs(unit(points_m[ANKLES] + sight * self.distance_m) @ self.up)
        self.lift_doubt_m = _LIFT_DOUBT_M + (1 - moving) * _DEPTH_DOUBT_M * downward
        return points_m @ level.T, level @ unit(across(sight, self.up)) * self.distance_m

    def _feet_moving(self, found: Sighting, dt_s: float) -> Array:
        moved_m = length(found.pixels[ANKLES] - self._feet_px) / found.px_per_m
        self._feet_px = self._feet_px + share(dt_s, _FEET_S) * (found.pixels[ANKLES] - self._feet_px)
        return np.array([ramp(each_m, *_FEET_MOVED_M) * (dt_s < 1) for each_m in moved_m])

    def _measure_distance(self, found: Sighting, slopes: Array, dt_s: float, free: float) -> None:
        """From the person's apparent size. One who crouches looks smaller, but on planted feet has gone nowhere."""
        slopes, body_m = slopes[found.steady], found.body_m[found.steady]
        measured_m = math.sqrt((body_m[:, :2] - slopes * body_m[:, 2:]).var(0).sum() / slopes.var(0).sum())
        upright = ramp(length(found.body_m[ANKLES]).min(), *_UPRIGHT_M)
        gain = max(free * share(dt_s, _STEPPING_S), upright * share(dt_s, _STANDING_S))
        self.distance_m += gain * (measured_m - self.distance_m)

    def _find_up(self, points_m: Array, sight: Array, dt_s: float, legs: bool, camera_rad_s: float) -> None:
        """People keep their weight over their feet. That soon settles the pitch, which the picture hardly shows."""
        if legs:
            heights_m = points_m[ANKLES] @ self.up
            loads = np.exp((heights_m.min() - heights_m) / 0.12)
            centre_m = sum(mass * points_m[pair].mean(0) for pair, mass in _MASSES)
            soles_m = points_m[ANKLES] + _TO_TOES * (points_m[TOES] - points_m[ANKLES])
            measured = unit(centre_m - loads @ soles_m / loads.sum())
        else:
            measured = unit(points_m[SHOULDERS].mean(0) - points_m[HIPS].mean(0))
        # At first, and after the camera has moved, it is a plain mean.
        self._steady_s = 0.0 if dt_s > 1 else self._steady_s + dt_s
        self._steady_s = min(self._steady_s, _MOVING_S + _ROLL_S * ramp(camera_rad_s, 0.05, 0))
        pitch_s, roll_s = (1e-9 + min(self._steady_s, each_s) for each_s in (_PITCH_S if legs else _ROLL_S, _ROLL_S))
        sideways, error = unit(np.cross(sight, self.up)), measured - self.up
        roll = (error @ sideways) * sideways
        x, y, z = self.up + share(dt_s, roll_s) * roll + share(dt_s, pitch_s) * (error - roll)
        most = math.tan(MOST_TILT_RAD)
        x, z = np.clip(np.array([x, z]) / max(-y, 0.1), -most, most)
        self.up = unit(x * X - Y + z * Z)


def _focal_px(found: Sighting) -> float:
    return FOCAL_DIAGONALS * math.hypot(*found.size_px)


def _bow(points_m: Array, slopes: Array) -> None:
    """MediaPipe misses a bow toward the camera, and makes the trunk shorter instead."""
    trunk_m, across_m = points_m[SHOULDERS].mean(0) - points_m[HIPS].mean(0), points_m[SHOULDERS].T @ (1, -1)
    facing_away = -unit(across_m)[0]
    sure = ramp(math.hypot(*trunk_m), *_SHORT_TRUNK_M) * ramp(abs(facing_away), 0.4, 0.7)
    depth_m = math.sqrt(max(_TRUNK_M**2 - length(trunk_m[:2]) ** 2, 0))
    further_m = sure * (math.copysign(depth_m, trunk_m[2] + _BOW_M * facing_away) - trunk_m[2])
    points_m[: HIPS[0], :2] += slopes[: HIPS[0]] * further_m
    points_m[: HIPS[0], 2] += further_m


def _shorten_arms(points_m: Array) -> None:
    """A bone that shows its full length in the picture cannot also point at the camera."""
    bones_m = [points_m[end] - points_m[start] for start, end, _ in _ARM_BONES_M]
    for (start, end, longest_m), bone_m in zip(_ARM_BONES_M, bones_m, strict=True):
        deepest_m = np.sqrt(np.maximum(longest_m**2 - length(bone_m[:, :2]) ** 2, 0.04**2))
        bone_m[:, 2] = np.clip(bone_m[:, 2], -deepest_m, deepest_m)
        points_m[end] = points_m[start] + bone_m
