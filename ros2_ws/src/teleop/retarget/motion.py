"""A person's motion as the G1's."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from teleop.errors import TeleopError
from teleop.human.clip import Clip
from teleop.human.skeleton import JOINTS, SEGMENTS
from teleop.record import Array
from teleop.retarget.arrays import continuous, dot, norm
from teleop.retarget.corrections import SOLVE
from teleop.retarget.geometry import ARMS, WAIST
from teleop.retarget.limbs import solve_limbs
from teleop.retarget.smoothing import smooth
from teleop.retarget.targets import Targets
from teleop.retarget.upper_body import upper_body_targets
from teleop.retarget.whole_body import whole_body_targets
from teleop.robot import g1


@dataclass(frozen=True)
class RobotMotion:
    """A row for each of the clip's frames, in the clip's world scaled by `clip.scale_to_robot`."""

    qpos: Array  # the pelvis's position and quaternion (wxyz), then 29 joints in Unitree's order
    fps: float
    contacts: Array  # left and right foot: planted or not
    palm_error_m: Array  # left and right
    palm_error_rad: Array

    @property
    def frames(self) -> int:
        return len(self.qpos)


def targets_of(clip: Clip) -> Targets:
    if not clip.frames or not (np.isfinite(clip.positions_m).all() and np.isfinite(clip.orientations_wxyz).all()):
        raise TeleopError("The motion is empty or has values that are not numbers, so it cannot be retargeted.")
    return whole_body_targets(clip) if clip.has_body else upper_body_targets(clip)


def retarget(clip: Clip) -> RobotMotion:
    targets = targets_of(clip)
    joints_rad = np.zeros((clip.frames, g1.JOINT_COUNT))
    joints_rad[:, WAIST] = targets.waist_rad
    tips = solve_limbs(targets, joints_rad, np.arange(clip.frames), SOLVE)
    smooth(targets, joints_rad, tips, clip.fps)
    pelvis = targets.trunk_poses[:, 0]
    qpos = np.hstack([pelvis[:, :3], continuous(pelvis[:, 3:]), joints_rad])
    error_m = norm(tips[..., :3] - targets.tips_m)[:, ARMS, 0]
    error_rad = 2 * np.arccos(np.minimum(abs(dot(tips[..., 3:], targets.tip_turns)), 1))[:, ARMS, 0]
    return RobotMotion(qpos, clip.fps, targets.contacts, error_m, error_rad)


@cache
def warm_up() -> None:
    """Compile the solver or load it from the cache, so that timing a clip times only the clip."""
    positions_m, turns = np.ones((2, len(JOINTS), 3)), np.tile([1.0, 0, 0, 0], (2, len(SEGMENTS), 1))
    for has_body in (True, False):
        retarget(Clip(positions_m, turns, 30.0, 1.5, has_body))
