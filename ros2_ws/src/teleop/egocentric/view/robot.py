"""The robot in the person's scene, as its head camera sees it."""

import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

import cv2
import mujoco
import numpy as np

from teleop.egocentric.episode import Episode
from teleop.egocentric.view.scenery import scenes
from teleop.egocentric.view.warping import Camera, View
from teleop.record import Array
from teleop.robot.mujoco_model import build_model
from teleop.robot.observation import IMAGE_SIZE
from teleop.robot.pictures import Renderer

_SUPERSAMPLING = 2
_WHITE = 230
_LIFT_M, _ROBOT_WITHIN_M = 30.0, 3.0  # drawn that high, the robot has only sky behind it
# The scene hides the robot only where it is nearer by more than the error of its depth.
_MEASURED_MARGIN_M, _ESTIMATED_MARGIN_M = 0.01, 0.025


@dataclass(frozen=True)
class RobotMotion:
    """A row for each picture."""

    times_s: Array  # rising, on the episode's clock
    qpos: Array  # the pelvis's position and quaternion, then the joints
    hands_rad: Array  # 2 × 7, of Dex3 hands
    to_robot: Array  # from the episode's world to the robot's: one 4 × 4, or one for each row


def robot_views(
    episode: Episode, motion: RobotMotion, depth_model: str | None = None, size: tuple[int, int] = IMAGE_SIZE
) -> Iterator[Array]:
    """An RGB picture for each row of the motion. `depth_model` serves episodes that have no measured depth."""
    cv2.setNumThreads(0)  # the cores go to episodes
    margin_m = _ESTIMATED_MARGIN_M if episode.depths_m is None else _MEASURED_MARGIN_M
    views = scenes(episode, motion.times_s, head_cameras(motion, size), depth_model)
    light = _light(next(iter(episode.frames)))
    with closing(Renderer(size[0] * _SUPERSAMPLING, size[1] * _SUPERSAMPLING, dex3=True)) as renderer:
        for scene, qpos, hands_rad in zip(views, motion.qpos, motion.hands_rad, strict=True):
            renderer.place_fingers(hands_rad)
            robot = renderer.render(np.r_[qpos[:2], qpos[2] + _LIFT_M, qpos[3:]], "head")
            yield _composited(scene, cv2.transform(robot, light), renderer.depth_m() - margin_m)


def head_cameras(motion: RobotMotion, size: tuple[int, int] = IMAGE_SIZE) -> list[Camera]:
    """In the episode's world."""
    model = build_model()
    data, poses = mujoco.MjData(model), np.tile(np.eye(4), (len(motion.qpos), 1, 1))
    for pose, qpos in zip(poses, motion.qpos, strict=True):
        data.qpos = qpos
        mujoco.mj_kinematics(model, data)
        mujoco.mj_camlight(model, data)
        pose[:3, :3], pose[:3, 3] = data.camera("head").xmat.reshape(3, 3) * (1, -1, -1), data.camera("head").xpos
    focal_px = size[1] / 2 / math.tan(math.radians(model.camera("head").fovy[0]) / 2)
    intrinsics = np.array([[focal_px, 0, (size[0] - 1) / 2], [0, focal_px, (size[1] - 1) / 2], [0, 0, 1]])
    return [Camera(pose, intrinsics, size) for pose in np.linalg.inv(motion.to_robot) @ poses]


def _light(rgb: Array) -> Array:
    """Lights the robot as the room is lit. The brightest colours may be paint, so it goes halfway."""
    return np.diag(np.sqrt(np.percentile(rgb[::4, ::4], 99.9, axis=(0, 1)) / _WHITE).clip(0.5, 1))


def _composited(scene: View, robot: Array, robot_m: Array) -> Array:
    size = robot.shape[1::-1]
    picture, scene_m = (cv2.resize(part, size, interpolation=cv2.INTER_NEAREST) for part in (scene.rgb, scene.depth_m))
    cv2.copyTo(robot, (robot_m < np.minimum(scene_m, _ROBOT_WITHIN_M)).view(np.uint8), picture)
    return cv2.resize(picture, scene.camera.size, interpolation=cv2.INTER_AREA)
