"""Tells a robot that is out of control from one that only moves fast, by its own sensors at 50 Hz."""

import math

import numpy as np

from teleop.record import Array
from teleop.robot.g1 import FOOT_LINKS, JOINT_COUNT
from teleop.robot.kinematics import Kinematics, link_index

_FEET = [link_index(foot) for foot in FOOT_LINKS]
_SHAKE_MEMORY = 0.04  # half a second of states


def tilt_rad(pelvis_wxyz: Array) -> float:
    return _angle_rad(_up(pelvis_wxyz)[2])


def flatter_sole_rad(pelvis_wxyz: Array, joint_rad: Array, kinematics: Kinematics) -> float:
    """The tilt of the flatter foot: bending leaves a foot flat, and falling does not."""
    kinematics.pose(joint_rad)
    return _angle_rad((kinematics.links[_FEET, 2] @ _up(pelvis_wxyz)).max())


def _up(pelvis_wxyz: Array) -> tuple[float, float, float]:
    """In the pelvis frame."""
    w, x, y, z = pelvis_wxyz.tolist()
    return 2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)


def _angle_rad(cosine: float) -> float:
    return math.acos(max(-1.0, min(1.0, cosine)))


class ShakeMeter:
    """For each joint, how hard its velocity has lately been reversing. A swing passes through zero gently."""

    def __init__(self) -> None:
        self._last_rad_s, self._level_rad_s = np.zeros(JOINT_COUNT), np.zeros(JOINT_COUNT)

    def update(self, joint_rad_s: Array) -> float:
        """The level of the worst joint, in rad/s."""
        reversal_rad_s = np.abs(joint_rad_s - self._last_rad_s) * (joint_rad_s * self._last_rad_s < 0)
        self._level_rad_s += _SHAKE_MEMORY * (reversal_rad_s - self._level_rad_s)
        self._last_rad_s[:] = joint_rad_s
        return float(self._level_rad_s.max())
