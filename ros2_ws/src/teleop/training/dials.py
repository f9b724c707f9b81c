"""The few dozen linear changes to the actor's input that coaching tries. Any setting folds into its first layer."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from teleop.training.networks import Actor
from teleop.training.seen import SEEN, columns
from teleop.training.tensors import with_one

LEGS, WAIST, ARMS = "hip knee ankle", "waist", "shoulder elbow wrist"
_HANDS = "elbow wrist left_x left_y right_x right_y"
_ONE = (len(SEEN),)  # the column of a constant


class Dial(NamedTuple):
    """Adds its setting times the values at `reads` to those at `writes`. With no `reads`: their predicted change."""

    name: str
    writes: tuple[int, ...]
    reads: tuple[int, ...]
    spread: float  # of the settings that are tried
    start: float = 0.0


def _predict(group: str, words: str, start: float) -> Dial:
    return Dial(f"predict {group} {words}", columns(group, words), (), 0.2, start)


def _gain(group: str, words: str, spread: float, axes: tuple[int, ...] = (0,)) -> Dial:
    return Dial(
        f"gain {group} {words} {''.join('xyz'[axis] for axis in axes)}",
        columns(group, words, axes),
        columns(group, words, axes),
        spread,
    )


def _lead(words: str, spread: float) -> Dial:
    return Dial(f"lead {words}", columns("now", words), columns("forecast", words), spread)


def _shift(words: str, axis: int, spread_m: float) -> Dial:
    writes = columns("now", words, [axis])
    return Dial(f"shift {words} {'xyz'[axis]}", writes, _ONE * len(writes), spread_m)


def _urge(error: str, writes: tuple[int, ...], spread: float, start: float = 0.0) -> Dial:
    return Dial(f"small {error} to {SEEN[writes[0]].name}", writes, columns("small", error), spread, start)


DIALS = [
    *(_predict("imu", name, 0.8) for name in ("gyro", "gravity")),
    *(_predict(group, words, 0.3) for group in ("angle", "speed") for words in ("hip knee", "ankle")),
    *(_predict(group, words, 0.8) for group in ("angle", "speed") for words in (WAIST, ARMS)),
    *(_gain("imu", "gyro", 0.1, (axis,)) for axis in range(3)),
    *(_gain("speed", words, 0.12) for words in ("hip knee", "ankle", WAIST, "shoulder", "elbow wrist")),
    _gain("now", "velocity", 0.06, (0, 1)),
    _gain("now", "turning", 0.12, (2,)),
    *(_lead(words, spread) for words, spread in (("velocity turning", 0.25), ("knee ankle", 0.12), (_HANDS, 0.06))),
    _shift("wrist", 2, 0.006),
    *(_shift(words, 0, 0.01) for words in ("head spine", "wrist", "knee ankle")),
    _urge("offset", columns("course", "offset", (0, 1)), 0.0, 0.5),  # not searched: the runtime adds its own boost
    _urge("offset", columns("now", "velocity", (0, 1)), 0.25),
    _urge("heading", columns("course", "heading", (1,)), 0.3, 0.5),
    _urge("heading", columns("now", "turning", (2,)), 1.2),
]
PREDICTED = tuple(column for dial in DIALS if not dial.reads for column in dial.writes)


class Dials:
    def __init__(self, actor: Actor) -> None:
        device, self._mean, self._spread = actor.mean.device, actor.mean, actor.spread
        links = [(k, *pair) for k, d in enumerate(DIALS) if d.reads for pair in zip(d.writes, d.reads, strict=True)]
        self._links, self._writes, self._reads = torch.tensor(links, device=device).T
        self._predicted = torch.tensor(PREDICTED, device=device)
        predictors = [k for k, dial in enumerate(DIALS) if not dial.reads for _ in dial.writes]
        self._predictors = torch.tensor(predictors, device=device)
        self.predictor = torch.zeros(len(SEEN) + 1, len(PREDICTED), device=device)  # of the next step's change

    def turn(self, x: Tensor, settings: Tensor) -> Tensor:
        """Standardised inputs, each with its own settings."""
        plain = with_one(x * self._spread + self._mean)[:, self._reads] / self._spread[self._writes]
        turned = x.index_add(1, self._writes, plain * settings[:, self._links])
        return turned.index_add(1, self._predicted, with_one(x) @ self.predictor * settings[:, self._predictors])

    def fold(self, settings: Tensor, weight: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        """The layer that does to inputs as they are what this one does to turned inputs."""
        basis = functional.pad(torch.eye(len(SEEN), device=weight.device), (0, 0, 0, 1))
        turned = self.turn(basis, settings.expand(len(basis), -1))
        return weight @ (turned[:-1] - turned[-1]).T, bias + weight @ turned[-1]
