"""Actions on the spot. Each ends as it began, but for Lean and those told to `stay`."""

import math
from dataclasses import dataclass

import numpy as np

from teleop.human.procedural import body
from teleop.human.procedural.action import (
    LEFTWARD,
    Posture,
    Take,
    ease,
    envelope,
    move,
    require_within,
    side_index,
    side_indices,
)
from teleop.record import Array

_DEEPEST_SQUAT_M, _FARTHEST_LEAN_M, _FOOT_LIFT_M = 0.42, 0.3, 0.14  # robot-sized
_WAVE_HZ = 1.5


@dataclass(frozen=True)
class Stand:
    """Keep still."""

    seconds: float = 1.0

    def perform(self, take: Take) -> Array:
        return take.frames(self.seconds)[0]


@dataclass(frozen=True)
class Squat:
    """Lower the hips by `depth_m`; the trunk bows, so the head drops a little more."""

    depth_m: float = 0.3
    seconds: float = 3.0
    stay: bool = False

    def perform(self, take: Take) -> Array:
        require_within("A squat's depth in metres", self.depth_m, 0, _DEEPEST_SQUAT_M / take.scale_to_robot)
        rows, progress = take.frames(self.seconds)
        move(Posture.column(rows, "squat_m"), self.depth_m * take.scale_to_robot, envelope(progress, stay=self.stay))
        return rows


@dataclass(frozen=True)
class Reach:
    """Bring a wrist to a point (forward, left, up from the floor between the feet), or as near as the arm allows."""

    side: str
    target_m: tuple[float, float, float]
    seconds: float = 2.5
    stay: bool = False

    def perform(self, take: Take) -> Array:
        require_within("A reach's distance in metres", math.hypot(*self.target_m), 0, 10)
        rows, progress = take.frames(self.seconds)
        wrist_m = np.array(self.target_m) * take.scale_to_robot - [*take.start.lean_m, 0]
        raise_arm(rows, side_index(self.side), wrist_m, 0.2, envelope(progress, stay=self.stay))
        return rows


@dataclass(frozen=True)
class Wave:
    side: str = "right"  # or "both"
    seconds: float = 3.5
    slowness: float = 1.0

    def perform(self, take: Take) -> Array:
        rows, progress = take.frames(self.seconds)
        share = envelope(progress, ramp=min(0.5, 1 / max(self.seconds, 1)))
        swing = share**2 * np.sin(math.tau * _WAVE_HZ / self.slowness * self.seconds * progress)
        offset_m = np.array([0.2, 0.19, 0.13]) + np.outer(swing, [-0.02, 0.07, -0.015])
        for side in side_indices(self.side):
            raise_arm(rows, side, body.shoulders_m(take.start)[side] + offset_m * [1, LEFTWARD[side], 1], 1.0, share)
        return rows


@dataclass(frozen=True)
class TPose:
    """Both arms straight out, palms down, for all but the first and last 0.8 s."""

    seconds: float = 3.5

    def perform(self, take: Take) -> Array:
        rows, progress = take.frames(self.seconds)
        share = envelope(progress, ramp=0.8 / max(self.seconds, 1.6))
        for side, shoulder_m in enumerate(body.shoulders_m(take.start)):
            raise_arm(rows, side, shoulder_m + np.array([0, LEFTWARD[side] * body.ARM_M, 0]), 0.0, share)
        return rows


@dataclass(frozen=True)
class Lean:
    """Shift the upper body to this far from over the feet. It stays until the next Lean, Walk or Turn."""

    forward_m: float
    left_m: float = 0.0
    seconds: float = 1.5

    def perform(self, take: Take) -> Array:
        lean_m = np.array([self.forward_m, self.left_m])
        require_within("A lean in metres", math.hypot(*lean_m), 0, _FARTHEST_LEAN_M / take.scale_to_robot)
        rows, progress = take.frames(self.seconds)
        move(Posture.column(rows, "lean_m"), lean_m * take.scale_to_robot, ease(progress))
        return rows


@dataclass(frozen=True)
class LiftFoot:
    """Put the weight on one foot and raise the other."""

    side: str = "left"
    seconds: float = 3.0
    height_m: float | None = None  # by default, a little

    def perform(self, take: Take) -> Array:
        rows, progress = take.frames(self.seconds)
        side = side_index(self.side)
        over_other_foot_m = np.array([0, -0.8 * LEFTWARD[side] * body.STANCE_M])
        move(Posture.column(rows, "lean_m"), over_other_foot_m, envelope(progress, ramp=0.2))
        lift_m = _FOOT_LIFT_M if self.height_m is None else self.height_m * take.scale_to_robot
        require_within("A foot's height at the robot's size", lift_m, 0, 0.3)
        move(Posture.column(rows, "lift_m")[:, side], lift_m, envelope((progress - 0.12) / 0.76, ramp=0.3))
        return rows


@dataclass(frozen=True)
class Look:
    """Turn the head alone, to the left if positive."""

    yaw_rad: float
    seconds: float = 2.0
    stay: bool = False

    def perform(self, take: Take) -> Array:
        require_within("A look's angle in radians", self.yaw_rad, -1.6, 1.6)
        rows, progress = take.frames(self.seconds)
        move(Posture.column(rows, "look_rad"), self.yaw_rad, envelope(progress, stay=self.stay))
        return rows


def raise_arm(
    rows: Array, side: int, wrist_m: Array, pronation_rad: float, share: Array, *, carried: bool = False
) -> None:
    raised = Posture.column(rows, "raised")[:, side]
    # A hanging arm has no earlier target to leave.
    retarget = share if raised[0] else np.ones_like(share)
    move(Posture.column(rows, "wrists_m")[:, side], wrist_m, retarget)
    move(Posture.column(rows, "carried")[:, side], float(carried), retarget)
    move(Posture.column(rows, "pronation_rad")[:, side], pronation_rad, share)
    move(raised, 1.0, share)
