"""Runs a program that the user installed in an environment of its own."""

import math
import os
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from threading import Event

# ROS's packages would shadow its own, and nodes keep to one thread.
_OURS_ONLY = ("PYTHONPATH", "PYTHONHOME", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS")
# Leads the program's process group, and kills that when its input closes, as it does however we end.
_GUARD = ("/bin/sh", "-c", "read line; kill -KILL 0")


def run_foreign(
    command: Sequence[str | Path],
    directory: Path | None,
    log: Path,
    cancelled: Event | None = None,
    patience_s: float = math.inf,
) -> int | None:
    """At the lowest priority. Its exit status, or None if it was ended. Nothing that it started outlives the call."""
    environment = {name: value for name, value in os.environ.items() if name not in _OURS_ONLY}
    cancelled, deadline_s = cancelled or Event(), time.monotonic() + patience_s
    with log.open("wb") as output, subprocess.Popen(_GUARD, stdin=subprocess.PIPE, process_group=0) as guard:
        process = subprocess.Popen(
            ["nice", "-n", "19", *command],
            cwd=directory, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output,
            process_group=guard.pid,
        )  # fmt: skip
        while (status := process.poll()) is None and time.monotonic() < deadline_s and not cancelled.wait(0.02):
            pass
    process.wait()
    return status
