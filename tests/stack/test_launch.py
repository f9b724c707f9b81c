"""The whole stack, through `ros2 launch`, real DDS and physics."""

import array
import json
import signal
import subprocess
import time

import numpy as np
import psutil
import pytest
from std_msgs.msg import Float64MultiArray

from launching import ROS2, Launch
from teleop.control import topics
from teleop.control.command import Command
from teleop.control.modes import Request
from teleop.human.formats import write_clip
from teleop.human.procedural import Squat, Stand, Walk, compose
from teleop.nodes.base import newest


def failure_lines(run):
    return [line for line in run.lines if not line.startswith(("[INFO]", "[standing]", "[engag"))]


def test_a_file_plays_to_its_end_and_is_reported(tmp_path):
    motion, report = tmp_path / "a $(b) 'c' #1.npz", tmp_path / "report.json"
    clip = compose([Walk(1.0), Squat(0.25, 2.0), Stand(0.5)])
    write_clip(clip, motion)
    with Launch("file", motion=motion, report=report) as run:
        run.reaches("engaged")
        assert run.wait() == 0
        assert run.watcher.state.pelvis_m[0] == pytest.approx(clip.scale_to_robot, abs=0.15)
        assert not run.processes()
    summary = json.loads(report.read_text())
    assert not summary["fell"]
    assert summary["seconds_engaged"] > 0.8 * clip.seconds
    assert 0 < summary["wrist_error_m"] < 0.06
    assert all(0 < summary[key]["p50"] <= summary[key]["p99"] for key in ("loop_ms", "sample_age_ms"))


@pytest.fixture(scope="module")
def demo():
    with Launch("demo") as run:
        run.reaches("engaged")
        yield run


def ros2(run, *words):
    return subprocess.run([ROS2, *words], env=run.environment, capture_output=True, text=True, timeout=60).stdout


def test_every_socket_is_on_loopback(demo):
    bound = {link.laddr.ip for process in demo.processes() for link in process.net_connections("inet")}
    assert bound == {"127.0.0.1"}


def test_ros_tools_see_joints_and_call_services(demo):
    echo = ("topic", "echo", "--no-daemon", "--once")
    assert "left_knee_joint" in ros2(demo, *echo, "/joint_states", "sensor_msgs/msg/JointState")
    assert "teleop: timing" in ros2(demo, *echo, "/diagnostics", "diagnostic_msgs/msg/DiagnosticArray")
    assert "success=True" in ros2(demo, "service", "call", "/teleop/pause", "std_srvs/srv/Trigger")
    demo.reaches("paused")
    demo.runs_for(1.0)
    assert demo.watcher.status.mode == "paused"  # a clip engages by itself, but never against a person
    demo.until(lambda: demo.watcher.request(Request.ENGAGE) or time.sleep(0.2) or demo.watcher.status.following)


def test_bad_messages_and_rival_publishers_never_reach_the_robot(demo):
    watcher, rng = demo.watcher, np.random.default_rng(0)
    demo.reaches("engaged")
    publishers = {
        topic: watcher.node.create_publisher(Float64MultiArray, topic.name, newest())
        for topic in (topics.OPERATOR, topics.DESCRIPTOR, topics.COMMAND)
    }
    demo.until(lambda: all(publisher.get_subscription_count() > 1 for publisher in publishers.values()))
    end_s = watcher.state.time_s + 2
    while watcher.state.time_s < end_s:
        for topic, publisher in publishers.items():
            size = topic.record.size + 3
            for values in ([], [1.0] * 5, [np.nan] * size, rng.normal(size=size), [0.0] * 5000):
                publisher.publish(Float64MultiArray(data=array.array("d", values)))
        rival = Command(tick=watcher.state.tick + 1, target_rad=1.5)
        publishers[topics.COMMAND].publish(topics.COMMAND.pack(topics.Envelope(watcher.run_key, 1, 0), rival))
        watcher.request("no such request")
        time.sleep(0.02)
    for publisher in publishers.values():
        watcher.node.destroy_publisher(publisher)
    demo.runs_for(0.5)
    demo.reaches("engaged")
    assert watcher.state.pelvis_m[2] > 0.4
    assert "refuses" in demo.output


def test_a_second_launch_gets_a_domain_of_its_own(demo):
    with Launch("demo", domain=demo.domain, duration=0.5) as second:
        assert int(second.says(r"ROS_DOMAIN_ID=(\d+)")[1]) != demo.domain
        assert second.wait() == 0
    assert "refuses" not in second.output


def test_a_frozen_descriptor_node_pauses_the_robot_on_its_feet(demo):
    demo.reaches("engaged")
    descriptor = demo.node("descriptor")
    descriptor.suspend()
    demo.reaches("paused")
    demo.runs_for(1.5)
    descriptor.resume()
    assert demo.watcher.state.pelvis_m[2] > 0.4


def test_ctrl_c_leaves_no_process(demo):
    demo.ctrl_c()
    assert demo.wait() == 0
    assert not demo.processes()
    assert "Traceback" not in demo.output


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("demo", {"model": "/no/such.onnx"}, "There is no model at /no/such.onnx"),
        ("demo", {"model": __file__}, "is not a model for this robot"),
        ("demo", {"duration": "soon"}, "duration:=soon must be a number"),
        ("demo", {"report": "/no/such/report.json"}, "not a file in a folder that you can write to"),
        ("demo", {"reprot": "r.json"}, "Did you mean report:=?"),
        ("file", {}, "motion:= is required"),
        ("file", {"motion": "/no/such.npz"}, "/no/such.npz"),
    ],
)
def test_a_bad_argument_gives_one_line_and_a_failure(name, arguments, cause):
    with Launch(name, **arguments) as run:
        assert run.wait() == 1
        assert not run.processes()
    (line,) = failure_lines(run)
    assert cause in line


def test_a_dead_node_ends_the_launch_with_a_failure():
    with Launch("demo") as run:
        run.reaches("engaged")
        run.node("policy").kill()
        assert run.wait() == 1
        assert not run.processes()
    assert "The policy node died" in run.output


def test_a_killed_launch_leaves_no_node():
    with Launch("demo") as run:
        run.says(r"\[engaged\]")
        nodes = run.processes()
        run.process.send_signal(signal.SIGKILL)
        run.until(lambda: not run.processes(), 20)
        assert len(nodes) > 5
        assert not any(node.is_running() and node.status() != psutil.STATUS_ZOMBIE for node in nodes[1:])
