"""Tells a robot that is out of control from one that only moves fast, by its own sensors at 50 Hz."""

import math

import numpy as np
from numba import njit

from teleop.record import Array
from teleop.robot.g1 import JOINT_COUNT
from teleop.rotations import multiply, rotate

_LEG_AXES = (2, 1, 3, 2, 2, 1)  # of each joint from hip to ankle, as an index into a quaternion
_SHAKE_MEMORY = 0.04  # half a second of states


@njit(cache=True)
def tilt_rad(orientation_wxyz: Array) -> float:
    return math.acos(max(-1.0, min(1.0, rotate(orientation_wxyz, 0.0, 0.0, 1.0)[2])))


@njit(cache=True)
def flatter_sole_rad(pelvis_wxyz: Array, joint_rad: Array) -> float:
    """The tilt of the flatter foot, to some degrees: bending leaves a foot flat, and falling does not."""
    flattest_rad = math.pi
    for leg in range(2):
        foot = pelvis_wxyz.copy()
        for joint in range(6):
            turn, half_rad = np.zeros(4), joint_rad[6 * leg + joint] / 2
            turn[0], turn[_LEG_AXES[joint]] = math.cos(half_rad), math.sin(half_rad)
            foot = multiply(foot, turn)
        flattest_rad = min(flattest_rad, tilt_rad(foot))
    return flattest_rad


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
