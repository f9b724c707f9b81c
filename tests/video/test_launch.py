"""`ros2 launch teleop video.launch.py`, with the real MediaPipe."""

import json
import math
import time

import numpy as np
import pytest

from launching import Launch
from teleop.angles import heading_of
from teleop.human.procedural import PoseArms, Squat, Stand, Turn, Wave, compose
from video.figure import save
from video.webcam import Webcam


def follows_until(run, condition):
    """A busy test machine makes the stack pause, as it should. Then engage again, as an operator would."""

    def step():
        if not run.watcher.status.following:
            run.watcher.request("engage")
            time.sleep(0.2)
        return run.watcher.status.mode == "engaged" and condition(run.watcher.state)

    run.until(step, 120)


def test_a_person_at_a_camera_drives_the_robot_and_is_lost_and_regained(studio, tmp_path):
    squat, report = studio.film(compose([Squat(0.35, 1.0, stay=True)], fps=20)), tmp_path / "report.json"
    lowering = studio.film(compose([PoseArms("both", (0, 1, 0), 0.4)], fps=20))[::-1]
    with Webcam(lowering[:1]) as webcam, Launch("video", video=webcam.address, report=report) as run:
        watcher = run.watcher
        run.until(lambda: watcher.status.calibrated and watcher.state and watcher.sample, 180)
        webcam.script = lowering
        run.runs_for(0.5)
        assert not {"engaging", "engaged"} & set(watcher.modes)
        standing_m = watcher.state.pelvis_m.copy()
        follows_until(run, lambda _: True)
        webcam.script = list(squat)
        follows_until(run, lambda state: state.pelvis_m[2] < standing_m[2] - 0.18)

        webcam.plugged_in = False
        run.reaches("paused")
        run.says("No pictures from")
        back_s, webcam.script, webcam.plugged_in = time.monotonic(), squat[:1], True
        run.until(lambda: watcher.sample.capture_s > back_s + 0.5)
        assert watcher.status.mode == "paused"
        follows_until(run, lambda state: state.pelvis_m[2] > standing_m[2] - 0.05)
        assert np.linalg.norm((watcher.state.pelvis_m - standing_m)[:2]) < 0.25
        run.ctrl_c()
        assert run.wait() == 0
        run.until(lambda: not run.processes())
    assert "Traceback" not in run.output
    assert not json.loads(report.read_text())["fell"]


@pytest.mark.slow
def test_a_video_file_turns_the_robot(studio, tmp_path):
    pictures = studio.film(compose([Stand(0.5), Turn(math.pi / 2), Wave("left", 2)], fps=20))
    with Launch("video", video=save(tmp_path / "turn.mp4", pictures, np.arange(len(pictures)) / 20)) as run:
        watcher = run.watcher
        assert run.wait(240) == 0
        assert heading_of(watcher.state.orientation_wxyz) == pytest.approx(math.pi / 2, abs=0.35)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["gvhmr/tennis_hmr4d_results.pt", "video/tennis.mp4", "video/pose2sim_cam01.mp4"])
def test_real_footage_plays_without_a_fall(outside_data, tmp_path, name):
    with Launch("video", video=outside_data / "samples" / name, report=tmp_path / "report.json") as run:
        assert run.wait(240) == 0
    assert "The clip has ended." in run.output and "Warning" not in run.output
    assert not json.loads((tmp_path / "report.json").read_text())["fell"]


@pytest.mark.slow
def test_hardware_refuses_a_clip_that_fails_in_simulation(tmp_path):
    cartwheel = np.outer(np.linspace(0, 1, 90).clip(0.5) - 0.5, [0, 0, 2 * math.pi])
    arrays = {"global_orient": cartwheel, "body_pose": np.zeros((90, 63)), "transl": np.tile([0, 1.3, 0], (90, 1))}
    np.savez(tmp_path / "flip.npz", fps=30, **{f"world_{name}": values for name, values in arrays.items()})
    with Launch("video", video=tmp_path / "flip.npz", robot="hil") as run:
        assert run.wait(240) != 0
    assert "flip.npz is refused" in run.output
