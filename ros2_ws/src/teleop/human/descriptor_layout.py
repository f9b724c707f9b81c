"""Where each part of a descriptor lies."""

from enum import IntEnum

from teleop.human.skeleton import POINTS
from teleop.record import Array, Record, Scalar, Vector

# Starts of the parts of `values`. All are in the anchor frame: on the floor under the anchor (the pelvis if it is
# tracked, else the head), facing its heading.
ROTATION, HEIGHT, VELOCITY, SPIN, POINTS_AT, HANDS, SIZE = 0, 6, 7, 10, 13, 52, 64


class Problem(IntEnum):
    """Why a descriptor must not be followed."""

    NONE = 0
    UNCALIBRATED = 1
    ODD_SIZE = 2  # a T-pose was held, but its measures are not a person's
    ABSENT = 3
    IMPLAUSIBLE = 4


class Descriptor(Record):
    """The message on /teleop/descriptor."""

    capture_s = Scalar()
    live = Scalar()
    problem = Scalar()  # a Problem; unless it is NONE, the fields below are empty
    head_height_m = Scalar()  # the operator's, standing
    values = Vector(SIZE)
    mask = Vector(len(POINTS) + 1)  # the points seen, then 1 if the anchor is the pelvis
    anchor = Vector(3)  # the anchor frame in the world: x and y in metres, then its heading in radians
    head_wxyz = Vector(4)  # in the world; only its tilt is used, for the stance of a pause
    feet_down = Scalar()
    grip = Vector(2)
    neck_rad = Scalar()  # the anchor's heading less the body's
    wrist_held = Scalar()  # 1 while a wrist is not where the operator's is: untracked, or resting by the clutch

    @property
    def body_heading_rad(self) -> float:
        return self.anchor[2] - self.neck_rad

    @property
    def on_pelvis(self) -> bool:
        return self.mask[-1] > 0


DESCRIPTOR = Descriptor.dtype()


def points_of(values: Array) -> Array:
    """A view of the points in a descriptor's values."""
    return values[POINTS_AT:HANDS].reshape(len(POINTS), 3)
