"""The last step of motion generation: the arms alone take up what the wrists still miss, by mink's IK."""

from typing import Any

import numpy as np

from teleop.control.model_file import RATE_HZ
from teleop.egocentric import poses
from teleop.errors import import_extra
from teleop.record import Array
from teleop.retarget.arrays import blur
from teleop.robot import g1
from teleop.robot.hands import SIDES

ARMS = slice(-14, None)
FASTEST_RAD_S, FURTHEST_RAD, CLEARANCE_M = 6.0, 0.7, 0.003
LIMIT_MARGIN_RAD = 0.05
_ORIENTATION_COST, _POSTURE_COST, _DAMPING = 0.1, 0.015, 0.004  # against 1 for a metre
_STEPS, _FIRST_TICKS, _SMOOTHING_S = 2, 10, 0.06
_STEP_S = 1 / (RATE_HZ * _STEPS)
# In a step, parts close this share of their gap at most, and those that are too close move this far apart.
_APPROACH, _PUSH_M, _NOTICED_M = 0.5, 0.001, 0.08
_ARM_PARTS, _OTHER_PARTS = ("upper_arm", "forearm", "hand"), ("hip", "thigh", "shin")


def refine_arms(qpos: Array, wrists: Array) -> Array:
    """A row a tick. Everything but the arms is kept, and they stay near the posture that the tracker chose."""
    solver, refined = _Solver(), qpos.copy()
    refined[:, ARMS] = blur(qpos[:, ARMS], _SMOOTHING_S, RATE_HZ)
    arms_rad = np.clip(refined[0, ARMS], solver.low_rad, solver.high_rad)
    for _ in range(_FIRST_TICKS):
        arms_rad = solver.follow(arms_rad, refined[0], wrists[0])
    for row, goals in zip(refined, wrists, strict=True):
        row[ARMS] = arms_rad = solver.follow(arms_rad, row, goals)
    return refined


class _Solver:
    def __init__(self) -> None:
        mink = self._mink = import_extra("mink", "ego")
        model = poses.plain_model()
        self.low_rad, self.high_rad = (model.jnt_range[ARMS] + (LIMIT_MARGIN_RAD, -LIMIT_MARGIN_RAD)).T
        self._configuration, self._posture = mink.Configuration(model), mink.PostureTask(model, _POSTURE_COST)
        self._wrists = [mink.FrameTask(link, "body", 1.0, _ORIENTATION_COST) for link in poses.END_LINKS[poses.WRISTS]]
        left, right = ([f"{side}_{part}" for part in _ARM_PARTS] for side in SIDES)
        rest = ["pelvis", "torso", "head", *(f"{side}_{part}" for side in SIDES for part in _OTHER_PARTS)]
        pairs = [(left, right), (left + right, rest)]
        self._range = mink.ConfigurationLimit(model)
        self._limits = [
            self._range,
            mink.VelocityLimit(model, dict.fromkeys(g1.JOINT_NAMES[ARMS], FASTEST_RAD_S)),
            mink.CollisionAvoidanceLimit(model, pairs, _APPROACH, CLEARANCE_M, _NOTICED_M, -_PUSH_M),
        ]

    def follow(self, arms_rad: Array, qpos: Array, wrists: Array) -> Array:
        """One tick on from `arms_rad`, with the body in `qpos`."""
        mink, configuration = self._mink, self._configuration
        self._posture.set_target(qpos)
        for task, goal in zip(self._wrists, wrists, strict=True):
            task.set_target(mink.SE3(np.r_[goal[3:], goal[:3]]))
        # Staying put is always allowed, so that there is always a solution.
        self._range.lower[:], self._range.upper[:] = -1e3, 1e3
        self._range.lower[ARMS] = np.minimum(np.maximum(self.low_rad, qpos[ARMS] - FURTHEST_RAD), arms_rad)
        self._range.upper[ARMS] = np.maximum(np.minimum(self.high_rad, qpos[ARMS] + FURTHEST_RAD), arms_rad)
        for _ in range(_STEPS):
            configuration.update(np.r_[qpos[: ARMS.start], arms_rad])
            problem = mink.build_ik(configuration, [*self._wrists, self._posture], _STEP_S, _DAMPING, self._limits)
            arms_rad = arms_rad + _arm_step_rad(problem)
        return arms_rad


def _arm_step_rad(problem: Any) -> Array:
    """With the other joints' columns left out, they are exactly still. An arm that cannot get clear goes no deeper."""
    rows, solve_qp = np.isfinite(problem.h) & problem.G[:, ARMS].any(1), import_extra("qpsolvers", "ego").solve_qp
    cost = problem.P[ARMS, ARMS].copy(), problem.q[ARMS]
    for bounds in (problem.h[rows], np.maximum(problem.h[rows], 0)):
        if (step_rad := solve_qp(*cost, problem.G[rows, ARMS], bounds, solver="daqp")) is not None:
            return step_rad
    return np.zeros_like(problem.q[ARMS])
