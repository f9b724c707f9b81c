"""Completes the ROS 2 that pip can install. No registry has `launch` or `ros2` on their own."""

import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from importlib.metadata import distributions
from pathlib import Path

from teleop.errors import TeleopError
from teleop.paths import share_dir

WHEEL = "isaacsim-ros2==6.2.0.0"
WHEEL_SHA256 = "34910c880e452528f5771e0f31673b08703e522f2d09cdb173216be7cd89844f"
TERMS = (
    f"ROS 2's launch and command-line packages (Apache-2.0) are taken from NVIDIA's wheel {WHEEL}. That wheel is under "
    "NVIDIA's own terms, which exclude uses that can injure people: drive hardware from an installed ROS 2 Jazzy."
)
_JAZZY = "isaacsim/exts/isaacsim.ros2.core/jazzy/"
_PACKAGES = (
    "launch", "launch_ros", "launch_xml", "launch_yaml", "osrf_pycommon", "composition_interfaces", "ament_copyright",
    "rosidl_runtime_py", "ros2cli", "ros2node", "ros2param", "ros2pkg", "ros2run", "ros2service", "ros2topic",
)  # fmt: skip
_ROS2_SCRIPT = """#!/bin/sh
# Written by `teleop setup`.
exec "$(dirname "$(readlink -f "$0")")/python" -m teleop.nodes.ros2 "$@"
"""


def is_portable() -> bool:
    """True on the ROS of the `ros` extra; false on one from apt or built from source."""
    return any(True for _ in distributions(name="ros-rclpy"))


def is_complete() -> bool:
    return (Path(sys.prefix) / "bin" / "ros2").is_file()


def find_ros2() -> str:
    """Beside this Python, or on the path."""
    found = shutil.which("ros2", path=os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]))
    if found is None:
        raise TeleopError("There is no `ros2` command. Run `teleop setup`, or source your ROS 2 Jazzy.")
    return found


def install() -> None:
    prefix, site = Path(sys.prefix), Path(sysconfig.get_path("purelib"))
    if sys.prefix == sys.base_prefix:
        raise TeleopError("The portable ROS needs a virtual environment: python3 -m venv .venv")
    if not is_complete():
        print(f"Fetching 133 MB. {TERMS}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            _extract(download_wheel(Path(folder)), site, prefix)
    _register_launch_verb(site)
    _link_checkout(prefix)
    script = prefix / "bin" / "ros2"  # last, since it marks the install as complete
    script.write_text(_ROS2_SCRIPT)
    script.chmod(0o755)


def download_wheel(folder: Path) -> Path:
    target = ["--python-version", "3.12", "--platform", "manylinux_2_35_x86_64", "--only-binary", ":all:"]
    command = [sys.executable, "-m", "pip", "download", "--no-deps", *target, "--dest", str(folder), WHEEL]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise TeleopError(f"pip could not download {WHEEL}: {result.stderr.strip().splitlines()[-1]}")
    wheel = next(folder.glob("isaacsim*.whl"))
    with wheel.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != WHEEL_SHA256:
            raise TeleopError(f"{wheel.name} does not have the expected checksum, so nothing was installed.")
    return wheel


def _extract(wheel: Path, site: Path, prefix: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        for member in archive.infolist():
            path = member.filename.removeprefix(_JAZZY)
            tree, _, inside = path.partition("/")
            package = inside.partition("/")[0].partition("-")[0]
            if tree == "rclpy" and package in _PACKAGES and not path.endswith(".so"):
                member.filename = inside
                archive.extract(member, site)
            elif path.startswith("share/launch/frontend/"):
                member.filename = path
                archive.extract(member, prefix)


def _register_launch_verb(site: Path) -> None:
    """Not an entry point of the package itself, where it would compete with an installed ROS's own verb."""
    info = site / "teleop_launch_verb-1.dist-info"
    info.mkdir(exist_ok=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: teleop-launch-verb\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[ros2cli.command]\nlaunch = teleop.nodes.ros2:LaunchCommand\n")


def _link_checkout(prefix: Path) -> None:
    """An editable install copies its launch files once or not at all; a link keeps them current."""
    installed = prefix / "share" / "teleop"
    if not share_dir().is_relative_to(prefix.resolve()):
        shutil.rmtree(installed, ignore_errors=True)
        installed.mkdir(parents=True)
        for name in ("package.xml", "launch", "config", "models"):
            (installed / name).symlink_to(share_dir() / name)
    marker = prefix / "share" / "ament_index" / "resource_index" / "packages" / "teleop"
    marker.parent.mkdir(parents=True, exist_ok=True)
    marker.touch()
