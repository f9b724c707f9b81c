import json
import os
import shutil
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import huggingface_hub
import numpy as np
import pyarrow.parquet as pq
import pytest
import yaml
from PIL import Image

from egocentric.depth_models import write_depth_model
from egocentric.people import INTRINSICS, SIZE, episode_of
from egocentric.rendered import write_tables
from teleop.cli.main import main
from teleop.egocentric import stages
from teleop.egocentric.formats.video import Video
from teleop.egocentric.labels import Labels
from teleop.egocentric.record import CanonicalRecord
from teleop.egocentric.search import Effort
from teleop.egocentric.view.depth_model import load_depth_model
from teleop.human.procedural import Reach, Stand
from teleop.paths import default_model
from teleop.recording.dataset.layout import Layout


def write_person(folder, actions, instruction="Reach."):
    """Ten frames a second of a grey wall."""
    episode, rows = episode_of(actions), slice(None, None, 3)
    (folder / "rgb").mkdir(parents=True)
    for frame in range(len(episode.times_s[rows])):
        Image.new("RGB", SIZE, "grey").save(folder / "rgb" / f"{frame}.png")
    lens = dict(zip(("fx", "fy", "cx", "cy"), INTRINSICS[[0, 1, 0, 1], [0, 1, 2, 2]].tolist(), strict=True))
    (folder / "episode.yaml").write_text(yaml.safe_dump({"version": 1, "instruction": instruction} | lens))
    write_tables(folder, episode.times_s[rows], episode.camera_poses[rows], episode.hands_m[rows])


def words(root, name="set"):
    return ["ego", str(root / "people"), "-o", str(root / name), "--depth-model", "none"]


def hurry(patch):
    """For tests of what is stored, not of how well it tracks."""
    for name in ("generate_motion", "generate_labels"):
        patch.setattr(stages, name, partial(getattr(stages, name), effort=Effort(generations=1, population=1)))


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    root = tmp_path_factory.mktemp("ego")
    write_person(root / "people" / "day 1" / "good", [Stand(0.6)])
    write_person(root / "people" / "short", [Stand(0.2)])
    write_person(root / "people" / "torn", [Stand(0.6)])
    (root / "people" / "torn" / "hands.csv").unlink()
    with pytest.MonkeyPatch.context() as patch:
        hurry(patch)
        assert main([*words(root), "-j", "1"]) == 1
    return root


@pytest.fixture
def root(converted, tmp_path, monkeypatch):
    hurry(monkeypatch)
    return Path(shutil.copytree(converted, tmp_path / "moved"))


@pytest.fixture
def ego(root, capsys):
    def run(*options, name="set"):
        capsys.readouterr()
        status = main([*words(root, name), "-j", "1", "--json", *options])
        out, err = capsys.readouterr()
        return status, json.loads(out or "null"), err

    return run


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_good_episodes_are_written_and_bad_ones_named(root, ego):
    before = contents(root / "set")
    status, report, err = ego()
    assert status == 1 and "teleop: short: it is shorter" in err and "teleop: torn: " in err
    assert {failure["name"] for failure in report["failed"]} == {"short", "torn"}
    (episode,) = report["episodes"]
    assert episode["stage_seconds"] == {} and contents(root / "set") == before
    assert 0 < report["wrist_error_m"] < report["direct_wrist_error_m"]
    info = json.loads((root / "set/meta/info.json").read_text())
    assert info["features"] == json.loads(json.dumps(Layout().features()))
    assert info["total_frames"] == len(Video(Path(episode["preview"]))) == 15
    actions = np.array(pq.read_table(next((root / "set/data").rglob("*.parquet")))["action"].to_pylist())
    assert np.array_equal(actions, Labels.load(next(root.rglob("labels-*.npz"))).actions)
    assert CanonicalRecord.load(root / "set/canonical/day 1/good.npz").ticks == 31


def test_a_dataset_grows_but_changed_inputs_do_not_replace_it(root, ego):
    shutil.copytree(root / "people/day 1", root / "people/day 2")
    assert [episode["name"] for episode in ego()[1]["episodes"]] == ["day 1/good", "day 2/good"]
    before = contents(root / "set")
    for settings in root.glob("people/day */good/episode.yaml"):
        settings.write_text(settings.read_text().replace("Reach.", "Wait."))
    status, report, err = ego()
    assert (status, report) == (1, None) and "--overwrite" in err and contents(root / "set") == before


def test_another_controller_redoes_only_the_labels(root, ego):
    (root / "other.onnx").write_bytes(default_model().read_bytes() + b"\xf8\x07\x01")  # an unknown field
    other = ("--controller", f"teleop:{root / 'other.onnx'}")
    assert "--overwrite" in ego(*other)[2]
    assert list(ego(*other, "--overwrite")[1]["episodes"][0]["stage_seconds"]) == ["labels"]


def test_a_guessed_depth_is_reported_and_made_again_once_the_model_is_there(root, monkeypatch, capsys, request):
    def run(*options):
        load_depth_model.cache_clear(), capsys.readouterr()
        main(["ego", str(root / "people"), "-o", str(root / "set"), "-j", "1", *options])
        return capsys.readouterr()

    def offline(*_):
        raise OSError

    def stored():
        return json.loads((root / "set/meta/teleop.json").read_text())["episodes"][0]["depth"]

    request.addfinalizer(load_depth_model.cache_clear)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    assert "Depth: 1 guessed as a level table." in run().out and stored() == "table"
    write_depth_model(root / "depth.onnx")
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *_: str(root / "depth.onnx"))
    assert "--overwrite" in run().err
    (episode,) = json.loads(run("--overwrite", "--json").out)["episodes"]
    assert (episode["depth"], stored(), list(episode["stage_seconds"])) == ("model", "model", ["view"])
    graph = (root / "depth.onnx").read_bytes()
    write_depth_model(root / "depth.onnx", colours=(4, 2, 1))
    assert (root / "depth.onnx").read_bytes() == graph and "--overwrite" in run().err


def test_a_damaged_stage_is_made_again(root, ego):
    next(root.rglob("view-*.preview.mp4")).write_bytes(b"")
    assert list(ego(name="second")[1]["episodes"][0]["stage_seconds"]) == ["view"]


@pytest.mark.parametrize("name", ["set", "people"])
def test_what_others_wrote_is_never_replaced(root, ego, name):
    (root / "set" / "notes.txt").write_text("mine")
    before = contents(root / name)
    status, _, err = ego("--overwrite", name=name)
    assert status == 1 and "Choose another name" in err and contents(root / name) == before


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (("--controller", "sonic"), "twist2:PATH"),
        (("--controller", "twist2:none.onnx"), "no TWIST2 policy"),
        (("--model", "none.onnx"), "no model"),
        (("-j", "0"), "at least 1"),
    ],
)
def test_wrong_options_get_one_line(ego, options, reason):
    status, _, err = ego(*options, name="second")
    assert status == 1 and reason in err and err.count("\n") == 1


def test_version_1_labels_open():
    labels = Labels.load(Path(__file__).with_name("version_1.labels.npz"))
    assert (labels.states.shape, labels.actions.shape) == ((1, 37), (1, 30)) and labels.errors["wrist_error_m"] > 0


@pytest.mark.slow
@pytest.mark.timeout(1200)
def test_a_killed_run_resumes(tmp_path):
    for name, seconds in (("a", 0.8), ("b", 1.0)):
        write_person(tmp_path / "people" / name, [Reach("left", (0.35, 0.15, 1.0), seconds, stay=True)])
    command = [sys.executable, "-m", "teleop", *words(tmp_path), "--json", "-j", "2"]
    with subprocess.Popen(command, start_new_session=True) as first:
        while not list(tmp_path.glob("teleop-ego-work/*/.view-*")):
            assert first.poll() is None
            time.sleep(0.05)
        os.killpg(first.pid, signal.SIGKILL)
    assert not (tmp_path / "set").exists()
    report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    assert [episode["name"] for episode in report["episodes"]] == ["a", "b"]
    assert not any("motion" in episode["stage_seconds"] for episode in report["episodes"])
    assert len(Video(next((tmp_path / "set/videos").rglob("*.mp4")))) == report["frames"] == 45


@pytest.mark.slow
@pytest.mark.timeout(1200)
def test_the_egodex_sample_converts_for_both_controllers(outside_data, tmp_path, capsys):
    controllers = {"teleop": 3, f"twist2:{outside_data / 'peers' / 'twist2.onnx'}": 1}
    for controller, count in controllers.items():
        options = ["-o", str(tmp_path / controller[:6]), "--controller", controller, "--depth-model", "none", "--json"]
        assert main(["ego", str(outside_data / "samples" / "egodex"), *options]) == 0
        report = json.loads(capsys.readouterr().out)
        assert report["wrist_error_m"] < min(0.02, report["direct_wrist_error_m"] / 2)
        assert report["motion_wrist_error_m"] < 0.005
        assert len(report["episodes"][0]["stage_seconds"]) == count
