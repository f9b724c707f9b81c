"""The Dex3's shape. All is for the left hand, in its wrist's frame: fingers along x, thumb side z, palm facing -y."""

from functools import cache

import mujoco
import numpy as np

from teleop.record import Array
from teleop.retarget.arrays import about, compose, turn
from teleop.robot.dex3_model import add_dex3
from teleop.robot.hands import DEX3_JOINT_NAMES
from teleop.robot.mujoco_model import build_spec

JOINTS, FINGERS = 7, slice(3, 7)  # after the thumb's three
# The right hand is the left one mirrored.
MIRROR_M = np.array([(1.0, 1, 1), (1, -1, 1)])
MIRROR_RAD = np.array([[1.0] * JOINTS, [1] + [-1] * (JOINTS - 1)])
KNUCKLES_M = np.array([0.119, 0.005, 0.0])  # midway between the two fingers' roots
# Thumb, middle, index: their joints, and the pad of the tip in the last link.
_DIGITS = (((0, 1, 2), (0, -0.046, 0)), ((3, 4), (0.046, 0, 0)), ((5, 6), (0.046, 0, 0)))
TIPS, MIDDLES = slice(0, 3), slice(3, 6)  # of `landmarks_m`


@cache
def _joints() -> tuple[Array, Array, Array]:
    """Origins with the hand open, when all links have the wrist's axes; the joints' axes; their ranges."""
    model = add_dex3(build_spec()).compile()
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    ids, wrist = [model.joint(name).id for name in DEX3_JOINT_NAMES[:JOINTS]], data.body("left_wrist_yaw_link")
    return (data.xanchor[ids] - wrist.xpos) @ wrist.xmat.reshape(3, 3), model.jnt_axis[ids], model.jnt_range[ids]


def range_rad() -> Array:
    """The lower limits, then the upper."""
    return _joints()[2].T


def landmarks_m(finger_rad: Array) -> Array:
    """The tips of the thumb, middle and index finger, then the last joint of each: ... × 6 × 3."""
    origins_m, axes, _ = _joints()
    tips_m, middles_m = [], []
    for joints, tip_m in _DIGITS:
        at_m, link = origins_m[joints[0]], about(axes[joints[0]], finger_rad[..., joints[0]])
        for joint in joints[1:]:
            at_m = at_m + turn(link, origins_m[joint] - origins_m[joint - 1])
            link = compose(link, about(axes[joint], finger_rad[..., joint]))
        middles_m.append(at_m)
        tips_m.append(at_m + turn(link, np.array(tip_m, float)))
    return np.stack(tips_m + middles_m, -2)
