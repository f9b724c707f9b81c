"""Headset and controller traces, resampled by their own timestamps."""

from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from teleop.errors import TeleopError
from teleop.human.clip import Clip
from teleop.human.formats.dropouts import is_tracked, resample
from teleop.human.formats.geometry import Y, length, survey_rows
from teleop.human.formats.options import FASTEST_FPS, SLOWEST_FPS, UNITS_M, ReadOptions, hint
from teleop.human.formats.placement import WORLD_FROM_FILE, continuous
from teleop.human.formats.reading import Reading, check_frame_count
from teleop.human.formats.table import DEVICES, Table, read_table
from teleop.human.skeleton import JOINT, JOINTS, SEGMENT, SEGMENTS
from teleop.human.xr import GRIPS, HEADSET
from teleop.record import Array

PARTS = ((HEADSET, "head", "head"), (GRIPS[0], "left_wrist", "left_hand"), (GRIPS[1], "right_wrist", "right_hand"))
LONGEST_PAUSE_S, LONGEST_STEP_BACK_S = 60.0, 0.25
HEAD_HEIGHTS_M, HAND_DISTANCES_M = (0.8, 2.3), (0.12, 1.15)
MIRROR_Z = np.array([1, 1, -1, 1, -1, -1, 1])  # of a position and a quaternion
POSITION = np.array([1, 1, 1, 0, 0, 0, 0])


def read(path: Path, options: ReadOptions) -> Reading:
    table = read_table(path)
    times_s, poses = _in_order(table, options)
    tracked = np.stack([is_tracked(poses[:, device]) for device in range(len(DEVICES))], axis=1)
    tracked &= tracked[:, :1]
    if tracked.all(1).sum() < 2:
        raise TeleopError(f"the {DEVICES[tracked.sum(0).argmin()]} is never tracked: its cells are blank, zero or NaN.")
    poses[~tracked] = (0, 0, 0, 1, 0, 0, 0)
    poses, up_axis, unit_m, notes = _to_openxr(poses, np.flatnonzero(tracked.all(1)), options)
    fps, grid_s = _grid(times_s)
    clip = _clip(_resampled(times_s, poses, tracked, grid_s), fps, options)
    for device, lost in zip(DEVICES, (~tracked).sum(0), strict=True):
        notes += (f"the {device} is lost in {lost} of {len(tracked)} rows, and is held there",) * bool(lost)
    columns = {joint: table.names[device] for device, (_, joint, _) in zip(DEVICES, PARTS, strict=True)}
    return Reading(clip, "vr-trace", up_axis, unit_m, columns, notes)


def _in_order(table: Table, options: ReadOptions) -> tuple[Array, Array]:
    """Seconds from 0, rising, and their rows. A rate given by the user replaces the timestamps."""
    if options.fps:
        return np.arange(len(table.poses)) / options.fps, table.poses
    if table.times is None:
        raise TeleopError(f"it has no time or timestamp column. Give the rate of its rows with {hint('fps')}.")
    rows = np.flatnonzero(np.isfinite(table.times))
    check_frame_count(len(rows))
    rows = rows[::-1] if np.median(np.diff(table.times[rows])) < 0 else rows
    times, first = np.unique(table.times[rows], return_index=True)
    step = np.median(np.diff(times)) if len(times) > len(rows) / 5 else 0.0
    per_second = next((n for n in (1, 1e3, 1e6, 1e9) if SLOWEST_FPS * step <= n <= FASTEST_FPS * step), None)
    if per_second is None or (step == 1 and "ms" not in table.names["time"].lower()):
        raise TeleopError(
            f"{table.names['time']!r} rises by {step:g} a row, which is no clock in s, ms, µs or ns. "
            f"Give the rate of the rows with {hint('fps')}."
        )
    steps_s = np.diff(table.times[rows]) / per_second
    if (broken := (steps_s < -LONGEST_STEP_BACK_S) | (steps_s > LONGEST_PAUSE_S)).any():
        at = broken.argmax()
        raise TeleopError(
            f"its clock jumps from {table.times[rows[at]]:.15g} to {table.times[rows[at + 1]]:.15g}. "
            "Split the file there, or remove its thousands separators."
        )
    return (times - times[0]) / per_second, table.poses[rows[first]]


def _grid(times_s: Array) -> tuple[float, Array]:
    """The device's mean rate while it ran."""
    steps_s = np.diff(times_s)
    fps = round(1 / steps_s[steps_s < 5 * np.median(steps_s)].mean(), 2)
    check_frame_count(frames := round(times_s[-1] * fps) + 1)
    return fps, np.arange(frames) / fps


def _to_openxr(poses: Array, tracked_rows: Array, options: ReadOptions) -> tuple[Array, str, float, tuple[str, ...]]:
    """Metres, y up and right-handed; with the file's up axis, its unit, and notes."""
    rows = tracked_rows[survey_rows(len(tracked_rows))]
    distance = float(np.median(length(poses[rows, 1:, :3] - poses[rows, :1, :3])))
    units = [options.units] if options.units else ["m", "cm", "mm"]
    unit_m = next(
        (UNITS_M[u] for u in units if HAND_DISTANCES_M[0] < distance * UNITS_M[u] < HAND_DISTANCES_M[1]), None
    )
    if unit_m is None:
        raise TeleopError(f"the hands are {distance:.3g} {' or '.join(units)} from the head. Check {hint('units')}.")
    poses[..., :3] *= unit_m
    crown = _rotations(poses[rows, 0]).apply(Y).mean(0)
    up_axis = options.up_axis or max(WORLD_FROM_FILE, key=lambda name: _upness(name, crown))
    if up_axis != "y":
        level = Rotation.from_matrix(WORLD_FROM_FILE["y"].T @ WORLD_FROM_FILE[up_axis])
        poses = _moved(level, poses.reshape(-1, 7)).reshape(poses.shape)
    head = poses[rows, 0]
    hands_m = np.stack([_moved(_heading(head).inv(), poses[rows, d] - head * POSITION)[:, :3] for d in (1, 2)])
    if _rotations(head).apply(Y)[:, 1].mean() < 0.3 or np.median(hands_m[..., 1]) > 0.4:
        raise TeleopError(f"with {up_axis} up the head is not upright. Poses must be in OpenXR's or Unity's axes.")
    behind = np.mean(hands_m[..., 2] > 0.2) > 0.05 + 2 * np.mean(hands_m[..., 2] < -0.2)
    if options.handedness == "left" or (behind and not options.handedness):
        return poses * MIRROR_Z, up_axis, unit_m, ("its axes are left-handed, with views facing +z, as in Unity",)
    return poses, up_axis, unit_m, ()


def _upness(axis: str, crown: Array) -> float:
    """People look down a lot, so it takes more than that to doubt y."""
    return WORLD_FROM_FILE[axis][2] @ crown + 0.6 * (axis == "y")


def _resampled(times_s: Array, poses: Array, tracked: Array, grid_s: Array) -> list[Array]:
    """The hands are resampled as the head sees them, so that a lost one goes along with it."""
    head = resample(times_s[tracked[:, 0]], poses[tracked[:, 0], 0], grid_s)
    devices = [head]
    for device in (1, 2):
        rows = poses[tracked[:, device]]
        relative = _moved(_heading(rows[:, 0]).inv(), rows[:, device] - rows[:, 0] * POSITION)
        relative = resample(times_s[tracked[:, device]], relative, grid_s)
        devices.append(_moved(_heading(head), relative) + head * POSITION)
    return devices


def _clip(devices: list[Array], fps: float, options: ReadOptions) -> Clip:
    positions_m = np.zeros((len(devices[0]), len(JOINTS), 3))
    orientations = np.tile([1.0, 0, 0, 0], (len(positions_m), len(SEGMENTS), 1))
    for poses, (mount, joint, segment) in zip(devices, PARTS, strict=True):
        positions_m[:, JOINT[joint]], turns = mount.joint_pose(poses[:, :3], poses[:, 3:])
        orientations[:, SEGMENT[segment]] = continuous(turns)
    standing_m = float(np.percentile(positions_m[:, JOINT["head"], 2], 90))
    if not HEAD_HEIGHTS_M[0] < standing_m < HEAD_HEIGHTS_M[1]:
        if not options.head_height_m:
            raise TeleopError(
                f"the head is {standing_m:.2f} m high, so the origin is not on the floor, or the axes are not "
                f"OpenXR's or Unity's. Give the standing height with {hint('head_height_m')}."
            )
        positions_m[:, [JOINT[joint] for _, joint, _ in PARTS], 2] += options.head_height_m - standing_m
    return Clip(positions_m, orientations, fps, options.head_height_m or standing_m, has_body=False)


def _rotations(poses: Array) -> Rotation:
    return Rotation.from_quat(poses[:, 3:], scalar_first=True)


def _heading(head: Array) -> Rotation:
    """The twist about y."""
    return Rotation.from_rotvec(2 * np.arctan2(head[:, 5], head[:, 3])[:, None] * Y)


def _moved(turn: Rotation, poses: Array) -> Array:
    return np.hstack([turn.apply(poses[:, :3]), (turn * _rotations(poses)).as_quat(scalar_first=True)])
