"""Joint positions from text-to-motion models: Kimodo, and HumanML3D's conventions (MDM, MoMask)."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from teleop.errors import TeleopError
from teleop.human.formats.anatomy import spine_points
from teleop.human.formats.geometry import across, frame_from_left, swing, unit
from teleop.human.formats.options import ReadOptions
from teleop.human.formats.placement import place
from teleop.human.formats.reading import Reading, checked_frames, choose_fps
from teleop.human.formats.smpl import OFFSETS_M, SEGMENT_JOINTS, T_POSE_AXES, stated_fps
from teleop.human.formats.t_pose import OUTWARD, level_feet
from teleop.human.skeleton import JOINT, JOINTS, PARENTS, SEGMENT
from teleop.record import Array

KIMODO_FPS, HUMANML3D_FPS, HUMANML3D_FEATURES = 30.0, 20.0, 263
# By the size of Kimodo's skeleton (SMPL-X, and SOMA without and with fingers), where each of JOINTS is in it.
KIMODO_JOINTS = {
    22: list(range(22)),
    30: [0, 22, 26, 1, 23, 27, 2, 24, 28, 3, 25, 29, 4, 10, 16, 6, 11, 17, 12, 18, 13, 19],
    77: [0, 67, 72, 1, 68, 73, 2, 69, 74, 3, 70, 75, 4, 11, 39, 6, 12, 40, 13, 41, 14, 42],
}
SPINE = [JOINT[name] for name in ("pelvis", "spine1", "spine2", "spine3")]


def read_kimodo(arrays: Mapping[str, Any], options: ReadOptions) -> Reading:
    positions = checked_frames(_only_sample(arrays["posed_joints"], 3), "posed_joints", -1, 3)
    if (count := positions.shape[1]) not in KIMODO_JOINTS:
        what = "a G1 robot's motion" if count == 34 else f"a skeleton of {count} joints"
        raise TeleopError(f"it holds {what}. Generate a person, with one of Kimodo's SOMA or SMPL-X models.")
    joints = np.array(KIMODO_JOINTS[count])
    rotations = checked_frames(_only_sample(arrays["global_rot_mats"], 4), "global_rot_mats", count, 3, 3)
    if len(rotations) != len(positions):
        raise TeleopError("`global_rot_mats` and `posed_joints` differ in their number of frames.")
    positions = positions[:, joints]
    for joint, point in spine_points(positions, positions[:, SPINE]).items():
        positions[:, JOINT[joint]] = point
    fps = choose_fps(stated_fps(arrays) or KIMODO_FPS, options)
    return place(positions, rotations[:, joints[SEGMENT_JOINTS]] @ T_POSE_AXES, fps, "kimodo", "y", options)


def read_humanml3d(arrays: Mapping[str, Any], options: ReadOptions) -> Reading:
    motion = np.asarray(arrays["motion"])
    if motion.ndim == 4 and motion.shape[1:3] == (len(JOINTS), 3):  # MDM puts time last, and pads it
        motion = _only_sample(motion, 3).transpose(2, 0, 1)[: np.ravel(arrays.get("lengths", motion.shape[3]))[0]]
    if motion.shape[-1:] == (HUMANML3D_FEATURES,):
        kind, positions = "humanml3d-features", _decode(checked_frames(_only_sample(motion, 2), "features", -1))
    else:
        kind, positions = "humanml3d-joints", checked_frames(_only_sample(motion, 3), "joints", len(JOINTS), 3)
    fps = choose_fps(stated_fps(arrays) or HUMANML3D_FPS, options)
    reading = place(positions, _frames_from_positions(positions), fps, kind, "y", options)
    note = "it holds positions only, so the hands follow the forearms and the head does not turn on the neck"
    return replace(reading, clip=level_feet(reading.clip), notes=(*reading.notes, note))


def _only_sample(values: Array, dimensions: int) -> Array:
    if values.ndim != dimensions + 1:
        return values
    if len(values) != 1:
        raise TeleopError(f"it holds a batch of {len(values)} motions. Generate or save one a file.")
    return values[0]


def _decode(features: Array) -> Array:
    """A row starts with the root's half-turn and step to the next row, its height, and the joints as it sees them."""
    half_turns, steps = features[:-1, 0], features[:-1, 1] + 1j * features[:-1, 2]
    facing = np.exp(2j * np.cumsum(np.r_[0, half_turns]))  # the floor is the complex plane x + iz
    root = np.cumsum(np.r_[0, steps] * facing)
    positions = np.zeros((len(features), len(JOINTS), 3))
    positions[:, 0, 1], positions[:, 1:] = features[:, 3], features[:, 4:67].reshape(len(features), -1, 3)
    on_floor = root[:, None] + facing[:, None] * (positions[..., 0] + 1j * positions[..., 2])
    positions[..., 0], positions[..., 2] = on_floor.real, on_floor.imag
    return positions


def _frames_from_positions(positions: Array) -> Array:
    t_pose = OFFSETS_M.copy()
    for joint, parent in enumerate(PARENTS[1:], 1):
        t_pose[joint] += t_pose[parent]
    # Bones lean in the T-pose too: the neck forward, the toes down and out.
    frames = _bone_frames(positions) @ _bone_frames(t_pose).swapaxes(1, 2) @ T_POSE_AXES
    hands = [_hand_frame(positions, frames[:, SEGMENT["chest"]], side) for side in OUTWARD]
    return np.concatenate([frames[:, :3], np.stack(hands, axis=1), frames[:, 3:]], axis=1)


def _bone_frames(positions: Array) -> Array:
    """Frames that the pelvis, chest, head and feet carry."""
    hips, collars = _toward(positions, "right_hip", "left_hip"), _toward(positions, "right_collar", "left_collar")
    neck = _toward(positions, "neck", "head")
    frames = [
        frame_from_left(hips, _toward(positions, "pelvis", "spine1")),
        frame_from_left(collars, _toward(positions, "spine3", "neck")),
        frame_from_left(across(collars, neck), neck),
    ]
    for side in OUTWARD:
        shin, foot = (_toward(positions, f"{side}_ankle", f"{side}_{end}") for end in ("knee", "toe"))
        frames.append(frame_from_left(across(np.cross(shin, foot) + 0.1 * hips, foot), foot))
    return np.stack(frames, axis=-3)


def _hand_frame(positions: Array, chest: Array, side: str) -> Array:
    """The elbow's hinge is the back of the hand. A straight arm shows no hinge, and takes the untwisted one."""
    upper = _toward(positions, f"{side}_shoulder", f"{side}_elbow")
    lower = _toward(positions, f"{side}_elbow", f"{side}_wrist")
    untwisted = swing(chest[..., 2], OUTWARD[side] * chest[..., 1], upper)
    return frame_from_left(OUTWARD[side] * lower, OUTWARD[side] * np.cross(lower, upper) + 0.3 * untwisted)


def _toward(positions: Array, start: str, end: str) -> Array:
    return unit(positions[..., JOINT[end], :] - positions[..., JOINT[start], :])
