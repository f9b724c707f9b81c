"""A learned policy's action: a robot-sized operator, with no place in the world. Datasets store these columns.

The body frame lies on the floor under the head, and faces the way that the body does. An action says how that frame
travels in one period, and where the operator is in it at the period's end. A pose is the same row with the frame's
x, y and heading in a world in place of its velocity.
"""

from typing import Any

import numpy as np

from teleop.human.descriptor_layout import HANDS, POINTS_AT, ROTATION, Descriptor
from teleop.human.sample import Sample
from teleop.human.skeleton import HEAD, HIPS, POINTS, ROBOT_HEAD_HEIGHT_M, WRISTS
from teleop.record import Array

FPS = 25  # every second control tick
_AXES = tuple(f"{axis}_axis.{part}" for axis in "xy" for part in "xyz")  # a rotation, with no jumps to learn
_WRIST = ("x_m", "y_m", "z_m", *_AXES)
_BODY = POINTS[HEAD + 1 : WRISTS]

ACTION_NAMES = (
    "travel.forward_m_s", "travel.left_m_s", "travel.turn_rad_s",
    "head.z_m", *(f"head.{part}" for part in _AXES),
    *(f"{side}_wrist.{part}" for side in ("left", "right") for part in _WRIST),
    "left_grip", "right_grip",
)  # fmt: skip
BODY_ACTION_NAMES = (
    *ACTION_NAMES,
    *(f"pelvis.{part}" for part in _AXES),
    *(f"{point}.{axis}_m" for point in _BODY for axis in "xyz"),
    *(f"{point}.seen" for point in _BODY),
)
NAMES_OF_RIG = {"three": ACTION_NAMES, "full": BODY_ACTION_NAMES}


def _columns(first_names: list[str], count: int) -> Array:
    return np.array([BODY_ACTION_NAMES.index(name) for name in first_names])[:, None] + np.arange(count)


HEAD_Z = BODY_ACTION_NAMES.index("head.z_m")
GRIPS, SEEN = _columns(["left_grip"], 2)[0], _columns([f"{_BODY[0]}.seen"], len(_BODY))[0]
PLACES = _columns([f"{point}.x_m" for point in POINTS[HEAD + 1 :]], 3)  # the body's points, then the wrists
ROTATIONS = _columns([f"{part}.x_axis.x" for part in ("pelvis", "head", "left_wrist", "right_wrist")], 6)
_HIPS_SEEN = SEEN[HIPS - 1 : HIPS + 1]
_NO_TURN = np.eye(3)[:2].ravel()


def actions_of(descriptors: Array, rig: str = "three") -> Array:
    """N actions from the data of N + 1 usable descriptors, which are 1 / FPS apart."""
    return actions_between(poses_of(descriptors))[:, : len(NAMES_OF_RIG[rig])]


def samples_of(actions: Array, first_pose: Array | None = None, per_action: int = 2) -> list[Sample]:
    """The operator that the actions describe, by default a sample a control tick. The caller stamps the times."""
    poses = [standing_as(actions[0]) if first_pose is None else first_pose]
    for action in actions:
        poses.append(pose_after(poses[-1], action))
    steps = np.arange(1, len(actions) * per_action + 1) / per_action
    return [sample_of(pose) for pose in interpolate(np.arange(len(poses)), np.array(poses), steps)]


def poses_of(descriptors: Array) -> Array:
    """A pose for each row of descriptor data, in time order."""
    values, mask, anchor, neck_rad, head_wxyz, grip = (
        Descriptor.column(descriptors, name) for name in ("values", "mask", "anchor", "neck_rad", "head_wxyz", "grip")
    )
    count, on_pelvis = len(descriptors), mask[:, -1] > 0
    points_m = values[:, POINTS_AT:HANDS].reshape(count, -1, 3)
    under_head_m = points_m[:, HEAD] * (1, 1, 0)
    axes = np.c_[values[:, ROTATION : ROTATION + 6], values[:, ROTATION : ROTATION + 6], values[:, HANDS:]]
    if on_pelvis.any():
        head = _rotation().from_quat(head_wxyz[on_pelvis], scalar_first=True).as_matrix().transpose(0, 2, 1)[:, :2]
        axes[on_pelvis, 6:12] = _turned(head, -anchor[on_pelvis, 2]).reshape(-1, 6)

    poses = np.empty((count, len(BODY_ACTION_NAMES)))
    poses[:, :2] = anchor[:, :2] + _turned(under_head_m[:, None], anchor[:, 2])[:, 0, :2]
    poses[:, 2], poses[:, HEAD_Z] = np.unwrap(anchor[:, 2] - neck_rad), points_m[:, HEAD, 2]
    poses[:, PLACES] = _turned(points_m[:, HEAD + 1 :] - under_head_m[:, None], neck_rad)
    poses[:, ROTATIONS] = _turned(axes.reshape(count, -1, 3), neck_rad).reshape(count, -1, 6)
    poses[:, GRIPS], poses[:, SEEN] = grip, mask[:, HEAD + 1 : WRISTS]
    return tidy(poses)


def interpolate(times_s: Array, poses: Array, wanted_s: Array) -> Array:
    """Poses at other times, held beyond the ends. A point counts as seen between two poses that both have it."""
    at = np.interp(wanted_s, times_s, np.arange(len(poses)))
    before, after = poses[np.floor(at).astype(int)], poses[np.ceil(at).astype(int)]
    between = before + (at % 1)[:, None] * (after - before)
    between[:, SEEN] = before[:, SEEN] * after[:, SEEN]
    return tidy(between)


def actions_between(poses: Array) -> Array:
    actions = poses[1:].copy()
    actions[:, :3] = _turned(np.diff(poses[:, None, :3], axis=0), -poses[:-1, 2])[:, 0] * FPS
    return actions


def pose_after(pose: Array, action: Array) -> Array:
    """The action may be of either rig."""
    after = standing_as(action)
    after[:3] = pose[:3] + _turned(np.asarray(action[:3], float)[None, None], pose[2:3])[0, 0] / FPS
    return after


def standing_as(action: Array) -> Array:
    """The pose of an action, or of each row of actions, at the world's origin."""
    pose = np.zeros((*action.shape[:-1], len(BODY_ACTION_NAMES)))
    pose[..., 3 : action.shape[-1]] = action[..., 3:]
    tidy(np.atleast_2d(pose))
    return pose


def sample_of(pose: Array) -> Sample:
    points_m = np.concatenate([[(0, 0, pose[HEAD_Z])], pose[PLACES]])
    x, y = _turned(pose[ROTATIONS].reshape(1, -1, 3), pose[2:3]).reshape(-1, 2, 3).transpose(1, 0, 2)
    return Sample(
        present=1,
        head_height_m=ROBOT_HEAD_HEIGHT_M,
        points_m=_turned(points_m[None], pose[2:3])[0] + (pose[0], pose[1], 0),
        seen=(1, *pose[SEEN], 1, 1),
        turns_wxyz=_rotation().from_matrix(np.stack([x, y, np.cross(x, y)], -1)).as_quat(scalar_first=True),
        grip=pose[GRIPS],
    )


def tidy(rows: Array) -> Array:
    """In place: flags become 0 or 1, what is unseen takes a fixed value, and rotations become orthonormal."""
    on_pelvis = rows[:, _HIPS_SEEN].min(1) > 0.5
    rows[:, SEEN] = (rows[:, SEEN] > 0.5) & on_pelvis[:, None]
    rows[:, PLACES[:-2]] *= rows[:, SEEN, None]
    rows[np.ix_(~on_pelvis, ROTATIONS[0])] = _NO_TURN
    x, y = _unit(rows[:, ROTATIONS[:, :3]]), rows[:, ROTATIONS[:, 3:]]
    rows[:, ROTATIONS] = np.concatenate([x, _unit(y - (x * y).sum(-1, keepdims=True) * x)], -1)
    return rows


def _rotation() -> Any:
    from scipy.spatial.transform import Rotation  # it would double the time that an export's workers take to start

    return Rotation


def _unit(vectors: Array) -> Array:
    return vectors / np.maximum(np.sqrt((vectors * vectors).sum(-1, keepdims=True)), 1e-12)


def _turned(vectors: Array, angles_rad: Array) -> Array:
    """Rows of several vectors each, turned about z by each row's angle."""
    cos, sin, out = np.cos(angles_rad)[:, None], np.sin(angles_rad)[:, None], vectors.copy()
    out[..., 0], out[..., 1] = (
        cos * vectors[..., 0] - sin * vectors[..., 1],
        sin * vectors[..., 0] + cos * vectors[..., 1],
    )
    return out
