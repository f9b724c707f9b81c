"""Episodes without pictures, acted by the procedural operator."""

import numpy as np
from scipy.spatial.transform import Rotation

from teleop.egocentric.episode import Episode
from teleop.human.procedural import compose
from teleop.human.skeleton import JOINT, SEGMENT

FPS = 30
INTRINSICS, SIZE = np.array([[120.0, 0, 159.5], [0, 120, 119.5], [0, 0, 1]]), (320, 240)
_TO_OPENCV = np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])


def left_hand_m(curl=0.3):
    """21 points, with the fingers along x, the thumb's side toward z and the palm facing -y."""
    points = [(0, 0, 0), (0.025, -0.01, 0.02)]
    for length in (0.035, 0.032, 0.028):
        points.append(
            points[-1] + length * np.array([0.8, -0.6 * np.sin(1.5 * curl), 0.6 * np.cos(1.5 * curl) - 0.3 * curl])
        )
    for z in (0.01, -0.01, -0.028, -0.045):
        points.append(np.array([0.085, 0, z]))
        for joint, length in enumerate((0.04, 0.025, 0.022), 1):
            points.append(points[-1] + length * np.array([np.cos(joint * curl), -np.sin(joint * curl), 0]))
    return np.array(points, float)


def episode_of(actions, head_height_m=1.55, *, camera_m=(0.1, 0, 0.08), yaw_rad=0.0, shift_m=(0, 0, 0), curl=0.3):
    """`camera_m` is from the head joint. The whole is then turned and shifted, as a device's own world would be."""
    clip = compose(actions, head_height_m, FPS)
    world = Rotation.from_euler("z", yaw_rad)

    def pose(joint, segment):
        turns = world * Rotation.from_quat(clip.orientations_wxyz[:, SEGMENT[segment]], scalar_first=True)
        return world.apply(clip.positions_m[:, JOINT[joint]].astype(float)) + shift_m, turns

    head_m, head = pose("head", "head")
    cameras = np.tile(np.eye(4), (clip.frames, 1, 1))
    cameras[:, :3, :3] = (head * Rotation.from_euler("y", 0.4)).as_matrix() @ _TO_OPENCV
    cameras[:, :3, 3] = head_m + head.apply(camera_m)
    hands_m = []
    for side, sign in (("left", 1), ("right", -1)):
        (wrist_m, turns), (x, y, z) = pose(f"{side}_wrist", f"{side}_hand"), left_hand_m(curl).T
        hands_m.append(wrist_m[:, None] + np.c_[z, sign * x, y] @ turns.as_matrix().transpose(0, 2, 1))
    pictures = [np.zeros((*SIZE[::-1], 3), np.uint8)] * clip.frames
    times_s, confidence = np.arange(clip.frames) / FPS, np.ones((clip.frames, 2, 21))
    return Episode("acted", "Reach.", times_s, cameras, INTRINSICS, SIZE, np.stack(hands_m, 1), confidence, pictures)
