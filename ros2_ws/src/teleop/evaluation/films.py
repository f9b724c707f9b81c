"""A video of one rollout, beside the operator."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from teleop.control.figure import OPERATOR_RGB
from teleop.control.model_file import RATE_HZ
from teleop.evaluation.disturbances import Disturbances
from teleop.evaluation.drivers import driver_for
from teleop.evaluation.feel import ENDS
from teleop.evaluation.poses import Poses
from teleop.evaluation.rollout import roll_out
from teleop.evaluation.scoring import Trial
from teleop.evaluation.stretches import Stretch
from teleop.human.clip import Clip
from teleop.human.skeleton import JOINT, PARENTS
from teleop.record import Array
from teleop.retarget import retarget
from teleop.robot.pictures import Renderer, StickFigure, jpeg
from teleop.robot.video import VideoWriter

WIDTH, HEIGHT = 480, 360
BEFORE_S, AFTER_S = 5, 1  # of the failure, or of the end
_BESIDE_M = 0.9
_CAMERA_HASTE = 4  # at its own pace the camera loses a running operator
_BONES = np.array(list(enumerate(PARENTS))[1:])


@dataclass(frozen=True)
class Film:
    stretch: Stretch
    trial: Trial
    seed: int
    seconds_up: float
    path: Path  # of the MP4; its poster is a JPEG of the same name


def shoot(film: Film) -> None:
    """The same seed gives the rollout that was scored, here carried on past its failure."""
    clip, condition = film.stretch.clip, film.trial.condition
    driver = driver_for(film.trial.contender, condition)
    disturbances = Disturbances(condition, film.stretch, film.seed)
    qpos = roll_out(driver, clip, Poses(retarget(clip).qpos), disturbances, height_limit_m=np.inf).robot.qpos
    last_up = round(film.seconds_up * RATE_HZ)
    with closing(Renderer(WIDTH, HEIGHT)) as renderer, closing(VideoWriter(film.path, WIDTH, HEIGHT)) as video:
        for tick in range(max(0, last_up - BEFORE_S * RATE_HZ), min(len(qpos), last_up + AFTER_S * RATE_HZ)):
            if video.wants(time_s := tick / RATE_HZ):
                operator = _operator(clip, tick, qpos[tick])
                picture = renderer.render(qpos[tick], "outside", _CAMERA_HASTE * time_s, [operator], _BESIDE_M)
                video.add(picture, time_s)
                if tick <= last_up:
                    poster = picture
    film.path.with_suffix(".jpg").write_bytes(jpeg(poster))


def _operator(clip: Clip, tick: int, qpos: Array) -> StickFigure:
    """Moved level to where the robot is, so that both stay in view."""
    joints_m = clip.scale_to_robot * clip.positions_m[tick].astype(float)
    joints_m[:, :2] += qpos[:2] - joints_m[JOINT["pelvis" if clip.has_body else "head"], :2]
    return StickFigure(
        joints_m[[JOINT[name] for name in ENDS]], joints_m[_BONES[: None if clip.has_body else 0]], OPERATOR_RGB
    )
