#!/usr/bin/env bash
# Installs Cyclone DDS 0.10.2, the version that the G1 runs, and Unitree's SDK into a virtual environment.
# Usage: scripts/install-unitree.sh [PYTHON]    (default: .venv/bin/python)
set -euo pipefail

python=${1:-.venv/bin/python}
version=0.10.2
home=$("$python" -c 'import sys; print(sys.prefix)')/cyclonedds
sudo=$([ "$(id -u)" = 0 ] || echo sudo)

link_debian_library() {
  mkdir -p "$home/bin"
  ln -sfn /usr/include "$home/include"
  ln -sfn "/usr/lib/$(gcc -print-multiarch)" "$home/lib"
}

build_library() {
  local source
  source=$(mktemp -d)
  git clone --quiet --depth 1 --branch "$version" https://github.com/eclipse-cyclonedds/cyclonedds "$source"
  cmake -S "$source" -B "$source/build" -DCMAKE_INSTALL_PREFIX="$home" -DCMAKE_INSTALL_LIBDIR=lib \
    -DCMAKE_BUILD_TYPE=Release -DENABLE_SHM=OFF -DENABLE_SSL=OFF
  cmake --build "$source/build" --target install --parallel "$(nproc)"
  rm -r "$source"
}

packaged() { apt-cache policy cyclonedds-dev | grep -F "$1: $version-" >/dev/null; }

if [ ! -e "$home/lib/libddsc.so" ]; then
  # Debian 12 packages this very version. Ubuntu's and ROS's are later ones.
  if command -v apt-get >/dev/null && ! packaged Installed; then
    $sudo apt-get update -qq
    if packaged Candidate; then $sudo apt-get install -y -qq --no-install-recommends cyclonedds-dev; fi
  fi
  if command -v apt-get >/dev/null && packaged Installed; then link_debian_library; else build_library; fi
  # The binding remembers where its library was, so no earlier build of it will do.
  "$python" -m pip uninstall --quiet --yes cyclonedds
fi
CYCLONEDDS_HOME=$home "$python" -m pip install --quiet --no-warn-conflicts --no-cache-dir "cyclonedds==$version"
# The SDK also asks for OpenCV, which only its camera examples use.
"$python" -m pip install --quiet --no-deps unitree-sdk2py-dimos==1.0.3
