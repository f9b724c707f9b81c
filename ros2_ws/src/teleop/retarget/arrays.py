"""Filters and rotations along a clip. Quaternions are (w, x, y, z), and leading axes broadcast."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from teleop.record import Array

X, Y, Z = np.eye(3)
SIDES = np.array([1.0, -1.0])[:, None]  # left, right


def blur(values: Array, seconds: float, fps: float) -> Array:
    return gaussian_filter1d(values, seconds * fps, axis=0, mode="nearest", truncate=3)


def window(seconds: float, fps: float) -> int:
    """The odd number of frames nearest to a duration."""
    return 2 * round((seconds * fps - 1) / 2) + 1 if seconds * fps > 1 else 1


def smoothstep(share: Array) -> Array:
    share = np.clip(share, 0, 1)
    return share * share * (3 - 2 * share)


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


_BASIS = np.eye(4)
_PRODUCTS = np.array([[1, 2, 3, 4], [2, -1, 4, -3], [3, -4, -1, 2], [4, 3, -2, -1]])  # Hamilton's table of 1, i, j, k
_TABLE = (np.sign(_PRODUCTS)[..., None] * _BASIS[abs(_PRODUCTS) - 1]).reshape(4, 16)


def compose(first: Array, *others: Array) -> Array:
    for other in others:
        first = np.einsum("...j,...jk", other, (first @ _TABLE).reshape(*first.shape[:-1], 4, 4))
    return first


def undo(turns: Array) -> Array:
    return turns * (1, -1, -1, -1)


def turn(turns: Array, vectors: Array) -> Array:
    twice = 2 * np.cross(turns[..., 1:], vectors)
    return vectors + turns[..., :1] * twice + np.cross(turns[..., 1:], twice)


def continuous(turns: Array) -> Array:
    """The same rotations, with the sign that keeps each near the one before."""
    signs = np.cumprod(np.where(dot(turns[1:], turns[:-1]) < 0, -1, 1), axis=0)
    return np.concatenate([turns[:1], turns[1:] * signs])


def heading(turns: Array) -> Array:
    """The twist about z, unwrapped along the clip."""
    return np.unwrap(2 * np.arctan2(turns[..., 3], turns[..., 0]), axis=0)
