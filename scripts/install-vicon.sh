#!/usr/bin/env bash
# Builds pyvicon-datastream (GPL-3, around Vicon's DataStream SDK) into a virtual environment, on the system's Boost.
# Its own build would download and compile Boost. Usage: scripts/install-vicon.sh [PYTHON]    (default: .venv/bin/python)
set -euo pipefail

python=${1:-.venv/bin/python}
packages=(g++ libboost-filesystem-dev libboost-system-dev libboost-thread-dev)
if command -v apt-get >/dev/null && ! dpkg -s "${packages[@]}" >/dev/null 2>&1; then
  sudo=$([ "$(id -u)" = 0 ] || echo sudo)
  $sudo apt-get update -qq
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}"
fi

boost=$(mktemp -d)
trap 'rm -r "$boost"' EXIT
echo 'find_package(Boost REQUIRED COMPONENTS filesystem system thread GLOBAL)' >"$boost/CMakeLists.txt"
CMAKE_ARGS="-DFETCHCONTENT_SOURCE_DIR_BOOST=$boost" "$python" -m pip install --quiet pyvicon-datastream==0.2.4
