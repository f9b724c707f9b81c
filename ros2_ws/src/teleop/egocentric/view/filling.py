"""Fills the holes of a view with what other frames saw there, and inpaints the rest."""

from collections.abc import Sequence

import cv2
import numpy as np

from teleop.egocentric.view.warping import View, closed, filled_depth, grown, spread
from teleop.record import Array

_COARSENESS, _COARSE_STRIDE, _FINE_STRIDE = 4, 6, 2
_MOST_DONORS = 5
# A donor's cost is its difference from the view around the hole, in log brightness, plus this for each second between.
_COST_PER_S, _COST_SCALE = 0.02, 0.02
_FEATHER_PX, _CRACK_PX = 3.0, 2
_SAME_TINT = 0.12  # a greater difference of log colour ratios is another surface, not other light


def completed(view: View, others: Sequence[tuple[View, float]]) -> View:
    """`others` are views of the same scene, each with its distance in time."""
    view = _without_cracks(view)
    known = np.isfinite(view.depth_m)
    if known.all():
        return view
    light = np.log(view.rgb + np.float32(8))
    sums, total = np.zeros((*known.shape, 4), np.float32), np.zeros(known.shape, np.float32)
    for other, coarse_weights in _donors(view, others):
        donor = other.seen_from(view.camera, _FINE_STRIDE)
        seen = np.isfinite(donor.depth_m)
        weights = cv2.resize(coarse_weights, view.camera.size) * _feathered(seen)
        rgb = np.exp(_relit(np.log(donor.rgb + np.float32(8)), light, seen & known)) - 8
        sums += cv2.merge([rgb, np.nan_to_num(donor.depth_m)]) * weights[..., None]
        total += weights
    with np.errstate(invalid="ignore"):
        borrowed = sums / total[..., None]
    rgb, depth_m = (
        np.where(known[..., None], view.rgb, borrowed[..., :3]),
        np.where(known, view.depth_m, borrowed[..., 3]),
    )
    return _inpainted(View(view.camera, rgb, depth_m))


def _without_cracks(view: View) -> View:
    """A steep surface tears into strips. Between them lies more of itself, not what another frame saw there."""
    known = np.isfinite(view.depth_m)
    cracks = closed(known, _CRACK_PX) & ~known
    whole = spread(cv2.merge([view.rgb.astype(np.float32), view.depth_m]), known)
    rgb = np.where(cracks[..., None], whole[..., :3].round().astype(np.uint8), view.rgb)
    return View(view.camera, rgb, np.where(cracks, whole[..., 3], view.depth_m))


def _donors(view: View, others: Sequence[tuple[View, float]]) -> list[tuple[View, Array]]:
    """The few views that best cover the holes, with coarse weights. Where things have moved, a view disagrees."""
    camera = view.camera.reduced(_COARSENESS)
    holes = cv2.resize(np.isnan(view.depth_m).astype(np.float32), camera.size, interpolation=cv2.INTER_AREA) > 0
    light = np.log(cv2.resize(view.rgb, camera.size) + np.float32(8))
    weights, covered = np.zeros((2, len(others), *holes.shape), np.float32)
    for index, (other, apart_s) in enumerate(others):
        donor = other.seen_from(camera, _COARSE_STRIDE)
        seen = np.isfinite(donor.depth_m)
        if (seen & holes).any():
            difference = cv2.absdiff(np.log(donor.rgb + np.float32(8)), light) @ np.full(3, 1 / 3, np.float32)
            cost = spread(difference, seen & ~holes) + _COST_PER_S * apart_s
            weights[index] = (1 + cv2.GaussianBlur(cost, (0, 0), 2) / _COST_SCALE) ** -6
            covered[index] = weights[index] * seen
    shares = covered[:, holes] / np.maximum(covered[:, holes].max(0, initial=0), 1e-30)
    chosen: list[int] = []
    best = np.zeros(holes.sum(), np.float32)
    while len(chosen) < _MOST_DONORS and (gains := np.sqrt(np.maximum(shares - best, 0)).sum(1)).max(initial=0) > 1:
        chosen.append(gains.argmax())
        best = np.maximum(best, shares[chosen[-1]])
    return [(others[index][0], weights[index]) for index in chosen]


def _feathered(seen: Array) -> Array:
    return np.minimum(cv2.distanceTransform(seen.view(np.uint8), cv2.DIST_L2, 3) / (4 * _FEATHER_PX), 1) ** 2


def _relit(donor_light: Array, light: Array, both: Array) -> Array:
    """Shadows and exposure differ between frames: the difference at a hole's edge is carried across it."""
    size = light.shape[1::-1]
    half = (size[0] // 2, size[1] // 2)
    red, green, blue = cv2.split(difference := light - donor_light)
    alike = both & (cv2.absdiff(red, green) < _SAME_TINT) & (cv2.absdiff(blue, green) < 2 * _SAME_TINT)
    alike = cv2.resize(alike.astype(np.float32), half) > 0.99
    return donor_light + cv2.resize(spread(cv2.resize(difference, half), alike), size)


def _inpainted(view: View) -> View:
    """What an edge uncovers belongs to the far side of it."""
    known = np.isfinite(view.depth_m)
    rgb, depth_m = view.rgb, view.depth_m
    if not known.all():
        farthest_m = cv2.dilate(np.nan_to_num(depth_m), np.ones((15, 15), np.uint8))
        sources = known & ~(grown(~known, 7) & (depth_m < 0.85 * farthest_m))
        rgb = np.where(known[..., None], rgb, spread(rgb, sources))
        depth_m = np.where(known, depth_m, filled_depth(np.where(sources, depth_m, np.nan)))
    return View(view.camera, rgb.round().clip(0, 255).astype(np.uint8), depth_m)
