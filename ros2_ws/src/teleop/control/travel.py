"""How far the operator has moved that the robot has not."""

from teleop import rotations as rot
from teleop.human.descriptor_layout import POINTS_AT, Descriptor
from teleop.human.skeleton import HIPS
from teleop.record import Array

LONGEST_M = 0.5  # as in training
_HIPS_AT = POINTS_AT + 3 * HIPS


class Travel:
    """Never leaks: leg odometry does not drift at rest, so no real move has to be forgotten."""

    def __init__(self) -> None:
        self.offset_m = (0.0, 0.0)  # in the robot's world
        self._last: tuple[bool, float, float] | None = None

    def update(self, cue: Descriptor, recovered: Array, robot_m: Array, *, waiting: bool) -> None:
        """Call after the network has run on `cue`. A robot that is `waiting` has nowhere to go."""
        on_pelvis, (x, y, heading_rad) = cue.on_pelvis, cue.anchor.tolist()
        if not on_pelvis:  # a nod is no step: follow the hips that the codebook infers
            left_x, left_y, _, right_x, right_y = recovered[_HIPS_AT : _HIPS_AT + 5].tolist()
            hips_x, hips_y = rot.turn_xy(heading_rad, (left_x + right_x) / 2, (left_y + right_y) / 2)
            x, y = x + hips_x, y + hips_y
        robot_x, robot_y, _ = robot_m.tolist()
        last, self._last = self._last, (on_pelvis, x - robot_x, y - robot_y)
        if waiting:
            self.offset_m = (0.0, 0.0)
        elif last is not None and last[0] == on_pelvis:
            x, y = self.offset_m[0] + self._last[1] - last[1], self.offset_m[1] + self._last[2] - last[2]
            self.offset_m = rot.at_most(LONGEST_M, x, y)
