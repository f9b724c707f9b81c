"""One description of the package for pip, uv and colcon (which reads no [project] table)."""

from pathlib import Path

from setuptools import find_packages, setup

MESSAGES = ("std-msgs", "std-srvs", "geometry-msgs", "sensor-msgs", "diagnostic-msgs")
EXTRAS = {
    # The portable ROS 2. Its wheels re-execute every Python in the environment: never mix with apt's ROS.
    "ros": [
        "ros-rclpy[fastrtps]==7.1.6",
        *(f"ros-jazzy-{name}==5.3.6" for name in MESSAGES),
        "argcomplete",
        "catkin-pkg",
        "packaging",
        "pip",
    ],
    # cyclonedds is built on the C library of the same version: scripts/install-unitree.sh does both.
    "g1": ["cyclonedds==0.10.2", "unitree-sdk2py-dimos==1.0.3"],
    "ego": [
        "h5py>=3.10",
        "huggingface-hub>=0.30",
        "mink>=1.5,<2",
        "onnx>=1.17",
        "opencv-python-headless>=4.10",
        "pyarrow>=17",
    ],
    "dataset": ["pyarrow>=17"],
    "openxr": ["pyopenxr>=1.1.6501,<2"],
    "optitrack": ["natnet>=0.3,<0.4"],
    "pico": ["xrobotoolkit-sdk>=1.1,<2"],
    "vicon": ["pyvicon-datastream==0.2.4"],  # GPL-3, and compiled on installing: see scripts/install-vicon.sh
    "text": ["huggingface-hub>=0.30", "tokenizers>=1,<2"],  # for clips:= in text.launch.py
    "plots": ["matplotlib>=3.7"],
    "report": ["onnx>=1.17"],  # for the figure of code usage in `teleop eval --report`
    "train": ["mujoco-warp>=4.2,<5", "onnx>=1.17", "tensorboard", "torch>=2.11"],
    "dev": [
        "grpcio",
        "hypothesis",
        "import-linter",
        "matplotlib>=3.7",
        "mink>=1.5,<2",
        "mypy==2.5.*",
        "playwright",
        "pyarrow>=17",
        "pytest",
        "pytest-timeout",
        "rosbags",
        "ruff==0.17.*",
        "types-psutil",
        "types-PyYAML",
    ],
}


def shared(folder: str) -> tuple[str, list[str]]:
    return f"share/teleop/{folder}", sorted(str(path) for path in Path(folder).iterdir() if path.is_file())


setup(
    name="teleop",
    version="0.1.0",
    description="ROS 2 whole-body teleoperation for the Unitree G1",
    license="Apache-2.0",
    python_requires=">=3.11",
    package_dir={"": "ros2_ws/src"},
    packages=find_packages("ros2_ws/src"),
    package_data={"teleop": ["py.typed"], "teleop.evaluation": ["*.css"], "teleop.web": ["static/*"], "": ["*.xml"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/teleop"]),
        ("share/teleop", ["package.xml"]),
        *map(shared, ("launch", "config", "models")),
    ],
    install_requires=[
        "aiohttp>=3.10",
        "av>=18,<20",  # 19.2 deprecates the settings of a stream
        "cryptography>=43",
        "example-robot-data>=6,<7",
        "mcap>=1.6,<2",
        "msgspec>=0.19",
        "mujoco>=4.2,<5",
        "numba>=0.61",
        "numpy>=1.26",
        "onnxruntime>=1.23",
        "pillow>=10.1",
        "pin>=4,<5",
        "psutil",
        "pyyaml",
        "scipy>=1.14",
        "tqdm",
        "viser>=1.1,<2",
        "websockets>=13.1",
    ],
    extras_require=EXTRAS,
    entry_points={"console_scripts": ["teleop = teleop.cli.main:main"]},
)
