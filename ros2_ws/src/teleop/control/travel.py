"""How far the operator has moved that the robot has not."""

import math

from teleop import rotations as rot
from teleop.human.descriptor_layout import POINTS_AT, Descriptor
from teleop.human.skeleton import HIPS
from teleop.record import Array

LONGEST_M = 0.5  # as in training
ARM_SHARE_M = 0.12
ARM_LAG_S = 0.5
WAITING_LEAK_S = 1.0
_HIPS_AT = POINTS_AT + 3 * HIPS
GAIN = 1.0


class Travel:
    def __init__(self) -> None:
        self.offset_m = (0.0, 0.0)  # in the robot's world
        self.arms_m = (0.0, 0.0)  # the part that the arms make up, since the feet ignore small moves
        self._last: tuple[bool, float, float] | None = None

    def update(self, cue: Descriptor, recovered: Array, robot_m: Array, dt_s: float, *, waiting: bool) -> None:
        """Call after the network has run on `cue`."""
        on_pelvis, (x, y, heading_rad) = cue.on_pelvis, cue.anchor.tolist()
        if not on_pelvis:  # a nod is no step: follow the hips that the codebook infers
            left_x, left_y, _, right_x, right_y = recovered[_HIPS_AT : _HIPS_AT + 5].tolist()
            hips_x, hips_y = rot.turn_xy(heading_rad, (left_x + right_x) / 2, (left_y + right_y) / 2)
            x, y = x + hips_x, y + hips_y
        robot_x, robot_y, _ = robot_m.tolist()
        last, self._last = self._last, (on_pelvis, x - robot_x, y - robot_y)
        if waiting:
            self.offset_m = (0.0, 0.0)
            return
        if last is None or last[0] != on_pelvis:
            return
        x, y = self.offset_m[0] + self._last[1] - last[1], self.offset_m[1] + self._last[2] - last[2]
        self.offset_m = _at_most(LONGEST_M, x, y)
        share, (x, y) = dt_s / ARM_LAG_S, _at_most(ARM_SHARE_M, x, y)
        self.arms_m = (self.arms_m[0] + share * (x - self.arms_m[0]), self.arms_m[1] + share * (y - self.arms_m[1]))


def _at_most(length_m: float, x: float, y: float) -> tuple[float, float]:
    scale = length_m / max(length_m, math.hypot(x, y))
    return x * scale, y * scale
