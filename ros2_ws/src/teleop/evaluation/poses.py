"""A robot's motion, with the world pose of each link."""

from functools import cache, cached_property

import mujoco
import numpy as np

from teleop.control.model_file import RATE_HZ
from teleop.record import Array
from teleop.retarget.arrays import turn
from teleop.robot import g1
from teleop.robot.mujoco_model import build_model

PELVIS, TURN, JOINTS = slice(0, 3), slice(3, 7), slice(7, None)  # of a qpos


@cache
def bare_robot() -> tuple[mujoco.MjModel, mujoco.MjData]:
    """For kinematics only."""
    model = build_model()
    return model, mujoco.MjData(model)


class Poses:
    """A row a tick. Velocities that were not measured are taken from the positions."""

    def __init__(self, qpos: Array, qvel: Array | None = None) -> None:
        self.qpos = qpos
        rates = np.gradient(qpos, axis=0) * RATE_HZ if qvel is None else qvel
        self.pelvis_m_s, self.joint_rad_s = rates[:, PELVIS], rates[:, -g1.JOINT_COUNT :]

    def __len__(self) -> int:
        return len(self.qpos)

    def turns(self, link: str) -> Array:
        return self._links[:, bare_robot()[0].body(link).id, TURN]

    def point_m(self, link: str, in_link_m: Array | tuple[float, ...]) -> Array:
        pose = self._links[:, bare_robot()[0].body(link).id]
        return pose[:, PELVIS] + turn(pose[:, TURN], np.asarray(in_link_m, float))

    def landmarks_m(self, *names: str) -> Array:
        """Ticks × names × 3, for names in g1.LANDMARKS_M."""
        return np.stack([self.point_m(*g1.LANDMARKS_M[name]) for name in names], 1)

    def soles_m(self) -> Array:
        """Ticks × feet × corners × 3."""
        feet = [np.stack([self.point_m(foot, corner) for corner in g1.SOLE_CORNERS_M], 1) for foot in g1.FOOT_LINKS]
        return np.stack(feet, 1)

    @cached_property
    def _links(self) -> Array:
        model, data = bare_robot()
        links = np.empty((len(self), model.nbody, 7))
        posed, places_m, turns = data.qpos, data.xpos, data.xquat
        for tick, posed[:] in enumerate(self.qpos):
            mujoco.mj_kinematics(model, data)
            links[tick, :, PELVIS], links[tick, :, TURN] = places_m, turns
        return links
