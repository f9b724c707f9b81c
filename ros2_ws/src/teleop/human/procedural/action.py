"""The few numbers that an action moves, and the curves that it moves them along."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from teleop.errors import TeleopError
from teleop.record import Array, Record, Scalar, Vector

SIDES = ("left", "right")
LEFTWARD = np.array([1.0, -1.0])  # the sign of y on each side
MAX_SECONDS = 3600


class Posture(Record):
    """A robot-sized person, standing at ease when all is zero. Pairs are left, then right."""

    place = Vector(3)  # x, y and yaw of the heading frame, whose origin is on the floor between the feet
    foot_places = Vector(2, 3)  # for each foot, the place at which it would be at rest
    lift_m = Vector(2)
    lean_m = Vector(2)  # of the upper body, in the heading frame
    squat_m = Scalar()
    look_rad = Scalar()
    raised = Vector(2)  # from 0 (the arm hangs) to 1 (its wrist is at wrists_m)
    wrists_m = Vector(2, 3)  # in the heading frame, carried along by a lean
    pronation_rad = Vector(2)
    carried = Vector(2)  # 1: wrists_m is for an upright body, and the arm goes along with its shoulder
    bow_rad = Scalar()  # of the chest, beyond what a squat brings
    tilt_rad = Scalar()  # of the chest, to the left
    twist_rad = Scalar()  # of the chest and head, to the left; the pelvis goes part of the way


@dataclass(frozen=True)
class Take:
    """What an action starts from."""

    start: Posture
    fps: float
    scale_to_robot: float

    def frames(self, seconds: float) -> tuple[Array, Array]:
        """Rows of the starting posture for the action to change, and each one's progress, the last being 1."""
        require_within("An action's length in seconds", seconds, 0, MAX_SECONDS)
        count = max(1, round(seconds * self.fps))
        return np.tile(self.start.data, (count, 1)), np.arange(1, count + 1) / count


class Action(Protocol):
    """Lengths are in the operator's own metres."""

    def perform(self, take: Take) -> Array:
        """Postures as rows, from the frame after `take.start`."""


def ease(progress: Array) -> Array:
    """From 0 to 1 with the least jerk."""
    share = np.clip(progress, 0, 1)
    return share**3 * (10 - 15 * share + 6 * share**2)


def envelope(progress: Array, *, stay: bool = False, ramp: float = 0.35) -> Array:
    """Out, hold and back; or, to stay, out over the whole time."""
    return ease(progress) if stay else ease(np.minimum(progress, 1 - progress) / ramp)


def move(values: Array, goal: Array | float, share: Array) -> None:
    """Take each frame's values its share of the way to the goal, in place."""
    values += (goal - values) * share.reshape(-1, *[1] * (values.ndim - 1))


def side_index(side: str) -> int:
    if side not in SIDES:
        raise TeleopError(f"A side is left or right, not {side!r}.")
    return SIDES.index(side)


def side_indices(side: str) -> tuple[int, ...]:
    return (0, 1) if side == "both" else (side_index(side),)


def require_within(what: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise TeleopError(f"{what} must be from {low:.3g} to {high:.4g}, not {value:.4g}.")
