"""Batched geometry, chance and state for the task. Quaternions are (w, x, y, z), and leading axes broadcast.

Nothing here waits for the GPU or copies to it, so that a step can be captured as a CUDA graph.
"""

import gc
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from teleop.record import Record

_CONSTANTS: dict[tuple[str, torch.device], Tensor] = {}


def constant(values: Any, device: torch.device) -> Tensor:
    """Copied to the device once."""
    key = (repr(values), device)  # 1, 1.0 and True are equal, but make different tensors
    if key not in _CONSTANTS:
        _CONSTANTS[key] = torch.tensor(values, device=device)
    return _CONSTANTS[key]


def times(x: Tensor, *factors: float) -> Tensor:
    return x * constant(factors, x.device)


def flat(vectors: Tensor) -> Tensor:
    return times(vectors, 1, 1, 0)


def squared(vectors: Tensor) -> Tensor:
    return vectors.square().sum(-1)


def length(vectors: Tensor) -> Tensor:
    return torch.linalg.vector_norm(vectors, dim=-1)


def unit(vectors: Tensor) -> Tensor:
    return torch.nn.functional.normalize(vectors, dim=-1)


def join(*parts: Tensor) -> Tensor:
    """A row for each robot."""
    return torch.cat([part.reshape(len(part), -1) for part in parts], 1)


def with_one(x: Tensor) -> Tensor:
    return torch.nn.functional.pad(x, (0, 1), value=1)


def cross(a: Tensor, b: Tensor) -> Tensor:
    return torch.linalg.cross(*torch.broadcast_tensors(a, b))


def undo(q: Tensor) -> Tensor:
    return times(q, 1, -1, -1, -1)


def compose(a: Tensor, b: Tensor) -> Tensor:
    vector = cross(a[..., 1:], b[..., 1:]).addcmul(a[..., :1], b[..., 1:]).addcmul(b[..., :1], a[..., 1:])
    return torch.cat([(undo(a) * b).sum(-1, keepdim=True), vector], -1)


def turn(q: Tensor, vectors: Tensor) -> Tensor:
    half = cross(q[..., 1:], vectors)
    return vectors.add(cross(q[..., 1:], half).addcmul(q[..., :1], half), alpha=2)


def heading(q: Tensor) -> Tensor:
    """The twist about z."""
    return unit(times(q, 1, 0, 0, 1))


def gravity(q: Tensor) -> Tensor:
    return turn(undo(q), constant((0.0, 0.0, -1.0), q.device))


def axes(q: Tensor) -> Tensor:
    """A rotation as its x axis, then its y axis."""
    return turn(q[..., None, :], constant(((1.0, 0.0, 0.0), (0.0, 1.0, 0.0)), q.device)).flatten(-2)


def rotation(vectors_rad: Tensor) -> Tensor:
    half_rad = length(vectors_rad)[..., None] / 2
    return torch.cat([half_rad.cos(), unit(vectors_rad) * half_rad.sin()], -1)


def rotation_vector(q: Tensor) -> Tensor:
    """The short way round."""
    angle_rad = 2 * torch.atan2(length(q[..., 1:]), q[..., 0].abs())
    return unit(q[..., 1:]) * angle_rad.copysign(q[..., 0])[..., None]


def where(chosen: Tensor, values: Tensor | float, otherwise: Tensor) -> Tensor:
    """Chooses whole rows."""
    return torch.where(chosen.view(-1, *[1] * (otherwise.ndim - 1)), values, otherwise)


def put(state: Tensor, chosen: Tensor, values: Tensor | float) -> None:
    """`state[chosen] = values[chosen]`, in place and with no shape that depends on the data."""
    state.copy_(where(chosen, values, state))


def push(history: Tensor, newest: Tensor, fresh: Tensor) -> None:
    """Newest first. The history of a fresh episode is all its first row."""
    history.copy_(where(fresh, newest[:, None], torch.cat([newest[:, None], history[:, :-1]], 1)))


class Batch:
    """Makes tensors with a row for each robot."""

    def __init__(self, count: int, device: torch.device) -> None:
        self.count, self.device = count, device

    def zeros(self, *shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.zeros(self.count, *shape, dtype=dtype, device=self.device)

    def uniform(self, low: float = 0.0, high: float = 1.0, *shape: int) -> Tensor:
        return torch.empty(self.count, *shape, device=self.device).uniform_(min(low, high), max(low, high))

    def spread(self, most: float, *shape: int) -> Tensor:
        return self.uniform(-most, most, *shape)

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(self.count, *shape, device=self.device)

    def chance(self, probability: float) -> Tensor:
        return self.uniform() < probability

    def integers(self, low: int, high: int) -> Tensor:
        """Both ends are included."""
        return torch.randint(low, high + 1, (self.count,), device=self.device)


class Twins(Batch):
    """The second half draws what the first does."""

    def __init__(self, count: int, device: torch.device) -> None:
        super().__init__(count // 2 * 2, device)
        self._half = Batch(count // 2, device)

    def uniform(self, low: float = 0.0, high: float = 1.0, *shape: int) -> Tensor:
        return torch.cat([self._half.uniform(low, high, *shape)] * 2)

    def normal(self, *shape: int) -> Tensor:
        return torch.cat([self._half.normal(*shape)] * 2)

    def integers(self, low: int, high: int) -> Tensor:
        return torch.cat([self._half.integers(low, high)] * 2)


class Rows:
    """The fields of a Record, over a tensor whose last axis is the record."""

    def __init__(self, layout: type[Record], values: Tensor) -> None:
        self.layout, self.values = layout, values

    def __getattr__(self, name: str) -> Tensor:
        field = self.layout.fields[name]
        part = self.values[..., field.start : field.stop].reshape(*self.values.shape[:-1], *field.shape)
        self.__dict__[name] = unit(part) if name.endswith("_wxyz") else part  # rows may be interpolated
        return self.__dict__[name]


class Graphed:
    """Replays a function as one CUDA graph. It must take nothing, and keep its results in existing tensors."""

    def __init__(self, function: Callable[[], None], enabled: bool) -> None:
        self._function, self._enabled, self._calls = function, enabled, 0
        self._graph: torch.cuda.CUDAGraph | None = None

    def __call__(self) -> None:
        self._calls += 1
        if not self._enabled or self._calls <= 2:  # the first calls make the constants
            self._function()
            return
        if self._graph is None:
            gc.collect()  # an earlier task's graphs must not be freed during a capture
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph, capture_error_mode="thread_local"):
                self._function()
        self._graph.replay()
