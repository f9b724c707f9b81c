"""Where in a picture the key points say that the person's arms are."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from teleop.compiled import compiled
from teleop.egocentric.episode import HAND_BONES, KNUCKLES, SIDES, WRIST, Episode, moved
from teleop.egocentric.view.warping import Camera
from teleop.record import Array

HAND, SLEEVE = 0, 1
_COARSENESS = 4
_NEAREST_M = 0.06
_LONGEST_GAP_S = 0.5  # a hand that the tracker has lost is usually still in the picture
_FOREARM_M = 0.26
_SHOULDER_M = np.array([-0.1, 0.18, -0.2])  # ahead, aside and up from a camera on the head
_ELBOW_SAG_M = 0.15
# Radius, and the slack by which the real limb may lie outside it.
_FINGER, _PALM, _WRIST = (0.009, 0.035), (0.014, 0.035), (0.027, 0.04)
_ELBOW, _SHOULDER, _GUESSED_SLACK_M = (0.042, 0.09), (0.05, 0.1), 0.16


@dataclass(frozen=True)
class Limbs:
    """Pictures of the capsules around the bones."""

    closeness: Array  # 1 on a capsule, falling to 0 where its slack ends; -1 far beyond that
    depth_m: Array  # of the closest capsule's near side
    slack_m: Array
    part: Array  # HAND or SLEEVE


def draw_limbs(episode: Episode, frame: int, camera: Camera) -> Limbs:
    coarse = camera.reduced(_COARSENESS)
    closeness, depth_m, slack_m, part = pictures = np.zeros((4, *coarse.size[::-1]), np.float32)
    closeness[:] = -1
    for side, hand_m in enumerate(hands_at(episode, frame)):
        if np.isfinite(hand_m).all():
            capsules, parts = _capsules(episode, frame, side, hand_m)
            capsules[..., :3] = moved(np.linalg.inv(camera.pose), capsules[..., :3])
            _draw(capsules, parts, coarse.intrinsics, closeness, depth_m, slack_m, part)
    steps = (cv2.resize(picture, camera.size, interpolation=cv2.INTER_NEAREST_EXACT) for picture in pictures[1:])
    return Limbs(cv2.resize(closeness, camera.size), next(steps), next(steps), next(steps).astype(np.uint8))


def hands_at(episode: Episode, frame: int) -> Array:
    """The key points, with short gaps bridged."""
    hands_m, now_s = episode.hands_m[frame].copy(), episode.times_s[frame]
    first, last = np.searchsorted(episode.times_s, (now_s - _LONGEST_GAP_S, now_s + _LONGEST_GAP_S))
    for side in np.flatnonzero(np.isnan(hands_m[:, WRIST, 0])):
        seen = first + np.flatnonzero(np.isfinite(episode.hands_m[first:last, side, WRIST, 0]))
        if len(seen):
            place = np.interp(now_s, episode.times_s[seen], np.arange(len(seen)))
            before_m, after_m = episode.hands_m[seen[[math.floor(place), math.ceil(place)]], side]
            hands_m[side] = before_m + place % 1 * (after_m - before_m)
    return hands_m


def _capsules(episode: Episode, frame: int, side: int, hand_m: Array) -> tuple[Array, Array]:
    """Capsules × ends × (x, y, z, radius, slack) in the world, and the part that each is."""
    shoulder_m, elbow_m = (
        episode.body_m[name][frame] if name in episode.body_m else np.full(3, np.nan)
        for name in (f"{SIDES[side]}_shoulder", f"{SIDES[side]}_elbow")
    )
    shoulder, elbow = (*shoulder_m, *_SHOULDER), (*elbow_m, *_ELBOW)
    if not np.isfinite(shoulder_m).all():
        shoulder_m = _guessed_shoulder_m(episode.camera_poses[frame], side)
        shoulder = (*shoulder_m, _SHOULDER[0], _GUESSED_SLACK_M)
    if not np.isfinite(elbow_m).all():
        elbow = (*_guessed_elbow_m(shoulder_m, hand_m), _ELBOW[0], _GUESSED_SLACK_M)
    wrist = (*hand_m[WRIST], *_WRIST)
    points = [wrist] + [(*hand_m[n], *(_PALM if n in KNUCKLES else _FINGER)) for n in range(1, len(hand_m))]
    capsules = [(points[a], points[b]) for a, b in HAND_BONES] + [(wrist, elbow), (elbow, shoulder)]
    return np.array(capsules), np.array([HAND] * len(HAND_BONES) + [SLEEVE] * 2)


def _guessed_shoulder_m(camera: Array, side: int) -> Array:
    left = -camera[:3, 0] * (1, 1, 0)
    left /= np.linalg.norm(left) + 1e-9
    return camera[:3, 3] + _SHOULDER_M @ np.array([np.cross(left, (0, 0, 1)), left * (1, -1)[side], (0, 0, 1)])


def _guessed_elbow_m(shoulder_m: Array, hand_m: Array) -> Array:
    """A forearm points between the line of its hand and a spot below the shoulder."""
    ways = np.array([hand_m[WRIST] - hand_m[KNUCKLES[2]], shoulder_m - (0, 0, _ELBOW_SAG_M) - hand_m[WRIST]])
    way = (1, 2) @ (ways / np.linalg.norm(ways, axis=1, keepdims=True).clip(1e-6))
    return hand_m[WRIST] + _FOREARM_M * way / np.linalg.norm(way)


@compiled
def _draw(
    capsules: Array, parts: Array, intrinsics: Array, closeness: Array, depth_m: Array, slack_m: Array, part: Array
) -> None:
    fx, fy, cx, cy = intrinsics[0, 0], intrinsics[1, 1], intrinsics[0, 2], intrinsics[1, 2]
    for index in range(len(capsules)):
        a, b = capsules[index, 0], capsules[index, 1]
        if max(a[2], b[2]) < _NEAREST_M:
            continue
        left, right = _span(a, b, 0, fx, cx, closeness.shape[1])
        top, bottom = _span(a, b, 1, fy, cy, closeness.shape[0])
        for row in range(top, bottom):
            for column in range(left, right):
                share, apart_m, z_m = _closest(a, b, (column - cx) / fx, (row - cy) / fy)
                radius_m, slack = a[3] + share * (b[3] - a[3]), a[4] + share * (b[4] - a[4])
                close = min(1.0, 1 - (apart_m - radius_m) / slack)
                z_m -= math.sqrt(max(radius_m**2 - apart_m**2, 0.0))
                known = closeness[row, column]
                if z_m > _NEAREST_M / 2 and (close > known or (close == known and z_m < depth_m[row, column])):
                    closeness[row, column], depth_m[row, column] = close, z_m
                    slack_m[row, column], part[row, column] = slack, parts[index]


@compiled
def _span(a: Array, b: Array, axis: int, focal: float, centre: float, size: int) -> tuple[int, int]:
    """The pixels along one axis that a capsule with twice its slack can touch."""
    low, high = math.inf, -math.inf
    for end in (a, b):
        reach_m = end[3] + 2 * end[4]
        for z_m in (max(end[2] - reach_m, 0.01), max(end[2] + reach_m, 0.01)):
            low, high = min(low, (end[axis] - reach_m) / z_m), max(high, (end[axis] + reach_m) / z_m)
    return int(min(max(low * focal + centre, 0), size)), int(min(max(high * focal + centre + 1, 0), size))


@compiled
def _closest(a: Array, b: Array, x: float, y: float) -> tuple[float, float, float]:
    """Where a bone passes closest to the ray (x, y, 1): how far along the bone, how close, and at what depth."""
    dx, dy, dz = b[0] - a[0], b[1] - a[1], b[2] - a[2]
    ray2 = x * x + y * y + 1
    a_along, d_along = (a[0] * x + a[1] * y + a[2]) / ray2, (dx * x + dy * y + dz) / ray2
    ax, ay, az = a[0] - a_along * x, a[1] - a_along * y, a[2] - a_along
    dx, dy, dz = dx - d_along * x, dy - d_along * y, dz - d_along
    share = min(max(-(ax * dx + ay * dy + az * dz) / (dx * dx + dy * dy + dz * dz + 1e-12), 0.0), 1.0)
    return (
        share,
        math.sqrt((ax + share * dx) ** 2 + (ay + share * dy) ** 2 + (az + share * dz) ** 2),
        a_along + share * d_along,
    )
