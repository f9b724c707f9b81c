"""Poses as rows of position and quaternion (wxyz), and the robot's head and wrists. Leading axes broadcast."""

from functools import cache

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from teleop.record import Array
from teleop.retarget.arrays import compose, norm, turn, undo
from teleop.robot import g1
from teleop.robot.mujoco_model import build_model

# The links that carry the three ends. A wrist is the last joint of its arm, on which the hand is mounted.
END_LINKS = ("torso_link", "left_wrist_yaw_link", "right_wrist_yaw_link")
HEAD, WRISTS = 0, slice(1, 3)
_ENDS_M = np.array([g1.LANDMARKS_M["head"][1], (0, 0, 0), (0, 0, 0)], float)
# A person's wrist is taken to be at the robot's middle wrist joint, were that straight.
TO_OPERATOR_M = np.array([(0, 0, 0), (-0.046, 0, 0), (-0.046, 0, 0)], float)


def from_vector(vectors_rad: Array) -> Array:
    angles_rad = norm(vectors_rad)
    return np.concatenate([np.cos(angles_rad / 2), vectors_rad / 2 * np.sinc(angles_rad / (2 * np.pi))], -1)


def to_vector(turns: Array) -> Array:
    """Axis times angle, the short way round."""
    sines = np.maximum(norm(turns[..., 1:]), 1e-12)
    return turns[..., 1:] * np.copysign(2 * np.arctan2(sines, abs(turns[..., :1])) / sines, turns[..., :1])


def from_axes(x: Array, y: Array, z: Array) -> Array:
    return (
        Rotation.from_matrix(np.stack([x, y, z], -1).reshape(-1, 3, 3))
        .as_quat(scalar_first=True)
        .reshape(*x.shape[:-1], 4)
    )


def displace(poses: Array, moves: Array) -> Array:
    """A move is a shift, then a rotation vector, both in the world's axes."""
    return np.concatenate([poses[..., :3] + moves[..., :3], compose(from_vector(moves[..., 3:]), poses[..., 3:])], -1)


def difference(goals: Array, poses: Array) -> Array:
    """The moves that take poses to their goals."""
    turns = compose(goals[..., 3:], undo(poses[..., 3:]))
    return np.concatenate([goals[..., :3] - poses[..., :3], to_vector(turns)], -1)


def place(poses: Array, local_m: Array) -> Array:
    return poses[..., :3] + turn(poses[..., 3:], local_m)


def locate(poses: Array, world_m: Array) -> Array:
    """The inverse of `place`."""
    return turn(undo(poses[..., 3:]), world_m - poses[..., :3])


def slide(poses: Array, local_m: Array) -> Array:
    """The same orientations, at another point of each frame."""
    return np.concatenate([place(poses, local_m), poses[..., 3:]], -1)


@cache
def plain_model() -> mujoco.MjModel:
    return build_model()


def link_names() -> list[str]:
    """The pelvis, then each joint's link."""
    return [plain_model().body(link).name for link in plain_model().jnt_bodyid]


def link_poses(qpos: Array) -> Array:
    """Rows × `link_names` × 7."""
    model, data = plain_model(), _scratch()
    positions_m, turns = np.empty((len(qpos), model.nbody, 3)), np.empty((len(qpos), model.nbody, 4))
    for row, data.qpos in enumerate(qpos):
        mujoco.mj_kinematics(model, data)
        positions_m[row], turns[row] = data.xpos, data.xquat
    return np.concatenate([positions_m, turns], -1)[:, model.jnt_bodyid]


def end_poses(links: Array) -> Array:
    """The head and the wrists, from `link_poses`."""
    return slide(links[:, _end_rows()], _ENDS_M)


def camera_poses(links: Array) -> Array:
    """The head camera's position, with the torso's axes."""
    return slide(links[:, _end_rows()[HEAD]], plain_model().body("d435_link").pos)


@cache
def _end_rows() -> list[int]:
    return [link_names().index(link) for link in END_LINKS]


@cache
def _scratch() -> mujoco.MjData:
    return mujoco.MjData(plain_model())
