"""The stage that improves a trained student on a CPU."""

import copy

import pytest
import torch

from teleop.training.checkpoint import Checkpoint
from teleop.training.coach import Coaching
from teleop.training.dials import DIALS, Dials
from teleop.training.networks import Networks
from teleop.training.recipe_file import load_recipe
from teleop.training.regression import Regression
from teleop.training.seen import SEEN, SMALL, URGES, columns
from teleop.training.stage import Workshop
from teleop.training.task import Task
from teleop.training.team import Team
from teleop.training.tensors import Batch, Twins

CPU = torch.device("cpu")


def test_the_names_of_the_actors_inputs_are_right(shipped, smoke, motions):
    task = Task(motions, smoke, Batch(16, CPU), student=True)
    for _ in range(10):
        task.step(shipped.student_rad(task.inputs)[0])
    inputs = task.inputs._replace(offset=task.inputs.offset + torch.tensor([0.3, -0.3, 0]))
    seen = shipped.actor.see(shipped.prior, inputs)
    assert seen.shape[1] == len(SEEN)
    torch.testing.assert_close(seen[:, columns("course", "offset")], inputs.offset)
    torch.testing.assert_close(seen[:, columns("mask")], inputs.mask)
    torch.testing.assert_close(seen[:, columns("speed", "left_knee")[-1]], inputs.proprioception[:, 8, 6 + 29 + 3])
    assert (seen[:, columns("now", "head", [2])] > seen[:, columns("now", "hip", [2])]).all()
    assert (seen[:, columns("small", "offset")] == shipped.actor.coached * torch.tensor([SMALL, -SMALL])).all()


def test_any_setting_of_the_dials_folds_into_the_first_layer(shipped):
    dials, layer = Dials(shipped.actor), shipped.actor.body[0]
    dials.predictor.normal_(std=0.02)
    x, settings = torch.randn(8, len(SEEN)), 0.3 * torch.randn(len(DIALS))
    folded = torch.nn.functional.linear(x, *dials.fold(settings, layer.weight, layer.bias))
    torch.testing.assert_close(folded, layer(dials.turn(x, settings.expand(8, -1))), atol=2e-3, rtol=1e-3)
    assert (folded - layer(x)).abs().mean() > 0.1


def test_twins_that_act_alike_fare_alike(shipped, motions):
    task = Task(motions, load_recipe("coach", ["operator.episode_seconds=0.2"]), Twins(8, CPU), student=True)
    for _ in range(25):
        task.step(shipped.student_rad(task.inputs)[0])
    torch.testing.assert_close(*task.reward.chunk(2), atol=0.01, rtol=0)
    assert task.reward[:4].std() > 0.1


def test_a_regression_ignores_rows_that_do_not_count():
    x, matrix, counted = torch.randn(400, 5), torch.randn(5, 2), torch.rand(400) < 0.5
    regression = Regression(5, 2, Team("cpu"))
    regression.add(x, torch.where(counted[:, None], x @ matrix + 3, torch.nan), counted)
    torch.testing.assert_close(regression.solve(1e-6), torch.cat([matrix, torch.full((1, 2), 3.0)]), atol=1e-3, rtol=0)


def test_a_checkpoint_from_before_coaching_keeps_its_spare_inputs_off(shipped, tmp_path):
    recipe = load_recipe("default")
    stored = Checkpoint.of(shipped, recipe, ["actor"])
    del stored.tensors["actor.coached"]
    networks = Networks(recipe.networks)
    networks.actor.prepare_for_coaching()
    assert not networks.actor.body[0].weight[:, URGES].any()
    stored.give_to(networks, recipe.networks)
    assert not networks.actor.coached


@pytest.mark.slow
def test_coaching_mends_arms_that_are_off(shipped, motions):
    recipe = load_recipe("coach", ["cpu_envs=128", "horizon=50"])
    networks = copy.deepcopy(shipped)
    networks.actor.head.bias[15:29] += 0.5
    stage, palms_m = Coaching(Workshop(recipe, networks, motions, Team("cpu")), recipe.coach), []
    for stage.iteration in range(10):
        palms_m.append(stage.iterate(0.0)["palm_m"].item())
    print(palms_m)
    assert palms_m[-1] < 0.8 * palms_m[1]
