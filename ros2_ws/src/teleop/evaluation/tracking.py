"""The paper's seven errors and the palms', against the retargeted reference."""

import math

import numpy as np

from teleop.control.model_file import RATE_HZ
from teleop.evaluation.poses import JOINTS, PELVIS, TURN, Poses
from teleop.record import Array
from teleop.retarget.arrays import Z, about, heading, turn
from teleop.robot import g1

# What each tick from a failure on counts as. The paper has no palm error; its penalty is MPKPE's.
PENALTIES = {
    "mpjpe": 1.0, "mpjve": 10.0, "mpkpe": 1.0, "root_pos": 2.0, "root_vel": 3.0, "yaw": math.pi, "yaw_rate": 6.0,
    "palm": 1.0,
}  # fmt: skip
_PALMS = [g1.LANDMARKS_M["left_palm"], g1.LANDMARKS_M["right_palm"]]
_KEY_BODIES = [
    *_PALMS,
    g1.LANDMARKS_M["head"],
    ("torso_link", (0, 0, 0.2)),
    *((f"{side}_{link}_link", (0, 0, 0)) for side in ("left", "right") for link in ("elbow", "knee", "ankle_roll")),
    *((foot, (0.12, 0, -0.03)) for foot in g1.FOOT_LINKS),
]


def tracking_errors(robot: Poses, reference: Poses) -> dict[str, float]:
    """Means over every tick after the first. Ticks that `robot` lacks count as penalties."""
    reached, ticks = slice(len(robot)), len(reference) - 1
    key_misses_m = _length(_keys_m(robot) - _keys_m(reference)[reached])
    yaw_rad, wanted_yaw_rad = heading(robot.qpos[:, TURN]), heading(reference.qpos[:, TURN])
    errors = {
        "mpjpe": abs(robot.qpos[:, JOINTS] - reference.qpos[reached, JOINTS]).mean(1),
        "mpjve": abs(robot.joint_rad_s - reference.joint_rad_s[reached]).mean(1),
        "mpkpe": key_misses_m.max(1),
        "root_pos": _length(robot.qpos[:, PELVIS] - reference.qpos[reached, PELVIS]),
        "root_vel": _length(robot.pelvis_m_s - reference.pelvis_m_s[reached]),
        "yaw": abs((yaw_rad - wanted_yaw_rad[reached] + math.pi) % math.tau - math.pi),
        "yaw_rate": abs(np.diff(yaw_rad - wanted_yaw_rad[reached], prepend=0)) * RATE_HZ,
        "palm": key_misses_m[:, : len(_PALMS)].mean(1),
    }
    lost = len(reference) - len(robot)
    return {name: float(errors[name][1:].sum() + lost * penalty) / ticks for name, penalty in PENALTIES.items()}


def _keys_m(poses: Poses) -> Array:
    """From the pelvis, in its heading frame."""
    world_m = np.stack([poses.point_m(*key) for key in _KEY_BODIES], 1)
    return turn(about(Z, -heading(poses.qpos[:, TURN]))[:, None], world_m - poses.qpos[:, None, PELVIS])


def _length(vectors: Array) -> Array:
    return np.linalg.norm(vectors, axis=-1)
