"""The motion prior: a factorised codebook that completes and denoises a descriptor, and the command made from it."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from teleop.control.model_file import INPUTS, ROW
from teleop.human.descriptor_layout import HANDS, HEIGHT, POINTS_AT, SIZE
from teleop.human.skeleton import HIPS, POINTS
from teleop.training import recipe
from teleop.training.graph import HUMAN_LAGS
from teleop.training.tensors import constant, join

PROPRIO_SIZE = sum(ROW.values()) - SIZE
_MASK = INPUTS["mask"][0]
# A descriptor's typical values and spreads. Inputs and losses are measured from the first, in the second.
_POINT_HEIGHTS_M = (1.2, 0.8, 0.9, 0.66, 0.66, 0.37, 0.37, 0.08, 0.08, 0.9, 0.9, 0.8, 0.8)
_CENTRE = [1, 0, 0, 0, 1, 0, 0.66, *[0] * 6, *(x for z in _POINT_HEIGHTS_M for x in (0, 0, z)), *[0] * 12]
_UNIT = [0.3] * 6 + [0.1] + [0.4] * 3 + [1.5] * 3 + [0.12] * 3 * len(POINTS) + [0.5] * 12


class Inputs(NamedTuple):
    """The model file's inputs, with its history in two parts."""

    proprioception: Tensor
    descriptors: Tensor
    mask: Tensor
    heading: Tensor
    offset: Tensor

    def flattened(self) -> Tensor:
        return join(torch.cat([self.proprioception, self.descriptors], 2), self.mask, self.heading, self.offset)


class Estimate(NamedTuple):
    """Descriptors are in standard units."""

    logits: Tensor
    code: Tensor
    prototype: Tensor
    recovered: Tensor
    forecast: Tensor


def lagged(descriptors: Tensor) -> Tensor:
    """The rows of a history that the estimator sees."""
    return descriptors[:, constant(HUMAN_LAGS, descriptors.device)]


class Prior(nn.Module):
    unit: Tensor
    centre: Tensor

    def __init__(self, settings: recipe.Prior) -> None:
        super().__init__()
        self.settings, width, codes = settings, settings.width, settings.channels * settings.entries

        def two_layers(inputs: int) -> nn.Module:
            activation = nn.Sequential(nn.SiLU(), nn.Dropout(settings.dropout))
            return nn.Sequential(nn.Linear(inputs, width), activation, nn.Linear(width, width), activation)

        self.encoder = nn.Sequential(two_layers(SIZE), nn.Linear(width, codes))
        self.estimator, self.logits = two_layers(SIZE * len(HUMAN_LAGS) + _MASK + 2), nn.Linear(width, codes)
        self.extras = nn.Linear(width, 2 * SIZE)  # the gate, then the forecast
        self.decoder = nn.Sequential(nn.Linear(codes, width, bias=False), nn.SiLU(), nn.Linear(width, SIZE))
        self.register_buffer("unit", torch.tensor(_UNIT))
        self.register_buffer("centre", torch.tensor(_CENTRE))
        self.eval()

    def quantise(self, logits: Tensor, temperature: float) -> Tensor:
        """One entry in each channel. While training: straight-through Gumbel-Softmax."""
        if not self.settings.codebook:
            return functional.silu(logits)
        logits = logits.unflatten(1, (self.settings.channels, -1))
        if not temperature:
            return torch.zeros_like(logits).scatter_(-1, logits.argmax(-1, keepdim=True), 1).flatten(1)
        gumbel = -torch.empty_like(logits, dtype=torch.float32).exponential_().clamp(min=1e-9).log()
        soft = (logits + temperature * gumbel).softmax(-1)
        hard = torch.zeros_like(soft).scatter_(-1, soft.argmax(-1, keepdim=True), 1)
        return (hard + (soft - soft.detach())).flatten(1)

    def jitter(self, descriptors: Tensor, mask: Tensor) -> Tensor:
        """The mean curvature in time of the key points that are seen: about 16 for each metre of noise."""
        curvature = (descriptors[:, 0] - 2 * descriptors[:, 1] + descriptors[:, 2]) / self.unit
        return (curvature[:, POINTS_AT:HANDS].abs() * _seen(mask)).sum(1) / _seen(mask).sum(1)

    def estimate(self, descriptors: Tensor, mask: Tensor, temperature: float = 0.0) -> Estimate:
        """`descriptors` are `lagged`."""
        settings, visible = self.settings, functional.pad(_seen(mask), (POINTS_AT, SIZE - HANDS), value=1)
        x = (descriptors - self.centre) / self.unit * visible[:, None]
        now = x[:, 0]
        x = x if settings.history else now[:, None].expand_as(x)
        jitter = self.jitter(descriptors, mask) * settings.history
        features = self.estimator(join(now, 2 * (x[:, 1:] - now[:, None]), mask, jitter, (jitter + 0.02).log() / 2))
        logits, (gate, forecast) = self.logits(features), self.extras(features).float().chunk(2, 1)
        code = self.quantise(logits, temperature)
        prototype = self.decoder(code).float()
        recovered = prototype.detach().lerp(now, gate.sigmoid() * visible * settings.gate)
        return Estimate(logits, code, prototype, recovered, forecast * settings.forecast)

    def losses(self, descriptors: Tensor, mask: Tensor, truth: Tensor, temperature: float) -> dict[str, Tensor]:
        """`truth` is the clean descriptor now and at the forecast's time."""
        settings, robust = self.settings, self.settings.objective == "robust"
        clean, future = ((truth - self.centre) / self.unit).unbind(1)

        def distance(guess: Tensor, answer: Tensor) -> Tensor:
            return functional.smooth_l1_loss(guess, answer, beta=0.1) if robust else functional.mse_loss(guess, answer)

        self.train()
        estimate, losses = self.estimate(descriptors, mask, temperature), {}
        if settings.codebook:
            logits = self.encoder(clean)
            code = self.quantise(logits, temperature)
            losses["reconstruction"] = distance(self.decoder(code).float(), clean)
            if robust:
                entries = logits.view(-1, settings.entries).argmax(1)
                losses["match"] = 0.01 * functional.cross_entropy(estimate.logits.view(len(entries), -1), entries)
            else:
                losses["match"] = (estimate.code - code.detach()).square().sum(1).mean() / SIZE
        self.eval()
        if robust or not settings.codebook:
            losses["prototype"] = distance(estimate.prototype, clean)
        if settings.gate:
            losses["recovered"] = distance(estimate.recovered, clean)
        if settings.forecast:
            losses["forecast"] = distance(estimate.forecast, future - clean)
        return losses

    @torch.no_grad()
    def health(self, descriptors: Tensor, mask: Tensor, truth: Tensor) -> dict[str, Tensor]:
        """The key points' error and the use of the codes: the commonest entry's share, and the share never chosen."""
        estimate = self.estimate(descriptors, mask)
        miss_m = (estimate.recovered * self.unit + self.centre - truth[:, 0])[:, POINTS_AT:HANDS]
        figures = {"point_m": miss_m.unflatten(1, (-1, 3)).norm(dim=2).mean()}
        if self.settings.codebook:
            use = estimate.code.float().mean(0).view(self.settings.channels, -1)
            figures |= {"top_code": use.amax(1).mean(), "dead_codes": (use == 0).float().mean()}
        return figures

    def command(self, inputs: Inputs, frame: str) -> tuple[Tensor, Tensor]:
        """What the actor is told of the operator, and the recovered descriptor. No gradient reaches the prior."""
        with torch.no_grad():
            estimate = self.estimate(lagged(inputs.descriptors), inputs.mask)
        recovered = estimate.recovered * self.unit + self.centre
        both = torch.stack([recovered, estimate.forecast * self.unit], 1)
        vectors = torch.cat([both[..., :HEIGHT], both[..., HEIGHT + 1 :]], 2).unflatten(2, (-1, 3))
        points = vectors[:, :, POINTS_AT // 3 : HANDS // 3]
        moved = slice(3 if frame == "base" else 2)
        points[..., moved] -= points[:, :, HIPS : HIPS + 2, moved].mean(2, keepdim=True)
        vectors, heading = vectors.flatten(1, 2), inputs.heading
        if frame == "base":
            vectors = _tilted(_turned(vectors, heading), inputs.proprioception[:, 0, 3:6])
        else:
            twist = functional.normalize(join(recovered[:, 0] + recovered[:, 4], recovered[:, 1] - recovered[:, 3]))
            vectors = _turned(vectors, join(twist[:, 0], -twist[:, 1]))
            heading = _turned(heading[:, None], twist)
        return join(vectors, both[..., HEIGHT], heading), recovered


def _seen(mask: Tensor) -> Tensor:
    """For each coordinate of each key point."""
    return mask[:, :-1, None].expand(-1, -1, 3).flatten(1)


def _turned(vectors: Tensor, cos_sin: Tensor) -> Tensor:
    """About z."""
    (cos, sin), x, y = cos_sin[:, None, :, None].unbind(2), vectors[..., :1], vectors[..., 1:2]
    return torch.cat([cos * x - sin * y, sin * x + cos * y, vectors[..., 2:]], 2)


def _tilted(vectors: Tensor, down: Tensor) -> Tensor:
    """From the robot's heading frame into its pelvis's, as two reflections: in the floor, then from -z to gravity."""
    mirror = (down - constant((0.0, 0.0, 1.0), down.device))[:, None]
    vectors = vectors * constant((1.0, 1.0, -1.0), down.device)
    return vectors + mirror * (vectors * mirror).sum(2, keepdim=True) / mirror[..., 2:].clamp(max=-0.01)
