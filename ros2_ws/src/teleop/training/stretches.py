"""A person's motion beside the robot's, in the stretches where the robot can follow."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import minimum_filter1d

from teleop.human.clip import Clip
from teleop.human.skeleton import JOINT, POINTS, SEGMENT, TURNS
from teleop.record import Array, Record, Vector
from teleop.retarget import retarget
from teleop.retarget.arrays import Z, continuous, norm, turn
from teleop.retarget.feet import follow_feet
from teleop.retarget.whole_body import pair
from teleop.robot import g1
from teleop.training.variation import FPS

SHORTEST_FRAMES = 50
_WORST_PALM_M, _LARGEST_JUMP_RAD, _LOWEST_HIPS_M, _FASTEST_M_S = 0.16, 0.75, 0.22, 3.3
_POINT_MIRROR, _TURN_MIRROR = np.array([1, -1, 1]), np.array([1, -1, 1, -1])


class Frame(Record):
    """A row of the library: a robot-sized person, then the robot."""

    points_m = Vector(len(POINTS), 3)
    turns_wxyz = Vector(len(TURNS), 4)
    pelvis_m = Vector(3)
    pelvis_wxyz = Vector(4)
    joint_rad = Vector(g1.JOINT_COUNT)
    contacts = Vector(2)


def stretches_of(clip: Clip) -> list[Array]:
    """Rows of Frame, from a robot-sized clip at FPS."""
    if clip.frames < SHORTEST_FRAMES:
        return []
    clip = _on_the_floor(clip)
    robot = retarget(clip)
    points_m = clip.positions_m[:, [JOINT[name] for name in POINTS]]
    turns = continuous(clip.orientations_wxyz[:, [SEGMENT[name] for name in TURNS]])
    parts = (points_m, turns, robot.qpos, robot.contacts)
    rows = np.hstack([part.reshape(clip.frames, -1) for part in parts]).astype(np.float32)

    hips_m = pair(clip.positions_m, JOINT, "hip").mean(1)
    good = (robot.palm_error_m.max(1) < _WORST_PALM_M) & np.isfinite(rows).all(1)
    good[1:] &= abs(np.diff(Frame.column(rows, "joint_rad"), axis=0)).max(1) < _LARGEST_JUMP_RAD
    good &= (hips_m[:, 2] > _LOWEST_HIPS_M) & (norm(np.gradient(hips_m, axis=0))[:, 0] * FPS < _FASTEST_M_S)
    good &= turn(clip.orientations_wxyz[:, SEGMENT["chest"]], Z)[:, 2] > -0.3
    edges = np.flatnonzero(np.diff(minimum_filter1d(good, 5), prepend=False, append=False)).reshape(-1, 2)
    return [rows[start:stop] for start, stop in edges if stop - start >= SHORTEST_FRAMES]


def _on_the_floor(clip: Clip) -> Clip:
    """The retargeter levels the robot's floor. The person needs the same, or their wrists would differ in height."""
    ankles_m, toes_m = (pair(clip.positions_m, JOINT, name) for name in ("ankle", "toe"))
    _, floor_m = follow_feet(ankles_m, toes_m, pair(clip.orientations_wxyz, SEGMENT, "foot"), FPS)
    return replace(clip, positions_m=clip.positions_m - floor_m[:, None, None] * Z)


def mirrored(rows: Array) -> Array:
    joint_signs = np.array(
        [1 if "pitch" in name or "knee" in name or "elbow" in name else -1 for name in g1.JOINT_NAMES]
    )
    out = np.empty_like(rows)
    for name, order, signs in (
        ("points_m", _twins(POINTS), _POINT_MIRROR),
        ("turns_wxyz", _twins(TURNS), _TURN_MIRROR),
        ("pelvis_m", [0, 1, 2], _POINT_MIRROR),
        ("pelvis_wxyz", [0, 1, 2, 3], _TURN_MIRROR),
        ("joint_rad", _twins(g1.JOINT_NAMES), joint_signs),
        ("contacts", [1, 0], 1),
    ):
        Frame.column(out, name)[:] = Frame.column(rows, name)[:, order] * signs
    return out


def _twins(names: tuple[str, ...]) -> list[int]:
    return [names.index(n.replace("left", "right") if "left" in n else n.replace("right", "left")) for n in names]
