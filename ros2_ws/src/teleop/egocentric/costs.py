"""How badly a rollout tracks its goal. Each term is a mean square, in units of the error that costs 1."""

from dataclasses import dataclass

import numpy as np

from teleop.egocentric import poses
from teleop.egocentric.controllers import Goal
from teleop.egocentric.rollouts import Trace
from teleop.record import Array
from teleop.retarget.arrays import Z, turn
from teleop.robot import g1
from teleop.robot.state import RobotState

FALLEN_M, FALLEN_RAD = 0.3, 1.0  # of the head, from its goal
_REJECTED, _FELL = 1e3, 1e6  # above any cost of tracking
_DEEPEST_M, _PAST_LIMIT_RAD = 0.008, 0.05


@dataclass(frozen=True)
class Units:
    head: tuple[float, float]  # metres, radians
    wrists: tuple[float, float]
    links: tuple[float, float] | None = None  # with `joints_rad`, for a goal with a whole body
    joints_rad: float = 0.3
    deformation: float = 6.0  # spreads
    target_step_rad: float = 0.05
    terminal_share: float = 0.2


def tracking_cost(trace: Trace, goal: Goal, first: int, deformation: Array, units: Units) -> float:
    """`trace` starts at frame `first`, and `deformation` is its corrections in spreads."""
    rows = slice(first + 1, first + 1 + len(trace.ends))
    misses = poses.difference(goal.ends[rows], trace.ends)
    each_frame = _squares(misses[:, :1], units.head) + _squares(misses[:, poses.WRISTS], units.wrists)
    if units.links and goal.qpos is not None:
        each_frame += _squares(poses.difference(goal.links[rows], trace.links), units.links)
        each_frame += np.mean(((goal.qpos[rows] - trace.frame_qpos)[:, 7:] / units.joints_rad) ** 2, 1)
    effort = np.mean((deformation / units.deformation) ** 2)
    effort += np.mean((np.diff(trace.target_rad, axis=0) / units.target_step_rad) ** 2)
    cost = each_frame.mean() + units.terminal_share * each_frame[-1] + effort
    return float(cost + _REJECTED * violations(trace).mean() + _FELL * fallen(goal.ends[rows], trace.ends).mean())


def violations(trace: Trace) -> Array:
    """For each tick: a joint is past its limit or its motor's speed, or the robot presses into itself."""
    joint_rad, (low_rad, high_rad) = trace.qpos[:, 7:], poses.plain_model().jnt_range[1:].T
    outside = np.maximum(low_rad - joint_rad, joint_rad - high_rad) > _PAST_LIMIT_RAD
    too_fast = abs(RobotState.column(trace.states, "joint_rad_s")) > g1.SPEED_LIMIT_RAD_S
    return (outside | too_fast).any(1) | (trace.overlap_m > _DEEPEST_M)


def fallen(goal_ends: Array, ends: Array) -> Array:
    goal, head = goal_ends[:, poses.HEAD], ends[:, poses.HEAD]
    upright = (turn(goal[:, 3:], Z) * turn(head[:, 3:], Z)).sum(1) > np.cos(FALLEN_RAD)
    return ~(upright & (goal[:, 2] - head[:, 2] < FALLEN_M))


def _squares(misses: Array, units: tuple[float, float]) -> Array:
    return ((misses / np.repeat(units, 3)) ** 2).sum(-1).mean(-1)
