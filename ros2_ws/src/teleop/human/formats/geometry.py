"""Batched vectors and frames. A frame's columns are a body part's forward, left and up."""

import numpy as np

from teleop.record import Array

X, Y, Z = np.eye(3)
SURVEY_FRAMES = 600  # what a file leaves unsaid is worked out from this many of its frames


def survey_rows(frames: int) -> Array:
    return np.linspace(0, frames - 1, min(frames, SURVEY_FRAMES)).round().astype(int)


def length(vectors: Array) -> Array:
    return np.sqrt(dot(vectors, vectors))


def dot(a: Array, b: Array) -> Array:
    return np.einsum("...k,...k->...", a, b)


def unit(vectors: Array) -> Array:
    return vectors / np.maximum(length(vectors), 1e-12)[..., None]


def across(vectors: Array, axis: Array) -> Array:
    """The part that is square to a unit axis."""
    return vectors - dot(vectors, axis)[..., None] * axis


def frame_from_left(left: Array, roughly_up: Array) -> Array:
    left = unit(left)
    up = unit(across(roughly_up, left))
    return np.stack([np.cross(left, up), left, up], -1)


def to_local(rotations: Array, vectors: Array) -> Array:
    return np.einsum("...ji,...j->...i", rotations, vectors)


def swing(vectors: Array, start: Array, end: Array) -> Array:
    """Turn by the smallest rotation that takes one unit vector to another."""
    middle = unit(start + end)
    return _reflect(_reflect(vectors, start), middle)


def _reflect(vectors: Array, normal: Array) -> Array:
    return vectors - 2 * dot(vectors, normal)[..., None] * normal


def degrees_between(a: Array, b: Array) -> float:
    return float(np.degrees(np.arccos(np.clip(unit(a) @ unit(b), -1, 1))))


def snapped(vector: Array, within_degrees: float) -> Array:
    """The nearest coordinate axis if it is that near, as a rig's author would have chosen; else the unit vector."""
    nearest = np.abs(vector).argmax()
    axis = np.copysign(np.eye(3)[nearest], vector[nearest])
    return axis if degrees_between(vector, axis) < within_degrees else unit(vector)
