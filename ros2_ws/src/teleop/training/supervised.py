"""Supervised stages: what they share, the prior from motion alone, and the actor from the teacher."""

import torch
from torch.nn import functional

from teleop.training import recipe
from teleop.training.motions import Sampler
from teleop.training.networks import JOINTS, head_losses
from teleop.training.playhead import Playhead
from teleop.training.prior import lagged
from teleop.training.rig import Rig
from teleop.training.stage import Figures, Optimiser, Stage, Workshop
from teleop.training.task import Task
from teleop.training.tensors import Graphed

_LEAST_TEMPERATURE, _RAMP_STEPS = 0.02, 100
_TEACHER_DRIVES, _ADAPTING_ITERATIONS = 2, 6  # the first iterations of a new actor
_ACTION_NOISE = 0.1


class Supervised(Stage):
    def __init__(self, shop: Workshop, settings: recipe.Stage) -> None:
        super().__init__(shop)
        self._stage, self._steps = settings, 0
        self._warm = self.trains[0] in self.networks.trained
        modules = [getattr(self.networks, name) for name in self.trains]
        self.optimisers["all"] = Optimiser((p for module in modules for p in module.parameters()), shop)

    def collect(self) -> Figures:
        raise NotImplementedError

    def losses(self, samples: Figures, done: float) -> Figures:
        raise NotImplementedError

    def iterate(self, done: float) -> Figures:
        with torch.no_grad(), self.team.autocast():
            figures = self.collect()
        first, last = self._stage.lr
        lr = (first + done * (last - first)) * (self.shop.recipe.warm_lr_scale if self._warm else 1)
        for samples in self.rollout.minibatches(self._stage):
            with self.team.autocast():
                losses = self.losses(samples, done)
            self._steps += 1
            self.optimisers["all"].step(losses.values(), lr * min(1, self._steps / _RAMP_STEPS))
        if "prior" in self.trains:
            figures |= self.networks.prior.health(samples["descriptors"], samples["mask"], samples["clean"])
        return figures | {name: loss.detach() for name, loss in losses.items()}

    def store_operator(self, step: int, rig: Rig) -> None:
        self.rollout.store(step, descriptors=lagged(rig.history), mask=rig.mask, clean=rig.truth)

    def prior_losses(self, samples: Figures, done: float) -> Figures:
        """The codes cool from random to certain. Those of a trained prior stay certain."""
        temperature = max(0 if "prior" in self.networks.trained else 1 - 1.3 * done, _LEAST_TEMPERATURE)
        return self.networks.prior.losses(samples["descriptors"], samples["mask"], samples["clean"], temperature)


class OperatorsOnly(Supervised):
    """A stage with no physics. `tick` moves its operators on."""

    def __init__(self, shop: Workshop, settings: recipe.Stage) -> None:
        super().__init__(shop, settings)
        batch, operator = shop.batch, shop.recipe.operator
        self._sampler = Sampler(shop.motions, adaptive_share=0)
        self.playhead, self.rig = Playhead(shop.motions, operator, batch), Rig(operator, batch, shop.recipe.horizon)
        self.tick = Graphed(self._advance, shop.recipe.cuda_graphs and shop.team.on_gpu)

    def _advance(self) -> None:
        self.playhead.advance()
        batch = self.shop.batch
        over = self.playhead.ended | batch.chance(0.01)  # short episodes show more rigs
        self.playhead.restart(over, self._sampler.draw(batch))
        self.rig.restart(over)
        self.rig.observe(self.playhead)


class PriorStage(OperatorsOnly):
    trains = ("prior",)

    def collect(self) -> Figures:
        for step in range(self.rollout.horizon):
            self.tick()
            self.store_operator(step, self.rig)
        return {}

    def losses(self, samples: Figures, done: float) -> Figures:
        return self.prior_losses(samples, done)


class Distillation(Supervised):
    """DAgger: the student drives, and the teacher says what it would have done."""

    def __init__(self, shop: Workshop, settings: recipe.Distil) -> None:
        self.trains = ("actor", "prior") if settings.codebook else ("actor",)
        super().__init__(shop, settings)
        self._settings, self.task = settings, Task(shop.motions, shop.recipe, shop.batch, student=True)

    def collect(self) -> Figures:
        task, actor, horizon = self.task, self.networks.actor, self.rollout.horizon
        error_rad = task.batch.zeros(JOINTS)
        for step in range(horizon):
            x = actor.see(self.networks.prior, task.inputs)
            if not self._warm and self.iteration < _ADAPTING_ITERATIONS:
                self.adapt(actor, x, self.iteration * horizon + step)
            x = self.compact(actor.standardise(x))
            action, label = actor(x)[0], self.networks.teacher.target_rad(task.privileged) / actor.scale_rad
            error_rad += actor.scale_rad * (action - label).abs()
            self.rollout.store(step, x=x, label=label, truth=task.truth)
            if self._settings.codebook:
                self.store_operator(step, task.rig)
            action = label if not self._warm and self.iteration < _TEACHER_DRIVES else action
            self.act(task, actor.scale_rad * (action + _ACTION_NOISE * task.batch.normal(JOINTS)))
        return self.outcome(task) | {"action_error_rad": error_rad.mean() / horizon}

    def losses(self, samples: Figures, done: float) -> Figures:
        settings, (action, heads) = self._settings, self.networks.actor(samples["x"])
        losses = {"imitation": functional.huber_loss(action, samples["label"], delta=settings.huber)}
        if settings.codebook:
            losses |= {name: settings.codebook * loss for name, loss in self.prior_losses(samples, done).items()}
        return losses | head_losses(heads, samples["truth"], settings.heads)
