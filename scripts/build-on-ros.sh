#!/usr/bin/env bash
# Installs teleop's Python dependencies, then builds it with colcon into ./install.
# Run it with ROS 2 Jazzy sourced, from a workspace outside the checkout.
# Usage: build-on-ros.sh PYTHON    (that of a virtual environment made with --system-site-packages)
set -euo pipefail

python=$1
checkout=$(cd "$(dirname "$0")/.." && pwd)

# colcon gets the nodes' Python, and a setuptools that it can drive.
"$python" -m pip install --quiet --no-cache-dir "$checkout" colcon-core colcon-ros colcon-bash "setuptools<80"
"$python" -m colcon build --paths "$checkout"

# The nodes run on the Python that runs the launch, and the system's lacks their dependencies.
environment=$("$python" -c 'import sys; print(sys.prefix)')
printf '#!%s/bin/python\nimport sys\nfrom ros2cli.cli import main\nsys.exit(main())\n' "$environment" >"$environment/bin/ros2"
chmod +x "$environment/bin/ros2"
