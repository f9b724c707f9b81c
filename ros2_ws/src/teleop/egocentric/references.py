"""Where the robot stands in the person's world, and what its head and wrists are asked to do there."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from teleop.control.model_file import RATE_HZ
from teleop.easing import smoothstep
from teleop.egocentric import dex3, poses
from teleop.egocentric.tracks import Tracks
from teleop.human.clip import Clip
from teleop.human.skeleton import JOINT, JOINTS, ROBOT_HEAD_HEIGHT_M, SEGMENT, SEGMENTS
from teleop.human.wrists import RESTING
from teleop.record import Array
from teleop.retarget import retarget
from teleop.retarget.arrays import X, Z, about, blur, compose, dot, norm, turn, undo, unit, window
from teleop.retarget.targets import HAND_TO_ROBOT

# From the robot's head, in its heading.
WORK_M = np.array([0.36, 0.0, -0.34])  # in easy reach, and in the narrow view of its camera
_SHOULDERS_M = np.array([(0.004, 0.137, -0.172), (0.004, -0.137, -0.172)])
_NO_WORK_M = np.array([-0.03, 0.0, 0.0])  # from the person's neck, if no hand ever works
_HANGING_M = 0.03  # ahead, on average
_NECK_M = 0.1  # behind the camera
EASY_REACH_M, _FULL_REACH_M = 0.29, 0.325  # from a shoulder to the middle wrist joint
_STANDING_M, _LOWEST_WRIST_M = ROBOT_HEAD_HEIGHT_M - 0.02, 0.3
_LOOKED_AT_RAD, _HELD_OUT_M = (1.15, 0.9), (0.15, 0.25)  # from not at all to fully
_RETURN_S = 0.2  # of a hand that was lost


@dataclass(frozen=True)
class References:
    """A row a tick, in the robot's world."""

    ends: Array  # poses of the head and wrists
    working: Array  # each hand is tracked, and looked at or held out; else it only goes along
    human_to_robot: Array


def references_for(tracks: Tracks, wrists: Array) -> References:
    """A person of the robot's size is put where the work is in reach, and WARP retargets them."""
    neck_m = blur(poses.place(tracks.camera, -_NECK_M * Z), 0.1, RATE_HZ)
    knuckles_m, wrists = poses.place(wrists, dex3.KNUCKLES_M), poses.slide(wrists, poses.TO_OPERATOR_M[poses.WRISTS])
    working, facing = _working(tracks, neck_m, knuckles_m)
    head_m = neck_m + turn(facing, _from_neck_m(turn(undo(facing)[:, None], knuckles_m - neck_m[:, None]), working))
    head_m = _within_reach(head_m, facing, wrists[..., :3], working)
    floor_m = min(
        np.percentile(head_m[:, 2], 80) - _STANDING_M, wrists[working > 0.5, 2].min(initial=np.inf) - _LOWEST_WRIST_M
    )
    head_m[:, 2] = np.minimum(head_m[:, 2], floor_m + _STANDING_M + 0.01)
    wrists = _with_idle_hands(wrists, np.hstack([head_m, facing]), working, tracks.seen)

    to_robot = np.r_[-turn(undo(facing[0]), np.r_[head_m[0, :2], floor_m]), undo(facing[0])]
    person = np.concatenate([np.hstack([head_m, facing])[:, None], wrists], 1)
    person = np.concatenate([poses.place(to_robot, person[..., :3]), compose(to_robot[3:], person[..., 3:])], -1)
    qpos = retarget(_as_clip(person)).qpos
    ends = poses.slide(person, -poses.TO_OPERATOR_M)
    ends[:, poses.HEAD] = poses.end_poses(poses.link_poses(qpos))[:, poses.HEAD]
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = turn(to_robot[3:], np.eye(3)).T, to_robot[:3]
    return References(ends, working > 0.5, matrix)


def _working(tracks: Tracks, neck_m: Array, knuckles_m: Array) -> tuple[Array, Array]:
    """How far each hand is at work, from 0 to 1; and the body's heading, between the camera's and the work's."""
    ahead = unit(np.cross(Z, turn(tracks.camera[:, 3:], X)))  # also of a camera that looks straight down
    off_axis_rad = np.arccos(np.clip(unit(poses.locate(tracks.camera[:, None], knuckles_m))[..., 2], -1, 1))
    held_out_m = dot(knuckles_m - tracks.camera[:, None, :3], ahead[:, None])[..., 0]
    working = np.maximum(_ramp(off_axis_rad, *_LOOKED_AT_RAD), _ramp(held_out_m, *_HELD_OUT_M)) * _trust(tracks.seen)
    working = blur(working, 0.1, RATE_HZ)
    toward = ahead + (working[..., None] * (knuckles_m - neck_m[:, None])).sum(1)
    return working, about(Z, blur(np.unwrap(np.arctan2(toward[:, 1], toward[:, 0])), 0.3, RATE_HZ))


def _from_neck_m(knuckles_m: Array, working: Array) -> Array:
    """One offset for the episode. It needs neither the person's size nor where on them the camera is."""
    if not (working > 0.5).any():
        return _NO_WORK_M
    return (np.median(knuckles_m[working > 0.5], axis=0) - WORK_M) * (1, 0, 1)


def _within_reach(head_m: Array, facing: Array, wrists_m: Array, working: Array) -> Array:
    """Moves the body toward working wrists that are too far, a little before they are."""
    for _ in range(4):
        arms_m = wrists_m - head_m[:, None] - turn(facing[:, None], _SHOULDERS_M)
        pull_m = (working[..., None] * unit(arms_m) * np.maximum(norm(arms_m) - EASY_REACH_M, 0)).sum(1)
        span = window(0.4, RATE_HZ)
        widened_m = maximum_filter1d(pull_m.clip(min=0), span, 0) + minimum_filter1d(pull_m.clip(max=0), span, 0)
        head_m = head_m + 0.5 * blur(widened_m, 0.2, RATE_HZ)
    return head_m


def _with_idle_hands(wrists: Array, head: Array, working: Array, seen: Array) -> Array:
    """A hand that only hangs swings beside the robot's body, within its reach. One that is lost rests there."""
    idle, local_m = (1 - smoothstep(2 * working))[..., None], poses.locate(head[:, None], wrists[..., :3])
    weights = idle * seen[..., None]
    local_m += idle * X * (weights * (_HANGING_M - local_m)).sum(0) / (weights.sum(0) + _RETURN_S * RATE_HZ)
    arms_m = local_m - _SHOULDERS_M
    local_m -= idle * unit(arms_m) * np.maximum(norm(arms_m) - _FULL_REACH_M, 0)
    wrists = np.concatenate([poses.place(head[:, None], local_m), wrists[..., 3:]], -1)
    resting = np.concatenate(
        [poses.place(head[:, None], RESTING[:, :3]), compose(head[:, None, 3:], RESTING[:, 3:], HAND_TO_ROBOT)], -1
    )
    return poses.displace(resting, _trust(seen)[..., None] * poses.difference(wrists, resting))


def _trust(seen: Array) -> Array:
    """1 wherever a hand is seen, fading to 0 outside."""
    return blur(maximum_filter1d(seen.astype(float), window(6 * _RETURN_S, RATE_HZ), 0), _RETURN_S, RATE_HZ)


def _as_clip(person: Array) -> Clip:
    positions_m, turns = (
        np.zeros((len(person), len(JOINTS), 3)),
        np.tile([1.0, 0, 0, 0], (len(person), len(SEGMENTS), 1)),
    )
    positions_m[:, [JOINT["head"], JOINT["left_wrist"], JOINT["right_wrist"]]] = person[..., :3]
    turns[:, SEGMENT["head"]] = person[:, poses.HEAD, 3:]
    turns[:, [SEGMENT["left_hand"], SEGMENT["right_hand"]]] = compose(person[:, poses.WRISTS, 3:], undo(HAND_TO_ROBOT))
    return Clip(positions_m, turns, RATE_HZ, ROBOT_HEAD_HEIGHT_M, has_body=False)


def _ramp(values: Array, none: float, full: float) -> Array:
    return smoothstep((values - none) / (full - none))
