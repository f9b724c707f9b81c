"""MediaPipe Pose, in a process of its own. The last release that includes its weights needs NumPy 1."""

import fcntl
import hashlib
import os
import shutil
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self

import numpy as np

from teleop.errors import TeleopError
from teleop.paths import cache_dir
from teleop.record import Array
from teleop.sources.video.landmarks import COUNT, Sighting

# All that its pose solution uses. Its declared dependencies would add JAX and more, about 1 GB.
PACKAGES = (
    "mediapipe==0.10.21", "numpy==1.26.4", "opencv-python-headless==4.11.0.86", "protobuf==4.25.8", "absl-py==2.3.1",
    "attrs==25.3.0", "flatbuffers==25.2.10",
)  # fmt: skip
_ANSWER_BYTES = 4 * (1 + 6 * COUNT)


def packages_dir() -> Path:
    name = hashlib.sha256(" ".join((sys.implementation.cache_tag, *PACKAGES)).encode()).hexdigest()[:8]
    return cache_dir() / f"mediapipe-{name}"


def install(say: Callable[[str], None]) -> Path:
    """The folder of MediaPipe's packages, which appears whole or not at all."""
    folder = packages_dir()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.is_dir():
            say(f"Installing MediaPipe in {folder} (a 100 MB download, only this once)...")
            partial = folder.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            options = ["--no-deps", "--no-compile", "--only-binary=:all:", "--disable-pip-version-check"]
            command = [sys.executable, "-m", "pip", "install", *options, "--target", str(partial), *PACKAGES]
            result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
            if result.returncode:
                raise TeleopError(
                    f"Could not install MediaPipe, which needs pip, PyPI, x86-64 and Python 3.11 or 3.12. "
                    f"{last_line(result.stderr)}"
                )
            partial.rename(folder)
    return folder


def last_line(output: str) -> str:
    return (output.strip() or "It gave no reason.").splitlines()[-1]


class Estimator:
    """Follows one person from picture to picture, and looks for another only when that one is gone."""

    def __init__(self, say: Callable[[str], None]) -> None:
        environment = os.environ | {"PYTHONPATH": str(install(say)), "OPENBLAS_NUM_THREADS": "1"}
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [sys.executable, "-S", "-P", str(Path(__file__).with_name("worker.py"))],  # -S: none of our packages
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=environment,
            process_group=0,  # Ctrl-C is for us; it ends when its input does
        )
        self._following = True
        self.forget()  # so that the first real picture does not wait for the models to load

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        with suppress(BrokenPipeError), self.process, self._log:
            pass

    def look(self, picture: Array, *, again: bool = False) -> tuple[Sighting | None, float]:
        """Whom it sees, and how far the background moved, in diagonals. `again` is for a frame already shown."""
        assert self.process.stdin and self.process.stdout
        with suppress(BrokenPipeError):
            self.process.stdin.write(struct.pack("3I", *picture.shape[:2], not again))
            self.process.stdin.write(np.ascontiguousarray(picture).data)
            self.process.stdin.flush()
        answer = self.process.stdout.read(_ANSWER_BYTES)
        if len(answer) < _ANSWER_BYTES:
            self._log.seek(0)
            reason = last_line(self._log.read().decode(errors="replace"))
            raise TeleopError(f"MediaPipe stopped. To install it again, delete {packages_dir()}. It said: {reason}")
        values = np.frombuffer(answer, np.float32).astype(float)
        rows = values[1:].reshape(COUNT, 6)
        found = Sighting(rows[:, :2], rows[:, 2:5], rows[:, 5], picture.shape[1::-1])
        self._following = bool(np.isfinite(rows).all())
        return found if self._following else None, values[0]

    def forget(self) -> None:
        if self._following:
            self.look(np.zeros((16, 16, 3), np.uint8), again=True)
