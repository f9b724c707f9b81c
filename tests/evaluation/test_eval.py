"""`teleop eval`, as a user runs it."""

import json
import shutil

import av
import onnx
import pytest
from playwright.sync_api import sync_playwright

from teleop.cli.main import main
from teleop.evaluation import bench, evaluate, feel, films
from teleop.human.formats import write_clip
from teleop.human.procedural import Squat, Stand, Wave, compose
from teleop.paths import default_model
from teleop.robot.pictures import NoGraphicsError

ODD_NAME = '<img src=x onerror="document.title=1"> & é.npz'


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    write_clip(compose([Squat(0.2, 1.5)]), folder / "squat.npz")
    write_clip(compose([Wave("left", 0.8)]), folder / ODD_NAME)
    return folder


@pytest.fixture
def short_report(monkeypatch):
    """Leaves out the seconds that a report spends on timings and on the still operator."""
    monkeypatch.setattr(bench, "TIMED_STEPS", 8)
    monkeypatch.setattr(bench, "WARM_UP_STEPS", 1)
    monkeypatch.setattr(evaluate, "still_stretches", list)


def run(capsys, *arguments):
    code = main(["eval", *map(str, arguments)])
    return code, *capsys.readouterr()


def test_json_has_the_papers_figures_whatever_the_number_of_jobs(clips, capsys):
    shifts = "--noise", 0.05, "--points", 7, "--push", 0.2, "--seed", 3
    alone, shared = (run(capsys, clips, "--json", *shifts, "--jobs", jobs) for jobs in (1, 2))
    assert alone == shared and alone[0] == 0
    found = json.loads(alone[1])
    assert (found["clips"], found["success_rate"], found["paused"], found["condition"]["points"]) == (2, 1, 0, 7)
    for key in ("mpjpe", "mpjve", "mpkpe", "root_pos", "root_vel", "yaw", "yaw_rate", "palm", *feel.FEEL[:4]):
        assert 0 < found[key] < 1, key
    assert found["jitter_mm"] > 1
    assert found["palm"] == pytest.approx(sum(stretch["palm"] for stretch in found["stretches"]) / 2)


def test_bad_files_are_named_and_lose_nothing_else(clips, tmp_path, capsys):
    (tmp_path / "broken.bvh").write_text("HIERARCHY")
    write_clip(compose([Stand(0.2)]), tmp_path / "brief.npz")
    code, out, err = run(capsys, tmp_path, clips / "squat.npz", "--against", default_model())
    assert code == 1 and out.startswith("1 stretch,") and "MPJPE" in out and "+0.0%" in out
    assert [line.count(str(tmp_path)) for line in err.splitlines()] == [1, 1] and "at least 0.5 s" in err
    code, out, err = run(capsys, tmp_path)
    assert (code, out, err.count("\n")) == (1, "", 1) and "brief.npz" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--noise", "nan"], "--noise is nan"),
        (["--points", 2], "from 3 to 13"),
        (["--points", 5, "--rig", "three"], "does not go with"),
        (["--delay", 12], "multiple of 5"),
        (["--seed", -1], "at least 0"),
        (["--jobs", 0], "at least 1"),
        (["--peer", "policy.onnx"], "twist2:PATH"),
        (["--peer", f"twist2:{__file__}"], "not an ONNX model"),
        (["--model", "absent.onnx"], "no model at"),
    ],
)
def test_a_bad_argument_gets_one_line(clips, capsys, arguments, message):
    code, out, err = run(capsys, clips, *arguments)
    assert (code, out, err.count("\n")) == (1, "", 1) and message in err


def test_a_report_never_overwrites_other_files(clips, tmp_path, capsys):
    (tmp_path / "index.html").write_text("mine")
    code, _, err = run(capsys, clips, "--report", tmp_path)
    assert code == 1 and "not a report's" in err and (tmp_path / "index.html").read_text() == "mine"


def test_the_report_opens_offline_from_anywhere_and_keeps_names_as_text(clips, tmp_path, capsys, short_report):
    clip, chromium = clips / ODD_NAME, shutil.which("chromium") or pytest.skip("needs Chromium on PATH")
    code, out, _ = run(capsys, clip, "--unseen", clips / "squat.npz", "--report", tmp_path / "made", "--json")
    found, folder = json.loads(out), (tmp_path / "made").rename(tmp_path / "moved")
    assert code == 0 and found == json.loads((folder / "evaluation.json").read_text())
    clean, noisy = found["codes"].values()
    assert 1 / 12 < noisy["top_1"] <= 1 and noisy != clean and found["unseen"]["clips"] == 1
    with av.open(folder / "worst-1.mp4") as video:
        assert len(list(video.decode())) == 21  # 0.8 s
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(offline=True)
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto((folder / "index.html").as_uri())
        text = page.inner_text("body")
        assert all(url.startswith((folder.as_uri(), "data:")) for url in asked)
        assert ODD_NAME in text and page.title() == "teleop eval: g1.onnx" and f"{found['mpjpe']:.3f}" in text
        assert page.locator("svg polyline").count() == 10
        assert page.evaluate("[...document.images].map(image => image.naturalHeight)") == [128, 128]


def test_a_report_does_without_graphics_and_a_codebook(clips, tmp_path, capsys, short_report, monkeypatch):
    def refuse(*_):
        raise NoGraphicsError("Install EGL.")

    monkeypatch.setattr(films, "Renderer", refuse)
    monkeypatch.setattr(onnx, "load_model_from_string", lambda _: onnx.ModelProto())
    model = shutil.copy(default_model(), tmp_path / "plain.onnx")
    assert run(capsys, clips / ODD_NAME, "--model", model, "--report", tmp_path / "report")[0] == 0
    text = (tmp_path / "report" / "index.html").read_text()
    assert "Install EGL." in text and "no codebook" in text and "<video" not in text
