"""Kimodo and HY-Motion, as stand-ins; and the user's own clips, with the real embedding."""

import json
import subprocess
import sys
import threading

import numpy as np
import psutil
import pytest

from operating import network
from teleop.errors import TeleopError
from teleop.evaluation.feasibility import check_clip
from teleop.human.formats import read_clip, write_clip
from teleop.human.procedural import Turn, Walk, compose
from teleop.sources import foreign
from teleop.sources.text import embedding, staging
from teleop.sources.text.choice import Choice
from text_rig import install_hy_motion, install_kimodo
from unitree_rig import wait_for

AWKWARD = "--help #1#2 \"walk\" 1.5 m\n'$(touch x)' `id` é"


@pytest.fixture(params=["kimodo", "hy-motion"])
def program(request, tmp_path):
    if request.param == "kimodo":
        return Choice(kimodo=str(install_kimodo(tmp_path)), motion_seconds=4).make()
    install_hy_motion(tmp_path)
    return Choice(hy_motion=str(tmp_path), hy_motion_python=sys.executable, motion_seconds=4).make()


def test_a_program_gets_the_prompt_as_text(program, tmp_path):
    motion = program.generate(AWKWARD, threading.Event())
    text, seconds = json.loads((tmp_path / "heard").read_text())
    assert (text.replace("\N{FULLWIDTH NUMBER SIGN}", "#"), seconds) == (AWKWARD.replace("\n", " "), 4)
    assert motion.clip.positions_m[0] == pytest.approx(staging.at_ease().positions_m[0], abs=1e-6)


def test_a_program_that_fails_is_quoted(program, tmp_path):
    (tmp_path / "broken").touch()
    with pytest.raises(TeleopError, match=r"made no motion.*CUDA out of memory"):
        program.generate("walk", threading.Event())


def test_a_cancelled_program_is_ended(tmp_path):
    kimodo, cancelled, pid = Choice(kimodo=str(install_kimodo(tmp_path))).make(), threading.Event(), tmp_path / "pid"
    (tmp_path / "slow").touch()
    threading.Thread(target=lambda: wait_for(lambda: pid.exists() and pid.read_text()) and cancelled.set()).start()
    with pytest.raises(TeleopError, match="did not finish"):
        kimodo.generate("walk", cancelled)
    assert not psutil.pid_exists(int(pid.read_text()))


def test_what_a_program_started_ends_even_with_a_source_that_is_killed(tmp_path):
    log = tmp_path / "log"
    script = "import pathlib, runpy, sys; runpy.run_path(sys.argv[1])['run_foreign'](sys.argv[3:], None, pathlib.Path(sys.argv[2]))"  # noqa: E501
    wrapper = ["sh", "-c", "sleep 600 & echo $!; wait"]  # as `conda run` is
    with subprocess.Popen([sys.executable, "-S", "-c", script, foreign.__file__, log, *wrapper]) as source:
        started = psutil.Process(int(wait_for(lambda: log.exists() and log.read_text()) and log.read_text()))
        source.kill()

    def ended():
        try:
            return started.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(ended)


def test_what_is_installed_is_chosen_and_nothing_is_fetched(tmp_path, monkeypatch):
    monkeypatch.setattr(embedding, "_from_hub", pytest.fail)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "built-in composer" in Choice().make().name
    install_kimodo(tmp_path)
    assert Choice().make().name == "Kimodo"
    assert "built-in composer" in Choice(generator="built-in").make().name


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        (Choice(kimodo="/no/such"), "There is no program /no/such"),
        (Choice(generator="hy-motion"), "must be a checkout of HY-Motion"),
        (Choice(generator="kimodo", clips="/tmp"), "built-in and kimodo"),
        (Choice(clips="/no/such"), "no such file or folder"),
    ],
)
def test_a_generator_that_is_asked_for_is_never_replaced(choice, cause):
    with pytest.raises(TeleopError, match=cause):
        choice.make()


def test_kimodos_own_samples_are_led_into_and_out_of_without_a_fall(outside_data):
    files = sorted((outside_data / "samples" / "text2motion").glob("kimodo*.npz"))
    assert [check_clip(staging.staged(read_clip(file)), network()) for file in files] == [None, None]


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder, clip = tmp_path_factory.mktemp("clips"), compose([Turn(1.0), Walk(1.0)], head_height_m=1.86, fps=30)
    names = "PickUpBox wash_windows_02 Walk kick_left push-the-door sit_down RunToCrawl mocap/0017 salute"
    for name in names.split():
        write_clip(clip, folder / f"{name}.npz")
    (folder / "mocap" / "0017.txt").write_bytes(b"\xef\xbb\xbfA person is dancing salsa.#a/DET#0.0\r\n\r\n")
    return folder


@pytest.fixture(scope="module")
def composer(clips):
    return Choice(clips=str(clips)).make()


@pytest.mark.parametrize(
    ("prompt", "plan"),
    [
        ("please pick up the box", "your clip PickUpBox.npz"),
        ("clean the window", "your clip wash_windows_02.npz"),
        ("do a salsa dance", "your clip 0017.npz"),
        ("walk 2 m, salute, then push a door", "walk forward 2 m, your clip salute.npz, your clip push-the-door.npz"),
    ],
)
def test_a_clip_is_found_by_its_meaning(composer, prompt, plan):
    assert composer.generate(prompt).words == plan


@pytest.mark.parametrize(
    "prompt",
    [
        "don't pick up the box", "put down the box", "pick up the box and juggle", "walk on your hands", "kick right",
        "pull the door", "sit up", "crawl", "pick up 3 boxes", "wash the dishes",
    ],
)  # fmt: skip
def test_a_clip_that_is_only_near_is_not_played(composer, prompt):
    with pytest.raises(TeleopError, match="cannot do"):
        composer.generate(prompt)


def test_clips_and_actions_follow_on_from_each_other(composer):
    clip = composer.generate("turn right, salute, walk 1 m").clip
    assert np.linalg.norm(np.diff(clip.positions_m, axis=0), axis=-1).max() * clip.fps < 4
    heading_rad = 1 - np.pi / 2
    far_m = 1 + 1.24 / 1.86
    wanted = [far_m * np.cos(heading_rad), far_m * np.sin(heading_rad), heading_rad]
    assert staging.place_of(clip, -1) == pytest.approx(wanted, abs=0.15)


def test_the_embedding_may_come_from_a_folder(clips, tmp_path, monkeypatch):
    with pytest.raises(TeleopError, match=r"must hold tokenizer\.json"):
        Choice(clips=str(clips), embedding_model=str(tmp_path)).make()
    (tmp_path / "tokenizer.json").symlink_to(embedding._from_hub("tokenizer.json"))
    (tmp_path / "model.onnx").symlink_to(embedding._from_hub("onnx/model_quantized.onnx"))
    monkeypatch.setattr(embedding, "_from_hub", pytest.fail)
    composer = Choice(clips=str(clips), embedding_model=str(tmp_path)).make()
    assert "wash_windows" in composer.generate("clean the windows").words
