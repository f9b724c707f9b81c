import json

import numpy as np
import onnx
import pytest
import torch

from teleop.cli.main import main
from teleop.control.model_file import OUTPUTS
from teleop.control.network import Network
from teleop.errors import TeleopError
from teleop.paths import default_model
from teleop.training import export
from teleop.training.archive import write_archive
from teleop.training.builder import trace
from teleop.training.checkpoint import Checkpoint
from teleop.training.networks import Networks
from teleop.training.privileged import Privileged
from teleop.training.recipe_file import load_recipe
from teleop.training.trials import inputs_met, score

TINY = ("cpu_envs=4", "networks={prior: {width: 24, channels: 6, entries: 5}, actor: {widths: [24, 16]}}")
ABLATIONS = {
    "paper": ("paper", []),
    "no codebook": ("smoke", ["networks.prior.codebook=false", "robot.revisions=[11]"]),
}


@pytest.fixture(scope="module")
def met(shipped, library):
    torch.manual_seed(0)
    return inputs_met(shipped, library.train, load_recipe("default"), 12)


def test_the_checkpoint_is_the_shipped_model(shipped, met, shipped_checkpoint):
    got = trace(onnx.load(default_model()), met.flattened().numpy(), ["target"])["target"]
    assert np.sqrt(np.square(got - export.answers(shipped, met)["target"]).mean()) < 0.02
    assert shipped_checkpoint.stat().st_size < 9e6


def test_the_baselines_weights_give_the_baselines_actions(outside_data, met):
    settings = load_recipe("default").networks
    imported = Networks(settings)
    Checkpoint.load(outside_data / "baseline" / "weights").give_to(imported, settings)
    expected = trace(onnx.load(outside_data / "baseline" / "student.onnx"), met.flattened().numpy(), list(OUTPUTS))
    for name, got in export.answers(imported, met).items():
        assert np.percentile(abs(got - expected[name]).max(1), 98) < 2e-4


def test_the_baselines_teacher_understands_the_privileged_view(outside_data, library, smoke):
    settings = load_recipe("default").networks
    networks = Networks(settings)
    Checkpoint.load(outside_data / "baseline" / "weights").give_to(networks, settings)
    scores = score(networks, [rows[:90] for rows in library.train], smoke, torch.device("cpu"), student=False)
    assert scores["completed"] == 1 and scores["palm_m"] < 0.05


@pytest.mark.parametrize("name", ABLATIONS)
def test_every_setting_exports(library, tmp_path, name):
    recipe = load_recipe(ABLATIONS[name][0], [*TINY, *ABLATIONS[name][1]])
    networks = Networks(recipe.networks)
    networks.actor.head.weight.data *= 10
    figures = export.export(networks, recipe, library.train, tmp_path / "model.onnx")
    assert figures["float_error"] < 1e-4 < figures["target_rms_error_rad"]
    assert Network(tmp_path / "model.onnx").info.mode_machines.tolist() == list(recipe.robot.revisions)


def test_a_graph_that_differs_from_pytorch_is_not_written(library, tmp_path):
    recipe = load_recipe("smoke", TINY)
    networks = Networks(recipe.networks)
    networks.actor.body[1] = torch.nn.Tanh()
    with pytest.raises(TeleopError, match="differs from PyTorch"):
        export.export(networks, recipe, library.train, tmp_path / "model.onnx", quantised=False)
    assert not list(tmp_path.iterdir())


def test_a_dense_teacher_becomes_the_shared_expert():
    dense, mixture = (load_recipe("smoke", [f"networks.teacher.experts={count}"]) for count in (0, 4))
    old, new = Networks(dense.networks), Networks(mixture.networks)
    old.trained.add("teacher")
    Checkpoint.of(old, dense).give_to(new, mixture.networks)
    x = torch.randn(5, Privileged.size)
    torch.testing.assert_close(new.teacher.target_rad(x), old.teacher.target_rad(x))


class Payload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_bad_checkpoints_are_named_and_run_no_code(tmp_path, shipped_checkpoint, capsys):
    (tmp_path / "cut.npz").write_bytes(shipped_checkpoint.read_bytes()[:100_000])
    (tmp_path / "empty.npz").touch()
    np.savez(tmp_path / "pickled.npz", teleop=np.array([Payload(tmp_path / "ran")]))
    (tmp_path / "dicts").mkdir()
    torch.save({"weight": Payload(tmp_path / "ran")}, tmp_path / "dicts" / "actor.pt")
    write_archive(tmp_path / "new.npz", "checkpoint", {"version": 99}, {}, small=False)
    write_archive(tmp_path / "library.npz", "motion library", {}, {}, small=False)
    Checkpoint({}, ["teacher"]).save(tmp_path / "teacher.npz", small=True)
    causes = {"cut.npz": "damaged", "empty.npz": "damaged", "pickled.npz": "damaged", "dicts": "not a plain"}
    causes |= {
        "new.npz": "newer",
        "library.npz": "motion library",
        "teacher.npz": "no student",
        "none": "no checkpoint",
    }
    for name, cause in causes.items():
        assert main(["export", str(tmp_path / name), "-o", str(tmp_path / "model.onnx")]) == 1
        assert cause in capsys.readouterr().err
    assert not (tmp_path / "ran").exists() and not (tmp_path / "model.onnx").exists()


@pytest.mark.slow
@pytest.mark.timeout(1800)
@pytest.mark.parametrize(("options", "most_rad"), [([], 0.02), (["--float"], 0.002)])
def test_a_checkout_can_rebuild_the_shipped_model(
    shipped_checkpoint, shipped, met, tmp_path, capsys, options, most_rad
):
    path = tmp_path / "g1.onnx"
    assert main(["export", str(shipped_checkpoint), "-o", str(path), "--json", *options]) == 0
    assert json.loads(capsys.readouterr().out)["bytes"] == path.stat().st_size
    got = trace(onnx.load(path), met.flattened().numpy(), ["target"])["target"]
    assert np.sqrt(np.square(got - export.answers(shipped, met)["target"]).mean()) < most_rad
