"""What each operator's tracking shows, with its faults.

With no faults this is `human.descriptor.Describer` for a whole batch on the device, and a test holds it to that.
"""

import math
from itertools import accumulate

import torch
from msgspec.structs import astuple
from torch import Tensor

from teleop.control.model_file import HISTORY_ROWS, RATE_HZ
from teleop.human.descriptor import VELOCITY_SPAN_S
from teleop.human.descriptor_layout import SIZE
from teleop.human.playback import HEAD_AND_WRISTS
from teleop.human.skeleton import ANKLES, HAND_TURNS, HEAD, HEAD_TURN, HIPS, PELVIS_TURN, POINTS
from teleop.training import recipe
from teleop.training.playhead import Playhead
from teleop.training.tensors import (
    Batch,
    axes,
    compose,
    constant,
    flat,
    heading,
    join,
    push,
    put,
    rotation,
    rotation_vector,
    times,
    turn,
    undo,
    where,
)

_SPAN_TICKS = round(VELOCITY_SPAN_S * RATE_HZ)
_FORECAST_TICKS = 6
_LABEL_TICKS = tuple(at + side * _SPAN_TICKS / 2 for side in (-1, 0, 1) for at in (0, _FORECAST_TICKS))
_ALWAYS_SEEN = tuple(bool(seen) for seen in HEAD_AND_WRISTS)
_IS_ANKLE = tuple("ankle" in name for name in POINTS)
# How far a tracker may sit from its joint.
_MISPLACED_M = tuple((0.03 if "spine" in name else 0.004 if "wrist" in name else 0.012,) for name in POINTS)


class Rig:
    def __init__(self, settings: recipe.Operator, batch: Batch, horizon: int) -> None:
        self._settings, self._batch, self._horizon = settings, batch, horizon
        self.history, self.mask = batch.zeros(HISTORY_ROWS, SIZE), batch.zeros(len(POINTS) + 1) + 1
        self.facing = batch.zeros(4)  # the anchor frame's rotation in the world
        self.truth = batch.zeros(2, SIZE)  # the clean descriptor in that frame, now and at the forecast's time
        self.noise_m, self.dropout = batch.zeros(), batch.zeros()
        self._trail = batch.zeros(_SPAN_TICKS + 1, 7)  # the anchor's position and rotation
        self._root_noise, self._size, self._floor_m, self._floor_spread_m = (batch.zeros(1) for _ in range(4))
        self._misplaced_m, self._held_m = batch.zeros(len(POINTS), 3), batch.zeros(len(POINTS), 3)
        self._grip_rad, self._look = batch.zeros(2, 3), batch.zeros(4)
        self._slow, self._floor_moves_anchor = batch.zeros(dtype=torch.bool), batch.zeros(dtype=torch.bool)

    @property
    def on_pelvis(self) -> Tensor:
        return self.mask[:, -1] > 0

    @property
    def sees_legs(self) -> Tensor:
        return self.mask[:, ANKLES] * self.mask[:, ANKLES + 1] > 0

    def restart(self, chosen: Tensor) -> None:
        batch, ends = self._batch, list(accumulate(astuple(self._settings.rigs)))
        pick = batch.uniform(0, ends[-1], 1)
        full, feet, on_pelvis = pick < ends[0], pick < ends[1], pick < ends[2]
        some = batch.uniform(0, 1, len(POINTS)) < batch.uniform(0, 1, 1)  # every count is equally likely
        others = torch.where(feet, constant(_IS_ANKLE, batch.device), some & on_pelvis)
        put(self.mask, chosen, join(full | others | constant(_ALWAYS_SEEN, batch.device), on_pelvis).float())
        self._draw_noise(chosen)
        self._draw_habits(chosen)

    def _draw_noise(self, chosen: Tensor) -> None:
        batch, faults = self._batch, self._settings.faults
        fault = torch.where(self.on_pelvis, batch.uniform(), 1.0)  # a headset is never this bad
        noise_m = torch.where(fault < 0.45 * faults, batch.uniform(0.01, 0.12), 0.01 * faults * batch.uniform() ** 2)
        noise_m = torch.where(fault < 0.25 * faults, batch.uniform(0.1, 0.55), noise_m)
        dropping = fault < 0.08 * faults
        put(self.noise_m, chosen, torch.where(dropping, 0.005, noise_m))
        put(self.dropout, chosen, dropping * batch.uniform(0, 0.6))
        share = torch.where(self.noise_m > 0.01, 1.0, 0.3 * faults)
        put(self._root_noise, chosen, (share * batch.uniform() ** 2)[:, None])

    def _draw_habits(self, chosen: Tensor) -> None:
        batch, faults = self._batch, self._settings.faults
        put(self._size, chosen, 1 + batch.spread(0.012 * faults, 1))
        wrong_floor = self.sees_legs & batch.chance(0.15 * faults)
        put(self._floor_spread_m, chosen, torch.where(wrong_floor, batch.uniform(0, 0.25), 0.005 * faults)[:, None])
        put(self._floor_m, chosen, batch.spread(1, 1) * self._floor_spread_m)
        put(self._floor_moves_anchor, chosen, batch.chance(0.5) | ~self.on_pelvis)
        put(self._misplaced_m, chosen, batch.spread(faults, len(POINTS), 3) * constant(_MISPLACED_M, batch.device))
        put(self._grip_rad, chosen, batch.spread(0.04 * faults, 2, 3))
        put(self._slow, chosen, batch.chance(0.15 * faults))
        sweep_rad = batch.chance(0.6 * faults) * batch.uniform(0, 0.8)
        nod_rad = batch.uniform(-0.2, 0.6) * min(faults, 1)
        put(self._look, chosen, join(sweep_rad, batch.uniform(0.005, 0.05), batch.uniform(0, math.tau), nod_rad))

    def observe(self, playhead: Playhead) -> None:
        batch, person, fresh = self._batch, playhead.person(), playhead.age == 0
        head = compose(person.turns_wxyz[:, HEAD_TURN], self._looking(playhead.age))
        pelvis = join(person.points_m[:, HIPS : HIPS + 2].mean(1), person.turns_wxyz[:, PELVIS_TURN])
        push(self._trail, where(self.on_pelvis, pelvis, join(person.points_m[:, HEAD], head)), fresh)
        anchor_m, anchor = self._trail[:, 0, :3], self._trail[:, 0, 3:]
        shaken = compose(rotation(0.03 * self._root_noise * batch.normal(3)), anchor)
        stale = self._slow & (playhead.age % 2 == 1)  # a source at half the rate repeats itself
        put(self.facing, ~stale, heading(shaken))
        back = undo(self.facing)

        self._floor_m += 0.05 * self._floor_spread_m * batch.normal(1) - 0.004 * self._floor_m
        put(self._held_m, playhead.age % self._horizon == 0, batch.spread(self._settings.held_noise_m, len(POINTS), 3))
        shake_rad = self.noise_m.clamp(max=0.1)[:, None, None] * batch.normal(2, 3)
        hands = compose(person.turns_wxyz[:, HAND_TURNS:], rotation(self._grip_rad + shake_rad))
        values = join(
            axes(compose(back, shaken)),
            self._height_m(anchor_m),
            _rates(back, self._trail[:, -1], self._trail[:, 0])
            + self._root_noise * times(batch.normal(6), 0.3, 0.3, 0.3, 0.6, 0.6, 0.6),
            self._points_m(turn(back[:, None], person.points_m - flat(anchor_m)[:, None])),
            axes(compose(back[:, None], hands)),
        )
        values = values * (batch.uniform(0, 1, SIZE) >= self.dropout[:, None])
        push(self.history, where(stale, self.history[:, 0], values), fresh)
        self.truth.copy_(_truth(playhead, flat(anchor_m), back))

    def _looking(self, age: Tensor) -> Tensor:
        """Operators look around, and down at their hands, more than recorded performers do."""
        sweep_rad, pace_rad, start_rad, nod_rad = self._look[:, :, None].unbind(1)
        phase_rad = start_rad + pace_rad * age[:, None]
        yaw_rad, pitch_rad = sweep_rad * phase_rad.sin(), nod_rad + 0.3 * sweep_rad * (1.7 * phase_rad).sin()
        return compose(rotation(times(yaw_rad, 0, 0, 1)), rotation(times(pitch_rad, 0, 1, 0)))

    def _height_m(self, anchor_m: Tensor) -> Tensor:
        misplaced_m = self._misplaced_m[:, HEAD, 2:] * ~self.on_pelvis[:, None]
        noise_m = 0.01 * self._root_noise * self._batch.normal(1)
        return anchor_m[:, 2:] * self._size + misplaced_m + self._floor_m * self._floor_moves_anchor[:, None] + noise_m

    def _points_m(self, exact_m: Tensor) -> Tensor:
        errors_m = self._misplaced_m + self._held_m * self.mask[:, -1:, None]
        errors_m[:, HEAD, :2].mul_(self.mask[:, -1:])  # a head that is the anchor is over the origin
        errors_m += self.noise_m[:, None, None] * self._batch.normal(len(POINTS), 3)
        points_m = exact_m * self._size[:, None] + errors_m + times(self._floor_m, 0, 0, 1)[:, None]
        return points_m * self.mask[:, :-1, None]


def _rates(back: Tensor, before: Tensor, after: Tensor) -> Tensor:
    """Velocity and spin between two poses (position, rotation) that are a span apart."""
    turned_rad = rotation_vector(compose(after[..., 3:], undo(before[..., 3:])))
    changes = torch.stack([after[..., :3] - before[..., :3], turned_rad], -2)
    return turn(back[..., None, :], changes).flatten(-2) / VELOCITY_SPAN_S


def _truth(playhead: Playhead, origin_m: Tensor, back: Tensor) -> Tensor:
    """The root is always the pelvis, and velocities are centred on their time, so that they do not lag."""
    person, back = playhead.person(_LABEL_TICKS), back[:, None]
    pelvis = torch.cat([person.points_m[:, :, HIPS : HIPS + 2].mean(2), person.turns_wxyz[:, :, PELVIS_TURN]], -1)
    before, now, after = pelvis.chunk(3, 1)
    points_m = turn(back[:, None], person.points_m[:, 2:4] - origin_m[:, None, None])
    hands = axes(compose(back[:, None], person.turns_wxyz[:, 2:4, HAND_TURNS:]))
    root = (axes(compose(back, now[..., 3:])), now[..., 2:3], _rates(back, before, after))
    return torch.cat([*root, points_m.flatten(2), hands.flatten(2)], -1)
