"""Places a scene's objects at random, clear of each other and of the robot."""

import math

import mujoco
import numpy as np

from teleop.angles import heading_of, turn_xy
from teleop.record import Array
from teleop.robot.scenes.scene import PREFIX, Scene, Start

CLEARANCE_M = 0.02  # from the robot
_SUNK_M = 0.005  # how far an object may start inside another
_MOST_DRAWS = 50


class Layout:
    """Works on `data` of its own, so that a layout which fails disturbs nothing."""

    def __init__(self, model: mujoco.MjModel, scene: Scene) -> None:
        self.data, self._model, self._starts = mujoco.MjData(model), model, scene.starts
        self._roots = model.body_rootid[model.geom_bodyid]
        solid = (model.geom_contype | model.geom_conaffinity).astype(bool)
        solid &= model.geom_type != mujoco.mjtGeom.mjGEOM_PLANE
        self._robot = solid & (self._roots == model.body("pelvis").id)
        self._shapes = [solid & (self._roots == model.body(PREFIX + start.body).id) for start in scene.starts]
        self._fixed = solid & ~self._robot & ~np.any(self._shapes, axis=0)

    def draw(self, seed: int, robot_index: Array, robot_qpos: Array) -> str:
        """Leaves the layout in `data`, or says what is in the way."""
        model, data, random = self._model, self.data, np.random.default_rng(seed)
        mujoco.mj_resetData(model, data)
        data.qpos[robot_index] = robot_qpos
        mujoco.mj_kinematics(model, data)
        if overlap := self._overlap(self._fixed, self._robot, CLEARANCE_M):
            return overlap
        there = self._fixed.copy()
        for start, shapes in zip(self._starts, self._shapes, strict=True):
            for _ in range(_MOST_DRAWS):
                self._place(start, random)
                overlap = self._overlap(shapes, self._robot, CLEARANCE_M) or self._overlap(shapes, there, -_SUNK_M)
                if not overlap:
                    break
            else:
                return overlap
            there |= shapes
        return ""

    def _place(self, start: Start, random: np.random.Generator) -> None:
        """It keeps the height and the tilt that the file gives it."""
        model, data = self._model, self.data
        body, site = model.body(PREFIX + start.body), model.site(PREFIX + random.choice(start.sites))
        site_wxyz, wxyz = np.empty(4), np.empty(4)
        mujoco.mju_mat2Quat(site_wxyz, data.site_xmat[site.id])
        heading_rad = heading_of(site_wxyz)
        if mujoco.mjtGeom(site.type[0]) == mujoco.mjtGeom.mjGEOM_BOX:
            x, y = turn_xy(heading_rad, *random.uniform(-site.size[:2], site.size[:2]))
        else:
            x, y = turn_xy(random.uniform(0, math.tau), site.size[0] * math.sqrt(random.random()), 0)
        position_m = data.site_xpos[site.id, 0] + x, data.site_xpos[site.id, 1] + y, body.pos[2]
        half_rad = (heading_rad + random.uniform(-start.turn_rad, start.turn_rad)) / 2
        mujoco.mju_mulQuat(wxyz, np.array([math.cos(half_rad), 0, 0, math.sin(half_rad)]), body.quat)
        if body.mocapid[0] < 0:
            data.joint(body.jntadr[0]).qpos = (*position_m, *wxyz)
        else:
            data.mocap_pos[body.mocapid[0]], data.mocap_quat[body.mocapid[0]] = position_m, wxyz
        mujoco.mj_kinematics(model, data)

    def _overlap(self, these: Array, those: Array, least_m: float) -> str:
        """By distances, since MuJoCo finds no contacts between things that are fixed."""
        model, data, firsts, seconds = self._model, self.data, np.flatnonzero(these), np.flatnonzero(those)
        apart_m = np.linalg.norm(data.geom_xpos[firsts, None] - data.geom_xpos[seconds], axis=2)
        near = apart_m < model.geom_rbound[firsts, None] + model.geom_rbound[seconds] + least_m
        for row, column in np.argwhere(near):
            if mujoco.mj_geomDistance(model, data, firsts[row], seconds[column], 2 * CLEARANCE_M, None) < least_m:
                return f"{self._name(firsts[row])} overlaps {self._name(seconds[column])}"
        return ""

    def _name(self, geom: int) -> str:
        root = self._roots[geom]
        name = self._model.body(root).name if root else self._model.geom(geom).name
        return "the robot" if self._robot[geom] else name.removeprefix(PREFIX) or "an unnamed shape"
