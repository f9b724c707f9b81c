"""Targets from a clip that has the whole body."""

import numpy as np

from teleop.human.clip import Clip
from teleop.human.skeleton import JOINT, SEGMENT
from teleop.record import Array
from teleop.retarget.arrays import Y, Z, blur, continuous, norm, turn, unit
from teleop.retarget.feet import ANKLE_HEIGHT_M, follow_feet
from teleop.retarget.geometry import LEGS, geometry
from teleop.retarget.targets import Targets, assemble, palms, resting_elbow_axes

_SMOOTHING_S = 0.027  # of everything but the palms, which stay as recorded
_PLANE_SMOOTHING_S = 0.06
_CROUCH_M = 0.012  # keeps the knees off straight


def pair(values: Array, index: dict[str, int], name: str) -> Array:
    """The left and right of a joint or segment."""
    return values[:, index[f"left_{name}"] :][:, :2]


def whole_body_targets(clip: Clip) -> Targets:
    recorded_m, recorded_turns = (
        clip.positions_m * float(clip.scale_to_robot),
        unit(clip.orientations_wxyz.astype(float)),
    )
    points_m = blur(recorded_m.astype(float), _SMOOTHING_S, clip.fps)
    turns = unit(blur(continuous(recorded_turns), _SMOOTHING_S, clip.fps))
    hips_m, knees_m, ankles_m, toes_m, shoulders_m, elbows_m, wrists_m = (
        pair(points_m, JOINT, name) for name in ("hip", "knee", "ankle", "toe", "shoulder", "elbow", "wrist")
    )
    pelvis, chest = turns[:, SEGMENT["pelvis"]], turns[:, SEGMENT["chest"]]
    feet, floor_m = follow_feet(ankles_m, toes_m, pair(turns, SEGMENT, "foot"), clip.fps)
    floor_m = floor_m[:, None] * Z

    # A bent limb shows its plane. A straight one does not, and takes it from the foot or the chest.
    knee_axes = np.cross(unit(knees_m - hips_m), unit(ankles_m - knees_m)) + turn(feet.turns, Y)
    elbow_axes = np.cross(unit(wrists_m - elbows_m), unit(elbows_m - shoulders_m))
    elbow_axes += 0.3 * resting_elbow_axes(chest, unit(wrists_m - shoulders_m))
    hinge_axes = blur(np.concatenate([knee_axes, elbow_axes], 1), _PLANE_SMOOTHING_S, clip.fps)

    legs = geometry().limbs[LEGS]
    robot_hip_height_m = legs["bones_m"][0].sum() - legs["end_to_tip_m"][0, 2]
    taller = robot_hip_height_m / (ANKLE_HEIGHT_M + np.median(norm(hips_m - knees_m) + norm(knees_m - ankles_m)))
    middle_m = (hips_m.mean(1) - floor_m) * (1, 1, taller) - _CROUCH_M * Z
    hands = palms(pair(recorded_m, JOINT, "wrist") - floor_m[:, None], pair(recorded_turns, SEGMENT, "hand"))
    return assemble(middle_m, pelvis, chest, feet, hands, hinge_axes, clip.fps)
