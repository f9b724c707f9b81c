"""What every stage of training shares: a rollout's storage, optimisers, and the state that a checkpoint keeps."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from teleop.control.model_file import RATE_HZ
from teleop.training import recipe
from teleop.training.motions import Motions
from teleop.training.networks import Mlp, Networks
from teleop.training.task import MEASURES, Task
from teleop.training.team import Team
from teleop.training.tensors import Batch, join

Figures = dict[str, Tensor]


@dataclass(frozen=True)
class Workshop:
    recipe: recipe.Recipe
    networks: Networks
    motions: Motions
    team: Team

    @property
    def batch(self) -> Batch:
        return Batch(self.recipe.envs if self.team.on_gpu else self.recipe.cpu_envs, self.team.device)

    @property
    def step_scale(self) -> float:
        """Fewer robots than the recipe's give noisier gradients, and so take smaller steps."""
        return math.sqrt(min(1, self.batch.count * self.team.size / self.recipe.envs))


class Optimiser:
    """Adam with clipped gradients, averaged over the team. It never waits for the GPU."""

    def __init__(self, parameters: Iterable[nn.Parameter], shop: Workshop) -> None:
        self._parameters, self._team = list(parameters), shop.team
        self._lr_scale = shop.step_scale
        self._adam = torch.optim.Adam(self._parameters, betas=(0.9, 0.99), fused=True)
        self._scaler = torch.amp.GradScaler(enabled=shop.team.on_gpu, init_scale=4096)

    def step(self, losses: Iterable[Tensor], lr: float) -> None:
        self._adam.param_groups[0]["lr"] = lr * self._lr_scale
        self._adam.zero_grad()
        self._scaler.scale(torch.stack(list(losses)).sum()).backward()
        if self._team.size > 1:  # before unscaling, so that all skip the same overflowing steps
            gradients = [p.grad for p in self._parameters if p.grad is not None]
            mean = self._team.mean(torch.cat([gradient.flatten() for gradient in gradients]))
            for gradient, part in zip(gradients, mean.split([g.numel() for g in gradients]), strict=True):
                gradient.copy_(part.view_as(gradient))
        self._scaler.unscale_(self._adam)
        nn.utils.clip_grad_norm_(self._parameters, 1.0)
        self._scaler.step(self._adam)
        self._scaler.update()

    def state(self) -> Figures:
        return {
            f"{k}.{name}": x for k, values in self._adam.state_dict()["state"].items() for name, x in values.items()
        }

    def restore(self, saved: Figures) -> None:
        state: dict[int, Figures] = {}
        for key, value in saved.items():
            index, name = key.split(".")
            state.setdefault(int(index), {})[name] = value
        self._adam.load_state_dict(self._adam.state_dict() | {"state": state})


class Rollout:
    """Tensors of steps × robots. Each is made when it is first stored, and then reused."""

    def __init__(self, horizon: int) -> None:
        self.horizon, self.tensors = horizon, Figures()

    def store(self, step: int, **values: Tensor) -> None:
        for name, value in values.items():
            if name not in self.tensors:
                self.tensors[name] = value.new_zeros(self.horizon, *value.shape)
            self.tensors[name][step].copy_(value)

    def minibatches(self, settings: recipe.Stage) -> Iterator[Figures]:
        flat = {name: values.flatten(0, 1) for name, values in self.tensors.items()}
        some = next(iter(flat.values()))
        for _ in range(settings.epochs):
            for rows in torch.randperm(len(some), device=some.device).tensor_split(settings.minibatches):
                yield {name: values[rows] for name, values in flat.items()}


class Stage:
    trains: tuple[str, ...]

    def __init__(self, shop: Workshop) -> None:
        self.shop, self.networks, self.team = shop, shop.networks, shop.team
        self.rollout, self.iteration = Rollout(shop.recipe.horizon), 0
        self.optimisers: dict[str, Optimiser] = {}
        self._totals = torch.zeros(2 + len(MEASURES), device=shop.team.device)

    def iterate(self, done: float) -> Figures:
        """One rollout, and learning from it. `done` is the share of the budget that is spent."""
        raise NotImplementedError

    def state(self) -> Figures:
        return {f"{name}.{k}": x for name, optimiser in self.optimisers.items() for k, x in optimiser.state().items()}

    def restore(self, saved: Figures) -> None:
        for name, optimiser in self.optimisers.items():
            optimiser.restore(under(name, saved))

    def compact(self, x: Tensor) -> Tensor:
        """For storing what a network will take in half precision anyway."""
        return x.half() if self.team.on_gpu else x

    def adapt(self, network: Mlp, x: Tensor, count: int) -> None:
        """`count` batches came before this one."""
        mean, mean_square = self.team.mean(torch.stack([x.mean(0), x.square().mean(0)]))
        network.adapt(mean, mean_square, max(1 / (count + 1), 0.02))

    def act(self, task: Task, target_rad: Tensor) -> None:
        task.step(target_rad)
        self._totals += join(task.reward, task.fell, task.measures).mean(0)

    def outcome(self, task: Task) -> Figures:
        """Of the rollout that has just ended."""
        task.sampler.update()
        reward, falls, *measures = self._totals / self.rollout.horizon
        self._totals.zero_()
        return {"reward": reward, "falls_a_minute": falls * 60 * RATE_HZ} | dict(zip(MEASURES, measures, strict=True))


def under(prefix: str, values: Figures) -> Figures:
    return {name.removeprefix(f"{prefix}."): x for name, x in values.items() if name.startswith(f"{prefix}.")}
