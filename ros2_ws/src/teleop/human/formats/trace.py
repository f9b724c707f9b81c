"""Headset and controller traces in OpenXR's axes, resampled by their own timestamps."""

from pathlib import Path

import numpy as np

from teleop.human.clip import Clip
from teleop.human.formats.options import UNITS_M, ReadOptions
from teleop.human.formats.reading import Reading, choose_fps
from teleop.human.formats.table import read_table
from teleop.human.skeleton import JOINT, JOINTS, SEGMENT, SEGMENTS
from teleop.human.xr import GRIPS, HEADSET


def read(path: Path, options: ReadOptions) -> Reading:
    table = read_table(path)
    poses = table.poses
    times_s = (table.times - table.times[0]) / 1000
    fps = choose_fps(round(1 / np.median(np.diff(times_s)), 2), options)
    unit_m = UNITS_M[options.units or ("cm" if np.median(poses[:, 0, 1]) > 10 else "m")]
    grid_s = np.arange(int(times_s[-1] * fps) + 1) / fps
    rows = np.searchsorted(times_s, grid_s).clip(max=len(times_s) - 1)
    positions_m = np.zeros((len(rows), len(JOINTS), 3))
    orientations = np.tile([1.0, 0, 0, 0], (len(rows), len(SEGMENTS), 1))
    parts = zip((HEADSET, *GRIPS), ("head", "left_wrist", "right_wrist"), ("head", "left_hand", "right_hand"))
    for device, (mount, joint, segment) in enumerate(parts):
        pose = poses[rows, device]
        positions_m[:, JOINT[joint]], orientations[:, SEGMENT[segment]] = mount.joint_pose(
            pose[:, :3] * unit_m, pose[:, 3:]
        )
    height_m = options.head_height_m or float(np.percentile(positions_m[:, JOINT["head"], 2], 90))
    return Reading(Clip(positions_m, orientations, fps, height_m, False), "vr-trace", "y", unit_m, table.names)
