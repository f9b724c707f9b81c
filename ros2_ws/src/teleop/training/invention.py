"""Motion that nobody recorded: scripts of procedural actions, and new arms for any clip."""

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from teleop.human import procedural
from teleop.human.clip import Clip
from teleop.human.procedural.action import LEFTWARD, SIDES
from teleop.human.skeleton import JOINT, ROBOT_HEAD_HEIGHT_M, SEGMENT
from teleop.record import Array
from teleop.retarget.arrays import X, Y, Z, about, blur, compose, turn, undo, unit
from teleop.retarget.targets import HAND_TO_ROBOT
from teleop.retarget.whole_body import pair
from teleop.training.variation import FPS, bend, frames_of, wave

_ARM_BONES_M = (0.22, 0.2)


def procedural_clip(rng: Generator, seconds: float) -> Clip:
    """An operator who steps, turns, squats, leans and stands still."""
    steps = rng.choice([0.0, 0.5, 0.8])
    actions = [_step(rng) if rng.random() < steps else _gesture(rng) for _ in range(int(seconds) + 1)]
    return frames_of(procedural.compose(actions, ROBOT_HEAD_HEIGHT_M, FPS), slice(round(seconds * FPS)))


def _step(rng: Generator) -> procedural.Action:
    if rng.random() < 0.3:
        return procedural.Turn(rng.uniform(-2.5, 2.5))
    course_rad = rng.normal() * 0.3 if rng.random() < 0.35 else rng.uniform(-np.pi, np.pi)
    forward_m, left_m = (0.08 + 1.6 * rng.random() ** 2) * np.array([np.cos(course_rad), 0.5 * np.sin(course_rad)])
    return procedural.Walk(forward_m, left_m, rng.uniform(0.2, 0.8))


def _gesture(rng: Generator) -> procedural.Action:
    side, seconds = SIDES[rng.integers(2)], rng.uniform(1.5, 4)
    choices: list[procedural.Action] = [
        procedural.Stand(seconds),
        procedural.Squat(rng.uniform(0.05, 0.4), seconds + 1),
        procedural.Squat(rng.uniform(0, 0.35) * rng.integers(2), seconds, stay=True),
        procedural.Lean(rng.uniform(-0.04, 0.1), rng.uniform(-0.07, 0.07), seconds),
        procedural.LiftFoot(side, seconds + 1),
    ]
    return choices[rng.choice(len(choices), p=[0.3, 0.2, 0.2, 0.23, 0.07])]


def reaching_arms(rng: Generator, clip: Clip) -> Clip:
    """Smooth random reaching with free wrists. Some carry a box, and some let an arm hang."""
    clip = frames_of(clip, slice(None))
    pace_s, size, carrying = rng.uniform(0.2, 0.8), rng.choice([0.3, 0.7, 0.7]), rng.random() < 0.25
    shared = wave(rng, clip.frames, 7, pace_s)
    for side in range(2):
        course = np.tanh(size * (shared if carrying else wave(rng, clip.frames, 7, pace_s))).T
        if carrying:
            angles_rad, hanging = (0.1 + 0.3 * course[0], -0.55 + 0.7 * course[1]), np.zeros((clip.frames, 1))
        else:
            angles_rad = (0.3 + 0.8 * course[0], rng.uniform(-0.7, 0.1) + 1.1 * course[1])
            hanging = blur(1.0 * (wave(rng, clip.frames, 1, 1.5) > rng.uniform(0, 2)), 0.3, FPS)
        _place_arm(clip, side, *angles_rad, course[2:], hanging)
    return clip


def _place_arm(clip: Clip, side: int, outward_rad: Array, upward_rad: Array, course: Array, hanging: Array) -> None:
    reach, flare, roll, pitch, yaw = course
    sign, chest = LEFTWARD[side], clip.orientations_wxyz[:, SEGMENT["chest"]]
    shoulder_m, elbow_m, wrist_m = (pair(clip.positions_m, JOINT, n)[:, side] for n in ("shoulder", "elbow", "wrist"))
    raised_m = turn(compose(about(Z, sign * outward_rad), about(Y, -upward_rad)), X) * (0.33 + 0.1 * reach[:, None])
    hung_m = turn(undo(chest), -0.41 * Z) + np.array([0.02, sign * 0.07, 0])
    toward = np.column_stack([np.sin(upward_rad), sign * (0.55 + 0.35 * flare), -np.cos(upward_rad)])
    toward += hanging * (np.array([-1, sign * 0.3, 0]) - toward)
    goal_m = shoulder_m + turn(chest, raised_m + hanging * (hung_m - raised_m))
    elbow_m[:], wrist_m[:] = bend(shoulder_m, goal_m, _ARM_BONES_M, turn(chest, toward))

    along, hinge = unit(wrist_m - elbow_m), unit(np.cross(wrist_m - elbow_m, elbow_m - shoulder_m))
    forearm = Rotation.from_matrix(np.stack([along, hinge, np.cross(along, hinge)], -1))
    free_rad = np.column_stack([sign * (0.4 + 1.4 * roll), 0.7 * pitch, sign * 0.9 * yaw]) * (1 - 0.8 * hanging)
    hand = (forearm * Rotation.from_euler("XYZ", free_rad)).as_quat(scalar_first=True)
    pair(clip.orientations_wxyz, SEGMENT, "hand")[:, side] = compose(hand, undo(HAND_TO_ROBOT[side]))


def borrowed_arms(rng: Generator, clip: Clip, donor: Clip) -> Clip:
    """The donor's arms, relative to the chest, played back and forth."""
    clip, last = frames_of(clip, slice(None)), donor.frames - 1
    donor = frames_of(donor, abs((np.arange(clip.frames) + rng.integers(last)) % (2 * last) - last))
    chest = [SEGMENT["chest"]]
    change = compose(clip.orientations_wxyz[:, chest], undo(donor.orientations_wxyz[:, chest]))
    for name in ("elbow", "wrist"):
        limb_m = pair(donor.positions_m, JOINT, name) - pair(donor.positions_m, JOINT, "shoulder")
        pair(clip.positions_m, JOINT, name)[:] = pair(clip.positions_m, JOINT, "shoulder") + turn(change, limb_m)
    pair(clip.orientations_wxyz, SEGMENT, "hand")[:] = compose(change, pair(donor.orientations_wxyz, SEGMENT, "hand"))
    return clip
