"""Proximal policy optimisation, of the teacher and then of the student."""

import copy
import math

import torch
from torch import Tensor
from torch.nn import functional

from teleop.training import recipe
from teleop.training.networks import JOINTS, Policy, head_losses
from teleop.training.privileged import Privileged
from teleop.training.stage import Figures, Optimiser, Stage, Workshop, under
from teleop.training.task import Task
from teleop.training.tensors import Rows, constant

_REWARD_SCALE = 0.005  # brings returns near 1
_ADAPTING_ITERATIONS = 150
_LEAST_LOG_STD, _LEAST_LR, _MOST_CRITIC_LR = -2.8, 1e-6, 5e-4
_ARM_JOINTS = 14


def advantages(rewards: Tensor, values: Tensor, fell: Tensor, ended: Tensor, gamma: float, gae: float) -> Tensor:
    """`values` has one more step. An episode that ended without a fall is worth what it was a step before."""
    going_on = gamma * ~(fell | ended)
    result = rewards + gamma * ended * values[:-1] + going_on * values[1:] - values[:-1]
    for step in reversed(range(len(result) - 1)):
        result[step] += gae * going_on[step] * result[step + 1]
    return result


class Ppo(Stage):
    def __init__(self, shop: Workshop, settings: recipe.Ppo, policy: Policy, *, student: bool) -> None:
        super().__init__(shop)
        self._ppo, self._policy, self._critic = settings, policy, shop.networks.critic
        self.task = Task(shop.motions, shop.recipe, shop.batch, student=student)
        self.optimisers["policy"] = Optimiser(policy.parameters(), shop)
        self.optimisers["critic"] = Optimiser(self._critic.parameters(), shop)
        self._lr = settings.first_lr
        new = [name for name in self.trains if name not in self.networks.trained]
        self._adapting = [getattr(self.networks, name) for name in new]
        self._waiting = settings.critic_warm_up if new == ["critic"] else 0

    def observe(self) -> Figures:
        """The policy's standardised input `x`, the pose `base_rad` that it acts from, and whatever `evaluate` needs."""
        raise NotImplementedError

    def evaluate(self, samples: Figures) -> tuple[Tensor, Figures, Figures]:
        """The mean actions, more losses, and figures to show."""
        raise NotImplementedError

    def iterate(self, done: float) -> Figures:
        settings, learning = self._ppo, self.iteration >= self._waiting
        first, last = settings.std
        self._policy.log_std.data.clamp_(_LEAST_LOG_STD, math.log(first + done * (last - first)))
        with torch.no_grad(), self.team.autocast():
            self.collect()
        first, last = settings.lr
        ceiling, figures = first * (last / first) ** done, self.outcome(self.task)
        self._lr = min(self._lr, ceiling)
        for samples in self.rollout.minibatches(settings):
            with self.team.autocast():
                loss = functional.mse_loss(self._critic(samples["seen"]), samples["return"])
            self.optimisers["critic"].step(
                [10 * loss], min(2 * ceiling, _MOST_CRITIC_LR) if learning else _MOST_CRITIC_LR
            )
            figures |= {"value_loss": loss.detach()} | (self._improve(samples) if learning else {})
        if learning:
            kl = self.team.mean(figures["kl"].clone()).item() / (settings.kl * self.shop.step_scale)
            self._lr = max(_LEAST_LR, self._lr * (0.5 if kl > 2 else 0.85 if kl > 1.2 else 1.1 if kl < 0.8 else 1))
        return figures | {"std": self._policy.log_std.detach().exp().mean(), "lr": loss.new_full((), self._lr)}

    def collect(self) -> None:
        task, rollout, policy, critic = self.task, self.rollout, self._policy, self._critic
        if self.iteration < (self._waiting // 2 or _ADAPTING_ITERATIONS):
            for network in self._adapting:
                self.adapt(network, task.privileged, self.iteration)
        self._std = policy.log_std.exp()
        for step in range(rollout.horizon):
            samples, noise = self.observe(), task.batch.normal(JOINTS)
            mean = policy(samples["x"])[0]
            action, likelihood = mean + self._std * noise, (-0.5 * noise.square() - policy.log_std).sum(1)
            seen = self.compact(critic.standardise(task.privileged))
            self.act(task, samples["base_rad"] + policy.scale_rad * action)
            rollout.store(step, **samples, mean=mean, action=action, likelihood=likelihood, seen=seen)
            rollout.store(step, reward=task.reward * _REWARD_SCALE, fell=task.fell, ended=task.ended)
        stored = rollout.tensors
        values = torch.stack([critic(seen) for seen in (*stored["seen"], critic.standardise(task.privileged))])
        gain = advantages(stored["reward"], values, stored["fell"], stored["ended"], self._ppo.gamma, self._ppo.gae)
        stored["return"], stored["advantage"] = gain + values[:-1], (gain - gain.mean()) / (gain.std() + 1e-8)

    def _improve(self, samples: Figures) -> Figures:
        settings, log_std, robots = self._ppo, self._policy.log_std, self.task.robots
        with self.team.autocast():
            mean, losses, figures = self.evaluate(samples)
        likelihood = (-0.5 * ((samples["action"] - mean) / log_std.exp()).square() - log_std).sum(1)
        ratio, gain = (likelihood - samples["likelihood"]).clamp(-5, 5).exp(), samples["advantage"]
        surrogate = -(ratio * gain).minimum(ratio.clamp(1 - settings.clip, 1 + settings.clip) * gain).mean()
        if settings.bound:
            wanted_rad = robots.default_rad + samples["base_rad"] + self._policy.scale_rad * mean
            beyond = (wanted_rad - wanted_rad.clamp(*robots.target_range_rad)) / self._policy.scale_rad
            losses["bound"] = settings.bound * beyond.square().sum(1).mean()
        self.optimisers["policy"].step([surrogate, -settings.entropy * log_std.sum(), *losses.values()], self._lr)
        kl = 0.5 * ((mean - samples["mean"]) / self._std).square().sum(1).mean()
        return {name: value.detach() for name, value in (losses | figures | {"kl": kl}).items()}

    def state(self) -> Figures:
        sampler = self.task.sampler
        return super().state() | {"lr": torch.tensor(self._lr), "visits": sampler.visits, "falls": sampler.falls}

    def restore(self, saved: Figures) -> None:
        super().restore(saved)
        self._lr = saved["lr"].item()
        self.task.sampler.visits.copy_(saved["visits"])
        self.task.sampler.falls.copy_(saved["falls"])


class TeacherPpo(Ppo):
    trains = ("teacher", "critic")

    def __init__(self, shop: Workshop, settings: recipe.TeacherPpo) -> None:
        super().__init__(shop, settings, shop.networks.teacher, student=False)
        self._balance = settings.balance

    def observe(self) -> Figures:
        privileged = self.task.privileged
        x = self.compact(self.networks.teacher.standardise(privileged))
        return {"x": x, "base_rad": Rows(Privileged, privileged).next_joint_rad.clone()}

    def evaluate(self, samples: Figures) -> tuple[Tensor, Figures, Figures]:
        mean, routing = self.networks.teacher(samples["x"])
        return mean, {"balance": self._balance * routing.pop("balance")} if routing else {}, routing


class StudentPpo(Ppo):
    """Exploration noise blurs the arms, which earn little from a step, so a guide holds them."""

    trains = ("actor", "critic")

    def __init__(self, shop: Workshop, settings: recipe.StudentPpo) -> None:
        super().__init__(shop, settings, shop.networks.actor, student=True)
        self._heads, guidance = settings.heads, settings.guidance
        weights = (guidance.legs,) * (JOINTS - _ARM_JOINTS) + (guidance.arms,) * _ARM_JOINTS
        self._guidance = constant(weights, shop.team.device)
        self._first_actor = None if "teacher" in self.networks.trained else copy.deepcopy(self.networks.actor)

    def observe(self) -> Figures:
        task, actor = self.task, self.networks.actor
        x = self.compact(actor.standardise(actor.see(self.networks.prior, task.inputs)))
        if self._first_actor:
            guide = self._first_actor(x)[0]
        else:
            guide = self.networks.teacher.target_rad(task.privileged) / actor.scale_rad
        return {"x": x, "base_rad": task.batch.zeros(1), "guide": guide, "truth": task.truth.clone()}

    def evaluate(self, samples: Figures) -> tuple[Tensor, Figures, Figures]:
        mean, heads = self.networks.actor(samples["x"])
        guidance = self._guidance * functional.huber_loss(mean, samples["guide"], reduction="none", delta=0.3)
        return mean, {"guidance": guidance.sum(1).mean()} | head_losses(heads, samples["truth"], self._heads), {}

    def state(self) -> Figures:
        return super().state() | (self._first_actor.state_dict(prefix="guide.") if self._first_actor else {})

    def restore(self, saved: Figures) -> None:
        super().restore(saved)
        if self._first_actor:
            self._first_actor.load_state_dict(under("guide", saved))
