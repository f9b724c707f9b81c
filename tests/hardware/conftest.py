import pytest

from teleop.control.network import Network
from teleop.paths import default_model


@pytest.fixture(scope="session")
def network():
    return Network(default_model())


@pytest.fixture(scope="session")
def info(network):
    return network.info
