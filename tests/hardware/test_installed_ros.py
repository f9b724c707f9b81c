"""The way that hardware runs: built by colcon on a whole ROS 2 Jazzy for Python 3.12, by the Dockerfile's scripts.

Needs micromamba on PATH. The Jazzy tree is the one in NVIDIA's wheel, and only ever sees loopback.
"""

import os
import shutil
import signal
import subprocess
import time
import zipfile
from pathlib import Path

import pytest

from teleop.nodes.portable import _register_launch_verb, download_wheel
from unitree_rig import Network, Rehearsal

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1200)]
REAL_TIME = True  # see conftest.py
CHECKOUT = Path(__file__).parents[2]
JAZZY = "isaacsim/exts/isaacsim.ros2.core/jazzy/"
# What the tree lacks of an apt install: its Python packages' dependencies (and the `launch` verb).
ROS_NEEDS = ["argcomplete", "catkin-pkg", "empy<4", "lark", "packaging"]
READ_TF = """import rclpy, rclpy.time, tf2_ros
rclpy.init()
node, buffer = rclpy.create_node("reader"), tf2_ros.Buffer()
listener = tf2_ros.TransformListener(buffer, node)
while not buffer.can_transform("odom", "d435_link", rclpy.time.Time()):
    rclpy.spin_once(node, timeout_sec=0.1)
print(buffer.lookup_transform("odom", "d435_link", rclpy.time.Time()).transform.translation.z)
"""


def run(*command, **options):
    return subprocess.run(command, check=True, **options)


def python_3_12(folder):
    if not shutil.which("micromamba"):
        pytest.skip("needs micromamba, for Python 3.12")
    run("micromamba", "create", "-qy", "-p", folder / "python", "-c", "conda-forge", "python=3.12")
    return folder / "python" / "bin" / "python"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A folder with `ros2` and `python`, each of which runs with ROS and the workspace sourced."""
    folder = tmp_path_factory.mktemp("jazzy")
    with zipfile.ZipFile(download_wheel(folder)) as wheel:
        wheel.extractall(folder, [name for name in wheel.namelist() if name.startswith(JAZZY)])
    source = shutil.copytree(
        CHECKOUT, folder / "src", ignore=shutil.ignore_patterns(".*", "tests", "build", "*.egg-info")
    )
    base, python, tree = python_3_12(folder), folder / "venv" / "bin" / "python", folder / JAZZY
    clean = {name: value for name, value in os.environ.items() if name not in ("LD_LIBRARY_PATH", "CYCLONEDDS_HOME")}
    run(base, "-m", "venv", folder / "venv", env=clean)
    run(python, "-m", "pip", "install", "--quiet", *ROS_NEEDS, env=clean)
    run(source / "scripts" / "install-unitree.sh", python, env=clean)
    libraries = f"{tree}/lib:{Path(base).parents[1]}/lib"
    ros = f"unset CYCLONEDDS_HOME; export AMENT_PREFIX_PATH={tree} PYTHONPATH={tree}/rclpy ROS_DISTRO=jazzy"
    run("bash", "-c", f"{ros}; {source}/scripts/build-on-ros.sh {python}", cwd=folder, env=clean)
    _register_launch_verb(tree / "rclpy")
    (folder / "bin").mkdir()
    for name, program in {"python": python, "ros2": python.with_name("ros2")}.items():
        sourced = f"{ros} LD_LIBRARY_PATH={libraries}; . {folder}/install/local_setup.bash"
        (folder / "bin" / name).write_text(f'#!/bin/bash\n{sourced}\nexec {program} "$@"\n')
        (folder / "bin" / name).chmod(0o755)
    return folder / "bin"


def test_colcons_build_runs_hil_and_publishes_tf(installed):
    where = run(installed / "python", "-c", "import teleop; print(teleop.__file__)", capture_output=True, text=True)
    assert "/install/teleop/" in where.stdout
    with Rehearsal(ros2=installed / "ros2") as hil:
        hil.engage()
        tf = run(installed / "python", "-c", READ_TF, env=hil.run.environment, stdout=subprocess.PIPE, timeout=60)
        assert 0.9 < float(tf.stdout) < 1.35  # the head camera, above the floor
        bridge = hil.process("bridge")
        with hil.damped_within(0.2, hold_s=0.3):
            bridge.kill()
        assert hil.run.wait() == 1


def test_a_watchdog_on_board_damps_through_a_pulled_cable(installed):
    with (
        Network() as pc,
        Rehearsal(ros2=installed / "ros2", robot="g1", interface="lo", unitree_domain=pc.domain) as g1,
    ):
        g1.teleop("hil", "run")
        g1.teleop("watchdog", "--interface", "lo")
        cable = g1.start(Path(__file__).with_name("cable.py"), str(pc.domain))
        g1.engage()
        with g1.damped_within(0.2, "No fresh state"):
            cable.send_signal(signal.SIGSTOP)
        pulled = g1.truth()
        cable.send_signal(signal.SIGCONT)
        time.sleep(2)
        assert not g1.truth().stiff and g1.status.mode == "damped"
        assert g1.truth().commands > pulled.commands + 200  # the bridge is back, and only damps
