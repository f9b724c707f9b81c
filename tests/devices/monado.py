"""Real Monado, moved through its remote driver. `python tests/devices/monado.py COMMAND...` runs a command beside it.

The driver listens on every interface, so it only ever runs in a network namespace that has nothing but loopback.
"""

import contextlib
import json
import os
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import psutil

from teleop.paths import cache_dir

ROOT = cache_dir() / "monado"  # Debian 13, the first with a Monado that has what is needed
LIBRARIES = ROOT / "usr/lib/x86_64-linux-gnu"
PORT, RECORD_BYTES, HEAD_AT, CONTROLLERS_AT = 4242, 376, 104, (136, 256)


def install():
    if (ROOT / "usr/bin/monado-service").exists() and not (ROOT / "debootstrap").exists():
        return
    if not (shutil.which("debootstrap") and shutil.which("ip")):
        subprocess.run(["apt-get", "update", "-qq"], check=True)
        subprocess.run(["apt-get", "install", "-y", "-qq", "debootstrap", "iproute2"], check=True)
    packages = "--include=monado-service,libopenxr1-monado,mesa-vulkan-drivers"
    subprocess.run(["debootstrap", "--variant=minbase", packages, "trixie", ROOT], check=True)


def isolated(command):
    """In namespaces of its own, on Debian 13's C library, which Monado's client needs."""
    script = 'ip link set lo up && mount --bind "$0/ld-linux-x86-64.so.2" /lib64/ld-linux-x86-64.so.2 && '
    script += 'LD_LIBRARY_PATH="$0:$LD_LIBRARY_PATH" exec "$@"'
    return ["unshare", "--net", "--mount", "sh", "-c", script, LIBRARIES, *command]


def _addresses():
    found = (each for addresses in psutil.net_if_addrs().values() for each in addresses)
    return [each for each in found if each.family in (socket.AF_INET, socket.AF_INET6)]


class Monado:
    """`poses()` gives the head and both grips as x, y, z, then w, x, y, z. `held` has each controller's inputs."""

    def __init__(self, folder, poses):
        assert all(each.address in ("127.0.0.1", "::1") for each in _addresses()), "not isolated"
        self.poses, self.held = poses, [{}, {}]
        (folder / "monado").mkdir()
        config = {"active": "remote", "remote": {"version": 0, "port": PORT, "view_count": 2}}
        (folder / "monado/config_v0.json").write_text(json.dumps(config))
        self.environment = {
            "XDG_RUNTIME_DIR": str(folder),
            "XR_RUNTIME_JSON": str(ROOT / "usr/share/openxr/1/openxr_monado.json"),
        }
        self._own = {"XDG_CONFIG_HOME": str(folder), "XRT_COMPOSITOR_NULL": "1", "XRT_NO_STDIN": "1"}
        self._own["VK_ICD_FILENAMES"] = str(next((ROOT / "usr/share/vulkan/icd.d").glob("lvp*")))
        self._own["LD_LIBRARY_PATH"] = ":".join(
            str(LIBRARIES / part) for part in (".", "..", "blas", "lapack", "pulseaudio")
        )
        self._service = self._thread = None

    def start(self):
        (Path(self.environment["XDG_RUNTIME_DIR"]) / "monado_comp_ipc").unlink(missing_ok=True)
        environment = os.environ | self.environment | self._own
        self._service = subprocess.Popen([ROOT / "usr/bin/monado-service"], env=environment, stdout=subprocess.DEVNULL)
        self._thread = threading.Thread(target=self._move)
        self._thread.start()

    def stop(self):
        if self._service:
            self._service.kill()
            self._service.wait()
            self._thread.join()

    def _move(self):
        while self._service.poll() is None:
            time.sleep(0.05)
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", PORT)) as link:
                link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                greeting = link.recv(2 * RECORD_BYTES, socket.MSG_WAITALL)
                while greeting:
                    link.sendall(self._record(bytearray(greeting[:RECORD_BYTES])))
                    time.sleep(0.005)

    def _record(self, record):
        for at, pose in zip((HEAD_AT, *CONTROLLERS_AT), np.array(self.poses()), strict=True):
            struct.pack_into("<7f", record, at, *pose[[4, 5, 6, 3, 0, 1, 2]])
        for at, held in zip(CONTROLLERS_AT, self.held, strict=True):
            struct.pack_into("<f", record, at + 72, held.get("trigger", 0))
            struct.pack_into("<2f", record, at + 84, *held.get("stick", (0, 0)))
            for offset, name, usual in (
                (104, "hand", 0),
                (105, "active", 1),
                (108, "a", 0),
                (110, "b", 0),
                (114, "click", 0),
            ):
                record[at + offset] = held.get(name, usual)
        return record


@contextlib.contextmanager
def monado(poses):
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        service = Monado(Path(folder), poses)
        try:
            yield service
        finally:
            service.stop()


if __name__ == "__main__":
    install()
    sys.exit(subprocess.run(isolated(sys.argv[1:]), check=False).returncode)
