"""Actions that take steps. Each ends with the feet side by side."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from teleop.easing import smoothstep
from teleop.human.procedural.action import MAX_SECONDS, Posture, Take, ease, move, require_within
from teleop.record import Array

# Robot-sized, and within what the policy was trained on.
_LONGEST_STEP_M, _LONGEST_BACK_STEP_M, _WIDEST_STEP_M, _SHARPEST_STEP_RAD = 0.4, 0.28, 0.2, 0.8
_QUICKEST_STEP_S, _USUAL_STEP_S, _SLOWEST_STEP_S = 0.43, 0.52, 0.62
_SWING_SHARE = 0.78
_LIFT_M, _MARCHING_LIFT_M, _SWAY_M = 0.07, 0.14, 0.03
_CURVING_STEP_M = 0.26


@dataclass(frozen=True)
class Walk:
    """Move without turning. The speed is that of mid-walk, as far as steps of a natural length and pace allow."""

    forward_m: float
    left_m: float = 0.0
    speed_m_s: float = 0.6

    def perform(self, take: Take) -> Array:
        distance_m = math.hypot(self.forward_m, self.left_m)
        require_within("A walk's length in metres", distance_m, 0, 1000)
        require_within("A walk's speed in metres a second", self.speed_m_s, 0.05, 3)
        forward_m, left_m = self.forward_m * take.scale_to_robot, self.left_m * take.scale_to_robot
        seconds = distance_m / self.speed_m_s
        strides = max(forward_m / _LONGEST_STEP_M, -forward_m / _LONGEST_BACK_STEP_M)
        pairs = max(
            round((seconds / _USUAL_STEP_S + 1) / 2),
            math.ceil((strides + 1) / 2),
            math.ceil(abs(left_m) / _WIDEST_STEP_M),
        )
        return _steps(take, np.array([forward_m, left_m, 0]), pairs, _step_s(seconds / (2 * pairs - 1)))


@dataclass(frozen=True)
class Turn:
    """Step round on the spot, to the left if positive."""

    angle_rad: float
    slowness: float = 1.0

    def perform(self, take: Take) -> Array:
        require_within("A turn's angle in radians", self.angle_rad, -100, 100)
        pairs = max(1, math.ceil(abs(self.angle_rad) / _SHARPEST_STEP_RAD))
        return _steps(take, np.array([0, 0, self.angle_rad]), pairs, _step_s(_QUICKEST_STEP_S * self.slowness))


@dataclass(frozen=True)
class Curve:
    """Walk forward along a circle, to the left if the angle is positive."""

    radius_m: float
    angle_rad: float
    slowness: float = 1.0

    def perform(self, take: Take) -> Array:
        require_within("A curve's radius in metres", self.radius_m, 0.3, 100)
        require_within("A curve's angle in radians", abs(self.angle_rad), 0.01, 100)
        length_m = self.radius_m * take.scale_to_robot * abs(self.angle_rad)
        pairs = math.ceil((length_m / _CURVING_STEP_M + 1) / 2)
        step_s = _step_s(_USUAL_STEP_S * self.slowness)
        return _steps(take, np.array([length_m, 0, self.angle_rad]), pairs, step_s, curved=True)


@dataclass(frozen=True)
class March:
    """Step on the spot."""

    seconds: float = 5.0
    slowness: float = 1.0

    def perform(self, take: Take) -> Array:
        require_within("A march's length in seconds", self.seconds, 0, MAX_SECONDS)
        step_s = _step_s(_USUAL_STEP_S * self.slowness)
        pairs = max(1, round((self.seconds / step_s - 1) / 2))
        return _steps(take, np.zeros(3), pairs, step_s, lift_m=_MARCHING_LIFT_M)


def _step_s(wanted_s: float) -> float:
    return min(max(wanted_s, _QUICKEST_STEP_S), _SLOWEST_STEP_S)


def _steps(take: Take, travel: Array, pairs: int, step_s: float, *, curved: bool = False, lift_m: float = 0.0) -> Array:
    """`travel` is forward, left and yaw. Half a step's time is added at each end to shift the weight."""
    if not (travel.any() or lift_m):
        return take.frames(0)[0]
    rows, progress = take.frames((2 * pairs + 1) * step_s)
    clock = progress * (2 * pairs + 1) - 0.5  # in steps
    shares, lifts = _footfalls(clock, pairs, leader=int(travel[1] + travel[2] < 0))
    cos, sin = math.cos(take.start.place[2]), math.sin(take.start.place[2])
    feet = _along_circle(shares[..., 0], travel[0], travel[2]) if curved else shares * travel
    feet = feet @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])

    def over_a_step(values: Array) -> Array:
        return uniform_filter1d(values, 2 * int(step_s * take.fps / 2) + 1, axis=0, mode="nearest")

    Posture.column(rows, "foot_places")[:] += feet
    Posture.column(rows, "place")[:] += over_a_step(feet.mean(1))
    Posture.column(rows, "lift_m")[:] = lifts * (lift_m or _LIFT_M * min(1, 0.7 + math.hypot(*travel[:2]) / pairs))
    lean_m = Posture.column(rows, "lean_m")
    move(lean_m, 0.0, ease((clock + 0.5) / 2))
    lean_m[:, 1] += 2 * _SWAY_M * over_a_step(lifts[:, 1] - lifts[:, 0])
    return rows


def _along_circle(shares: Array, length_m: float, angle_rad: float) -> Array:
    yaw_rad, radius_m = shares * angle_rad, length_m / angle_rad
    return np.stack([radius_m * np.sin(yaw_rad), radius_m * (1 - np.cos(yaw_rad)), yaw_rad], -1)


def _footfalls(clock: Array, pairs: int, leader: int) -> tuple[Array, Array]:
    """For each frame and foot: the shares of the travel made (forward, left, yaw), and the lift from 0 to 1."""
    shares, lifts = np.empty((len(clock), 2, 3)), np.empty((len(clock), 2))
    landed = np.arange(pairs + 1)
    for order, side in enumerate((leader, 1 - leader)):
        step = np.clip((clock - order) // 2, 0, pairs - 1).astype(int)
        swing = np.clip((clock - order - 2 * step - 0.5) / _SWING_SHARE + 0.5, 0, 1)
        # Going forward the feet pass each other. Sideways and round, one opens and the other closes, so none cross.
        passing = np.clip((2 * landed - 1 + order) / (2 * pairs - 1), 0, 1)
        landings = np.column_stack([passing, landed / pairs, landed / pairs])
        along = smoothstep(swing)
        shares[:, side] = landings[step] + (landings[step + 1] - landings[step]) * along[:, None]
        lifts[:, side] = (4 * swing * (1 - swing)) ** 1.5
    return shares, lifts
