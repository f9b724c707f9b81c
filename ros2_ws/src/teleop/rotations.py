"""Compiled rotation arithmetic for per-sample code. Quaternions are (w, x, y, z); batches use SciPy."""

import math

import numpy as np

from teleop import angles
from teleop.compiled import compiled
from teleop.easing import smoothstep
from teleop.record import Array

heading_of, turn_xy = compiled(angles.heading_of), compiled(angles.turn_xy)


@compiled
def wrap(angle_rad: float) -> float:
    return (angle_rad + math.pi) % math.tau - math.pi


@compiled
def about_z(angle_rad: float) -> Array:
    return np.array((math.cos(angle_rad / 2), 0.0, 0.0, math.sin(angle_rad / 2)))


@compiled
def multiply(a: Array, b: Array) -> Array:
    return np.array(
        (
            a[0] * b[0] - a[1] * b[1] - a[2] * b[2] - a[3] * b[3],
            a[0] * b[1] + a[1] * b[0] + a[2] * b[3] - a[3] * b[2],
            a[0] * b[2] - a[1] * b[3] + a[2] * b[0] + a[3] * b[1],
            a[0] * b[3] + a[1] * b[2] - a[2] * b[1] + a[3] * b[0],
        )
    )


@compiled
def inverse(q: Array) -> Array:
    return np.array((q[0], -q[1], -q[2], -q[3]))


@compiled
def rotate(q: Array, x: float, y: float, z: float) -> tuple[float, float, float]:
    tx, ty, tz = 2 * (q[2] * z - q[3] * y), 2 * (q[3] * x - q[1] * z), 2 * (q[1] * y - q[2] * x)
    return (
        x + q[0] * tx + q[2] * tz - q[3] * ty,
        y + q[0] * ty + q[3] * tx - q[1] * tz,
        z + q[0] * tz + q[1] * ty - q[2] * tx,
    )


@compiled
def transform(pose: Array, point: tuple[float, float, float]) -> tuple[float, float, float]:
    """A point of a frame whose pose is four rows: its x, y and z axes and its origin."""
    x, y, z = point
    return (
        pose[0, 0] * x + pose[1, 0] * y + pose[2, 0] * z + pose[3, 0],
        pose[0, 1] * x + pose[1, 1] * y + pose[2, 1] * z + pose[3, 1],
        pose[0, 2] * x + pose[1, 2] * y + pose[2, 2] * z + pose[3, 2],
    )


@compiled
def length(vector: Array) -> float:
    return math.sqrt(vector[0] ** 2 + vector[1] ** 2 + vector[2] ** 2)


@compiled
def distance(a: Array, b: Array) -> float:
    return math.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2)


@compiled
def angle_between(a: Array, b: Array) -> float:
    return 2 * math.acos(min(1.0, abs(a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3])))


@compiled
def at_most(longest: float, x: float, y: float) -> tuple[float, float]:
    scale = longest / max(longest, math.hypot(x, y))
    return x * scale, y * scale


@compiled
def rotation_vector(q: Array) -> tuple[float, float, float]:
    """Axis times angle, the short way round."""
    sine = math.sqrt(q[1] ** 2 + q[2] ** 2 + q[3] ** 2)
    gain = math.copysign(2 * math.atan2(sine, abs(q[0])) / max(sine, 1e-12), q[0])
    return gain * q[1], gain * q[2], gain * q[3]


@compiled
def mix(a: Array, b: Array, share: float) -> Array:
    """Part of the short way from a to b (normalised linear interpolation)."""
    to_b = math.copysign(share, a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3])
    out, squares = np.empty(4), 0.0
    for k in range(4):
        out[k] = (1 - share) * a[k] + to_b * b[k]
        squares += out[k] ** 2
    for k in range(4):
        out[k] /= math.sqrt(squares)
    return out


@compiled
def from_axes(six: Array) -> Array:
    """The rotation nearest to the given x axis and y axis, which need not be exactly orthonormal."""
    x, y = six[:3], six[3:6]
    z = (x[1] * y[2] - x[2] * y[1], x[2] * y[0] - x[0] * y[2], x[0] * y[1] - x[1] * y[0])
    # Each row is the quaternion times one of its own parts; the largest is the best conditioned.
    rows = (
        (1 + x[0] + y[1] + z[2], y[2] - z[1], z[0] - x[2], x[1] - y[0]),
        (y[2] - z[1], 1 + x[0] - y[1] - z[2], y[0] + x[1], z[0] + x[2]),
        (z[0] - x[2], y[0] + x[1], 1 - x[0] + y[1] - z[2], z[1] + y[2]),
        (x[1] - y[0], z[0] + x[2], z[1] + y[2], 1 - x[0] - y[1] + z[2]),
    )
    best = 0
    for k in range(4):
        if rows[k][k] > rows[best][best]:
            best = k
    q = np.array(rows[best])
    return mix(q, q, 0.0)


ease = compiled(smoothstep)


@compiled
def assign(target: Array, source: Array | tuple[float, ...]) -> None:
    """`target[:] = source[: len(target)]`, which takes Numba seconds to compile."""
    for k in range(len(target)):
        target[k] = source[k]
