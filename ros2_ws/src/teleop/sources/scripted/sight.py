"""What a person watching the simulation sees: the robot and the objects, a moment late. No forces, no contacts."""

import math
from collections import deque

import mujoco
import numpy as np

from teleop.angles import heading_of
from teleop.record import Array
from teleop.robot.assembly import assemble
from teleop.robot.g1 import FOOT_LINKS
from teleop.robot.hands import SIDES
from teleop.robot.scenes.poses import Poses
from teleop.robot.scenes.scene import PREFIX, Scene
from teleop.robot.scenes.state import SceneState

REACTION_S = 0.2


class Sight:
    """A place is x and y in metres, then a heading in radians, in the scene."""

    def __init__(self, scene: Scene) -> None:
        self._model = assemble(scene).compile()
        self._data, self._poses = mujoco.MjData(self._model), Poses(self._model, scene)
        self._coming = deque[SceneState]()

    def watch(self, state: SceneState) -> None:
        coming = self._coming
        if coming and coming[-1].layout != state.layout:
            coming.clear()
        coming.append(state)
        while len(coming) > 1 and state.time_s - coming[1].time_s >= REACTION_S:
            coming.popleft()
        self._poses.write(coming[0], self._data)
        mujoco.mj_kinematics(self._model, self._data)

    @property
    def robot(self) -> Array:
        """The place between its feet, facing as its chest does."""
        feet_m = np.mean([self._data.body(foot).xpos[:2] for foot in FOOT_LINKS], axis=0)
        return np.array([*feet_m, heading_of(self._data.body("torso_link").xquat)])

    def hands_m(self, point_m: Array) -> Array:
        """A point of the left hand, given from its wrist's last link, and its mirror image on the right."""
        links = [self._data.body(f"{side}_wrist_yaw_link") for side in SIDES]
        points_m = point_m, point_m * (1, -1, 1)
        return np.array(
            [link.xpos + link.xmat.reshape(3, 3) @ at_m for link, at_m in zip(links, points_m, strict=True)]
        )

    def position_m(self, name: str) -> Array:
        return self._data.body(PREFIX + name).xpos.copy()

    def up(self, name: str) -> Array:
        """An object's own z axis."""
        return self._data.body(PREFIX + name).xmat[2::3].copy()

    def place(self, name: str, behind_m: float = 0.0, left_m: float = 0.0) -> Array:
        """An object's; or one from which to face it."""
        body = self._data.body(PREFIX + name)
        heading_rad = heading_of(body.xquat)
        return np.array([*(body.xpos + turned(heading_rad, np.array([-behind_m, left_m, 0])))[:2], heading_rad])


def turned(angle_rad: float, vectors: Array) -> Array:
    """About z. A place keeps its heading."""
    cos, sin = math.cos(angle_rad), math.sin(angle_rad)
    return vectors @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
