"""What a GPU needs of the code, checked without one."""

import pytest
import torch
from torch.nn.utils import parameters_to_vector
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

from teleop.training import ppo, supervised, task
from teleop.training.networks import Networks
from teleop.training.physics import CpuPhysics
from teleop.training.recipe_file import load_recipe
from teleop.training.run import STAGES
from teleop.training.stage import Workshop
from teleop.training.team import Team
from teleop.training.tensors import Batch

# Operators that make the host wait for the device, or copy to it.
WAITING = ("_local_scalar_dense", "nonzero", "masked_select", "lift_fresh", "unique", "repeat_interleave", "equal")
BY_GRADIENT = [name for name in STAGES if name != "coach"]
SMALL = (
    "envs=8",
    "cpu_envs=8",
    "horizon=4",
    "operator.episode_seconds=0.1",
    "networks={teacher: {widths: [16, 8]}, critic: [8], prior: {width: 16, channels: 4}, actor: {widths: [16]}}",
)


class Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        assert not any(name in function.__name__ for name in WAITING), function
        if function.__name__.startswith(("index.", "index_put")):
            assert all(index is None or index.dtype != torch.bool for index in args[1])
        result = function(*args, **kwargs or {})
        self.calls.append((function, args, kwargs or {}, result))
        return result


class Replayed:
    """As a CUDA graph does, it repeats the operators of one call on the same memory, and runs no Python."""

    def __init__(self, function, enabled):
        self.function, self.count, self.recorder = function, 0, Recorder()

    def __call__(self):
        self.count += 1
        if self.count <= 2:
            return self.function()
        if self.count == 3:
            with self.recorder:
                return self.function()
        for function, args, kwargs, result in self.recorder.calls:
            for kept, new in zip(tree_leaves(result), tree_leaves(function(*args, **kwargs)), strict=True):
                if kept.data_ptr() != new.data_ptr():
                    kept.copy_(new)
        return None


def stage_of(name, motions, recipe="smoke", team=None):
    recipe = load_recipe(recipe, SMALL)
    torch.manual_seed(0)
    shop = Workshop(recipe, Networks(recipe.networks), motions, team or Team("cpu"))
    shop.networks.trained.update({"student": ("actor", "critic")}.get(name, ()))
    return STAGES[name](shop, getattr(recipe, name))


@pytest.mark.parametrize("name", ["teacher", "prior", "student"])
def test_a_step_can_be_replayed_as_a_graph(motions, monkeypatch, name):
    rollouts = []
    for graphed in (task.Graphed, Replayed):
        monkeypatch.setattr(task, "Graphed", graphed)
        monkeypatch.setattr(supervised, "Graphed", graphed)
        stage = stage_of(name, motions)
        with torch.no_grad():
            for _ in range(3):
                stage.collect()
        rollouts.append(stage.rollout.tensors)
    torch.testing.assert_close(*rollouts, rtol=0, atol=0)


@pytest.mark.parametrize("name", BY_GRADIENT)
def test_a_rollout_never_waits_for_the_device(motions, name):
    stage = stage_of(name, motions)
    with torch.no_grad():
        stage.collect()
        with Recorder() as recorder:
            stage.collect()
    assert len(recorder.calls) > 100


def test_the_task_keeps_every_tensor_on_its_device(motions, smoke):
    """The meta device refuses to mix with the CPU, as a GPU does."""
    meta = torch.device("meta")

    def physics(model, count, device):
        real = CpuPhysics(model, count)
        real.fields, real.controls = tree_map(lambda x: x.float().to(device), (real.fields, real.controls))
        real.step = real.refresh = lambda: None
        return real

    moved = type(motions).__new__(type(motions))
    vars(moved).update(tree_map(lambda x: x.to(meta), vars(motions)))
    running, networks = task.Task(moved, smoke, Batch(4, meta), student=True, physics=physics), Networks(smoke.networks)
    networks.to(meta)
    with Recorder() as recorder:
        for phase in running._phases:
            phase()
    tensors = [x for call in recorder.calls for x in tree_leaves(call[1:]) if isinstance(x, torch.Tensor) and x.ndim]
    assert {x.device for x in tensors} == {meta}
    assert networks.actor.see(networks.prior, running.inputs).device == meta


@pytest.mark.parametrize(("name", "recipe"), [*((name, "smoke") for name in BY_GRADIENT), ("distil", "paper")])
def test_every_stage_learns_under_autocast(motions, monkeypatch, name, recipe):
    team = Team("cpu")
    monkeypatch.setattr(team, "autocast", lambda: torch.autocast("cpu", torch.float16))
    monkeypatch.setattr(ppo.Stage, "compact", lambda _, x: x.half())
    stage = stage_of(name, motions, recipe, team)
    network = getattr(stage.networks, stage.trains[0])
    before = parameters_to_vector(network.parameters())
    assert all(value.isfinite() for value in stage.iterate(0.0).values())
    assert (parameters_to_vector(network.parameters()) != before).float().mean() > 0.5
