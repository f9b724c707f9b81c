"""The person's fingers as the Dex3's, and their refinement where they touch something."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import minimum_filter1d

from teleop.control.model_file import RATE_HZ
from teleop.egocentric import dex3, poses
from teleop.egocentric.contacts import DIGITS, Contacts
from teleop.egocentric.tracks import Tracks
from teleop.record import Array
from teleop.retarget.arrays import blur, compose, norm, turn, window
from teleop.robot.hands import DEX3

_LANDMARKS = [*DIGITS, DIGITS[0] - 1, DIGITS[1] - 2, DIGITS[2] - 2]  # the person's, for dex3.landmarks_m
_LANDMARK_WEIGHTS = np.array([1, 1, 1, 0.1, 0.4, 0.4])[:, None]
_PINCH_M, _PINCH_WEIGHT = 0.04, 2.0
_REST_RAD, _REST_M_RAD = 0.3 * DEX3.closed[0], 0.004
_ANCHORS = np.r_[[0.3] * 3, [0.04] * 3, [0.004] * dex3.JOINTS]  # of a correction: shift, turn, fingers
_LARGEST_MOVE = np.r_[[0.02] * 3, [0.2] * 3]
_SMOOTHING_S = 0.03
_STEPS, _DAMPING_M_RAD, _CHUNK = 10, 0.015, 1000


@dataclass(frozen=True)
class RobotHands:
    """A row a tick, for the left and right hand."""

    wrists: Array  # poses in the episode's world
    finger_rad: Array
    grip: Array


def retarget_hands(tracks: Tracks, contacts: Contacts) -> RobotHands:
    """Solves both hands as left ones."""
    wrists, mirror = tracks.wrists[:, :, None], dex3.MIRROR_M[:, None]
    person_m = poses.locate(wrists, tracks.hands_m[:, :, _LANDMARKS]) * mirror
    rest_rad = np.broadcast_to(_REST_RAD, (*tracks.seen.shape, dex3.JOINTS))
    finger_rad = blur(_fit(_shape_misses, rest_rad, *dex3.range_rad(), person_m), _SMOOTHING_S, RATE_HZ)
    surface_m = poses.locate(wrists, contacts.surface_m) * mirror
    moves, finger_rad = _refine(finger_rad, person_m, surface_m, contacts.reliable & tracks.seen)

    # The Dex3's thumb is far from where a person's is, so its angles say little of how closed a hand is.
    grip = np.clip(finger_rad[..., dex3.FINGERS].sum(-1) / DEX3.closed[0, dex3.FINGERS].sum(), 0, 1)
    finger_rad = finger_rad * dex3.MIRROR_RAD
    shifts_m, turns = moves[..., :3] * dex3.MIRROR_M, poses.from_vector(moves[..., 3:] * [(1, 1, 1), (-1, 1, -1)])
    moved = np.concatenate([poses.place(tracks.wrists, shifts_m), compose(tracks.wrists[..., 3:], turns)], -1)
    # Fingers that only reach an object's surface would not hold it.
    return RobotHands(moved, finger_rad, grip + (1 - grip) * _fade(contacts.pinched & tracks.seen))


def _shape_misses(finger_rad: Array, person_m: Array) -> Array:
    """The nearer the person's thumb is to a finger, the more the gap between the two counts."""
    misses_m = dex3.landmarks_m(finger_rad) - person_m
    closeness = np.exp(-norm(person_m[..., 1:3, :] - person_m[..., :1, :]) / _PINCH_M)
    gaps_m = _PINCH_WEIGHT * closeness * (misses_m[..., 1:3, :] - misses_m[..., :1, :])
    parts_m = np.concatenate([_LANDMARK_WEIGHTS * misses_m, gaps_m], -2)
    return np.concatenate([_flat(parts_m), _REST_M_RAD * (finger_rad - _REST_RAD)], -1)


def _refine(finger_rad: Array, person_m: Array, surface_m: Array, reliable: Array) -> tuple[Array, Array]:
    """Moves of the wrists in their own frames, and the fingers' angles. Both are untouched outside contacts."""
    start = np.concatenate([np.zeros((*reliable.shape, 6)), finger_rad], -1)
    low, high = np.c_[[-_LARGEST_MOVE, _LARGEST_MOVE], dex3.range_rad()]
    changes, first, near_m = np.zeros_like(start), start[reliable], person_m[reliable]
    if reliable.any():
        changes[reliable] = (
            _fit(_mesh_misses, first, low, high, first, near_m, _mesh(near_m, surface_m[reliable])) - first
        )
    refined = np.clip(start + blur(changes, _SMOOTHING_S, RATE_HZ) * _fade(reliable)[..., None], low, high)
    return refined[..., :6], refined[..., 6:]


def _mesh(person_m: Array, surface_m: Array) -> Array:
    """The hand's columns of the interaction mesh's Laplacian. The surface is shared, so its own columns cancel."""
    vertices_m, count = np.concatenate([person_m, surface_m], -2), person_m.shape[-2]
    weights = np.nan_to_num(1 / (norm(vertices_m[:, :, None] - vertices_m[:, None])[..., 0] + 0.005) ** 2)
    itself = np.eye(weights.shape[-1])
    weights *= 1 - itself
    laplacian = itself - weights / np.maximum(weights.sum(-1, keepdims=True), 1e-9)
    return laplacian[..., :count] * _LANDMARK_WEIGHTS[:, 0]


def _mesh_misses(values: Array, start: Array, person_m: Array, mesh: Array) -> Array:
    robot_m = values[..., None, :3] + turn(poses.from_vector(values[..., None, 3:6]), dex3.landmarks_m(values[..., 6:]))
    return np.concatenate([_flat(mesh @ (robot_m - person_m)), _ANCHORS * (values - start)], -1)


def _fade(flags: Array) -> Array:
    """Rises to 1 inside each run of flags, and is exactly 0 outside."""
    inner = minimum_filter1d(flags.astype(float), window(4 * _SMOOTHING_S, RATE_HZ), axis=0, mode="nearest")
    return blur(inner, _SMOOTHING_S, RATE_HZ) * flags


def _fit(misses: Callable[..., Array], start: Array, low: Array, high: Array, *data: Array) -> Array:
    """Damped Gauss-Newton within bounds, on many rows at once."""
    fitted, count = start.copy(), start.shape[-1]
    nudges = 1e-5 * np.eye(count).reshape(count, *[1] * (start.ndim - 1), count)
    for first in range(0, len(start), _CHUNK):
        values, rest = fitted[first : first + _CHUNK], [rows[first : first + _CHUNK] for rows in data]
        for _ in range(_STEPS):
            now = misses(values, *rest)
            slopes = np.moveaxis(misses(values + nudges, *rest) - now, 0, -2) / 1e-5
            downhill = -(slopes @ now[..., None])[..., 0]
            free = ~((values <= low) & (downhill < 0) | (values >= high) & (downhill > 0))[..., None]
            normal = (slopes * free) @ (slopes * free).swapaxes(-1, -2) + _DAMPING_M_RAD**2 * np.eye(count)
            values[:] = np.clip(values + np.linalg.solve(normal, downhill[..., None] * free)[..., 0], low, high)
    return fitted


def _flat(points_m: Array) -> Array:
    return points_m.reshape(*points_m.shape[:-2], -1)
