"""Recording and replay through `ros2 launch`, real DDS and physics."""

import hashlib
import os
import signal
import time

import psutil
import pytest
from rosbags.highlevel import AnyReader

from launching import Launch
from recording.bag_rig import phases
from teleop.control import topics
from teleop.evaluation.latency import measure_latency
from teleop.paths import default_model
from teleop.recording.reader import read_bag


def texts(folder, topic):
    with AnyReader([folder]) as bag:
        return [bag.deserialize(cdr, c.msgtype).data for c, _, cdr in bag.messages(bag.topics[topic].connections)]


def test_a_headset_run_is_replayed_recorded_and_measured(headset_run, tmp_path):
    folder, recorded = headset_run
    with Launch("replay", bag=folder, record=tmp_path) as run:
        assert run.wait(240) == 0
    columns = read_bag(tmp_path, {topics.STATE: ["pelvis_m"], topics.COMMAND: ["mode"]}).columns
    halts = [phase for phase in phases(columns[topics.COMMAND]["mode"]) if phase in ("paused", "stopped")]
    assert halts == ["paused", "paused", "stopped"]
    assert columns[topics.STATE]["pelvis_m"][-1] == pytest.approx(recorded.states[-1].pelvis_m, abs=0.25)
    assert set(texts(tmp_path, topics.REQUEST)) == {"engage", "pause", "stop"}
    assert "The bag has ended." in run.output
    assert '"mode": "stopped"' in texts(tmp_path, topics.STATUS)[-1]

    summary = measure_latency(tmp_path).summary()
    assert summary["model_sha256"] == hashlib.sha256(default_model().read_bytes()).hexdigest()
    assert summary["ticks"] > 500
    assert all(summary[f"{hop}_ms"]["p50"] > 0 for hop in ("descriptor", "policy", "delivery", "sample_age"))


def test_a_killed_run_opens(tmp_path):
    with Launch("demo", record=tmp_path) as run:
        run.until(lambda: (tmp_path / "metadata.yaml").exists(), 120)
        run.says("engaging", 120)
        since_s = time.monotonic()
        wanted = {topics.COMMAND: []}
        run.until(lambda: (read_bag(tmp_path, wanted).columns[topics.COMMAND]["sent_s"] > since_s).any())
        assert run.node("recorder").nice() > run.node("policy").nice() or run.node("policy").nice() == 19
        os.killpg(run.process.pid, signal.SIGKILL)
    bag = read_bag(tmp_path, wanted)
    assert bag.columns[topics.COMMAND]["sent_s"][-1] > since_s
    assert not bag.notes
    assert texts(tmp_path, topics.STATUS)


def test_a_full_disk_stops_the_recording_and_not_the_robot(tmp_path):
    with Launch("demo", record=tmp_path) as run:
        run.node("recorder").rlimit(psutil.RLIMIT_FSIZE, (100_000, 100_000))
        run.says("Recording has stopped", 120)
        run.runs_for(1)
        assert run.process.poll() is None
        assert run.output.count("Recording has stopped") == 1
        assert "Traceback" not in run.output
    assert all(path.stat().st_size <= 100_000 for path in tmp_path.iterdir())


@pytest.mark.slow
def test_a_launch_leaves_a_bag_alone(headset_run):
    folder = headset_run[0]
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with Launch("replay", bag=folder, record=folder) as run:
        assert run.wait() != 0
        assert "never overwritten" in run.output
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
