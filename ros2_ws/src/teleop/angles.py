"""Headings, in plain Python, for processes that need no compiler. teleop.rotations has the same, compiled."""

import math

from teleop.record import Array


def heading_of(q: Array) -> float:
    """The twist of a (w, x, y, z) quaternion about z, which stays defined as the body pitches past the horizontal."""
    return math.atan2(2 * q[0] * q[3], q[0] * q[0] - q[3] * q[3])


def turn_xy(angle_rad: float, x: float, y: float) -> tuple[float, float]:
    cos, sin = math.cos(angle_rad), math.sin(angle_rad)
    return cos * x - sin * y, sin * x + cos * y
