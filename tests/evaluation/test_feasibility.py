"""The clip check, in MuJoCo and through a launch."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from launching import Launch
from operating import network
from teleop.control import safety_rules
from teleop.errors import TeleopError
from teleop.evaluation.feasibility import Cause, check_clip
from teleop.human.formats import read_clip, write_clip
from teleop.human.procedural import Squat, Stand, Turn, Walk, compose
from teleop.nodes.clip_check import ClipCheck
from teleop.robot.simulation import Simulation


@pytest.fixture(scope="module")
def simulation():
    return Simulation()


def after(start_s, seconds, clip):
    return np.clip((np.arange(clip.frames) / clip.fps - start_s) / seconds, 0, 1)


def pitched(angle_rad, about_height_m, seconds=3):
    """Standing, and from 1 s on turning head first about a point above the feet."""
    clip = compose([Stand(seconds)])
    turns = Rotation.from_rotvec(np.outer(angle_rad * after(1, 1, clip), [0, 1, 0]))
    pivot_m = np.array([0, 0, about_height_m])
    return replace(clip, positions_m=(clip.positions_m - pivot_m) @ turns.inv().as_matrix() + pivot_m)


def lifted(height_m, over_s):
    clip = compose([Stand(4)])
    return replace(clip, positions_m=clip.positions_m + np.outer(after(1, over_s, clip), [0, 0, height_m])[:, None])


@pytest.mark.parametrize("rig", ["full", "three"])
def test_ordinary_motion_passes(simulation, rig):
    assert check_clip(compose([Walk(1.0), Turn(1.5), Squat()]), network(), rig, simulation) is None
    assert simulation.data.qpos[0] > 0.6


@pytest.mark.parametrize(
    ("clip", "cause", "latest_s"),
    [
        (pitched(2 * np.pi, 1.2), Cause.UPSIDE_DOWN, 1.5),
        (pitched(np.pi / 2, 0.1), Cause.LYING, 2.0),
        (lifted(0.55, 1.0), Cause.ASTRAY, 2.0),  # up the stairs
        (lifted(0.4, 0.01), Cause.IMPLAUSIBLE, 1.3),
    ],
)
def test_a_failure_has_its_time_and_cause(simulation, clip, cause, latest_s):
    failure = check_clip(clip, network(), "full", simulation)
    assert failure.cause is cause
    assert 1 <= failure.clip_s <= latest_s


def test_a_first_pose_that_cannot_be_engaged_on_fails(simulation):
    clip = compose([Stand(1)])
    clip = replace(clip, positions_m=clip.positions_m + np.array([0, 0, 1.0]))
    assert check_clip(clip, network(), "full", simulation).cause is Cause.NO_START


def test_a_robot_too_weak_to_stand_falls():
    weak = Simulation()
    weak.model.opt.gravity[2] *= 6
    assert check_clip(compose([Stand(1)]), network(), "full", weak).cause is Cause.FALL


def test_the_bridges_own_limits_apply(simulation, monkeypatch):
    monkeypatch.setattr(safety_rules, "JOINT_RAD_S", 4.0)
    failure = check_clip(compose([Stand(1), Walk(2.0, speed_m_s=1.2)]), network(), "full", simulation)
    assert (failure.cause, failure.detail) == (Cause.TRIP, "A joint moved too fast.")


def test_generated_samples_play_without_a_fall(simulation, outside_data):
    files = sorted((outside_data / "samples" / "text2motion").glob("kimodo*.npz"))
    assert [check_clip(read_clip(file), network(), "full", simulation) for file in files] == [None, None]


@pytest.mark.slow
def test_hardware_refuses_what_cannot_be_checked():
    with pytest.raises(TeleopError, match="There is no model"):
        ClipCheck("/no/such.onnx", "full", print, hardware=True).admit(compose([Stand()]), "still")


@pytest.mark.slow
def test_a_simulated_launch_warns_and_plays(tmp_path):
    write_clip(pitched(2 * np.pi, 1.2, seconds=120), tmp_path / "flip.npz")
    with Launch("file", motion=tmp_path / "flip.npz") as run:
        run.says(r"Warning: flip.npz fails its check.* at 1.\d s the performer is upside down")
        run.says(r"\[engaged\]")
        run.ctrl_c()
        assert run.wait() == 0


def test_hardware_refuses_before_the_bridge_starts(tmp_path):
    pytest.importorskip("cyclonedds")
    write_clip(pitched(2 * np.pi, 1.2), tmp_path / "flip.npz")
    with Launch("file", motion=tmp_path / "flip.npz", robot="hil") as run:
        run.says("Checking flip.npz")
        assert not any("bridge" in " ".join(process.cmdline()) for process in run.processes())
        assert run.wait() == 1
    assert "flip.npz is refused" in run.output and "upside down" in run.output
