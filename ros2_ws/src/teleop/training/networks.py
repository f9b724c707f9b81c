"""The teacher, the critic, and the student's actor and aim."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from msgspec.structs import asdict
from torch import Tensor, nn
from torch.nn import functional

from teleop.robot import g1
from teleop.training import recipe
from teleop.training.graph import HALVING_JITTER, MOST_PULL_RAD, action_scale_rad
from teleop.training.prior import Inputs, Prior
from teleop.training.privileged import Privileged, Truth
from teleop.training.seen import AIM_SEES, ARM_JOINTS, ARM_STATE, COURSE, PROPRIO_LAGS, SEEN, SMALL, URGES, columns
from teleop.training.tensors import Rows, constant, join

JOINTS = g1.JOINT_COUNT
_RIG = slice(Privileged.fields["rig"].start, Privileged.fields["rig"].stop)
_GAP, _PADDING = len(columns("unused", "gap")), len(columns("unused", "padding"))
_DEFAULT_ARMS_RAD = tuple(g1.DEFAULT_POSE_RAD[ARM_JOINTS].tolist())
# More makes an arm ring when commands are late. Light joints bear the least damping.
_PULL, _DAMPING_S = 1.0, (0.025, 0.025, 0.015, 0.025, 0.005, 0.005, 0.005)


class Mlp(nn.Module):
    """Standardised inputs, SiLU layers in the ambient precision, and a last layer in single precision."""

    mean: Tensor
    var: Tensor

    def __init__(self, inputs: int, widths: Sequence[int], outputs: int) -> None:
        super().__init__()
        layers = [nn.Linear(*sizes) for sizes in pairwise([inputs, *widths])]
        for layer in layers:
            nn.init.normal_(layer.weight, std=0.8 * math.sqrt(2 / layer.in_features))
        self.body = nn.Sequential(*(module for layer in layers for module in (layer, nn.SiLU())))
        self.head = nn.Linear(widths[-1], outputs)
        self.head.weight.data *= 0.05
        self.head.bias.data.zero_()
        self.register_buffer("mean", torch.zeros(inputs))
        self.register_buffer("var", torch.ones(inputs))

    def adapt(self, mean: Tensor, mean_square: Tensor, rate: float) -> None:
        """Moves the standardisation toward the moments of a batch."""
        blended = (self.var + self.mean.square()).lerp(mean_square, rate)
        self.mean.lerp_(mean, rate)
        self.var.copy_((blended - self.mean.square()).clamp(min=0))

    @property
    def spread(self) -> Tensor:
        return (self.var + 1e-3).sqrt()

    def standardise(self, x: Tensor) -> Tensor:
        return ((x - self.mean) / self.spread).clamp(-8, 8)

    def read_out(self, features: Tensor) -> Tensor:
        with torch.autocast(features.device.type, enabled=False):
            return self.head(features.float())


class Critic(Mlp):
    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__(Privileged.size, widths, 8)

    def adapt(self, mean: Tensor, mean_square: Tensor, rate: float) -> None:
        super().adapt(mean, mean_square, rate)
        self.var[_RIG].fill_(0.25)  # a teacher's rig never varies, but the critic goes on to judge the student

    def forward(self, x: Tensor) -> Tensor:
        return self.read_out(self.body(x))[:, 0]


class Policy(Mlp):
    """Its outputs are the actions, then an estimate of the velocity."""

    scale_rad: Tensor

    def __init__(self, inputs: int, widths: Sequence[int], least_action_rad: float, std: float) -> None:
        super().__init__(inputs, widths, JOINTS + 3)
        self.log_std = nn.Parameter(torch.full((JOINTS,), math.log(std)))
        self.register_buffer("scale_rad", torch.tensor(action_scale_rad(least_action_rad)).float(), persistent=False)


class Teacher(Policy):
    """A mixture of experts. The last hidden layer holds the shared expert and then the others, side by side.

    Routing is sparse, but every expert is computed: at this size one large product beats gathering rows on a GPU.
    """

    def __init__(self, settings: recipe.Teacher) -> None:
        *early, last = settings.widths
        super().__init__(Privileged.size, [*early, last * (1 + settings.experts)], settings.least_action_rad, 0.55)
        self.settings = settings
        self.router = nn.Linear([Privileged.size, *early][-1], settings.experts) if settings.experts else None

    def standardise(self, x: Tensor) -> Tensor:
        x = super().standardise(x)
        x[:, _RIG].zero_()
        return x

    def forward(self, x: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        """Actions, and figures of the routing: Switch's load-balancing loss, and the busiest expert's share."""
        x = self.body[:-2](x)
        features = self.body[-2:](x)
        if self.router is None:
            return self.read_out(features)[:, :JOINTS], {}
        chances = self.router(x).float().softmax(1)
        best, chosen = chances.topk(self.settings.active, 1)
        gates = torch.zeros_like(chances).scatter(1, chosen, best / best.sum(1, keepdim=True))
        load = (gates > 0).float().mean(0) / self.settings.active
        gates = functional.pad(gates, (1, 0), value=1).to(features.dtype)
        features = (features.unflatten(1, (gates.shape[1], -1)) * gates[..., None]).flatten(1)
        routing = {"balance": len(load) * (load * chances.mean(0)).sum(), "top_expert": load.amax()}
        return self.read_out(features)[:, :JOINTS], routing

    def target_rad(self, privileged: Tensor) -> Tensor:
        """Less the default pose."""
        return Rows(Privileged, privileged).next_joint_rad + self.scale_rad * self(self.standardise(privileged))[0]


class Actor(Policy):
    coached: Tensor  # 0 or 1

    def __init__(self, settings: recipe.Actor) -> None:
        super().__init__(len(SEEN), settings.widths, settings.least_action_rad, 0.2)
        self.settings = settings
        self.auxiliary = nn.Linear(settings.widths[-1], Truth.size - 3)
        self.register_buffer("coached", torch.zeros(()))

    @torch.no_grad()
    def prepare_for_coaching(self) -> None:
        """Turns on the inputs that repeat small errors of place and heading, with no weight as yet."""
        if not self.coached:
            self.coached.fill_(1)
            self.body.get_parameter("0.weight")[:, URGES] = 0
            self.mean[list(URGES)], self.var[list(URGES)] = 0, (SMALL / 2) ** 2

    def see(self, prior: Prior, inputs: Inputs) -> Tensor:
        """Its input, not yet standardised."""
        command = join(prior.command(inputs, self.settings.frame)[0], inputs.offset, inputs.mask)
        proprioception = inputs.proprioception[:, constant(PROPRIO_LAGS, command.device)].flatten(1)
        small = self.coached * command[:, constant(COURSE, command.device)].clamp(-SMALL, SMALL)
        return join(functional.pad(command, (0, _GAP)), proprioception, functional.pad(small, (0, _PADDING)))

    def forward(self, x: Tensor) -> tuple[Tensor, Rows]:
        """Actions, and the five auxiliary heads."""
        features = self.body(x)
        out = self.read_out(features)
        return out[:, :JOINTS], Rows(Truth, torch.cat([out[:, JOINTS:], self.auxiliary(features).float()], 1))


class Aim(Mlp):
    """Where the arms should be and how fast they should turn, and a pull toward that for the actor's targets."""

    gains: Tensor  # of the pull: on each angle's error, then on each speed's in seconds

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__(len(AIM_SEES), widths, len(ARM_STATE))
        self.register_buffer("gains", torch.tensor([_PULL] * 2 * len(_DAMPING_S) + [*_DAMPING_S] * 2))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """From the AIM_SEES of what the actor sees: angles and speeds."""
        angles_rad, speeds_rad_s = self._wanted(x).chunk(2, 1)
        return angles_rad + constant(_DEFAULT_ARMS_RAD, x.device), speeds_rad_s

    def pull_rad(self, seen: Tensor, jitter: Tensor) -> Tensor:
        """It gives way to the actor when the operator's points are noisy, since it would pass the noise on."""
        x, arms = (seen[:, constant(part, seen.device)] for part in (AIM_SEES, ARM_STATE))
        pull_rad = torch.add(*(self.gains * (self._wanted(x) - arms)).chunk(2, 1))
        pull_rad = pull_rad.clamp(-MOST_PULL_RAD, MOST_PULL_RAD) / (1 + jitter[:, None] / HALVING_JITTER)
        return functional.pad(pull_rad, (ARM_JOINTS.start, 0))

    def _wanted(self, x: Tensor) -> Tensor:
        return self.read_out(self.body((x - self.mean) / self.spread))


def head_losses(guess: Rows, truth: Tensor, weights: recipe.Heads) -> dict[str, Tensor]:
    """Weighted: cross-entropy for contact, and for the rest the squared error over the batch's variance."""
    losses = {}
    for name, weight in asdict(weights).items():
        if not weight:
            continue
        guessed, answer = getattr(guess, name), getattr(Rows(Truth, truth), name).float()
        variance = answer.var(0) + 1e-2
        if name == "contact":
            loss = functional.binary_cross_entropy_with_logits(guessed, answer)
        elif name == "velocity":  # the model file gives it, so it keeps its unit
            loss = functional.mse_loss(guessed, answer) / variance.mean()
        else:
            loss = functional.mse_loss(guessed, (answer - answer.mean(0)) * variance.rsqrt())
        losses[name] = weight * loss
    return losses


class Networks(nn.Module):
    """All of a run's networks, and the names of those that have been trained."""

    def __init__(self, settings: recipe.Networks) -> None:
        super().__init__()
        self.teacher, self.critic = Teacher(settings.teacher), Critic(settings.critic)
        self.prior, self.actor = Prior(settings.prior), Actor(settings.actor)
        self.aim = Aim(settings.aim)
        self.trained: set[str] = set()

    def student_rad(self, inputs: Inputs) -> tuple[Tensor, Rows]:
        """The targets less the default pose, and the actor's auxiliary heads."""
        seen = self.actor.see(self.prior, inputs)
        action, heads = self.actor(self.actor.standardise(seen))
        moved_rad = self.actor.scale_rad * action
        if "aim" in self.trained:
            moved_rad = moved_rad + self.aim.pull_rad(seen, self.prior.jitter(inputs.descriptors, inputs.mask))
        return moved_rad, heads
