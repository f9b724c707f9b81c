"""Actions, one after another, as a clip."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from teleop.human.clip import Clip
from teleop.human.procedural import body
from teleop.human.procedural.action import MAX_SECONDS, Action, Posture, Take, require_within
from teleop.human.procedural.gait import Turn, Walk
from teleop.human.procedural.gestures import Reach, Squat, Stand, Wave
from teleop.human.skeleton import ROBOT_HEAD_HEIGHT_M
from teleop.record import Array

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


@dataclass(frozen=True)
class Meanwhile:
    """Steps, with a gesture of the arms again and again for about as long."""

    steps: Sequence[Action]
    gesture: Sequence[Action]

    def perform(self, take: Take) -> Array:
        legs, arms = _in_turn(self.steps, take), _in_turn(self.gesture, take)
        arms = _in_turn([*self.gesture] * max(1, round(len(legs) / len(arms))), take)
        frames = np.arange(1, max(len(legs), len(arms)))
        rows, arms = (each.take(frames, axis=0, mode="clip") for each in (legs, arms))
        for name in ("raised", "wrists_m", "pronation_rad", "carried"):
            Posture.column(rows, name)[:] = Posture.column(arms, name)
        return rows


def compose(
    actions: Sequence[Action], head_height_m: float = 1.55, fps: float = 60, longest_s: float = MAX_SECONDS
) -> Clip:
    """The operator starts standing at ease at the origin, facing +x."""
    require_within("The head's height in metres", head_height_m, 0.5, 2.5)
    require_within("The frame rate", fps, 10, 240)
    scale_to_robot = ROBOT_HEAD_HEIGHT_M / head_height_m
    rows = _in_turn(actions, Take(Posture(), fps, scale_to_robot), longest_s)
    moved = np.r_[True, (rows[1:] != rows[:-1]).any(1)]  # a still body is solved once
    positions_m, orientations_wxyz = body.solve(rows[moved])
    solved = np.cumsum(moved) - 1
    return Clip((positions_m / scale_to_robot)[solved], orientations_wxyz[solved], fps, head_height_m)


def _in_turn(actions: Sequence[Action], take: Take, longest_s: float = MAX_SECONDS) -> Array:
    """Postures as rows, from `take.start` itself."""
    parts, frames = [take.start.data[None]], 0
    for action in actions:
        parts.append(action.perform(Take(Posture(parts[-1][-1]), take.fps, take.scale_to_robot)))
        frames += len(parts[-1])
        require_within("A motion's length in seconds", frames / take.fps, 0, longest_s)
    return np.concatenate(parts)


def demo_clip() -> Clip:
    """Half a minute that ends as it began, so that it loops."""
    return compose(DEMO)
