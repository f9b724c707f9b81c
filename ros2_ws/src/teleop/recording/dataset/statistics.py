"""The figures by which LeRobot normalises a feature, in bounded memory."""

from typing import Any

import numpy as np

from teleop.record import Array

_PERCENTS = (1, 10, 50, 90, 99)
_MOST_ROWS = 16_384


class Statistics:
    """Extremes, mean and deviation are exact. Quantiles come from an even sample of the rows."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._shape, size = shape, int(np.prod(shape))
        self._frames = self._rows = 0
        self._mean, self._squares = np.zeros(size), np.zeros(size)
        self._lowest, self._highest = np.full(size, np.inf), np.full(size, -np.inf)
        self._sample, self._stride = np.empty((0, size), np.float32), 1

    def add(self, rows: Array, frames: int) -> None:
        rows = rows.reshape(len(rows), -1).astype(float)
        self._sample = np.concatenate([self._sample, rows[-self._rows % self._stride :: self._stride]], dtype="f")
        while len(self._sample) > _MOST_ROWS:
            self._sample, self._stride = self._sample[::2], self._stride * 2
        shift, share = rows.mean(0) - self._mean, len(rows) / (self._rows + len(rows))
        self._squares += rows.var(0) * len(rows) + shift**2 * self._rows * share
        self._mean += shift * share
        self._lowest, self._highest = np.minimum(self._lowest, rows.min(0)), np.maximum(self._highest, rows.max(0))
        self._frames, self._rows = self._frames + frames, self._rows + len(rows)

    def figures(self) -> dict[str, Any]:
        quantiles = np.percentile(self._sample, _PERCENTS, axis=0)
        figures = {"min": self._lowest, "max": self._highest, "mean": self._mean}
        figures["std"] = np.sqrt(self._squares / self._rows)
        figures |= {f"q{percent:02}": row for percent, row in zip(_PERCENTS, quantiles, strict=True)}
        return {name: row.reshape(self._shape).tolist() for name, row in figures.items()} | {"count": [self._frames]}
