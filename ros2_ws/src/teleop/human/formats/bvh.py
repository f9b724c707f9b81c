"""BVH files of any human rig."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from teleop.human.formats.anatomy import FOOT_LEGS, Bones, find_bones, is_mirrored, leg_length, spine_points
from teleop.human.formats.bvh_text import Bvh, parse
from teleop.human.formats.geometry import survey_rows
from teleop.human.formats.names import SIDES, read_bone_map
from teleop.human.formats.options import ReadOptions
from teleop.human.formats.placement import WORLD_FROM_FILE, place
from teleop.human.formats.reading import Reading, choose_fps
from teleop.human.formats.rig import Rig
from teleop.human.formats.t_pose import level_feet, segment_axes, segment_bones, standing_axes
from teleop.human.skeleton import JOINT, JOINTS, SEGMENT
from teleop.record import Array

CHUNK_FRAMES = 4096  # keeps the kinematics in the processor's cache
USUAL_RATES = (24, 25, 30, 50, 60, 90, 120, 240)


def read(path: Path, options: ReadOptions) -> Reading:
    bvh = parse(path)
    fps = choose_fps(_rate(bvh.frame_time_s), options)
    rig = bvh.pose(survey_rows(len(bvh.values)))
    bones = find_bones(rig, read_bone_map(options.bone_map))
    left_handed = options.handedness == "left" if options.handedness else is_mirrored(rig, bones)
    flips = np.ones(3)
    flips[int(options.up_axis in ("x", "-x"))] = -1 if left_handed else 1
    rig = rig.mirrored(flips)
    positions, frames = _body(bvh, rig, bones, flips)
    reading = place(positions, frames, fps, "bvh", _usual_up(rig, bones), options)
    return replace(
        reading,
        clip=level_feet(reading.clip),
        bones={joint: rig.names[bones[joint]] for joint in JOINTS if joint in bones},
        notes=reading.notes + ("its axes are left-handed",) * left_handed,
    )


def _rate(frame_time_s: float) -> float:
    """Files round the frame time: 0.033 and 0.0083333 mean 30 and 120 Hz, but 0.008 means 125."""
    if frame_time_s <= 0:
        return 0.0
    if abs(round(fps := 1 / frame_time_s) - fps) < 2e-4 * fps:
        return round(fps)
    return next((rate for rate in USUAL_RATES if frame_time_s in (round(1 / rate, d) for d in (3, 4, 5))), fps)


def _usual_up(rig: Rig, bones: Bones) -> str:
    standing = standing_axes(rig, bones)
    return "y" if standing is None else max(WORLD_FROM_FILE, key=lambda name: WORLD_FROM_FILE[name][2] @ standing[:, 2])


def _body(bvh: Bvh, survey: Rig, bones: Bones, flips: Array) -> tuple[Array, Array]:
    """Our joints' positions and our segments' frames, for every frame of the file."""
    turning, axes = segment_bones(survey, bones), segment_axes(survey, bones)
    spine = survey.between(survey.fork(*turning[:2]), turning[1])
    wanted = [bones.get(joint, bones["pelvis"]) for joint in JOINTS] + spine
    parts = []
    for start in range(0, len(bvh.values), CHUNK_FRAMES):
        rig = bvh.pose(slice(start, start + CHUNK_FRAMES), turning + wanted)
        frames = rig.rotations[:, : len(turning)] * np.outer(flips, flips) @ axes
        parts.append((rig.positions[:, len(turning) :] * flips, frames))
    points, frames = (np.concatenate(part) for part in zip(*parts, strict=True))
    positions = np.ascontiguousarray(points[:, : len(JOINTS)])
    for joint, point in spine_points(positions, points[:, len(JOINTS) :]).items():
        if joint not in bones:
            positions[:, JOINT[joint]] = point
    for side in SIDES:
        if f"{side}_toe" not in bones:
            to_toe = frames[:, SEGMENT[f"{side}_foot"]] @ (0.92, 0, -0.38) * FOOT_LEGS * leg_length(survey, bones)
            positions[:, JOINT[f"{side}_toe"]] = positions[:, JOINT[f"{side}_ankle"]] + to_toe
    return positions, frames
