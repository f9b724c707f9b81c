"""What a flawless MediaPipe would say of a clip, for tests that need no pictures."""

import math
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from teleop.human.skeleton import JOINT
from teleop.sources.video import landmarks
from teleop.sources.video.landmarks import COUNT, Sighting
from teleop.sources.video.lifting import FOCAL_DIAGONALS

SIZE_PX = (640, 480)
_PAIRS = {"shoulder": 11, "elbow": 13, "wrist": 15, "hip": 23, "knee": 25, "ankle": 27, "toe": 31}
_OTHER_SIDE = [*range(7), *(k + 1 if k % 2 else k - 1 for k in range(7, COUNT))]


def sight(positions_m, camera_m=(3, 0, 1), yaw_rad=0.0, down_rad=0.0, roll_rad=0.0):
    """The camera looks along -x, before it is turned."""
    points_m = np.tile(positions_m[JOINT["head"]], (COUNT, 1))
    for name, index in _PAIRS.items():
        points_m[index : index + 2] = positions_m[[JOINT[f"left_{name}"], JOINT[f"right_{name}"]]]
    points_m[17:23], points_m[29:31] = np.tile(points_m[15:17], (3, 1)), points_m[27:29]
    axes = Rotation.from_euler("ZYX", (math.pi + yaw_rad, down_rad, roll_rad)).apply(
        [[0, -1, 0], [0, 0, -1], [1, 0, 0]]
    )
    points_m = (points_m - camera_m) @ axes.T
    pixels = FOCAL_DIAGONALS * math.hypot(*SIZE_PX) * points_m[:, :2] / points_m[:, 2:] + np.divide(SIZE_PX, 2)
    hips_m = points_m[landmarks.HIPS].mean(0)
    body_m = Rotation.align_vectors([0, 0, 1], hips_m)[0].apply(points_m - hips_m)
    return Sighting(pixels, 0.95 * body_m, np.ones(COUNT), SIZE_PX)


def looks_at(clip, **camera):
    return [(k / clip.fps, sight(each, **camera), 0.0) for k, each in enumerate(clip.positions_m)]


def front_for_back(found):
    return replace(found, pixels=found.pixels[_OTHER_SIDE], body_m=found.body_m[_OTHER_SIDE] * (1, 1, -1))


def legs_swapped(found):
    order = [*range(25), *_OTHER_SIDE[25:]]
    return replace(found, pixels=found.pixels[order], body_m=found.body_m[order])


def hidden(found, *points):
    """MediaPipe's guess at what it cannot see may be anywhere."""
    unseen = np.isin(np.arange(COUNT), points)
    return replace(found, pixels=found.pixels - 90 * unseen[:, None], visibility=1.0 - unseen)
