"""`teleop retarget`, and its files as their users load them."""

import json
import pickle
import shutil

import av
import mujoco
import numpy as np
import pytest

from teleop.cli.main import main
from teleop.human.formats import write_clip
from teleop.human.procedural import Stand, Turn, Wave, compose
from teleop.robot import g1
from teleop.robot.mujoco_model import build_model

WAVE, TURN = compose([Wave("right", 1)], fps=30), compose([Turn(1.0)], fps=30)


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_clip(WAVE, tmp_path / "a" / "take.npz")
    write_clip(TURN, tmp_path / "b" / "take.npz")

    def run(*arguments):
        status = main(["retarget", "--json", "-j", "1", *arguments])
        return status, json.loads(capsys.readouterr().out)

    return run


def test_a_bad_file_costs_only_itself(run, tmp_path):
    (tmp_path / "a" / "broken.npz").write_text("not an archive")
    status, summary = run("a", "-o", "out")
    saved = np.load("out/take.g1.npz")
    assert status == 1 and [failure["input"] for failure in summary["failed"]] == [str(tmp_path / "a" / "broken.npz")]
    assert saved["qpos"].shape == (WAVE.frames, 36) and tuple(saved["joint_names"]) == g1.JOINT_NAMES
    assert summary["palm_error_mm"] == pytest.approx(1000 * saved["palm_error_m"].mean())
    assert summary["frames_per_second"] > 0


def test_inputs_with_one_name_get_a_result_each(run):
    assert run("a/take.npz", "b", "-o", "out")[0] == 0
    assert [len(np.load(f"out/{name}/take.npz.g1.npz")["qpos"]) for name in "ab"] == [WAVE.frames, TURN.frames]


@pytest.mark.parametrize("file_format", ["teleop", "mjlab", "gmr"])
def test_a_later_run_replaces_only_its_own_result(run, file_format):
    options = ("-o", "out", "--format", file_format)
    assert [run("a", *options)[0], run("a", *options)[0]] == [0, 0]
    assert "--overwrite" in run("b", *options)[1]["failed"][0]["error"]
    assert run("b", *options, "--overwrite")[0] == 0


def test_an_input_is_never_replaced(run, tmp_path):
    shutil.copy("b/take.npz", "a/take.g1.npz")
    status, summary = run("a", "-o", "a", "--overwrite")
    assert status == 1 and "replace the input" in summary["failed"][0]["error"]
    assert (tmp_path / "a" / "take.g1.npz").read_bytes() == (tmp_path / "b" / "take.npz").read_bytes()


def test_results_beside_their_inputs_are_not_taken_for_inputs(run):
    run("a", "-o", "a")
    status, summary = run("a", "-o", "a")
    assert status == 0 and len(summary["files"]) == 1


def test_gmr_has_xyzw_and_needs_no_particular_numpy(run, tmp_path):
    run("b", "-o", "out")
    run("b", "-o", "out", "--format", "gmr")
    qpos, pickled = np.load("out/take.g1.npz")["qpos"], (tmp_path / "out" / "take.gmr.pkl").read_bytes()
    motion = pickle.loads(pickled)
    assert np.array_equal(np.c_[motion["root_pos"], motion["root_rot"][:, [3, 0, 1, 2]], motion["dof_pos"]], qpos)
    assert motion["fps"] == 30 and motion["local_body_pos"].shape == (len(qpos), len(motion["link_body_list"]), 3)
    assert b"_core" not in pickled


def test_mjlab_is_at_50_hz_with_velocities_that_mujoco_agrees_with(run):
    run("b", "-o", "out", "--format", "mjlab")
    motion, model = dict(np.load("out/take.mjlab.npz")), build_model()
    assert len(motion["joint_pos"]) == pytest.approx(50 * TURN.seconds + 1, abs=1)
    data, row, velocity = mujoco.MjData(model), len(motion["joint_pos"]) // 2, np.zeros(6)
    before, data.qpos, after = np.c_[motion["body_pos_w"][:, 0], motion["body_quat_w"][:, 0], motion["joint_pos"]][
        row - 1 : row + 2
    ].astype(float)
    mujoco.mj_differentiatePos(model, data.qvel, 2 / 50, before, after)
    mujoco.mj_forward(model, data)
    assert motion["joint_vel"][row] == pytest.approx(data.qvel[6:], abs=1e-3)
    assert len(motion["body_names"]) == 30
    for index, name in enumerate(motion["body_names"]):
        mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_XBODY, model.body(name).id, velocity, 0)
        saved = np.r_[motion["body_ang_vel_w"][row, index], motion["body_lin_vel_w"][row, index]]
        assert motion["body_pos_w"][row, index] == pytest.approx(data.body(name).xpos, abs=1e-5)
        assert saved == pytest.approx(velocity, abs=0.03)


def test_the_video_shows_the_person_beside_the_robot(run, tmp_path):
    write_clip(compose([Stand(0.2)], fps=30), tmp_path / "stand.npz")
    _, summary = run("stand.npz", "-o", "out", "--video")
    if summary["failed"] and "OpenGL" in summary["failed"][0]["error"]:
        pytest.skip("this machine cannot draw")
    with av.open("out/stand.g1.mp4") as video:
        pictures = [frame.to_ndarray(format="rgb24").astype(int) for frame in video.decode(video=0)]
    orange, white = pictures[-1][..., 0] - pictures[-1][..., 2] > 100, pictures[-1].min(-1) > 190
    assert len(pictures) == 6
    assert np.nonzero(orange)[1].mean() < 320 < np.nonzero(white)[1].mean()
