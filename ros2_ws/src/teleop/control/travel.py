"""How far the operator has moved that the robot has not."""

from teleop import rotations as rot
from teleop.human.descriptor_layout import POINTS_AT, Descriptor
from teleop.human.skeleton import HIPS
from teleop.record import Array

LONGEST_M = 0.5  # as in training
WAITING_M = 0.08  # enough to hold a lean; a paused robot does not walk on to where the operator had got
_HIPS_AT = POINTS_AT + 3 * HIPS


class Travel:
    """Never leaks: leg odometry does not drift at rest, so no real move has to be forgotten."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self.offset_m = (0.0, 0.0)  # in the robot's world
        self._compared, self._gap_m = "", (0.0, 0.0)

    def follow(self, cue: Descriptor, recovered: Array, pelvis_m: Array) -> None:
        """Call after the network has run on `cue`."""
        on_pelvis, (x, y, heading_rad) = cue.on_pelvis, cue.anchor.tolist()
        if not on_pelvis:  # a nod is no step: follow the hips that the codebook infers
            left_x, left_y, _, right_x, right_y = recovered[_HIPS_AT : _HIPS_AT + 5].tolist()
            hips_x, hips_y = rot.turn_xy(heading_rad, (left_x + right_x) / 2, (left_y + right_y) / 2)
            x, y = x + hips_x, y + hips_y
        self._add("hips" if on_pelvis else "inferred hips", x - pelvis_m.item(0), y - pelvis_m.item(1), LONGEST_M)

    def hold(self, cue: Descriptor, head_m: Array) -> None:
        """For a stance, whose anchor is the head: keeping that in place keeps the wrists in place."""
        self._add("head", *(cue.anchor[:2] - head_m[:2]).tolist(), WAITING_M)

    def _add(self, compared: str, gap_x_m: float, gap_y_m: float, longest_m: float) -> None:
        """Only changes of a gap count, and none between gaps of two kinds."""
        if compared == self._compared:
            (x, y), (last_x, last_y) = self.offset_m, self._gap_m
            self.offset_m = rot.at_most(longest_m, x + gap_x_m - last_x, y + gap_y_m - last_y)
        self._compared, self._gap_m = compared, (gap_x_m, gap_y_m)
