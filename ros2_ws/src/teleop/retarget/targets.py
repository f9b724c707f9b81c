"""What a motion asks of the robot, before any limb is solved."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d

from teleop.record import Array
from teleop.retarget.arrays import X, Y, Z, about, blur, compose, dot, norm, saturate, turn, undo, unit, window
from teleop.retarget.feet import Feet
from teleop.retarget.geometry import ARMS, LEGS, TOE_M, WAIST, geometry

# From a person's hand (fingers along ±y, thumb along x) to the robot's (fingers along x, thumb along z).
HAND_TO_ROBOT = np.array([[0.5, 0.5, 0.5, 0.5], [0.5, -0.5, 0.5, -0.5]])
_PLANTED_BEND_RAD = 0.4
_AT_EASE = np.array([1, 0, -1]) / np.sqrt(2)  # from shoulder to wrist, in the chest


@dataclass(frozen=True)
class Targets:
    """In the world, at the robot's size, a row a frame. Limbs are the left and right leg, then the arms."""

    trunk_poses: Array  # pelvis and torso × (position, quaternion)
    waist_rad: Array
    tips_m: Array  # toes and palms
    tip_turns: Array  # feet and hands
    hinge_axes: Array  # knees and elbows: the normal of each limb's plane
    contacts: Array  # each foot is planted
    stance: Array  # the same, fading to 0 around each contact


def palms(wrists_m: Array, hand_turns: Array) -> tuple[Array, Array]:
    """Where the robot's palms are when its wrists are on the person's: the same convention as the policy's."""
    turns = compose(hand_turns, HAND_TO_ROBOT)
    return wrists_m + turn(turns, geometry().limbs["end_to_tip_m"][ARMS]), turns


def resting_elbow_axes(chest: Array, lines: Array) -> Array:
    """The chest's y axis, carried by the shortest arc from an arm at ease to each shoulder-wrist line."""
    at_ease, across = turn(chest, _AT_EASE)[:, None], turn(chest, Y)[:, None]
    return across - dot(across, lines) / (1.001 + dot(at_ease, lines)) * (at_ease + lines)


def assemble(
    hips_m: Array, pelvis: Array, chest: Array, feet: Feet, hands: tuple[Array, Array], hinge_axes: Array, fps: float
) -> Targets:
    shape = geometry()
    pelvis, waist_rad, waist = _share_with_waist(pelvis, chest)
    pelvis_m = hips_m - turn(pelvis, shape.hips_m)
    pelvis_m[:, 2] -= _drop_to_reach(pelvis_m, pelvis, feet, fps)
    torso_m = pelvis_m + turn(compose(pelvis, about(Z, waist_rad[:, 0])), shape.waist_m)
    trunk_poses = np.stack([np.hstack([pelvis_m, pelvis]), np.hstack([torso_m, compose(pelvis, waist)])], 1)
    tips_m = np.concatenate([feet.ankles_m + turn(feet.turns, TOE_M), hands[0]], 1)
    tip_turns = np.concatenate([feet.turns, hands[1]], 1)
    return Targets(trunk_poses, waist_rad, tips_m, tip_turns, unit(hinge_axes), feet.contacts, feet.stance)


def _share_with_waist(pelvis: Array, chest: Array) -> tuple[Array, Array, Array]:
    """The waist bends as the spine does. Most of what is past its limits goes to the pelvis."""
    w, x, y, z = compose(undo(pelvis), chest).T
    yaw_rad = np.arctan2(2 * (w * z - x * y), 1 - 2 * (x * x + z * z))
    roll_rad = np.arcsin(np.clip(2 * (w * x + y * z), -1, 1))
    pitch_rad = np.arctan2(2 * (w * y - x * z), 1 - 2 * (x * x + y * y))
    low_rad, high_rad = geometry().range_rad[WAIST].T
    waist_rad = saturate(np.stack([yaw_rad, roll_rad, pitch_rad], 1), low_rad, high_rad, 0.1)
    waist = compose(about(Z, waist_rad[:, 0]), about(X, waist_rad[:, 1]), about(Y, waist_rad[:, 2]))
    under_chest = compose(chest, undo(waist))
    return unit(0.4 * pelvis + np.copysign(0.6, dot(pelvis, under_chest)) * under_chest), waist_rad, waist


def _drop_to_reach(pelvis_m: Array, pelvis: Array, feet: Feet, fps: float) -> Array:
    """How far the pelvis must come down for planted feet to be in reach of slightly bent knees."""
    legs = geometry().limbs[LEGS]
    upper_m, lower_m = legs["bones_m"][0]
    reach_m = np.sqrt(upper_m**2 + lower_m**2 + 2 * upper_m * lower_m * np.cos(_PLANTED_BEND_RAD))
    ends_m = feet.ankles_m + turn(feet.turns, TOE_M - legs["end_to_tip_m"])
    spans_m = pelvis_m[:, None] + turn(pelvis[:, None], legs["root_m"]) - ends_m
    highest_m = np.sqrt(np.maximum(reach_m**2 - norm(spans_m[..., :2])[..., 0] ** 2, 0))
    drop_m = (np.clip(spans_m[..., 2] - highest_m, 0, 0.2) * feet.contacts).max(1)
    return blur(maximum_filter1d(drop_m, window(0.23, fps)), 0.055, fps)
