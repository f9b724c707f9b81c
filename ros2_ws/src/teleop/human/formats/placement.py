"""From a body in a file's own axes and units to a clip: upright, in metres, on the floor."""

import numpy as np
from scipy.ndimage import grey_opening, uniform_filter1d
from scipy.spatial.transform import Rotation

from teleop.errors import TeleopError
from teleop.human.clip import Clip, standing_head_height_m
from teleop.human.formats.geometry import X, Y, Z, length, survey_rows
from teleop.human.formats.options import UNITS_M, ReadOptions, hint
from teleop.human.formats.reading import Reading
from teleop.human.skeleton import JOINT, JOINTS, PARENTS
from teleop.record import Array

# By up axis, the file's directions that become x, y and z.
WORLD_FROM_FILE = {
    "x": np.array([Y, Z, X]),
    "y": np.array([Z, X, Y]),
    "z": np.array([X, Y, Z]),
    "-x": np.array([Y, -Z, -X]),
    "-y": np.array([Z, -X, -Y]),
    "-z": np.array([X, -Y, -Z]),
}
CMU_UNIT_M = 0.0254 / 0.45
# A unit is believed if it puts the head joint at such a height. The usual ones get the wider range.
HEAD_RANGES_M = {
    **dict.fromkeys((1.0, 0.01, 0.001), (0.8, 2.3)),
    **dict.fromkeys((UNITS_M["in"], CMU_UNIT_M, UNITS_M["dm"], UNITS_M["ft"]), (1.25, 1.9)),
}
TYPICAL_HEAD_HEIGHT_M = 1.55
LONGEST_JUMP_S, LEVEL_M, LOWEST_STEP_M = 1.0, 0.015, 0.1
ABOVE_FLOOR_M = np.array(
    [0.015 if name.endswith("toe") else 0.06 if name.endswith("ankle") else 0.04 for name in JOINTS]
)
LIMB_ENDS = [JOINT[name] for name in JOINTS if name.endswith(("knee", "ankle", "elbow", "wrist"))]


def place(positions: Array, frames: Array, fps: float, kind: str, usual_up: str, options: ReadOptions) -> Reading:
    """`positions` are by JOINTS, and `frames` by SEGMENTS, with columns forward, left and up."""
    survey = positions[survey_rows(len(positions))]
    _check_is_person(survey)
    head_height = standing_head_height_m(positions)
    up_axis = options.up_axis or find_up_axis(survey / head_height, usual_up)
    unit_m, notes = _choose_unit(head_height, options)
    world_from_file = WORLD_FROM_FILE[up_axis]
    positions_m = (positions.reshape(-1, 3) @ (unit_m * world_from_file.T)).reshape(positions.shape)
    orientations = _quaternions(world_from_file @ frames)
    if _opens_with_calibration_pose(positions_m):
        positions_m[0], orientations[0] = positions_m[1], orientations[1]
        notes += ("frame 0 is a calibration pose, and was replaced by frame 1",)
    positions_m[..., 2] -= _floor_m(positions_m, fps, from_video=kind == "gvhmr")[:, None]
    clip = Clip(positions_m, continuous(orientations), fps, head_height * unit_m)
    return Reading(clip, kind, up_axis, unit_m, notes=notes)


def _floor_m(positions_m: Array, fps: float, from_video: bool) -> Array:
    """Capture floors slope, and height from a video drifts: the floor follows the feet, but not up a jump or a step."""
    lowest_m, window = (positions_m[..., 2] - ABOVE_FLOOR_M).min(1), 1 + 2 * round(LONGEST_JUMP_S * fps / 2)
    floor_m = uniform_filter1d(grey_opening(lowest_m, window), window)
    uneven = LEVEL_M < np.ptp(floor_m) < (np.inf if from_video else LOWEST_STEP_M)
    return floor_m if uneven else np.full_like(lowest_m, np.percentile(lowest_m, 20))


def continuous(quaternions: Array) -> Array:
    """q and -q are one rotation: choose the signs that never jump along the first axis."""
    flips = np.where(np.einsum("...k,...k->...", quaternions[1:], quaternions[:-1]) < 0, -1, 1).cumprod(0)
    return np.concatenate([quaternions[:1], quaternions[1:] * flips[..., None]])


def find_up_axis(positions: Array, usual: str) -> str:
    """From positions in head heights. Lying on the floor looks like standing on a wall, so the floor has a say too."""
    heights = {name: positions @ axes[2] for name, axes in WORLD_FROM_FILE.items()}
    ankles = [JOINT["left_ankle"], JOINT["right_ankle"]]
    rise = {name: np.mean(h[:, JOINT["head"]] - h[:, ankles].mean(1)) for name, h in heights.items()}
    grounded = {name: np.mean(np.abs(h.min(1) - 0.03) < 0.07) > 0.6 for name, h in heights.items()}
    tallest = max(rise, key=rise.__getitem__)
    stands = rise[tallest] > 0.4
    if tallest == usual or (grounded[usual] and not (stands and grounded[tallest] and tallest in "yz")):
        return usual
    walks_along_usual = np.ptp(heights[usual].min(1)) > 0.3 + np.ptp(heights[tallest].min(1))
    if stands and (grounded[tallest] or walks_along_usual):
        return tallest
    raise TeleopError(
        f"the performer may be standing along {tallest} or lying down with {usual} up, and no floor is at 0. "
        f"Say which way is up with {hint('up_axis')}."
    )


def _quaternions(frames: Array) -> Array:
    try:
        turns = Rotation.from_matrix(frames.reshape(-1, 3, 3))
    except ValueError as error:
        raise TeleopError("some of its frames are not a pose: joints coincide, or rotations are empty.") from error
    return turns.as_quat(scalar_first=True).reshape(len(frames), -1, 4)


def _check_is_person(positions: Array) -> None:
    spans = length(positions[:, LIMB_ENDS] - positions[:, np.array(PARENTS)[LIMB_ENDS]])
    typical = np.median(spans, axis=0)
    if not typical.min() > 0.2 * typical.max() or np.median(np.abs(spans / typical - 1)) > 0.1:
        raise TeleopError("its limbs are not a person's, or change length. Are the values normalised, or reordered?")


def _choose_unit(head_height: float, options: ReadOptions) -> tuple[float, tuple[str, ...]]:
    if options.head_height_m:
        return options.head_height_m / head_height, ()
    if options.units:
        if not 0.5 <= (height_m := head_height * UNITS_M[options.units]) <= 2.5:
            raise TeleopError(f"in {options.units} the head would be {height_m:.3g} m high. Check {hint('units')}.")
        return UNITS_M[options.units], ()
    for unit_m, (low_m, high_m) in HEAD_RANGES_M.items():
        if low_m <= head_height * unit_m <= high_m:
            return unit_m, ()
    note = f"no known unit fits, so the head is taken to be {TYPICAL_HEAD_HEIGHT_M} m high; the robot moves the same"
    return TYPICAL_HEAD_HEIGHT_M / head_height, (note,)


def _opens_with_calibration_pose(positions_m: Array) -> bool:
    """Many converters put a T-pose before the motion. Played, it would throw the arms."""
    steps_m = length(np.diff(positions_m[:6], axis=0)).max(1)
    return len(steps_m) > 1 and steps_m[0] > 0.15 + 3 * steps_m[1:].max()
