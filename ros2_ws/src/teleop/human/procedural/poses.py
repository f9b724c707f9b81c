"""Actions that take a pose and keep it, and the kick. In a row they make gestures, such as a clap or a bow."""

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
)  # fmt: skip
from teleop.human.procedural.gestures import raise_arm
from teleop.record import Array

_KICK_FORWARD_M, _KICK_LIFT_M, _CIRCLE_M = 0.34, 0.24, 0.1  # robot-sized


@dataclass(frozen=True)
class PoseArms:
    """Hold the wrist at `offset` from its shoulder: forward, outward and up, in arm's lengths."""

    side: str  # or "both"
    offset: tuple[float, float, float]
    seconds: float = 1.2
    pronation_rad: float = 0.0

    def perform(self, take: Take) -> Array:
        rows, progress = take.frames(self.seconds)
        for side in side_indices(self.side):
            wrist_m = body.UPRIGHT_SHOULDERS_M[side] + body.ARM_M * np.array(self.offset) * [1, LEFTWARD[side], 1]
            raise_arm(rows, side, wrist_m, self.pronation_rad, ease(progress), carried=True)
        return rows


@dataclass(frozen=True)
class CircleArms:
    """Arms that are held out to the sides go once round a small circle: up, forward, down and back."""

    side: str
    seconds: float = 1.6

    def perform(self, take: Take) -> Array:
        rows, progress = take.frames(self.seconds)
        angle_rad = math.tau * ease(progress)
        circle_m = _CIRCLE_M * np.column_stack([1 - np.cos(angle_rad), 0 * angle_rad, np.sin(angle_rad)])
        for side in side_indices(self.side):
            Posture.column(rows, "wrists_m")[:, side] += circle_m
        return rows


@dataclass(frozen=True)
class LowerArms:
    side: str = "both"
    seconds: float = 1.2

    def perform(self, take: Take) -> Array:
        rows, progress = take.frames(self.seconds)
        for side in side_indices(self.side):
            for name in ("raised", "pronation_rad"):
                move(Posture.column(rows, name)[:, side], 0.0, ease(progress))
        return rows


@dataclass(frozen=True)
class Bend:
    """Bow the trunk forward, and twist and tilt it to the left."""

    bow_rad: float = 0.0
    twist_rad: float = 0.0
    seconds: float = 1.2
    tilt_rad: float = 0.0

    def perform(self, take: Take) -> Array:
        require_within("A bow in radians", self.bow_rad, -0.4, 1.2)
        require_within("A tilt in radians", self.tilt_rad, -0.6, 0.6)
        require_within("A twist in radians", self.twist_rad, -1.2, 1.2)
        rows, progress = take.frames(self.seconds)
        for name in ("bow_rad", "twist_rad", "tilt_rad"):
            move(Posture.column(rows, name), getattr(self, name), ease(progress))
        return rows


@dataclass(frozen=True)
class Kick:
    """Put the weight on one foot, and swing the other forward and back."""

    side: str = "right"
    seconds: float = 2.2

    def perform(self, take: Take) -> Array:
        rows, progress = take.frames(self.seconds)
        side, yaw_rad = side_index(self.side), take.start.place[2]
        over_other_foot_m = np.array([0, -0.8 * LEFTWARD[side] * body.STANCE_M])
        move(Posture.column(rows, "lean_m"), over_other_foot_m, envelope(progress, ramp=0.25))
        move(Posture.column(rows, "lift_m")[:, side], _KICK_LIFT_M, envelope((progress - 0.2) / 0.6, ramp=0.45))
        forward_m = _KICK_FORWARD_M * envelope((progress - 0.27) / 0.46, ramp=0.5)
        Posture.column(rows, "foot_places")[:, side] += np.outer(forward_m, [np.cos(yaw_rad), np.sin(yaw_rad), 0])
        return rows
