"""What a learned policy may ask for. Unlike a person it has no body, so it can be anywhere, at once."""

import numpy as np

from teleop.errors import TeleopError
from teleop.human.action import FPS, GRIPS, HEAD_Z, NAMES_OF_RIG, PLACES, ROTATIONS, SEEN, standing_as, tidy
from teleop.record import Array

# Past these an action is refused. All are robot-sized.
WILD_TRAVEL_M_S, WILD_TURN_RAD_S = 4.0, 16.0
HEAD_RANGE_M, LONGEST_ARM_M = (0.4, 1.6), 1.0
LEAP_M = 0.3  # of any point, from one action to the next
# Within them, the operator that the robot is shown moves no faster than this, and catches up a little.
TRAVEL_M_S, TURN_RAD_S, RISE_M_S, POINT_M_S, SPIN_RAD_S = 1.0, 2.0, 1.0, 2.0, 6.0
BEHIND_M, BEHIND_RAD = 0.15, 0.5
_AXES_STEP = SPIN_RAD_S / FPS  # two axes together move at least as far as the angle turned


def require_sane(actions: Array) -> None:
    widths = [len(names) for names in NAMES_OF_RIG.values()]
    if actions.shape[1] not in widths:
        raise TeleopError(f"an action has {actions.shape[1]} values, not {widths[0]} or {widths[1]}")
    if not (np.abs(actions) < 1e6).all():
        raise TeleopError("a value is not finite, or is huge")
    axes = actions[:, ROTATIONS[1:]].reshape(-1, 2, 3)
    if actions.shape[1] == widths[1]:
        on_pelvis = standing_as(actions)[:, SEEN].any(1)
        axes = np.concatenate([axes, actions[on_pelvis][:, ROTATIONS[0]].reshape(-1, 2, 3)])
    area = np.linalg.norm(np.cross(axes[:, 0], axes[:, 1]), axis=1)
    head_m, wrists_m = actions[:, HEAD_Z], actions[:, PLACES[-2:]]
    from_head_m = np.linalg.norm(wrists_m - head_m[:, None, None] * (0, 0, 1), axis=-1)
    for fault, wrong in {
        "the head is too low or too high": (head_m < HEAD_RANGE_M[0]) | (head_m > HEAD_RANGE_M[1]),
        "a wrist is out of reach": (from_head_m > LONGEST_ARM_M) | (wrists_m[..., 2] < -0.1),
        "a rotation's axes are far from orthonormal": (area < 0.25) | (area > 2),
        "it travels too fast": np.hypot(actions[:, 0], actions[:, 1]) > WILD_TRAVEL_M_S,
        "it turns too fast": np.abs(actions[:, 2]) > WILD_TURN_RAD_S,
        "a grip is far outside 0 to 1": np.abs(actions[:, GRIPS] - 0.5) > 1,
    }.items():
        if wrong.any():
            raise TeleopError(fault)


def require_no_leap(last: Array | None, actions: Array) -> None:
    """`last` is the action, or pose, that comes before them."""
    poses = standing_as(actions) if last is None else np.vstack([standing_as(last), standing_as(actions)])
    seen = np.c_[poses[:, SEEN], np.ones((len(poses), 2))]
    moves_m = np.linalg.norm(np.diff(poses[:, PLACES], axis=0), axis=-1) * seen[1:] * seen[:-1]
    leap_m = max(moves_m.max(initial=0), np.abs(np.diff(poses[:, HEAD_Z])).max(initial=0))
    if leap_m > LEAP_M:
        raise TeleopError(f"the pose leaps over {LEAP_M} m from one action to the next")


def toward(pose: Array, goal: Array) -> Array:
    """As near to the goal as one period allows."""
    step = goal - pose
    for columns, rate in ((slice(0, 2), TRAVEL_M_S), (slice(2, 3), TURN_RAD_S), (slice(HEAD_Z, HEAD_Z + 1), RISE_M_S)):
        step[columns] = _at_most(step[columns], rate / FPS)
    # A point that has only now come into sight has no way to go; the tracker blends to a new rig.
    moving = PLACES[np.r_[pose[SEEN] * goal[SEEN], 1, 1] > 0]
    turning = ROTATIONS[0 if (pose[SEEN] * goal[SEEN]).any() else 1 :]
    step[moving], step[turning] = _at_most(step[moving], POINT_M_S / FPS), _at_most(step[turning], _AXES_STEP)
    return tidy((pose + step)[None])[0]


def not_far_ahead(goal: Array, pose: Array) -> Array:
    """Travel that the limits have held back for long is forgotten, so that it ends when the policy ends it."""
    ahead = goal[:3] - pose[:3]
    return np.r_[pose[:2] + _at_most(ahead[:2], BEHIND_M), pose[2:3] + _at_most(ahead[2:], BEHIND_RAD), goal[3:]]


def _at_most(vectors: Array, length: float) -> Array:
    return vectors * (length / np.maximum(length, np.linalg.norm(vectors, axis=-1, keepdims=True)))
