"""An exported episode's actions, served as a policy, through the whole stack."""

import contextlib
import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest

from dataset_rig import SPEED_M_S, record
from episodes.collecting import Remote
from launching import Launch, claim_test_domain
from policy_rig import SCRIPT, serving, standing
from teleop.cli.main import main
from teleop.human.formats.own import write_clip
from teleop.human.procedural import Reach, Squat, Stand, Turn, Walk, compose
from teleop.recording.episode_folder import list_episodes
from teleop.recording.episode_reader import Episode


@contextlib.contextmanager
def replaying(episodes):
    dataset = episodes.with_name("dataset")
    assert main(["export", str(episodes), "-o", str(dataset), "--flagged"]) == 0
    command = [sys.executable, SCRIPT, "--replay", dataset, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search("http://.*", server.stdout.readline())[0]
        finally:
            server.kill()


def test_an_exported_walk_is_walked(tmp_path):
    record(tmp_path / "episodes", 2.0)
    report = tmp_path / "report.json"
    with replaying(tmp_path / "episodes") as url, Launch("policy", policy=url, cameras="none", report=report) as run:
        run.reaches("engaged", 180)
        assert run.wait() == 0 and "The policy is done." in run.output
        assert run.watcher.state.pelvis_m[0] == pytest.approx(2.0 * SPEED_M_S, abs=0.35)
    assert not json.loads(report.read_text())["fell"]


@pytest.mark.slow
@pytest.mark.parametrize("robot", ["sim", "hil"])
def test_the_policy_sees_the_scene_and_a_wild_answer_pauses(robot):
    seen, actions = {}, standing()
    with (
        serving(lambda observation: seen.update(observation) or actions) as url,
        Launch("policy", policy=url, scene="box", robot=robot, cameras="head,left_wrist") as run,
    ):
        run.until(lambda: seen, 180)
        assert "box" in seen["task"] and seen["observation.state"].shape == (37,)
        for camera in ("head", "left_wrist"):
            assert seen[f"observation.images.{camera}"].shape == (240, 320, 3)
        if robot == "sim":
            run.reaches("engaged")
            actions = actions * np.nan
            run.says("answer was refused")
            run.reaches("paused")
        else:
            run.runs_for(2)
            assert "engaging" not in run.watcher.modes


def collect(name, folder, **arguments):
    """From when the robot follows until the launch ends."""
    with Launch(name, episodes=folder, cameras="none", **arguments) as run:
        Remote(run).start()
        assert run.wait(240) == 0


def differences(recorded, replayed):
    runs = [list(Episode(list_episodes(folder).episodes[0][0]).ticks()) for folder in (recorded, replayed)]
    joints_rad, paths_m = (
        [np.array([getattr(tick.state, name) for tick in run[: min(map(len, runs))]]) for run in runs]
        for name in ("joint_rad", "pelvis_m")
    )
    # A recording starts a few ticks after the robot has engaged.
    spans = [(slice(20, -20), slice(20 + lag, lag - 20 or None)) for lag in range(-20, 21)]
    a, b = min(spans, key=lambda span: np.abs(joints_rad[0][span[0]] - joints_rad[1][span[1]]).mean())
    apart_m = np.linalg.norm(paths_m[0][a] - paths_m[1][b], axis=1)
    figures = {"joint_rad": np.abs(joints_rad[0][a] - joints_rad[1][b]).mean(), "seconds": len(apart_m) / 50}
    figures |= {"pelvis_m": apart_m.mean(), "worst_pelvis_m": apart_m.max()}
    print("Replay against recording:", {name: round(float(value), 4) for name, value in figures.items()})
    return figures


@pytest.mark.slow
@pytest.mark.parametrize("rig", ["three", "full"])
def test_a_recorded_run_is_repeated(tmp_path, rig):
    motion = Stand(1.5), Walk(1.5), Turn(1.5), Reach("left", (0.4, 0.2, 1.2)), Squat(), Walk(1.0)
    write_clip(compose(motion), tmp_path / "clip.npz")
    collect("file", tmp_path / "recorded", motion=tmp_path / "clip.npz", rig=rig)
    with replaying(tmp_path / "recorded") as url:
        collect("policy", tmp_path / "replayed", policy=url)
    figures = differences(tmp_path / "recorded", tmp_path / "replayed")
    assert figures["seconds"] > 12 and figures["joint_rad"] < 0.05 and figures["worst_pelvis_m"] < 0.2


@pytest.mark.slow
def test_the_box_is_moved_again(tmp_path):
    demo = [sys.executable, "-m", "teleop", "demo", "--task=box", "--seed=1", "--save", tmp_path / "recorded"]
    domain, claim = claim_test_domain()
    with claim:
        environment = os.environ | {"ROS_DOMAIN_ID": str(domain)}
        subprocess.run([*demo, "console:=off", "cameras:=none"], env=environment, check=True)
    ((_, recorded),) = list_episodes(tmp_path / "recorded").episodes
    with replaying(tmp_path / "recorded") as url:
        collect("policy", tmp_path / "replayed", policy=url, scene="box", seed=recorded.seed)
    assert differences(tmp_path / "recorded", tmp_path / "replayed")["worst_pelvis_m"] < 0.2
    assert list_episodes(tmp_path / "replayed").episodes[0][1].success
