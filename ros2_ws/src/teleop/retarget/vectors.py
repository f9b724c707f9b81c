"""Compiled geometry on tuples. The solver's inner loops cannot afford the arrays that `teleop.rotations` returns."""

import math
from functools import partial
from typing import Any

from numba import njit

from teleop.compiled import compiled
from teleop.rotations import rotate

Vec = tuple[float, float, float]
Quat = tuple[float, float, float, float]
ZERO = (0.0, 0.0, 0.0)

# Helpers are only ever called from compiled code, so they need no Python wrappers, which are slow to compile.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "fastmath": {"contract"},
}
helper = njit(**_OPTIONS)
inlined = njit(forceinline=True, **_OPTIONS)
kernel = partial(compiled, error_model="numpy")


@inlined
def vec(a: Any) -> Vec:
    return a[0], a[1], a[2]


@inlined
def quat(a: Any) -> Quat:
    return a[0], a[1], a[2], a[3]


@inlined
def step(a: Vec, along: Vec, amount: float) -> Vec:
    return a[0] + amount * along[0], a[1] + amount * along[1], a[2] + amount * along[2]


@inlined
def minus(a: Vec, b: Vec) -> Vec:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inlined
def dot(a: Vec, b: Vec) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def cross(a: Vec, b: Vec) -> Vec:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def length(a: Vec) -> float:
    return math.sqrt(dot(a, a))


@inlined
def unit(a: Vec) -> Vec:
    gain = 1 / max(length(a), 1e-12)
    return gain * a[0], gain * a[1], gain * a[2]


@inlined
def clamp(value: float, low: float, high: float) -> float:
    return low if value < low else high if value > high else value


@inlined
def about(axis: Vec, angle_rad: float) -> Quat:
    sine = math.sin(angle_rad / 2)
    return math.cos(angle_rad / 2), sine * axis[0], sine * axis[1], sine * axis[2]


@inlined
def compose(a: Quat, b: Quat) -> Quat:
    x, y, z = cross((a[1], a[2], a[3]), (b[1], b[2], b[3]))
    return (
        a[0] * b[0] - a[1] * b[1] - a[2] * b[2] - a[3] * b[3],
        a[0] * b[1] + b[0] * a[1] + x,
        a[0] * b[2] + b[0] * a[2] + y,
        a[0] * b[3] + b[0] * a[3] + z,
    )


@inlined
def undo(q: Quat) -> Quat:
    return q[0], -q[1], -q[2], -q[3]


@inlined
def turn(q: Quat, a: Vec) -> Vec:
    return rotate(q, a[0], a[1], a[2])  # type: ignore[arg-type]  # it only indexes q


@inlined
def place(origin: Vec, q: Quat, local: Vec) -> Vec:
    return step(origin, turn(q, local), 1.0)


@inlined
def nearest_points(a: Vec, half_a: Vec, b: Vec, half_b: Vec) -> tuple[Vec, Vec]:
    """Of two segments, each a middle and half its span. A faint pull to the middles settles parallel ones."""
    apart, pull = minus(a, b), 2e-6
    aa, bb, ab = dot(half_a, half_a) + pull, dot(half_b, half_b) + pull, dot(half_a, half_b)
    to_a, to_b = -dot(half_a, apart), dot(half_b, apart)
    on_a = clamp((to_a * bb + ab * to_b) / (aa * bb - ab * ab), -1.0, 1.0)
    on_b = clamp((to_b + ab * on_a) / bb, -1.0, 1.0)
    on_a = clamp((to_a + ab * on_b) / aa, -1.0, 1.0)
    return step(a, half_a, on_a), step(b, half_b, on_b)
