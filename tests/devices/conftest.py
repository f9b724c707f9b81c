import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def vicon_sdk():
    if not importlib.util.find_spec("pyvicon_datastream"):
        subprocess.run([Path(__file__).parents[2] / "scripts" / "install-vicon.sh", sys.executable], check=True)


@pytest.fixture
def system(request):
    if request.param == "vicon":
        request.getfixturevalue("vicon_sdk")
    return request.param
