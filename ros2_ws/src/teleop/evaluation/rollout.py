"""One policy on one stretch, from the reference's first pose until the end or a failure."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from teleop.evaluation.disturbances import Disturbances
from teleop.evaluation.drivers import Driver
from teleop.evaluation.poses import JOINTS, PELVIS, Poses
from teleop.human.clip import Clip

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
    simulation = driver.simulation
    simulation.reset()
    now_qpos, now_qvel, first_qpos = simulation.data.qpos, simulation.data.qvel, disturbances.first_pose(reference)
    # Fingers lie between the arms' joints.
    positions, speeds = np.r_[: JOINTS.start, simulation.qpos_index], np.r_[: JOINTS.start - 1, simulation.qvel_index]
    now_qpos[positions] = first_qpos
    now_qvel[PELVIS], now_qvel[simulation.qvel_index] = reference.pelvis_m_s[0], reference.joint_rad_s[0]
    simulation.aim(first_qpos[JOINTS])
    driver.start(clip, reference, disturbances)
    qpos, qvel = np.tile(first_qpos, (len(reference), 1)), np.tile(now_qvel[speeds], (len(reference), 1))
    for tick in range(1, len(reference)):
        disturbances.push(now_qvel, tick - 1)
        driver.tick(tick - 1)
        if after_tick:
            after_tick(tick - 1)
        if not abs(now_qpos[2] - reference.qpos[tick, 2]) <= height_limit_m:
            return Rollout(Poses(qpos[:tick], qvel[:tick]), False, driver.paused)
        qpos[tick], qvel[tick] = now_qpos[positions], now_qvel[speeds]
    return Rollout(Poses(qpos, qvel), True, driver.paused)
