"""Writes the network's inputs, in place."""

import math

from teleop import rotations as rot
from teleop.compiled import compiled
from teleop.control.model_file import ROW
from teleop.control.travel import LONGEST_M
from teleop.human.descriptor import put
from teleop.human.descriptor_layout import POINTS_AT
from teleop.human.skeleton import WRISTS
from teleop.record import Array

# The policy partly ignores offsets under 30 cm, so a calm operator's are shown larger than they are.
BOOST, COACHED_BOOST, BOOST_LIMIT_M = 2.0, 1.0, 0.15
_GYRO, _GRAVITY, _ANGLES, _SPEEDS, _TARGETS, _CUE = (sum(list(ROW.values())[:k]) for k in range(len(ROW)))


@compiled
def push_robot(
    history: Array, orientation: Array, gyro: Array, angles: Array, speeds: Array, targets: Array, default: Array
) -> None:
    """Starts a new row of the history with the robot's part."""
    for row in range(len(history) - 1, 0, -1):
        rot.assign(history[row], history[row - 1])
    now = history[0]
    put(now, _GYRO, (gyro[0], gyro[1], gyro[2]))
    put(now, _GRAVITY, rot.rotate(rot.inverse(orientation), 0.0, 0.0, -1.0))
    for j in range(len(default)):
        now[_ANGLES + j] = angles[j] - default[j]
        now[_SPEEDS + j] = speeds[j]
        now[_TARGETS + j] = targets[j] - default[j]


@compiled
def put_cue(history: Array, last_mask: Array, values: Array, mask: Array, trims_m: Array) -> None:
    """Completes the newest row. `last_mask` is the network's mask input."""
    now = history[0, _CUE:]
    rot.assign(now, values)
    for hand in range(2):
        for k in range(3):
            now[POINTS_AT + 3 * (WRISTS + hand) + k] += trims_m[hand, k] + trims_m[2, k]
    # Older rows hold zeros for a point that was unseen, or another anchor's frame: either would read as a jump.
    for k in range(len(mask)):
        if mask[k] != last_mask[k]:
            start, stop = (0, len(now)) if k == len(mask) - 1 else (POINTS_AT + 3 * k, POINTS_AT + 3 * k + 3)
            for row in range(1, len(history)):
                rot.assign(history[row, _CUE + start : _CUE + stop], now[start:stop])
            last_mask[k] = mask[k]


@compiled
def put_course(
    heading: Array, offset: Array, anchor: Array, orientation: Array, offset_m: Array, calm: float, boost: float
) -> None:
    """Where the operator faces and stands, as the robot sees it."""
    robot_rad = rot.heading_of(orientation)
    heading[0], heading[1] = math.cos(anchor[2] - robot_rad), math.sin(anchor[2] - robot_rad)
    x, y = rot.turn_xy(-robot_rad, offset_m[0], offset_m[1])
    more_x, more_y = rot.at_most(BOOST_LIMIT_M, boost * x, boost * y)
    offset[0], offset[1] = rot.at_most(LONGEST_M, x + calm * more_x, y + calm * more_y)
    offset[2] = 1
