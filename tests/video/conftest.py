import pytest

from teleop.control.network import Network
from teleop.paths import default_model
from video.figure import Studio


@pytest.fixture(scope="session")
def studio():
    return Studio()


@pytest.fixture(scope="session")
def network():
    return Network(default_model())
