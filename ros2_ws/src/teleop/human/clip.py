"""A recorded or generated motion."""

from dataclasses import dataclass

import numpy as np

from teleop.human.skeleton import JOINT, ROBOT_HEAD_HEIGHT_M
from teleop.record import Array


@dataclass(frozen=True)
class Clip:
    """World poses at a constant rate, at the performer's own size: metres, z up, floor at 0."""

    positions_m: Array  # frames × skeleton.JOINTS × 3
    orientations_wxyz: Array  # frames × skeleton.SEGMENTS × 4
    fps: float
    head_height_m: float  # of the head joint, standing
    has_body: bool = True  # False: only the head, wrists and hands hold data; the rest is zero or the identity
    seen: Array | None = None  # frames × skeleton.POINTS: 0 where a camera could only guess. Files do not keep it.

    @property
    def frames(self) -> int:
        return len(self.positions_m)

    @property
    def seconds(self) -> float:
        return (self.frames - 1) / self.fps

    @property
    def scale_to_robot(self) -> float:
        return ROBOT_HEAD_HEIGHT_M / self.head_height_m


def standing_head_height_m(positions_m: Array) -> float:
    """From bone lengths, so that it also holds for a clip in which the performer never stands."""
    hips, knees, ankles = (positions_m[:, JOINT[f"left_{name}"] :][:, :2] for name in ("hip", "knee", "ankle"))
    leg_m = np.median(np.linalg.norm(hips - knees, axis=-1) + np.linalg.norm(knees - ankles, axis=-1))
    trunk_m = np.percentile(np.linalg.norm(positions_m[:, JOINT["head"]] - hips.mean(1), axis=-1), 90)
    return float(1.08 * leg_m + trunk_m)
