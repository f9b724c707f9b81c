"""The actor's input, value by value."""

from collections.abc import Collection
from typing import NamedTuple

from teleop.human.skeleton import POINTS
from teleop.robot import g1

PROPRIO_LAGS = (0, 1, 2, 3, 5, 8)  # control steps back
SMALL = 0.12  # metres or radians: the part of an error of place or heading that is shown again, as `small`
_VECTORS = ("pelvis_x", "pelvis_y", "velocity", "turning", *POINTS, "left_x", "left_y", "right_x", "right_y")
_COURSE = (("offset", 0), ("offset", 1), ("heading", 1))


class Value(NamedTuple):
    group: str
    name: str
    axis: int = 0
    lag: int = 0


def _proprioception(lag: int) -> list[Value]:
    imu = [Value("imu", name, axis, lag) for name in ("gyro", "gravity") for axis in range(3)]
    return imu + [Value(group, name, 0, lag) for group in ("angle", "speed", "target") for name in g1.JOINT_NAMES]


SEEN = [
    *(Value(group, name, axis) for group in ("now", "forecast") for name in _VECTORS for axis in range(3)),
    *(Value(group, "height", 2) for group in ("now", "forecast")),
    *(Value("course", name, axis) for name, size in (("heading", 2), ("offset", 3)) for axis in range(size)),
    *(Value("mask", name) for name in (*POINTS, "pelvis")),
    *(Value("unused", "gap", axis) for axis in range(3)),
    *(value for lag in PROPRIO_LAGS for value in _proprioception(lag)),
    *(Value("small", *error) for error in _COURSE),  # zeros until the actor is coached
    *(Value("unused", "padding", axis) for axis in range(9)),  # to a size that tensor cores like
]


def columns(group: str, words: str = "", axes: Collection[int] = range(9)) -> tuple[int, ...]:
    """Of the group's values whose name has one of the words."""
    wanted = words.split() or [""]
    found = (value.group == group and value.axis in axes and any(w in value.name for w in wanted) for value in SEEN)
    return tuple(column for column, fits in enumerate(found) if fits)


COURSE = tuple(SEEN.index(Value("course", *error)) for error in _COURSE)
URGES = columns("small")


def _newest(group: str, joints: slice) -> tuple[int, ...]:
    return tuple(SEEN.index(Value(group, name)) for name in g1.JOINT_NAMES[joints])


WAIST_JOINTS, ARM_JOINTS = slice(12, 15), slice(15, g1.JOINT_COUNT)
_TRUNK = (*columns("imu", "gravity")[:3], *_newest("angle", WAIST_JOINTS))
AIM_SEES = (*sorted(columns("now") + columns("forecast")), *columns("mask"), *_TRUNK)
ARM_STATE = (*_newest("angle", ARM_JOINTS), *_newest("speed", ARM_JOINTS))
