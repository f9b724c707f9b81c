"""The real LeRobot, which needs a Python and a PyTorch of its own."""

import os
import shutil
import subprocess
from functools import cache

import pytest

from teleop.paths import cache_dir

VERSION = "0.6.1"
_FROM_CONDA = ("python=3.12", "pip", "pytorch=2.10=cpu*", "torchvision=0.25", "numpy<2.3", "ffmpeg=7")


@cache
def lerobot_python():
    """LEROBOT_PYTHON, or else an environment that micromamba makes once, in the cache."""
    if given := os.environ.get("LEROBOT_PYTHON"):
        return given
    folder = cache_dir() / f"lerobot-{VERSION}"
    python = folder / "bin" / "python"
    if not (folder / "done").exists():
        if not shutil.which("micromamba"):
            pytest.skip(f"needs micromamba, or LEROBOT_PYTHON set to a Python with lerobot[training]=={VERSION}")
        subprocess.run(["micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", *_FROM_CONDA], check=True)
        packages = f"lerobot[training]=={VERSION}", "torchcodec==0.10.*"
        subprocess.run([python, "-m", "pip", "install", "-q", *packages], check=True)
        (folder / "done").touch()
    return python


def run_lerobot(*arguments, home):
    """Offline, with its caches under `home`."""
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(home)}
    subprocess.run([lerobot_python(), *map(str, arguments)], env=environment, check=True)
