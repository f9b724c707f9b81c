"""The robot's true view of a rendered episode, and the simpler ways to guess it that ours must beat."""

from contextlib import closing

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from teleop.egocentric.view.filling import completed
from teleop.egocentric.view.footage import shots
from teleop.egocentric.view.robot import head_cameras
from teleop.egocentric.view.warping import Camera, View, filled_depth
from teleop.robot.observation import IMAGE_SIZE, fitted
from teleop.robot.pictures import Renderer


def true_views(performance, episode, motion):
    back = np.linalg.inv(motion.to_robot)
    turns = Rotation.from_matrix(back[:3, :3]) * Rotation.from_quat(motion.qpos[:, 3:7], scalar_first=True)
    qpos = np.c_[
        motion.qpos[:, :3] @ back[:3, :3].T + back[:3, 3], turns.as_quat(scalar_first=True), motion.qpos[:, 7:]
    ]
    with closing(Renderer(scene=performance.scene, dex3=True)) as renderer:
        for frame, row, hands_rad in zip(episode.frames_at(motion.times_s), qpos, motion.hands_rad, strict=True):
            renderer.place_objects(performance.state(frame))
            renderer.place_fingers(hands_rad)
            yield fitted(renderer.render(row, "head"))


def simpler_views(episode, motion):
    """For each row, by method. The fixed offset is given every advantage: measured depth, and this episode's mean."""
    cameras, frames = head_cameras(motion), episode.frames_at(motion.times_s)
    offsets = np.linalg.inv(episode.camera_poses[frames]) @ np.array([camera.pose for camera in cameras])
    offset = offsets.mean(0)
    offset[:3, :3] = Rotation.from_matrix(offsets[:, :3, :3]).mean().as_matrix()
    for shot, camera in zip(shots(episode, frames.tolist(), np.inf), cameras, strict=True):
        view = View(shot.camera, shot.rgb, filled_depth(shot.measured_m))
        fixed = Camera(shot.camera.pose @ offset, camera.intrinsics, camera.size)
        yield {
            "no alignment": cv2.resize(shot.rgb, IMAGE_SIZE, interpolation=cv2.INTER_AREA),
            "fixed offset": completed(view.seen_from(fixed), []).rgb,
            "reprojection only": completed(view.seen_from(camera), []).rgb,
        }


def image_error(pictures, truths):
    """The mean absolute difference, of 255."""
    return float(np.mean([cv2.absdiff(picture, truth).mean() for picture, truth in zip(pictures, truths, strict=True)]))
