#!/bin/bash
set -e
source /opt/ros/jazzy/setup.bash
source /opt/venv/bin/activate
source /opt/teleop/install/local_setup.bash
exec "$@"
