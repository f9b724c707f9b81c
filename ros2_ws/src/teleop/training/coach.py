"""Improves a trained student on a CPU, by changing only what a few million samples can settle.

Gradient steps on all its weights do harm at that budget. Here a linear model of the robot lets it act on the state a
tick ahead, least squares propose changes to its last layer, and an evolution strategy sets how much of each to take,
along with the gains in `dials.py`.
"""

import torch
from torch import Tensor
from torch.nn import functional

from teleop.training import recipe
from teleop.training.dials import DIALS, PREDICTED, Dials
from teleop.training.lessons import LESSONS, SETTLING_TICKS, Lessons
from teleop.training.networks import JOINTS
from teleop.training.regression import Regression
from teleop.training.stage import Figures, Stage, Workshop
from teleop.training.task import Task
from teleop.training.tensors import Twins

_MODELLED_DELAY_STEPS = 6  # with a delay over a tick, the next state is already decided
_PROBING_NOISE = 0.07


class Coaching(Stage):
    """An iteration is one trial of each robot. Twins meet the same luck, with opposite changes."""

    trains = ("actor",)

    def __init__(self, shop: Workshop, settings: recipe.Coach) -> None:
        super().__init__(shop)
        actor, device = self.networks.actor, shop.team.device
        self._settings, self._batch = settings, Twins(shop.batch.count, device)
        self._turns = torch.tensor([0.0 if actor.coached else dial.start for dial in DIALS], device=device)
        actor.prepare_for_coaching()
        self._dials, self._lessons = Dials(actor), Lessons(self.networks, shop.team)
        self._first_layer = {name: values.clone() for name, values in actor.body[0].state_dict().items()}
        self._spreads = torch.tensor([dial.spread for dial in DIALS] + [each.spread for each in LESSONS], device=device)

    @torch.no_grad()
    def iterate(self, done: float) -> Figures:
        task, (first, last) = Task(self.shop.motions, self.shop.recipe, self._batch, student=True), self._settings.step
        if self.iteration == 0:
            self._model_the_robot(task)
        else:
            self._search(task, first + done * (last - first))
        weight, bias = self._dials.fold(self._turns, **self._first_layer)
        self.networks.actor.body[0].load_state_dict({"weight": weight, "bias": bias})
        return self.outcome(task) | {dial.name: value for dial, value in zip(DIALS, self._turns, strict=True)}

    def _model_the_robot(self, task: Task) -> None:
        actor, x = self.networks.actor, self._see(task)
        regression = Regression(x.shape[1], len(PREDICTED), self.team)
        for _ in range(self.rollout.horizon):
            task.robots.delay_steps.fill_(min(_MODELLED_DELAY_STEPS, task.robots.longest_delay_steps))
            self.act(task, actor.scale_rad * (actor(x)[0] + _PROBING_NOISE * task.batch.normal(JOINTS)))
            x, before = self._see(task), x
            regression.add(before, (x - before)[:, PREDICTED], task.playhead.age > SETTLING_TICKS)
        self._dials.predictor.copy_(regression.solve(self._settings.ridge))

    def _search(self, task: Task, step: float) -> None:
        half = torch.randn(task.batch.count // 2, len(self._spreads), device=self.team.device).sign()
        returns = self._try(task, *(torch.cat([half, -half]) * self._spreads).tensor_split([len(DIALS)], 1))
        lead = torch.tanh(torch.sub(*returns.chunk(2)) / self._settings.decisive)
        turns, shares = (step * self._spreads * self.team.mean(lead @ half / len(half))).tensor_split([len(DIALS)])
        self._turns += turns
        self._lessons.take(shares)
        self._lessons.revise(self._settings.ridge, max(1 / self.iteration, 0.3))

    def _try(self, task: Task, turns: Tensor, shares: Tensor) -> Tensor:
        """Each robot's mean reward, with nothing after a fall."""
        actor, playing, returns = self.networks.actor, ~task.fell, task.batch.zeros()
        for _ in range(self.rollout.horizon):
            x = self._dials.turn(self._see(task), self._turns + turns)
            features = actor.body[1:](functional.linear(x, **self._first_layer))
            action = actor.head(features)[:, :JOINTS]
            self._lessons.watch(task, features, action)
            self.act(task, actor.scale_rad * (action + self._lessons.effect(features, shares)))
            returns += playing * task.reward
            playing = playing & ~task.fell
        return returns / self.rollout.horizon

    def _see(self, task: Task) -> Tensor:
        return self.networks.actor.standardise(self.networks.actor.see(self.networks.prior, task.inputs))

    def state(self) -> Figures:
        found = {"turns": self._turns, "predictor": self._dials.predictor, "advice": self._lessons.advice}
        return self._first_layer | found

    def restore(self, saved: Figures) -> None:
        for name, values in self.state().items():
            values.copy_(saved[name])
