"""Makes many performers of a few. Without this, a student learns its few skeletons by heart.

Every clip here is robot-sized and at FPS.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.interpolate import make_interp_spline

from teleop.human.clip import Clip, standing_head_height_m
from teleop.human.procedural.body import middle_joint
from teleop.human.skeleton import JOINT, ROBOT_HEAD_HEIGHT_M, SEGMENT
from teleop.record import Array
from teleop.retarget.arrays import SIDES, X, Y, Z, about, blur, compose, continuous, heading, norm, turn, undo, unit
from teleop.retarget.whole_body import pair

FPS = 30


def robot_sized(clip: Clip) -> Clip:
    positions_m = clip.positions_m.astype(float) * clip.scale_to_robot
    turns = continuous(clip.orientations_wxyz.astype(float))
    if clip.fps != FPS and clip.frames > 1:
        frames = np.arange(int(clip.seconds * FPS) + 1) * clip.fps / FPS
        positions_m, turns = (make_interp_spline(np.arange(clip.frames), x, k=1)(frames) for x in (positions_m, turns))
    return Clip(positions_m, unit(turns), FPS, ROBOT_HEAD_HEIGHT_M)


def frames_of(clip: Clip, frames: slice | Array) -> Clip:
    """A copy."""
    positions_m, turns = clip.positions_m[frames].copy(), clip.orientations_wxyz[frames].copy()
    return replace(clip, positions_m=positions_m, orientations_wxyz=turns)


def wave(rng: Generator, frames: int, columns: int, seconds: float) -> Array:
    """Smooth noise with a spread of 1."""
    margin = 10 * FPS
    values = blur(rng.normal(size=(frames + 2 * margin, columns)), seconds, FPS)
    return (values / values.std())[margin:-margin]


def rotation(vectors_rad: Array) -> Array:
    return about(unit(vectors_rad), norm(vectors_rad)[..., 0])


def bend(root_m: Array, tip_m: Array, bones_m: tuple[float, float], toward: Array) -> tuple[Array, Array]:
    """The middle joint of a limb, and its tip moved to within reach."""
    tip_m = root_m + unit(tip_m - root_m) * norm(tip_m - root_m).clip(0.14, 0.997 * sum(bones_m))
    return middle_joint(root_m, tip_m, *bones_m, toward), tip_m


def another_body(rng: Generator, clip: Clip) -> Clip:
    """The same motion by someone with other proportions, posture, stance and skeleton conventions."""
    new = frames_of(clip, slice(None))
    stride = np.array([*[rng.uniform(0.85, 1.03)] * 2, 1])
    hips_m = pair(clip.positions_m, JOINT, "hip").mean(1) * stride - max(0, rng.uniform(-0.12, 0.07)) * Z
    pelvis = clip.orientations_wxyz[:, SEGMENT["pelvis"]]
    sway_rad = wave(rng, clip.frames, 3, 1.2) * (0.03, 0.05, 0.07) + rng.uniform(-0.08, 0.08) * Y
    tilt = compose(pelvis, rotation(sway_rad), undo(pelvis))
    _other_legs(rng, clip, new, hips_m, stride)
    _other_arms(rng, clip, new, _other_trunk(rng, clip, new, hips_m, tilt), tilt)
    return robot_sized(replace(new, head_height_m=standing_head_height_m(new.positions_m)))


def _other_trunk(rng: Generator, old: Clip, new: Clip, hips_m: Array, tilt: Array) -> Array:
    """Returns the point between the shoulders."""
    old_hips_m, old_shoulders_m = (pair(old.positions_m, JOINT, name).mean(1) for name in ("hip", "shoulder"))
    trunk_m = turn(tilt, old_shoulders_m - old_hips_m) * rng.uniform(0.88, 1.12)
    pelvis, chest, head = (new.orientations_wxyz[:, SEGMENT[name]] for name in ("pelvis", "chest", "head"))
    pelvis[:] = compose(pelvis, rotation(rng.uniform(-0.1, 0.1) * Y))
    chest[:] = compose(tilt, chest)
    head[:] = compose(tilt, head, rotation(rng.uniform(-0.15, 0.15) * Y))
    neck_m = turn(tilt, old.positions_m[:, JOINT["head"]] - old_shoulders_m) * rng.uniform(0.7, 1.3)
    skull_m = turn(head, rng.uniform((-0.025, 0, -0.01), (0.035, 0, 0.02)))
    new.positions_m[:, JOINT["head"]] = hips_m + trunk_m + neck_m + skull_m
    for name, shares in (("spine1", (0.25, 0.5)), ("spine2", (0.52, 0.75))):
        back_m = turn(chest, rng.uniform(-0.05, 0.015) * X)
        new.positions_m[:, JOINT[name]] = hips_m + rng.uniform(*shares) * trunk_m + back_m
    return hips_m + trunk_m


def _other_legs(rng: Generator, old: Clip, new: Clip, middle_m: Array, stride: Array) -> None:
    hips_m, knees_m, ankles_m, toes_m = (pair(new.positions_m, JOINT, name) for name in ("hip", "knee", "ankle", "toe"))
    feet = pair(old.orientations_wxyz, SEGMENT, "foot")
    half_leg_m, knee_up_m = np.median(norm(hips_m - knees_m) + norm(knees_m - ankles_m)) / 2, rng.uniform(-0.015, 0.025)
    toward = knees_m - (hips_m + ankles_m) / 2 + turn(feet, 0.03 * X)
    shift_m = ankles_m * (stride - 1) + turn(about(Z, heading(feet)), rng.uniform(-0.01, 0.035) * SIDES * Y)
    ankles_m += shift_m
    toes_m += shift_m
    pelvis = old.orientations_wxyz[:, [SEGMENT["pelvis"]]]
    hips_m[:] = middle_m[:, None] + turn(pelvis, rng.uniform(0.055, 0.095) * SIDES * Y)
    bones_m = (half_leg_m - knee_up_m, half_leg_m + knee_up_m)
    for side in range(2):
        knees_m[:, side] = bend(hips_m[:, side], ankles_m[:, side], bones_m, toward[:, side])[0]


def _other_arms(rng: Generator, old: Clip, new: Clip, middle_m: Array, tilt: Array) -> None:
    shoulders_m, elbows_m, wrists_m = (pair(old.positions_m, JOINT, name) for name in ("shoulder", "elbow", "wrist"))
    across = unit(turn(tilt, shoulders_m[:, 0] - shoulders_m[:, 1]))
    new_shoulders_m = pair(new.positions_m, JOINT, "shoulder")
    new_shoulders_m[:] = middle_m[:, None] + rng.uniform(0.115, 0.16) * SIDES * across[:, None]

    def wobble(seconds: float, most_rad: float) -> Array:
        return rotation(wave(rng, old.frames, 6, seconds).reshape(-1, 2, 3) * rng.uniform(0, most_rad, (2, 1)))

    swing = compose(wobble(1.0, 0.2), tilt[:, None])
    longer = rng.uniform(0.37, 0.44) / np.median(norm(shoulders_m - elbows_m) + norm(elbows_m - wrists_m), axis=0)
    for name, joints_m in (("elbow", elbows_m), ("wrist", wrists_m)):
        pair(new.positions_m, JOINT, name)[:] = new_shoulders_m + turn(swing, joints_m - shoulders_m) * longer
    hands = pair(new.orientations_wxyz, SEGMENT, "hand")
    hands[:] = compose(swing, hands, wobble(0.8, 0.4))
