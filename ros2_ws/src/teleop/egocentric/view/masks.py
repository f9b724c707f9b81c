"""Which pixels are the person's arms, and which the things that they handle.

Key points miss by centimetres, so they only teach the colours: those of arms gather on the bones. Things have the
colours that are rare around the hands, where the table is common.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter

from teleop.egocentric.episode import TIPS, moved, projected
from teleop.egocentric.view.footage import COLOURS, Shot
from teleop.egocentric.view.limbs import HAND, hands_at
from teleop.egocentric.view.warping import closed, grown, spread
from teleop.record import Array

_SURELY_ARM, _MAYBE_ARM = 0.55, 0.36  # a colour's share of pixels on the bones, among those near them
_STRAYED = -0.8  # the least closeness of a finger whose colour leaves no doubt
_SURE_SLACK_M, _LOOSENING_PER_M = 0.07, 5.5
_DEPTH_TOLERANCE_M = 0.03
_MARGIN_RAD = 0.009  # for blur and colour fringes
_GRASP_M, _AROUND_M = 0.06, 0.16  # from the finger tips
_MAYBE_HIDDEN_M = 0.015  # likewise
_TINTS, _TINT_BLUR = (16, 64, 64), (2.5, 1, 1)  # cells of log green, and of red and blue over green
_GATHERING = 2.0  # how many times more common a thing's tint is in the grasp than around it
_RARE = 0.01  # or how much rarer than the commonest
_LOG = (np.log(np.arange(256) + 8) * 20).astype(np.float32)
_NAIL_RAD = 0.06
_NAIL_DIFFERENCE, _NAIL_REDDER, _NAIL_TINT = 7.0, 1.0, 2.0  # in `_LOG`: any channel; red over green, and its range
_LARGEST_THING = 0.3  # of the picture
_SMALLEST_THING_RAD, _WIDEST_GAP_RAD = 0.035, 0.015


@dataclass(frozen=True)
class Masks:
    arms: Array  # to their edges
    hidden: Array  # with a margin
    things: Array


class Masker:
    def __init__(self, samples: Iterable[Shot]) -> None:
        on_bones, near_bones = np.zeros((2, 2 * COLOURS))
        grasped, around = np.zeros((2, np.prod(_TINTS)))
        for shot in samples:
            cells, on, near = _cells(shot), _on_bones(shot), shot.limbs.closeness > -1
            if shot.measured_m is None:  # a finger tip may be behind what it holds, so it counts neither way
                sure = ~(on & near_tips(shot, _MAYBE_HIDDEN_M))
                on, near = on & sure, near & sure
            on_bones += np.bincount(cells[on], minlength=2 * COLOURS)
            near_bones += np.bincount(cells[near], minlength=2 * COLOURS)
            tints, grasp, free = _tints(shot.rgb), near_tips(shot, _GRASP_M), shot.limbs.closeness < 1
            grasped += np.bincount(tints[grasp & free], minlength=len(around))
            around += np.bincount(tints[near_tips(shot, _AROUND_M) & ~grasp & free], minlength=len(around))
        self._arm = (on_bones / (near_bones + 3)).astype(np.float32)
        grasped, around = (
            gaussian_filter(counts.reshape(_TINTS), _TINT_BLUR).ravel() / max(counts.sum(), 1)
            for counts in (grasped, around)
        )
        self._thing = (around < np.maximum(grasped / _GATHERING, _RARE * around.max())).astype(np.float32)

    def masks(self, shot: Shot) -> Masks:
        focal_px = shot.camera.intrinsics[0, 0]
        arms = self._arms(shot)
        hidden = grown(arms, max(focal_px * _MARGIN_RAD, 1))
        things = cv2.GaussianBlur(self._thing[_tints(shot.rgb)], (0, 0), 1.5) > 0.5
        large = _regions(things & ~hidden, things & ~hidden, (focal_px * _NAIL_RAD) ** 2)
        hidden |= _nails(shot, arms, hidden) & ~large
        hidden = ~_regions(~hidden, ~hidden, (focal_px * _SMALLEST_THING_RAD) ** 2)  # rings
        things &= ~hidden
        things = _regions(things, things, (focal_px * _SMALLEST_THING_RAD) ** 2)
        return Masks(arms, hidden, closed(things, focal_px * _WIDEST_GAP_RAD) & ~hidden)

    def _arms(self, shot: Shot) -> Array:
        limbs = shot.limbs
        likely = cv2.GaussianBlur(self._arm[_cells(shot)], (0, 0), 1.2)
        possible = limbs.closeness > np.where((likely > _SURELY_ARM) & (limbs.part == HAND), _STRAYED, 0)
        if shot.measured_m is not None:
            apart_m = np.abs(shot.measured_m - limbs.depth_m)
            possible &= ~(apart_m > limbs.slack_m + _DEPTH_TOLERANCE_M + shot.depth_pixel * 0.002)
        sure = possible & (likely > _SURELY_ARM) & (limbs.closeness > 0.5)
        return closed(_regions(possible & (likely > _MAYBE_ARM), sure), 2)


def things_in(masks: Masks) -> Iterator[tuple[tuple[slice, slice], Array]]:
    """The box around each thing, and in that box its outline, which goes on behind the fingers."""
    height, width = masks.things.shape
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(masks.things.view(np.uint8))
    for label in range(1, count):
        left, top, wide, high, area = boxes[label].tolist()
        if left == 0 or top == 0 or left + wide == width or area > _LARGEST_THING * width * height:
            continue
        box = np.s_[max(top - 3, 0) : top + high + 3, max(left - 3, 0) : left + wide + 3]
        thing = labels[box] == label
        hull = np.zeros(thing.shape, np.uint8)
        cv2.fillConvexPoly(hull, cv2.convexHull(np.argwhere(thing)[:, ::-1].astype(np.int32)), (1,))
        yield box, thing | (hull.view(bool) & masks.hidden[box])


def _nails(shot: Shot, arms: Array, hidden: Array) -> Array:
    """Specks at the hands that nearly have the colour of the skin beside them, as nails and reddish finger tips do."""
    focal_px, light = shot.camera.intrinsics[0, 0], cv2.LUT(shot.rgb, _LOG)
    alike = (shot.limbs.closeness > 0) & (shot.limbs.part == HAND) & ~hidden
    difference = light[alike] - spread(light, arms)[alike]
    redder = difference[:, 0] - difference[:, 1]
    alike[alike] = (np.abs(difference).max(1) < _NAIL_DIFFERENCE) & (abs(redder - _NAIL_REDDER) < _NAIL_TINT)
    specks = _regions(alike, grown(hidden, 2), 3) & ~_regions(alike, alike, (focal_px * _NAIL_RAD) ** 2)
    return grown(specks, focal_px * _MARGIN_RAD)


def near_tips(shot: Shot, distance_m: float) -> Array:
    """The pixels that are so near to a finger tip, if they are at its depth."""
    near = np.zeros(shot.rgb.shape[:2], np.uint8)
    tips_m = moved(np.linalg.inv(shot.camera.pose), hands_at(shot.episode, shot.frame)[:, TIPS].reshape(-1, 3))
    tips_m = tips_m[tips_m[:, 2] > 0.1]
    for tip_m, pixel in zip(tips_m, projected(shot.camera.intrinsics, tips_m), strict=True):
        radius = distance_m * shot.camera.intrinsics[0, 0] / tip_m[2]
        cv2.circle(near, pixel.round().astype(int).tolist(), round(radius), (1,), -1)
    return near.view(bool)


def _cells(shot: Shot) -> Array:
    """Hands and sleeves have their own colours, so that a white sleeve does not take a white cup with it."""
    return shot.colours + shot.limbs.part * np.int32(COLOURS)


def _tints(rgb: Array) -> Array:
    """Cells along whose first axis a shadow moves a colour."""
    red, green, blue = cv2.split(cv2.LUT(rgb, _LOG))
    axes = (green - _LOG[0]) / 4.4, (red - green + 32).clip(0, 63), (blue - green + 32).clip(0, 63)
    light, redness, blueness = (axis.astype(np.int32) for axis in axes)
    return light << 12 | redness << 6 | blueness


def _on_bones(shot: Shot) -> Array:
    """The less sure a bone's place, as near a guessed elbow, the more of its slack counts."""
    on_bones = shot.limbs.closeness > 0.98 - _LOOSENING_PER_M * np.maximum(shot.limbs.slack_m - _SURE_SLACK_M, 0)
    if shot.measured_m is not None:
        on_bones &= ~(np.abs(shot.measured_m - shot.limbs.depth_m) > shot.limbs.slack_m)
    return on_bones


def _regions(mask: Array, seeds: Array, least_seeds: float = 10) -> Array:
    """The connected parts of a mask that hold enough seeds."""
    count, labels = cv2.connectedComponents(mask.view(np.uint8))
    kept = np.bincount(labels[seeds], minlength=count) >= least_seeds
    kept[0] = False
    return kept[np.asarray(labels, np.int32)]
