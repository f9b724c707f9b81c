"""A video of the robot beside the person, drawn at the robot's size."""

from contextlib import closing
from pathlib import Path

import numpy as np

from teleop.human.clip import Clip
from teleop.human.skeleton import JOINT, PARENTS
from teleop.record import Array
from teleop.retarget.motion import RobotMotion
from teleop.robot.pictures import HEIGHT, WIDTH, Renderer, StickFigure
from teleop.robot.video import VideoWriter

_BONES = np.array([(joint, parent) for joint, parent in enumerate(PARENTS) if parent >= 0])
_ALWAYS_SEEN = [JOINT["head"], JOINT["left_wrist"], JOINT["right_wrist"]]
_BESIDE_M, _RGB = 0.9, (255, 160, 40)


def write_video(clip: Clip, motion: RobotMotion, path: Path) -> None:
    with closing(Renderer()) as renderer, closing(VideoWriter(path, WIDTH, HEIGHT)) as video:
        for frame, qpos in enumerate(motion.qpos):
            time_s = frame / motion.fps
            if video.wants(time_s):
                figure = _figure(clip.positions_m[frame] * clip.scale_to_robot, clip.has_body)
                video.add(renderer.render(qpos, "outside", time_s, [figure], _BESIDE_M), time_s)


def _figure(points_m: Array, has_body: bool) -> StickFigure:
    return StickFigure(points_m[_ALWAYS_SEEN], points_m[_BONES if has_body else _BONES[:0]], _RGB)
