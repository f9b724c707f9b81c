"""From a trained student to the model file, checked against PyTorch and by the runtime's own loader."""

import json
import tempfile
from pathlib import Path

import numpy as np
import torch

from teleop.control.model_file import OUTPUTS
from teleop.control.network import Network
from teleop.errors import TeleopError
from teleop.human.descriptor_layout import SIZE
from teleop.record import Array
from teleop.robot import g1
from teleop.training.archive import write_whole
from teleop.training.builder import trace
from teleop.training.checkpoint import Checkpoint
from teleop.training.graph import ACTION_SCALE_RAD, AT_REST_M_S, HUMAN_LAGS, build_graph, build_model, target_range_rad
from teleop.training.library import Library, build_library
from teleop.training.networks import JOINTS, Networks
from teleop.training.prior import Inputs
from teleop.training.recipe import Recipe
from teleop.training.recipe_file import load_recipe
from teleop.training.trials import inputs_met

_MOST_ROBOTS, _CHECKED = 192, 512
_FLOAT_TOLERANCE, _QUANTISED_TOLERANCE_RAD = 1e-3, 0.03


def export_checkpoint(source: Path, path: Path, *, quantised: bool = True) -> dict[str, float]:
    """Calibrates on a run's own library, and otherwise on procedural motion."""
    checkpoint = Checkpoint.load(source)
    if not {"prior", "actor"} <= set(checkpoint.learnt()):
        raise TeleopError(f"{source} holds no student yet: it needs a trained prior and actor.")
    changes = {"networks": checkpoint.settings, "robot.revisions": checkpoint.revisions, "library.passes": 1}
    recipe = load_recipe("default", [f"{name}={json.dumps(value)}" for name, value in changes.items()])
    networks, kept = Networks(recipe.networks), (source if source.is_dir() else source.parent) / "library.npz"
    checkpoint.give_to(networks, recipe.networks)
    library = Library.load(kept) if kept.is_file() else build_library([], recipe.library)
    return export(networks, recipe, library.train, path, quantised=quantised)


def export(
    networks: Networks, recipe: Recipe, stretches: list[Array], path: Path, *, quantised: bool = True
) -> dict[str, float]:
    """The student follows `stretches` to calibrate the quantisation. Returns how far the file is from PyTorch."""
    networks, prior, frame = networks.cpu(), recipe.networks.prior, recipe.networks.actor.frame
    torch.manual_seed(recipe.seed)
    inputs = inputs_met(networks, stretches, recipe, min(recipe.cpu_envs, _MOST_ROBOTS))
    weights, samples, channels = graph_weights(networks), inputs.flattened().numpy(), prior.channels * prior.codebook
    rows = torch.randperm(len(samples))[:_CHECKED]
    expected, checked = answers(networks, Inputs(*(part[rows] for part in inputs))), samples[rows.numpy()]

    exact = trace(build_graph(weights, channels, frame), checked, list(OUTPUTS))
    worst = np.max([abs(exact[name] - expected[name]).max(1) for name in OUTPUTS], axis=0)
    float_error = float(np.percentile(worst, 98))  # a tie between two codes may fall either way
    revisions = recipe.robot.revisions
    model = build_model(weights, samples, quantised=quantised, channels=channels, frame=frame, revisions=revisions)
    error_rad = float(np.sqrt(np.square(trace(model, checked, ["target"])["target"] - expected["target"]).mean()))
    if not float_error < _FLOAT_TOLERANCE:
        raise TeleopError(f"The graph differs from PyTorch by {float_error:.2g}, so {path} was not written.")
    if not error_rad < _QUANTISED_TOLERANCE_RAD:
        raise TeleopError(f"Quantising moves the targets by {error_rad:.3f} rad. Use `teleop export --float`.")

    data = model.SerializeToString()
    with tempfile.NamedTemporaryFile(suffix=".onnx") as trial:
        Path(trial.name).write_bytes(data)
        Network(Path(trial.name))
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, lambda file: file.write(data))
    return {"bytes": len(data), "float_error": float_error, "target_rms_error_rad": error_rad}


@torch.no_grad()
def answers(networks: Networks, inputs: Inputs) -> dict[str, Array]:
    """The model file's outputs, by PyTorch."""
    actor, prior = networks.actor, networks.prior
    moved_rad, heads = networks.student_rad(inputs)
    target_rad = (g1.DEFAULT_POSE_RAD + moved_rad.numpy()).clip(*target_range_rad())
    recovered = prior.command(inputs, actor.settings.frame)[1]
    velocity_m_s = heads.velocity.hardshrink(AT_REST_M_S * actor.coached.item())
    return {"target": target_rad, "velocity": velocity_m_s.numpy(), "recovered": recovered.numpy()}


def graph_weights(networks: Networks) -> dict[str, Array]:
    """The graph has one shape, so settings that turn a part off, or rescale actions, become weights."""
    weights = {name: value.numpy().astype(float) for name, value in networks.state_dict().items()}
    if "aim" not in networks.trained:
        weights = {name: value for name, value in weights.items() if not name.startswith("aim.")}
    settings, rescale = networks.prior.settings, networks.actor.scale_rad.numpy() / ACTION_SCALE_RAD
    weights["actor.head.weight"][:JOINTS] *= rescale[:, None]
    weights["actor.head.bias"][:JOINTS] *= rescale
    if not settings.history:
        first = weights["prior.estimator.0.weight"]
        weights["prior.estimator.0.bias"] += first[:, -1] * np.log(0.02) / 2  # the logarithm of no jitter
        first[:, SIZE : SIZE * len(HUMAN_LAGS)] = first[:, -2:] = 0
    for rows, used, bias in ((slice(SIZE), settings.gate, -30), (slice(SIZE, None), settings.forecast, 0)):
        if not used:
            weights["prior.extras.weight"][rows], weights["prior.extras.bias"][rows] = 0, bias
    return weights
