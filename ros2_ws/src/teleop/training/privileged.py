"""What the teacher and the critic see, and what the student's auxiliary heads are asked."""

import torch
from torch import Tensor

from teleop.record import Record, Vector
from teleop.robot import g1
from teleop.training import scene
from teleop.training.playhead import Playhead
from teleop.training.prior import PROPRIO_SIZE
from teleop.training.rewards import CONTACT_N, Miss
from teleop.training.robots import Pose
from teleop.training.tensors import Rows, axes, compose, flat, join, turn, undo

_AHEAD_TICKS = (1.0, 5.0, 12.0, 24.0)
_KEYS, _JOINTS = len(scene.KEYS), g1.JOINT_COUNT


class Privileged(Record):
    """Vectors are in the robot's heading frame. Trained teachers and critics rely on this order."""

    proprioception = Vector(PROPRIO_SIZE)
    next_joint_rad = Vector(_JOINTS)  # less the default pose; the teacher acts relative to these
    velocity_m_s = Vector(3)
    height_m = Vector(1)
    foot_loads = Vector(2)
    offset = Vector(3)  # x, y, and whether it is known
    rig = Vector(4)  # legs seen, head anchor, noise and dropout: they change the return, but not the teacher's action
    next_joint_rad_s = Vector(_JOINTS)
    keys = Vector(6 * _KEYS + 6)  # each one's position and miss; a foot's velocity too
    ahead = Vector(21 * len(_AHEAD_TICKS) + _JOINTS * (len(_AHEAD_TICKS) - 1))
    link_misses_rad = Vector(3 * len(scene.TURNED_LINKS))
    spare = Vector(26)  # zeros, to a size that tensor cores like


class Truth(Record):
    """The answers of the five auxiliary heads."""

    velocity = Vector(3)
    contact = Vector(2)
    key_positions = Vector(3 * _KEYS)
    key_velocities = Vector(3 * _KEYS)
    next_joints = Vector(2 * _JOINTS)


def privileged_view(
    pose: Pose, playhead: Playhead, proprioception: Tensor, foot_forces_n: Tensor, told: Tensor, default_rad: Tensor
) -> tuple[Tensor, Tensor]:
    """Rows of Privileged, less the spare, and of Truth. `told` is the offset and the rig."""
    ahead, back, rate = playhead.reference(_AHEAD_TICKS), pose.back[:, None], playhead.rate[:, None]
    following = Rows(ahead.layout, ahead.values[:, 0])
    miss, keys_m_s = Miss(pose, following), turn(back, pose.keys_m_s)
    velocity_m_s, next_joint_rad = turn(pose.back, pose.pelvis_m_s), following.joint_rad - default_rad
    next_joint_rad_s = following.joint_rad_s * rate
    keys, feet = torch.cat([pose.local_keys_m, miss.keys_m], 2), scene.FEET
    privileged = join(
        proprioception,
        next_joint_rad,
        velocity_m_s,
        pose.pelvis_m[:, 2],
        (foot_forces_n / 200).clamp(max=2),
        told,
        next_joint_rad_s,
        keys[:, : feet.start],
        torch.cat([keys[:, feet], keys_m_s[:, feet]], 2),
        keys[:, feet.stop :],
        _look_ahead(pose, ahead, rate),
        miss.links_rad,
    )
    points_m = pose.local_keys_m - (pose.pelvis_m - flat(pose.pelvis_m))[:, None]
    base = compose(pose.back, pose.pelvis_wxyz)
    in_base = turn(undo(base)[:, None], torch.cat([points_m, keys_m_s], 1))
    return privileged, join(velocity_m_s, foot_forces_n > CONTACT_N, in_base, next_joint_rad, next_joint_rad_s)


def _look_ahead(pose: Pose, ahead: Rows, rate: Tensor) -> Tensor:
    back = pose.back[:, None]
    rates = turn(back[:, None], torch.stack([ahead.pelvis_m_s, ahead.spin_rad_s], 2)).flatten(2) * rate[:, None]
    feet_m = turn(back[:, None], ahead.keys_m[:, :, scene.FEET] - flat(ahead.pelvis_m[:, :1, None]))
    pelvis = axes(compose(back, ahead.pelvis_wxyz))
    rows = torch.cat([pelvis, ahead.pelvis_m[..., 2:], rates, ahead.contacts, feet_m.flatten(2)], 2)
    return join(rows[:, 0], torch.cat([rows, ahead.joint_rad - pose.joint_rad[:, None]], 2)[:, 1:])
