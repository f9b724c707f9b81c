"""Chooses the input and answer by which `Network` checks a model on loading."""

import numpy as np
import onnx

from teleop.record import Array
from teleop.training.builder import trace

_CANDIDATES, _SHAKES = 1000, 12
_SHAKE = 1e-3  # relative; enough to change how the integer layers round


def known_answer(model: onnx.ModelProto, samples: Array) -> tuple[Array, Array]:
    """One of `samples` and its target, which another processor's rounding will hardly move."""
    margins = np.zeros(len(samples))
    if any(node.name == "code_logits" for node in model.graph.node):
        ranked = np.sort(trace(model, samples, ["code_logits"])["code_logits"], axis=-1)
        margins = (ranked[..., -1] - ranked[..., -2]).min(axis=1)
    # Of those farthest from a tie, the steadiest: wild inputs have clear codes too, but round coarsely.
    candidates = samples[np.argsort(-margins)[:_CANDIDATES]]
    factors = 1 + _SHAKE * np.random.default_rng(0).normal(size=(_SHAKES, samples.shape[1]))
    factors[0] = 1
    shaken = (candidates[:, None] * factors).reshape(-1, samples.shape[1])
    targets_rad = trace(model, shaken, ["target"])["target"].reshape(len(candidates), _SHAKES, -1)
    steadiest = np.ptp(targets_rad, axis=1).max(axis=1).argmin()
    return candidates[steadiest], targets_rad[steadiest, 0]
