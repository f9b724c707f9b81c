"""One policy on one stretch, from the reference's first pose until the end or a failure."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from teleop.evaluation.disturbances import Disturbances
from teleop.evaluation.drivers import Driver
from teleop.evaluation.poses import JOINTS, PELVIS, Poses
from teleop.human.clip import Clip
from teleop.robot.g1 import JOINT_COUNT

HEIGHT_LIMIT_M = 0.25  # the paper's rule: a larger error in the pelvis's height is a failure


@dataclass(frozen=True)
class Rollout:
    robot: Poses  # from the first pose to the last before any failure
    succeeded: bool
    paused: bool


def roll_out(
    driver: Driver,
    clip: Clip,
    reference: Poses,
    disturbances: Disturbances,
    *,
    after_tick: Callable[[int], None] | None = None,
    height_limit_m: float = HEIGHT_LIMIT_M,
) -> Rollout:
    driver.simulation.reset()
    now_qpos, now_qvel = driver.simulation.data.qpos, driver.simulation.data.qvel
    now_qpos[:] = disturbances.first_pose(reference)
    now_qvel[PELVIS], now_qvel[-JOINT_COUNT:] = reference.pelvis_m_s[0], reference.joint_rad_s[0]
    driver.simulation.aim(now_qpos[JOINTS])
    driver.start(clip, reference, disturbances)
    qpos, qvel = np.tile(now_qpos, (len(reference), 1)), np.tile(now_qvel, (len(reference), 1))
    for tick in range(1, len(reference)):
        disturbances.push(now_qvel, tick - 1)
        driver.tick(tick - 1)
        if after_tick:
            after_tick(tick - 1)
        if not abs(now_qpos[2] - reference.qpos[tick, 2]) <= height_limit_m:
            return Rollout(Poses(qpos[:tick], qvel[:tick]), False, driver.paused)
        qpos[tick], qvel[tick] = now_qpos, now_qvel
    return Rollout(Poses(qpos, qvel), True, driver.paused)
