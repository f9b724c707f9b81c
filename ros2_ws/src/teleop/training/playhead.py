"""Where each episode is in its motion, and how fast that plays: operators slow down and pause, and links stall."""

import torch
from torch import Tensor

from teleop.control.model_file import RATE_HZ
from teleop.record import Record
from teleop.training import recipe
from teleop.training.motions import Motions, Person, Reference
from teleop.training.tensors import Batch, Rows, constant, put
from teleop.training.variation import FPS

_FRAMES_A_TICK = FPS / RATE_HZ
_LEAST_FRAMES = 10  # left to play at the start


class Playhead:
    def __init__(self, motions: Motions, settings: recipe.Operator, batch: Batch) -> None:
        self._motions, self._settings, self._batch = motions, settings, batch
        self._first, self.age, self._pause, self._stall = (batch.zeros(dtype=torch.long) for _ in range(4))
        self._frame, self._last_frame, self.rate, self._usual_rate = (batch.zeros() for _ in range(4))

    @property
    def row(self) -> Tensor:
        return self._first + self._frame.long()

    @property
    def ended(self) -> Tensor:
        return (self.age >= self._settings.episode_seconds * RATE_HZ) | (self._frame >= self._last_frame - 1)

    def restart(self, chosen: Tensor, rows: Tensor) -> None:
        batch, first = self._batch, self._motions.first[rows]
        put(self._first, chosen, first)
        put(self._last_frame, chosen, (self._motions.last[rows] - first).float())
        put(self._frame, chosen, (rows - first).minimum(self._last_frame - _LEAST_FRAMES))
        rate = torch.where(batch.chance(0.3 * self._settings.pacing), batch.uniform(0.5, 1.15), 1.0)
        for state in (self.rate, self._usual_rate):
            put(state, chosen, rate)
        for state in (self.age, self._pause, self._stall):
            put(state, chosen, 0)

    def advance(self) -> None:
        self._frame += _FRAMES_A_TICK * self.rate
        self.age += 1
        batch, pacing = self._batch, self._settings.pacing
        still = self._motions.references[:, Reference.fields["still"].start][self.row] > 0.5
        self._pause -= 1
        put(self._pause, still & (self._pause < -60) & batch.chance(0.008 * pacing), batch.integers(40, 200))
        self._stall -= 1
        put(self._stall, (self._stall < 0) & batch.chance(0.0006 * pacing), batch.integers(5, 25))
        self.rate += (self._usual_rate * ~(still & (self._pause > 0)) - self.rate).clamp(-0.08, 0.08)
        self.rate *= self._stall <= 0

    def person(self, ticks: float | tuple[float, ...] = 0.0) -> Rows:
        """So many control steps from now. A tuple adds an axis."""
        return self._look_up(Person, self._motions.people, ticks)

    def reference(self, ticks: float | tuple[float, ...] = 0.0) -> Rows:
        return self._look_up(Reference, self._motions.references, ticks)

    def _look_up(self, layout: type[Record], table: Tensor, ticks: float | tuple[float, ...]) -> Rows:
        frames = self._frame[:, None] + _FRAMES_A_TICK * self.rate[:, None] * constant(ticks, table.device)
        frames = frames.clamp(min=0).minimum(self._last_frame[:, None])
        before = frames.floor().minimum(self._last_frame[:, None] - 1)
        rows = self._first[:, None] + before.long()
        values = table[rows].lerp(table[rows + 1], (frames - before)[..., None])
        return Rows(layout, values if isinstance(ticks, tuple) else values[:, 0])
