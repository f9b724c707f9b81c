"""Filters and rotations along a clip. Quaternions are (w, x, y, z), and leading axes broadcast."""

from functools import reduce

import numpy as np
from numba import guvectorize
from scipy.ndimage import gaussian_filter1d

from teleop.record import Array
from teleop.retarget import vectors

X, Y, Z = np.eye(3)
SIDES = np.array([1.0, -1.0])[:, None]  # left, right


def blur(values: Array, seconds: float, fps: float) -> Array:
    return gaussian_filter1d(values, seconds * fps, axis=0, mode="nearest", truncate=3)


def window(seconds: float, fps: float) -> int:
    """The odd number of frames nearest to a duration."""
    return 2 * round((seconds * fps - 1) / 2) + 1 if seconds * fps > 1 else 1


def saturate(values: Array, low: Array | float, high: Array | float, width: float) -> Array:
    """Clip without a corner: values further than `width` inside the bounds are unchanged."""
    inside = np.clip(values, low + width, high - width)
    return inside + width * np.tanh((values - inside) / width)


def dot(a: Array, b: Array) -> Array:
    return np.einsum("...i,...i", a, b)[..., None]


def norm(a: Array) -> Array:
    return np.sqrt(dot(a, a))


def unit(a: Array) -> Array:
    return a / np.maximum(norm(a), 1e-12)


def about(axis: Array, angles_rad: Array) -> Array:
    halves = angles_rad[..., None] / 2
    return np.concatenate([np.cos(halves), np.sin(halves) * axis], -1)


@guvectorize(["f8[:], f8[:], f8[:]"], "(n),(n)->(n)", cache=True)
def _compose(first: Array, second: Array, out: Array) -> None:
    out[0], out[1], out[2], out[3] = vectors.compose(vectors.quat(first), vectors.quat(second))


@guvectorize(["f8[:], f8[:], f8[:]"], "(m),(n)->(n)", cache=True)
def _turn(turns: Array, local: Array, out: Array) -> None:
    out[0], out[1], out[2] = vectors.turn(vectors.quat(turns), vectors.vec(local))


def compose(*turns: Array) -> Array:
    return reduce(_compose, turns)


def turn(turns: Array, local: Array) -> Array:
    return _turn(turns, local)


def undo(turns: Array) -> Array:
    return turns * (1, -1, -1, -1)


def continuous(turns: Array) -> Array:
    """The same rotations, with the sign that keeps each near the one before."""
    signs = np.cumprod(np.where(dot(turns[1:], turns[:-1]) < 0, -1, 1), axis=0)
    return np.concatenate([turns[:1], turns[1:] * signs])


def heading(turns: Array) -> Array:
    """The twist about z, unwrapped along the clip."""
    return np.unwrap(2 * np.arctan2(turns[..., 3], turns[..., 0]), axis=0)
