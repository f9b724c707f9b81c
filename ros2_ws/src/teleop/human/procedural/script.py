"""Actions, one after another, as a clip."""

import math
from collections.abc import Sequence

import numpy as np

from teleop.human.clip import Clip
from teleop.human.procedural import body
from teleop.human.procedural.action import MAX_SECONDS, Action, Posture, Take, require_within
from teleop.human.procedural.gait import Turn, Walk
from teleop.human.procedural.gestures import Reach, Squat, Stand, Wave
from teleop.human.skeleton import ROBOT_HEAD_HEIGHT_M

DEMO: tuple[Action, ...] = (
    Stand(2.5),
    Wave("right", 3.5),
    Walk(1.5),
    Squat(0.35, 3.0),
    Turn(math.pi),
    Reach("left", (0.45, 0.3, 1.45), 2.4),
    Reach("right", (0.45, -0.1, 1.1), 2.2),
    Walk(1.5),
    Turn(-math.pi),
    Stand(1.0),
)


def compose(
    actions: Sequence[Action], head_height_m: float = 1.55, fps: float = 60, longest_s: float = MAX_SECONDS
) -> Clip:
    """The operator starts standing at ease at the origin, facing +x."""
    require_within("The head's height in metres", head_height_m, 0.5, 2.5)
    require_within("The frame rate", fps, 10, 240)
    scale_to_robot = ROBOT_HEAD_HEIGHT_M / head_height_m
    parts, frames = [Posture().data[None]], 0
    for action in actions:
        parts.append(action.perform(Take(Posture(parts[-1][-1]), fps, scale_to_robot)))
        frames += len(parts[-1])
        require_within("A motion's length in seconds", frames / fps, 0, longest_s)
    rows = np.concatenate(parts)
    moved = np.r_[True, (rows[1:] != rows[:-1]).any(1)]  # a still body is solved once
    positions_m, orientations_wxyz = body.solve(rows[moved])
    solved = np.cumsum(moved) - 1
    return Clip((positions_m / scale_to_robot)[solved], orientations_wxyz[solved], fps, head_height_m)


def demo_clip() -> Clip:
    """Half a minute that ends as it began, so that it loops."""
    return compose(DEMO)
