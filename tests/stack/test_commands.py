"""`teleop doctor`, `bench` and `demo`, and installs outside the checkout."""

import json
import os
import subprocess
import sys
from pathlib import Path

import av
import pytest

from launching import Launch, claim_test_domain
from teleop.cli.main import main

CHECKOUT = Path(__file__).parents[2]


def test_doctor_passes_each_part_and_names_a_broken_one(capsys):
    assert main(["doctor", "--json", "--model", __file__]) == 1
    parts = {result["part"]: result for result in json.loads(capsys.readouterr().out)}
    assert [name for name, result in parts.items() if result["required"] and not result["ok"]] == ["policy"]
    assert "is not a model for this robot" in parts["policy"]["detail"]


def test_bench_times_real_steps(capsys, monkeypatch):
    monkeypatch.setattr("teleop.evaluation.bench.TIMED_STEPS", 8)
    monkeypatch.setattr("teleop.evaluation.bench.WARM_UP_STEPS", 2)
    assert main(["bench", "--json"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert list(figures) == ["step_ms", "paced_ms"]
    assert min(figures.values()) > 0


@pytest.mark.slow
def test_the_recorded_headset_trace_plays_through_the_nodes(outside_data, tmp_path):
    with Launch("file", motion=outside_data / "samples/vr/head_and_controllers.csv", report=tmp_path / "r.json") as run:
        assert run.wait() == 0
    report = json.loads((tmp_path / "r.json").read_text())
    print(report)
    assert not report["fell"]
    assert report["seconds_engaged"] > 20
    assert report["wrist_error_m"] <= 0.04


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_a_fresh_install_outside_the_checkout_runs_the_demo(origin, tmp_path):
    domain, claim = claim_test_domain()
    ours = ("LD_LIBRARY_PATH", "_ROS_WHEELS_BOOTSTRAP_COMPLETE", "PYTHONPATH")  # set by this environment's ROS
    environment = {name: value for name, value in os.environ.items() if name not in ours}
    environment |= {"ROS_DOMAIN_ID": str(domain), "XDG_CACHE_HOME": str(tmp_path / "cache")}

    def run(*command):
        subprocess.run(command, cwd=tmp_path, env=environment, check=True)

    run(sys.executable, "-m", "venv", "venv")
    requirement = f"teleop[ros] @ git+file://localhost{CHECKOUT}"
    if origin == "wheel":
        run("git", "clone", "--quiet", CHECKOUT, "clone")
        run("venv/bin/pip", "wheel", "--quiet", "--no-deps", "./clone")
        run("rm", "-rf", "clone")
        requirement = f"{next(tmp_path.glob('teleop-*.whl'))}[ros]"
    run("venv/bin/pip", "install", "--quiet", "--no-compile", requirement)
    run("venv/bin/teleop", "setup")
    run("venv/bin/teleop", "doctor")
    with claim:
        run("venv/bin/teleop", "demo", "--duration", "8", "--report", "report.json", "--video", "demo.mp4")
    report = json.loads((tmp_path / "report.json").read_text())
    assert not report["fell"]
    assert report["seconds_engaged"] > 3
    with av.open(tmp_path / "demo.mp4") as video:
        assert sum(1 for _ in video.decode(video=0)) > 20
    run("rm", "-rf", "venv")
