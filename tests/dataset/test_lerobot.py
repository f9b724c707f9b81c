"""Our datasets in the real LeRobot: its reader, its merge tool and its training."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

from dataset_rig import SPEED_M_S, number_in, numbered_jpeg, picture_tick, read_json, record
from egocentric.test_command import write_person
from launching import free_port
from lerobot_rig import lerobot_python, run_lerobot
from policy_rig import SCRIPT, standing
from teleop.cli.main import main
from teleop.human.procedural import Stand
from teleop.recording.dataset.layout import Layout
from teleop.recording.dataset.writer import DatasetWriter
from teleop.sources.action_limits import require_sane
from teleop.sources.policy_link import PolicyLink

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]
HEAD = "observation.images.head"


def exported(folder, *episodes, **options):
    for first, seconds, task in episodes:
        record(
            folder / "episodes", seconds, first=first, task=task, jpeg=lambda n: numbered_jpeg(n, (640, 480)), **options
        )
    assert main(["export", str(folder / "episodes"), "-o", str(folder / "dataset")]) == 0
    return folder / "dataset"


def read(dataset, decoder="torchcodec", step=1):
    out = dataset.with_name(f"{decoder}.npz")
    run_lerobot(Path(__file__).with_name("lerobot_read.py"), dataset, decoder, step, out, home=dataset.parent / "hf")
    return dict(np.load(out))


def numbers(pictures):
    return [number_in(picture.transpose(1, 2, 0) * 255) for picture in pictures]


def merged(folder, *datasets):
    names, roots = [f"test/{k}" for k in range(len(datasets))], list(map(str, datasets))
    run_lerobot(
        "-m", "lerobot.scripts.lerobot_edit_dataset", "--operation.type=merge", f"--operation.repo_ids={names}",
        f"--operation.roots={roots}", "--new_repo_id=test/merged", f"--new_root={folder}/merged", home=folder / "hf",
    )  # fmt: skip
    return folder / "merged"


@pytest.mark.parametrize("decoder", ["torchcodec", "pyav"])
def test_its_reader_finds_each_frame(tmp_path, decoder):
    episodes = (0, 1.5, "Lift the café's box."), (5000, 21.5, "007")  # the second is joined from two batches
    items = read(exported(tmp_path, *episodes, cameras=["head", "left_wrist"]), decoder, step=3)
    ticks = np.r_[0:74:2, 5000:6074:2][::3]
    assert items["observation.state"][:, 0].tolist() == ticks.tolist()
    for key in (HEAD, "observation.images.left_wrist"):
        assert numbers(items[key]) == [picture_tick(tick) for tick in ticks]
    np.testing.assert_allclose(items["timestamp"], ticks % 5000 / 50, atol=1e-5)
    assert items["task"].tolist() == [episodes[int(tick >= 5000)][2] for tick in ticks]
    assert np.median(items["action"][:, :, 0]) == pytest.approx(SPEED_M_S, abs=1e-3)


def test_its_reader_finds_frames_after_half_an_hour(tmp_path):
    lengths, first = (777, 45_000, 333), 0
    with DatasetWriter(tmp_path / "dataset", Layout(size=(80, 16))) as dataset:
        for length in lengths:
            pictures = (numbered_jpeg(first + k, (80, 16)) for k in range(length))
            dataset.add_episode("", np.zeros((length, 37)), np.zeros((length, 30)), {"head": pictures})
            first += length
    for decoder in ("torchcodec", "pyav"):
        assert numbers(read(tmp_path / "dataset", decoder, step=97)[HEAD]) == list(range(0, first, 97))


def test_its_tool_merges_two(tmp_path):
    first = exported(tmp_path / "a", (0, 1.5, "Lift."), (1000, 1.5, "Walk."))
    items = read(merged(tmp_path, first, exported(tmp_path / "b", (2000, 1.5, "Lift."), hands="dex3")))
    assert numbers(items[HEAD]) == [picture_tick(int(tick)) for tick in items["observation.state"][:, 0]]
    assert items["task"].tolist() == ["Lift."] * 37 + ["Walk."] * 37 + ["Lift."] * 37
    assert read_json(tmp_path / "merged", "stats")["observation.state"]["max"][0] == 2072


def test_its_tool_merges_a_persons_video_with_teleoperation(tmp_path):
    write_person(tmp_path / "people" / "one", [Stand(0.6)], "Stand.")
    assert main(["ego", str(tmp_path / "people"), "-o", str(tmp_path / "ego"), "--depth-model", "none"]) == 0
    count = read_json(tmp_path / "ego", "info")["total_frames"]
    items = read(merged(tmp_path, tmp_path / "ego", exported(tmp_path / "ours", (1000, 1.5, "Walk."))))
    assert items["task"].tolist() == ["Stand."] * count + ["Walk."] * 37
    assert numbers(items[HEAD][count:]) == [picture_tick(tick) for tick in range(1000, 1074, 2)]
    require_sane(items["action"][:, 0])


def test_a_policy_that_it_trains_can_be_served(tmp_path):
    run_lerobot(
        "-m", "lerobot.scripts.lerobot_train", "--dataset.repo_id=test/test", f"--output_dir={tmp_path / 'run'}",
        f"--dataset.root={exported(tmp_path, (0, 2, 'Walk.'))}", "--steps=2", "--batch_size=2", "--num_workers=0",
        "--policy.type=act", "--policy.device=cpu", "--policy.push_to_hub=false", "--policy.dim_model=64",
        "--policy.dim_feedforward=64", "--policy.pretrained_backbone_weights=null", home=tmp_path / "hf",
    )  # fmt: skip
    checkpoint, port = tmp_path / "run/checkpoints/last/pretrained_model", free_port()
    command = [lerobot_python(), SCRIPT, "--checkpoint", checkpoint, "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert any("Serving" in line for line in server.stdout)
            observation = {"task": "Walk.", "observation.state": np.zeros(37, "f"), HEAD: numbered_jpeg(0)}
            actions = PolicyLink(f"http://127.0.0.1:{port}", (320, 240)).ask(observation).result()
        finally:
            server.kill()
    require_sane(actions)
    np.testing.assert_allclose(actions[:, 3:28], standing(100)[:, 3:28], atol=0.01)  # in the dataset's units again
