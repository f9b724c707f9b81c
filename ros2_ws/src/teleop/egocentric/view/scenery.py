"""The scene without the person, from any camera near the person's: the present frame first, then others."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from teleop.egocentric.episode import Episode
from teleop.egocentric.view.depth_model import ScaledDepth, load_depth_model
from teleop.egocentric.view.filling import completed
from teleop.egocentric.view.footage import Shot, shots
from teleop.egocentric.view.masks import Masker, Masks, things_in
from teleop.egocentric.view.tabletop import Tabletop
from teleop.egocentric.view.warping import Camera, View, filled_depth, grown, spread
from teleop.record import Array

_OVERSAMPLING = 1.2  # of the robot's focal length: it is usually nearer to things than the person was
_COLOUR_SAMPLES = 32
_BEHIND_EDGE = 1.08  # times the depth beside it
_BESIDE_RAD = 0.01
_KEY_INTERVAL_S, _LOOK_AHEAD_S, _MOST_KEYS = 0.25, 3.0, 24


@dataclass(frozen=True)
class _Key:
    time_s: float
    view: View


def scenes(episode: Episode, times_s: Array, cameras: Sequence[Camera], depth_model: str | None) -> Iterator[View]:
    """A complete view for each of the rising times. Only a bounded number of frames is in memory."""
    focal_px, frames = cameras[0].intrinsics[0, 0] * _OVERSAMPLING, episode.frames_at(times_s).tolist()
    samples = np.linspace(0, len(episode.times_s) - 1, _COLOUR_SAMPLES).astype(int).tolist()
    masker = Masker(shots(episode, samples, focal_px))
    key_frames = episode.frames_at(np.r_[0 : episode.duration_s : _KEY_INTERVAL_S, episode.duration_s]).tolist()
    coming = _without_arms(episode, key_frames, focal_px, masker, depth_model, mend=False)
    present = _without_arms(episode, frames, focal_px, masker, depth_model, mend=True)
    keys, now = [next(coming)], next(present)
    for frame, camera in zip(frames, cameras, strict=True):
        while now.time_s < episode.times_s[frame]:
            now = next(present)
        while keys[-1].time_s < now.time_s + _LOOK_AHEAD_S and (key := next(coming, None)):
            keys = _thinned([*keys, key], now.time_s)
        yield completed(now.view.seen_from(camera), [(key.view, abs(key.time_s - now.time_s)) for key in keys])


def _without_arms(
    episode: Episode, frames: list[int], focal_px: float, masker: Masker, depth_model: str | None, *, mend: bool
) -> Iterator[_Key]:
    model = load_depth_model(depth_model) if episode.depths_m is None else None
    estimator = ScaledDepth(model, Tabletop(episode)) if model else Tabletop(episode)
    for shot in shots(episode, frames, focal_px):
        masks = masker.masks(shot)
        depth_m = _measured_m(shot, masks)
        if depth_m is None:
            depth_m = estimator.depth_m(shot, masks)
        view = View(shot.camera, shot.rgb, np.where(masks.hidden, np.float32(np.nan), depth_m))
        if mend:
            _mend_things(view, masks)
        else:
            _drop_handled(view, masks)
        yield _Key(shot.time_s, view)


def _measured_m(shot: Shot, masks: Masks) -> Array | None:
    """Where the sensor saw nothing, or an arm's edge, the colour is still good: it gets the depth around it."""
    if shot.measured_m is None:
        return None
    known = np.isfinite(shot.measured_m) & ~grown(masks.arms, math.ceil(1.5 * shot.depth_pixel))
    if known.mean() < 0.01:
        return None
    depth_m = filled_depth(np.where(known, shot.measured_m, np.nan))
    # Just behind an edge, the colour is partly the near side's, and would trail after it as a ghost.
    nearest_m = cv2.erode(depth_m, np.ones((2 * math.ceil(shot.depth_pixel) + 1,) * 2, np.uint8))
    depth_m[depth_m > _BEHIND_EDGE * nearest_m] = np.nan
    return depth_m


def _mend_things(view: View, masks: Masks) -> None:
    """A thing goes on behind the fingers that hold it, where no other frame shows it."""
    for box, thing in things_in(masks):
        behind, seen = thing & masks.hidden[box], thing & np.isfinite(view.depth_m[box])
        if behind.any() and seen.any():
            whole = spread(cv2.merge([view.rgb[box].astype(np.float32), view.depth_m[box]]), seen)
            view.rgb[box][behind], view.depth_m[box][behind] = whole[behind, :3], whole[behind, 3]


def _drop_handled(view: View, masks: Masks) -> None:
    """What is at the fingers, be it a thing or a part of them, will not be there when another frame borrows."""
    beside = grown(masks.hidden, view.camera.intrinsics[0, 0] * _BESIDE_RAD)
    for box, thing in things_in(masks):
        if (thing & beside[box]).any():
            view.depth_m[box][grown(thing, 2)] = np.nan
    view.depth_m[beside] = np.nan


def _thinned(keys: list[_Key], now_s: float) -> list[_Key]:
    """The longer ago, the sparser."""
    if len(keys) > _MOST_KEYS:
        past = [index for index in range(1, len(keys) - 1) if keys[index].time_s < now_s] or [1]
        del keys[min(past, key=lambda i: (keys[i + 1].time_s - keys[i - 1].time_s) / (abs(now_s - keys[i].time_s) + 1))]
    return keys
