"""A contact sheet of a clip, to check by eye that a file was read upright and the right way round."""

import numpy as np
from PIL import Image, ImageDraw
from scipy.spatial.transform import Rotation

from teleop.human.clip import Clip
from teleop.human.skeleton import JOINT, JOINTS, PARENTS, SEGMENT
from teleop.record import Array

POSES, CELL_PX, CAPTION_PX, SMOOTHING = 6, (260, 340), 44, 2
SIDE_COLOURS = {"left": "#e08a00", "right": "#8a4fd0"}
AXIS_COLOURS, AXIS_M = ("#e02020", "#10a030", "#2060ff"), 0.16
LEGEND = "Left is orange, right purple. Red is forward (a hand's thumb), green left, blue up (the back of a hand)."
SEGMENT_AT = {
    "pelvis": "pelvis", "chest": "spine3", "head": "head", "left_hand": "left_wrist", "right_hand": "right_wrist",
    "left_foot": "left_ankle", "right_foot": "right_ankle",
}  # fmt: skip
# Each view's rightward and upward directions, for a performer who faces +x.
VIEWS = {"front": np.array([[0, 1, 0], [0, 0, 1]]), "from the right": np.array([[1, 0, 0], [0, 0, 1]])}


def draw_clip(clip: Clip, title: str) -> Image.Image:
    """Evenly spaced poses, each seen from the performer's front and right."""
    width, height = CELL_PX
    sheet = Image.new("RGB", (POSES * width, CAPTION_PX + len(VIEWS) * height), "white")
    pen = ImageDraw.Draw(sheet)
    pen.text((8, 4), f"{title}\n{LEGEND}", "black", font_size=14)
    for column, frame in enumerate(np.linspace(0, clip.frames - 1, POSES).round().astype(int)):
        for row, (name, view) in enumerate(VIEWS.items()):
            corner = (column * width, CAPTION_PX + row * height)
            sheet.paste(_draw_pose(clip, frame, view).reduce(SMOOTHING), corner)
            pen.text((corner[0] + 8, corner[1]), f"{frame / clip.fps:.2f} s, {name}", "gray", font_size=12)
    return sheet


def _draw_pose(clip: Clip, frame: int, view: Array) -> Image.Image:
    width, height = (SMOOTHING * size for size in CELL_PX)
    cell = Image.new("RGB", (width, height), "white")
    pen = ImageDraw.Draw(cell)
    centre = "pelvis" if clip.has_body else "head"
    w, _, _, z = clip.orientations_wxyz[frame, SEGMENT[centre]]
    unturn = Rotation.from_rotvec((0, 0, -2 * np.arctan2(z, w)))
    points_m = unturn.apply(clip.positions_m[frame] - clip.positions_m[frame, JOINT[centre]] * (1, 1, 0))
    pixels_per_m, floor_px = 0.64 * height / clip.head_height_m, 0.94 * height

    def line(start_m: Array, end_m: Array, colour: str, thickness: int) -> None:
        ends = np.array([start_m, end_m]) @ view.T * (pixels_per_m, -pixels_per_m) + (width / 2, floor_px)
        pen.line(ends.clip(-1e4, 1e4).ravel().tolist(), colour, thickness * SMOOTHING)

    pen.line((10, floor_px, width - 10, floor_px), "lightgray", SMOOTHING)
    for joint, parent in zip(JOINTS[1:], PARENTS[1:], strict=True):
        if clip.has_body or joint.endswith("wrist"):
            start_m = points_m[parent if clip.has_body else JOINT["head"]]
            line(
                start_m, points_m[JOINT[joint]], SIDE_COLOURS.get(joint.split("_")[0], "dimgray"), 2 + 2 * clip.has_body
            )
    for segment, joint in SEGMENT_AT.items():
        if clip.has_body or segment.endswith(("head", "hand")):
            turn = unturn * Rotation.from_quat(clip.orientations_wxyz[frame, SEGMENT[segment]], scalar_first=True)
            for axis, colour in zip(turn.as_matrix().T, AXIS_COLOURS, strict=True):
                line(points_m[JOINT[joint]], points_m[JOINT[joint]] + AXIS_M * axis, colour, 2)
    return cell
