"""Scenes in real launches."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

pytest.importorskip("rclpy")
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import Float64MultiArray

from launching import Launch, claim_test_domain
from teleop.angles import heading_of
from teleop.control import topics
from teleop.control.modes import Mode, Request
from teleop.nodes.base import newest
from teleop.recording.episode_folder import list_episodes


def watch(run, topic=topics.SCENE):
    """A list that grows with the topic's records."""
    records = []

    def receive(message):
        records.append(topic.unpack(message)[1])

    run.watcher.node.create_subscription(Float64MultiArray, topic.name, receive, newest(500), raw=True)
    run.until(lambda: records, 120)
    return records


def demo(*words, timeout_s):
    domain, claim = claim_test_domain()
    with claim:
        command = [sys.executable, "-m", "teleop", "demo", *map(str, words), "--json", "console:=off"]
        environment = os.environ | {"ROS_DOMAIN_ID": str(domain)}
        return json.loads(subprocess.check_output(command, env=environment, timeout=timeout_s))


def test_a_reset_in_mid_stride_gives_a_new_layout_and_a_robot_that_engages_afresh():
    with Launch("scripted", scene="box", seed=7, attempts=9) as run:
        states, commands = watch(run), watch(run, topics.COMMAND)
        run.until(lambda: states[-1].robot_qpos[0] > 0.3, 120)
        before, count = states[-1], len(commands)
        run.watcher.request(Request.RESET)
        after = run.until(lambda: next((state for state in states if state.layout == 2), None))
        assert before.seed == 7 != after.seed and after.time_s > before.time_s
        assert not np.allclose(before.object_poses, after.object_poses) and after.robot_qpos[0] < 0.1
        run.until(lambda: {Mode.STANDING, Mode.ENGAGING} <= {command.mode for command in commands[count:]})
        assert "fallen" not in run.output


def test_a_real_robot_has_no_scene():
    with Launch("demo", robot="g1", scene="box") as run:
        assert run.wait() != 0
    assert "scene:= is for robot:=sim and robot:=hil" in run.output


@pytest.mark.slow
def test_a_bad_scene_ends_the_launch_with_one_line(tmp_path):
    (tmp_path / "bad.xml").write_text("<mujoco><worldbody><site name='goal:cup'/></worldbody></mujoco>")
    with Launch("demo", scene=tmp_path / "bad.xml", draw="head") as run:
        assert run.wait() != 0
    assert run.output.count("names no body") == 1 and "Traceback" not in run.output


@pytest.mark.slow
def test_after_an_emergency_stop_the_script_waits_for_a_person():
    with Launch("scripted", scene="box", attempts=9) as run:
        states = watch(run)
        run.reaches("engaged", 120)
        run.watcher.request(Request.EMERGENCY_STOP)
        run.runs_for(5)
        assert (run.watcher.status.mode, states[-1].layout) == ("damped", 1)
        run.watcher.request(Request.RESET)
        run.reaches("engaged")
        assert states[-1].layout == 2 and states[-1].robot_qpos[2] > 0.7 and "Episode" not in run.output


@pytest.mark.slow
def test_drawn_views_come_at_up_to_thirty_a_second():
    stamps_s = []
    with Launch("demo", scene="cup", draw="left_wrist") as run:
        topic = topics.camera("left_wrist")
        run.watcher.node.create_subscription(CompressedImage, topic, lambda m: stamps_s.append(m.header.stamp), 10)
        run.until(lambda: len(stamps_s) > 100, 200)
    gaps_s = np.diff([stamp.sec + stamp.nanosec / 1e9 for stamp in stamps_s])
    print(f"{1 / gaps_s.mean():.1f} frames a second")
    assert gaps_s.min() < 0.07 and gaps_s.mean() > 1 / 31


@pytest.mark.slow
def test_behind_unitrees_protocol_a_reset_moves_the_robot_without_its_knowing():
    from unitree_rig import Rehearsal

    with Rehearsal(scene="cup", seed=1) as hil:
        states = watch(hil.run)
        hil.balance()
        hil.set(gantry="off")
        hil.set(push_m_s=-0.8)
        hil.run.runs_for(2)
        before, felt_rad = states[-1], heading_of(hil.run.watcher.state.orientation_wxyz)
        hil.run.watcher.request(Request.RESET)
        after = hil.run.until(lambda: next((state for state in states if state.layout == 2), None))
        assert np.linalg.norm(before.robot_qpos[:2]) > 0.04 > np.linalg.norm(after.robot_qpos[:2])
        hil.run.runs_for(2)
        assert heading_of(hil.run.watcher.state.orientation_wxyz) == pytest.approx(felt_rad, abs=0.05)
        assert hil.status.mode == "standing" and states[-1].robot_qpos[2] > 0.7


@pytest.mark.slow
def test_the_demo_keeps_its_successes_as_episodes(tmp_path):
    results = demo("--task", "cup", "--episodes", 2, "--seed", 5, "--save", tmp_path / "episodes", timeout_s=280)
    kept = [info for _, info in list_episodes(tmp_path / "episodes").episodes]
    assert [info.seed for info in kept] == [each["seed"] for each in results["outcomes"] if each["success"]] != []
    assert all(info.success and info.task == "Put the cup in the basket." for info in kept)


@pytest.mark.slow
@pytest.mark.timeout(1500)
def test_through_the_whole_stack_the_box_is_moved_in_eight_layouts_of_ten():
    results = demo("--task", "box", "--episodes", 10, "--seed", 2718, timeout_s=1400)
    assert results["episodes"] == 10 and results["successes"] >= 8
