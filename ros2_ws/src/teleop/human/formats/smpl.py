"""SMPL, SMPL-H and SMPL-X parameters (AMASS, HY-Motion, GVHMR), played on a plain skeleton with no body model."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from teleop.errors import TeleopError
from teleop.human.formats.geometry import dot, length
from teleop.human.formats.options import ReadOptions, hint
from teleop.human.formats.placement import WORLD_FROM_FILE, place
from teleop.human.formats.reading import Reading, checked_frames, choose_fps
from teleop.human.skeleton import JOINT, JOINTS, PARENTS
from teleop.record import Array

# An average adult in a T-pose: each joint from its parent, as left, up and forward. The right side mirrors the left.
OFFSETS_CM = {
    "pelvis": (0, 0, 0), "spine1": (0, 11, -3), "spine2": (0, 13.5, 0), "spine3": (0, 5.5, 2.5), "neck": (0, 21, -4),
    "head": (0, 8, 5), "hip": (6.5, -9, -1), "knee": (3.5, -37.5, 0), "ankle": (-1, -40, -4), "toe": (3, -5.5, 12),
    "collar": (8, 12, -3.5), "shoulder": (9.5, 3, -1), "elbow": (26, -1.5, -2.5), "wrist": (25, 1, 0),
}  # fmt: skip
OFFSETS_M = (
    np.array([np.multiply(OFFSETS_CM[j.split("_")[-1]], (-1 if "right" in j else 1, 1, 1)) for j in JOINTS]) / 100
)
SEGMENT_JOINTS = [
    JOINT[j] for j in ("pelvis", "spine3", "head", "left_wrist", "right_wrist", "left_ankle", "right_ankle")
]
FEET = [JOINT[name] for name in JOINTS if name.endswith(("ankle", "toe"))]
T_POSE_AXES = WORLD_FROM_FILE["y"].T  # the T-pose faces +z with y up
# The pelvis is this far from the translation, whichever way the body is turned.
PELVIS_SMPL_H_M, PELVIS_SMPL_X_M = (0, -0.22, 0.03), (0, -0.35, 0.01)
RATE_KEYS = ("mocap_framerate", "mocap_frame_rate", "fps", "frame_rate", "framerate")
VIDEO_FPS = HY_MOTION_FPS = 30.0


def stated_fps(arrays: Mapping[str, Any]) -> float | None:
    return next((float(np.asarray(arrays[key]).item()) for key in RATE_KEYS if key in arrays), None)


def read_amass(arrays: Mapping[str, Any], options: ReadOptions) -> Reading:
    """HY-Motion writes the same keys, but with y up and no rate."""
    if "poses" in arrays:
        poses = _rows(arrays, "poses")
    else:
        poses = _joined(_rows(arrays, "root_orient"), _rows(arrays, "pose_body"))
    fps, smpl_x = stated_fps(arrays), poses.shape[1] == 165 or "poses" not in arrays
    pelvis_m = checked_frames(arrays["trans"], "trans", 3) + (PELVIS_SMPL_X_M if smpl_x else PELVIS_SMPL_H_M)
    if fps is None and poses.shape[1] == 156:
        reading = _play(poses, pelvis_m, choose_fps(HY_MOTION_FPS, options), "hy-motion", "y", options)
        if reading.up_axis == "y":
            return reading
    return _play(poses, pelvis_m, choose_fps(fps, options), "amass-smplx" if smpl_x else "amass-smplh", "z", options)


def read_gvhmr(arrays: Mapping[str, Any], options: ReadOptions) -> Reading:
    """GVHMR's own results, or the .npz of the `gvhmr` package."""
    world, prefix = (arrays["smpl_params_global"], "") if "smpl_params_global" in arrays else (arrays, "world_")
    poses = _joined(_rows(world, f"{prefix}global_orient"), _rows(world, f"{prefix}body_pose"))
    pelvis_m = checked_frames(world[f"{prefix}transl"], "transl", 3) + PELVIS_SMPL_X_M
    fps = stated_fps(arrays)
    reading = _play(poses, pelvis_m, choose_fps(fps or VIDEO_FPS, options), "gvhmr", "y", options)
    note = f"GVHMR stores no rate; if the video is not at {VIDEO_FPS:g} fps, give its rate with {hint('fps')}"
    return reading if fps or options.fps else replace(reading, notes=(*reading.notes, note))


def _rows(arrays: Mapping[str, Any], key: str) -> Array:
    """Axis-angle vectors, stored flat or as frames × joints × 3."""
    values = np.asarray(arrays[key])
    return checked_frames(values.reshape(len(values), -1) if values.shape[2:] == (3,) else values, key, -1)


def _joined(root: Array, body: Array) -> Array:
    if root.shape != (len(body), 3):
        raise TeleopError(f"its root orientation has shape {root.shape}; it should be {len(body)} × 3, axis-angle.")
    return np.hstack([root, body])


def _stature(pelvis_m: Array, feet_m: Array, fps: float) -> float:
    """The performer's size beside our skeleton's: the one at which a planted foot does not slide."""
    span = min(max(round(0.1 * fps), 1), len(pelvis_m) - 1)
    travel_m, swings_m = pelvis_m[span:] - pelvis_m[:-span], feet_m[:-span] - feet_m[span:]
    swing_m = swings_m[np.arange(len(travel_m)), length(swings_m - travel_m[:, None]).argmin(1)]
    planted = length(swing_m - travel_m) < 0.25 * length(travel_m)
    doubt_m2 = 0.01 * span  # a performer who hardly steps stays average
    return (dot(swing_m, travel_m)[planted].sum() + doubt_m2) / (dot(swing_m, swing_m)[planted].sum() + doubt_m2)


def _play(poses: Array, pelvis_m: Array, fps: float, kind: str, usual_up: str, options: ReadOptions) -> Reading:
    if poses.shape[1] not in (66, 72, 156, 165) or len(poses) != len(pelvis_m):
        raise TeleopError(
            f"it has poses of shape {poses.shape} and {len(pelvis_m)} translations. "
            "SMPL has 66, 72, 156 or 165 axis-angle values for each translation."
        )
    vectors = poses[:, : 3 * len(JOINTS)].reshape(len(poses), -1, 3).swapaxes(0, 1)
    rotations = Rotation.from_rotvec(vectors.reshape(-1, 3)).as_matrix().reshape(len(JOINTS), -1, 3, 3)
    body_m = np.zeros((len(poses), len(JOINTS), 3))
    for joint, parent in enumerate(PARENTS[1:], 1):
        body_m[:, joint] = body_m[:, parent] + rotations[parent] @ OFFSETS_M[joint]
        rotations[joint] = rotations[parent] @ rotations[joint]
    positions_m = pelvis_m[:, None] + _stature(pelvis_m, body_m[:, FEET], fps) * body_m
    return place(positions_m, rotations[SEGMENT_JOINTS].swapaxes(0, 1) @ T_POSE_AXES, fps, kind, usual_up, options)
