"""How a step went, and the terms that a recipe weighs. Each term gives a value for each robot."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from teleop.training import scene
from teleop.training.graph import ACTION_SCALE_RAD
from teleop.training.robots import Pose, Robots
from teleop.training.tensors import (
    Rows,
    compose,
    constant,
    flat,
    gravity,
    heading,
    length,
    rotation_vector,
    squared,
    turn,
    undo,
)

CONTACT_N = 1.0
_LEG_JOINTS = 12
_ACTION_SCALE_RAD = tuple(ACTION_SCALE_RAD.tolist())


class Miss:
    """From the robots to their references. Keys and links are compared each in its own pelvis's heading frame."""

    def __init__(self, pose: Pose, reference: Rows) -> None:
        back = undo(heading(reference.pelvis_wxyz))[:, None]
        self.keys_m = turn(back, reference.keys_m - flat(reference.pelvis_m)[:, None]) - pose.local_keys_m
        mine = compose(pose.back[:, None], pose.links_wxyz)
        self.links_rad = rotation_vector(compose(undo(mine), compose(back, reference.links_wxyz)))
        self.joint_rad = reference.joint_rad - pose.joint_rad
        self.height_m = reference.pelvis_m[:, 2] - pose.pelvis_m[:, 2]


@dataclass(frozen=True)
class Step:
    robots: Robots
    pose: Pose
    reference: Rows
    miss: Miss
    rate: Tensor  # of playback, as a column
    sees_legs: Tensor  # without them a student knows that a foot is up, but not which
    knows_offset: Tensor
    offset_m: Tensor  # how far the reference has moved and the robot has not, in the world
    foot_forces_n: Tensor
    excess_rad: Tensor  # what was clipped from the targets

    @property
    def leg_share(self) -> Tensor:
        return torch.where(self.sees_legs, 1.0, 0.35)

    def fell(self) -> Tensor:
        """Also true where the physics gave no number."""
        upright = (gravity(self.pose.pelvis_wxyz) * gravity(self.reference.pelvis_wxyz)).sum(1) > 0.6
        feet_near = (self.miss.keys_m[:, scene.FEET, 2].abs().amax(1) < 0.4) | ~self.sees_legs
        return ~((self.miss.height_m.abs() < 0.25) & upright & feet_near & (squared(self.pose.joint_rad_s) < 1e6))

    def either_foot(self, mine: Tensor, wanted: Tensor) -> Tensor:
        """The squared difference of a value for each foot, whose sides may be swapped if the legs are unseen."""
        straight = squared(mine - wanted)
        return torch.where(self.sees_legs, straight, straight.minimum(squared(mine.flip(1) - wanted)))


TERMS: dict[str, Callable[[Step], Tensor]] = {}


def term(function: Callable[[Step], Tensor]) -> Callable[[Step], Tensor]:
    TERMS[function.__name__] = function
    return function


def _near(squared_error: Tensor, width: float) -> Tensor:
    return (squared_error * -(width**-2)).exp()


def _squared_angle(first: Tensor, second: Tensor) -> Tensor:
    return (2 * (first * second).sum(-1).abs().clamp(max=1).acos()).square()


@term
def alive(step: Step) -> Tensor:
    return torch.ones_like(step.miss.height_m)


@term
def upper_body(step: Step) -> Tensor:
    return _near(squared(step.miss.keys_m[:, scene.UPPER]).mean(1), 0.15)


@term
def hands(step: Step) -> Tensor:
    return _near(squared(step.miss.keys_m[:, scene.PALMS]).mean(1), 0.08)


@term
def hands_exactly(step: Step) -> Tensor:
    return (-squared(step.miss.keys_m[:, scene.PALMS]).mean(1).sqrt() / 0.04).exp()


@term
def hand_turns(step: Step) -> Tensor:
    return _near(squared(step.miss.links_rad[:, 1:]).mean(1), 0.35)


@term
def legs(step: Step) -> Tensor:
    error = squared(step.miss.keys_m[:, scene.LOWER]).mean(1)
    return step.leg_share * (_near(error, 0.2) + _near(error, 0.08)) / 2


@term
def foot_heights(step: Step) -> Tensor:
    mine_m, wanted_m = step.pose.local_keys_m[:, scene.FEET, 2], step.reference.keys_m[:, scene.FEET, 2]
    return _near(step.either_foot(mine_m, wanted_m), 0.05)


@term
def contacts(step: Step) -> Tensor:
    return 1 - step.either_foot((step.foot_forces_n > 10).float(), step.reference.contacts) / 2


@term
def pelvis_turn(step: Step) -> Tensor:
    error = _squared_angle(step.pose.pelvis_wxyz, step.reference.pelvis_wxyz)
    return 0.55 * _near(error, 0.6) + 0.45 * _near(error, 0.2)


@term
def facing(step: Step) -> Tensor:
    turned = compose(step.pose.back, heading(step.reference.pelvis_wxyz))
    return (-length(rotation_vector(turned)) / 0.15).exp()


@term
def torso_turn(step: Step) -> Tensor:
    return _near(_squared_angle(step.pose.links_wxyz[:, 0], step.reference.links_wxyz[:, 0]), 0.3)


@term
def joints(step: Step) -> Tensor:
    miss_rad = step.miss.joint_rad
    error = step.leg_share * squared(miss_rad[:, :_LEG_JOINTS]) + squared(miss_rad[:, _LEG_JOINTS:])
    return _near(error / miss_rad.shape[1], 0.2)


@term
def key_velocities(step: Step) -> Tensor:
    errors = squared(step.pose.keys_m_s - step.reference.keys_m_s * step.rate[:, None])
    return _near(torch.where(step.sees_legs, errors.mean(1), errors[:, scene.UPPER].mean(1)), 0.7)


@term
def velocity(step: Step) -> Tensor:
    return _near(squared(step.pose.pelvis_m_s - step.reference.pelvis_m_s * step.rate), 0.45)


@term
def spin(step: Step) -> Tensor:
    spin_rad_s = turn(step.pose.pelvis_wxyz, step.pose.gyro_rad_s)
    return _near(squared(spin_rad_s - step.reference.spin_rad_s * step.rate), 1.5)


@term
def height(step: Step) -> Tensor:
    return _near(step.miss.height_m.square(), 0.06)


@term
def place(step: Step) -> Tensor:
    return torch.where(step.knows_offset, (-length(step.offset_m) / 0.2).exp(), 0.55)


@term
def jerk(step: Step) -> Tensor:
    targets_rad = step.robots.targets_rad
    return squared((targets_rad[:, 0] - targets_rad[:, 1]) / constant(_ACTION_SCALE_RAD, targets_rad.device))


@term
def excess_target(step: Step) -> Tensor:
    return step.excess_rad.abs().sum(1)


@term
def joint_limits(step: Step) -> Tensor:
    low_rad, high_rad = step.robots.range_rad
    return (step.pose.joint_rad - step.pose.joint_rad.clamp(low_rad + 0.01, high_rad - 0.01)).abs().sum(1)


@term
def sliding(step: Step) -> Tensor:
    loaded = (step.pose.corners_m[..., 2] < 0.002).unflatten(1, (2, -1)) & (step.foot_forces_n > 10)[..., None]
    return (loaded.flatten(1) * length(step.pose.corners_m_s[..., :2]).clamp(max=1)).sum(1) / 4


@term
def self_collision(step: Step) -> Tensor:
    return (step.robots.physics.fields["sensordata"][:, scene.SELF_FORCE].abs() / 100).clamp(max=1)


@term
def effort(step: Step) -> Tensor:
    return squared(step.robots.physics.fields["actuator_force"] / step.robots.torque_limit_nm)


@term
def impact(step: Step) -> Tensor:
    return ((step.foot_forces_n.amax(1) - 650) / 200).clamp(0, 1.5)
