"""`teleop export` on recorded episodes."""

import json
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from dataset_rig import SPEED_M_S, number_in, picture_tick, read_column, read_json, read_pictures, record
from episode_rig import new_writer
from policy_rig import script
from teleop.cli.main import main
from teleop.errors import TeleopError
from teleop.human.action import ACTION_NAMES, BODY_ACTION_NAMES
from teleop.human.descriptor import Describer
from teleop.human.playback import Playback
from teleop.human.procedural import Stand, compose
from teleop.recording.dataset import files, frames
from teleop.recording.dataset.layout import Layout
from teleop.recording.dataset.statistics import Statistics
from teleop.recording.dataset.writer import DatasetWriter
from teleop.recording.episode_info import EpisodeInfo


@pytest.fixture
def export(tmp_path, capsys):
    """Gives the exit status, the summary and the complaints."""

    def run(*options, sources=("episodes",)):
        paths = [str(tmp_path / source) for source in sources]
        status = main(["export", *paths, "-o", str(tmp_path / "out"), "--json", "--size", "160x120", *options])
        said = capsys.readouterr()
        assert not list(tmp_path.glob(".out*")) and (tmp_path / "out").exists() >= bool(said.out)
        return status, said.out and json.loads(said.out), said.err

    return run


@pytest.mark.parametrize("jobs", ["1", pytest.param("2", marks=pytest.mark.slow)])
def test_frames_hold_the_newest_picture_and_state_and_the_coming_action(tmp_path, export, monkeypatch, jobs):
    monkeypatch.setattr(frames, "_BATCH_FRAMES", 31)
    monkeypatch.setattr(files, "_FULL_FRAMES", 130)
    tasks = ['Lift the "café" box,\nthen wait.', "007", "007"]
    for first, task in zip((0, 1000, 2000), tasks, strict=True):
        record(tmp_path / "episodes", 2.5, first=first, task=task, cameras=["left_wrist", "head"])
    status, summary, _ = export("-j", jobs)
    assert (status, summary["episodes"], summary["frames"]) == (0, 3, 186)
    out, ticks = tmp_path / "out", [first + row for first in (0, 1000, 2000) for row in range(0, 124, 2)]
    assert read_column(out, "observation.state")[:, 0].tolist() == ticks
    for camera in ("head", "left_wrist"):
        times_s, pictures = zip(*read_pictures(out, camera), strict=True)
        assert [number_in(picture) for picture in pictures] == [picture_tick(tick) for tick in ticks]
        np.testing.assert_allclose(times_s, np.r_[0:124, 0:62] / 25, atol=1e-9)
    actions = read_column(out, "action").reshape(3, 62, 30)
    np.testing.assert_allclose(actions[:, 1:-1, 0], SPEED_M_S, atol=1e-4)  # though 90 Hz beats against 50
    assert actions[0, :, -2].round(6).tolist() == [0] * 12 + [1] * 50  # closed at 0.5 s, in the frame from 0.48 s
    rows = pq.read_table(out / "meta/episodes").to_pydict()
    assert rows["tasks"] == [[task] for task in tasks] and rows["dataset_from_index"] == [0, 62, 124]
    assert rows["videos/observation.images.head/from_timestamp"] == [0, 2.48, 0]
    assert read_column(out, "task_index").tolist() == [0] * 62 + [1] * 124
    assert read_json(out, "stats")["observation.state"]["mean"][0] == pytest.approx(np.mean(ticks))


def test_no_frame_comes_before_its_first_picture(tmp_path, export):
    record(tmp_path / "episodes", missing=lambda what, time_s: what == "head" and time_s < 0.15)
    export()
    assert (
        number_in(next(read_pictures(tmp_path / "out"))[1]) == read_column(tmp_path / "out", "observation.state")[0, 0]
    )


def flawed(folder):
    record(folder)
    record(folder, 2, outcome="interrupted")
    record(folder, 2, missing=lambda what, time_s: what == "head" and 0.5 < time_s < 0.95)
    record(folder, 5, missing=lambda what, time_s: what == "operator" and 1.5 < time_s < 3.5)
    record(folder, 2, missing=lambda what, time_s: what == "robot" and 0.5 < time_s < 0.7)
    record(folder, 2, missing=lambda what, time_s: what == "head")


def test_flagged_episodes_are_named_and_left_out(tmp_path, export):
    flawed(tmp_path / "episodes")
    with_writer = new_writer(tmp_path / "episodes")
    status, summary, said = export()
    with_writer.finish("discarded")
    assert (status, summary["episodes"], len(summary["skipped"])) == (0, 1, 6)
    assert all(word in said for word in ("interrupted", "camera head", "operator", "robot", "still being recorded"))


def test_on_request_short_gaps_are_bridged_and_long_ones_cut_out(tmp_path, export):
    flawed(tmp_path / "episodes")
    assert len(export("--flagged")[1]["skipped"]) == 1
    notes = read_json(tmp_path / "out", "teleop")["episodes"]
    assert [(each["number"], each["from_s"], each["frames"]) for each in notes] == [
        (0, 0, 24), (1, 0, 49), (2, 0, 49), (3, 0, 38), (3, 3.52, 36), (4, 0, 49),
    ]  # fmt: skip
    assert read_column(tmp_path / "out", "action")[:, 0].max() < SPEED_M_S + 0.1
    ticks = read_column(tmp_path / "out", "observation.state")[:-49, 0]
    assert all(number_in(rgb) <= tick for (_, rgb), tick in zip(read_pictures(tmp_path / "out"), ticks, strict=False))


def test_damaged_episodes_cost_only_themselves(tmp_path, export):
    paths = [record(tmp_path / "episodes", 2) for _ in range(3)]
    record(tmp_path / "episodes", jpeg=lambda tick: b"no picture")
    (paths[0] / "episode.json").write_text("{")
    cut = next(paths[1].glob("*.mcap"))
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 2])
    status, summary, said = export()
    assert (status, summary["episodes"], len(summary["failed"])) == (1, 1, 3)
    assert "Traceback" not in said and "cannot be decoded" in said


@pytest.mark.parametrize(
    ("other", "option", "count"),
    [({"hands": "dex3"}, "--hands=Dex3", 1), ({"cameras": ["head", "b"]}, "--cameras=head", 2)],
)
def test_mixed_hands_or_cameras_need_a_choice(tmp_path, export, other, option, count):
    record(tmp_path / "episodes")
    record(tmp_path / "more", **other)
    status, _, said = export(sources=("episodes", "more"))
    assert status == 1 and f"Choose with {option.split('=')[0]}" in said and not (tmp_path / "out").exists()
    assert export(option, sources=("episodes", "more", "more/episode_000000"))[1]["episodes"] == count


def test_mixed_models_are_counted(tmp_path, export):
    info = EpisodeInfo.load(path := record(tmp_path / "episodes"))
    info.model_sha256 = "cd"
    info.save(path)
    record(tmp_path / "episodes")
    assert export("--cameras=none")[1]["models"] == {"cd": 1, "ab" * 32: 1}


@pytest.mark.parametrize(("options", "names"), [((), BODY_ACTION_NAMES), (("--rig=three",), ACTION_NAMES)])
def test_a_tracked_body_is_kept(tmp_path, export, options, names):
    body = Playback(compose([Stand()], head_height_m=1.24)).sample(0)
    record(tmp_path / "episodes")
    record(tmp_path / "episodes", pose=Describer().describe(0, body.points_m, body.turns_wxyz, body.seen))
    export(*options)
    assert read_json(tmp_path / "out", "info")["features"]["action"]["names"] == list(names)
    assert read_column(tmp_path / "out", "action").shape == (48, len(names))


def test_nothing_is_overwritten(tmp_path, export):
    record(tmp_path / "episodes")
    (tmp_path / "out").mkdir()
    assert export()[0] == 0
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    assert "never overwritten" in export()[2]
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}


def test_mistakes_get_one_line(tmp_path, export, monkeypatch, capsys):
    assert "There is no folder" in export()[2]
    (tmp_path / "episodes").mkdir()
    assert "holds no episodes" in export()[2]
    record(tmp_path / "episodes")
    assert "at least 1" in export("-j", "0")[2]
    assert main(["export", str(tmp_path / "episodes"), "-o", str(tmp_path / "model.onnx")]) == 1
    assert "holds episodes" in capsys.readouterr().err
    for name in ("writer", "files"):
        monkeypatch.delitem(sys.modules, f"teleop.recording.dataset.{name}")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "pip install '.[dataset]'" in export()[2]


def test_an_interrupted_writer_leaves_nothing_and_a_refused_episode_does_no_harm(tmp_path):
    states, layout, pictures = np.zeros((2, 37)), Layout(("a", "b")), {"head": np.zeros((2, 48, 64, 3), np.uint8)}
    with pytest.raises(KeyboardInterrupt), DatasetWriter(tmp_path / "out", layout) as dataset:
        dataset.add_episode("", states, np.ones((2, 2)), pictures)
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())
    with DatasetWriter(tmp_path / "out", layout) as dataset:
        with pytest.raises(TeleopError, match="not finite"):
            dataset.add_episode("", states, np.full((2, 2), np.nan), pictures)
        dataset.add_episode("", states, np.ones((2, 2)), pictures)
    assert read_column(tmp_path / "out", "action").tolist() == [[1, 1]] * 2


def test_statistics_of_batches_are_those_of_the_whole():
    rows, statistics = np.random.default_rng(0).gamma(2, size=(100_000, 2)) + np.c_[:100_000] / 1e4, Statistics((2,))
    for batch in np.array_split(rows, 37):
        statistics.add(batch, len(batch))
    figures = statistics.figures()
    for name in ("min", "max", "mean", "std"):
        np.testing.assert_allclose(figures[name], getattr(rows, name)(0))
    np.testing.assert_allclose([figures["q01"], figures["q99"]], np.percentile(rows, (1, 99), axis=0), atol=0.15)


def test_a_version_1_dataset_has_todays_features():
    """Else it would no longer merge with new ones, and its policies would misread the robot."""
    stored = Path(__file__).with_name("version_1")
    assert read_json(stored, "info")["features"] == json.loads(json.dumps(Layout().features()))
    assert read_json(stored, "teleop")["version"] == 1 and script["replay"](stored, 0)({"frame_index": 1}).shape == (
        3,
        30,
    )
