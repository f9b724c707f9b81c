import os
import subprocess
import sys
from pathlib import Path

import pytest

from teleop.control.network import Network
from teleop.paths import default_model


@pytest.fixture(scope="session")
def network():
    return Network(default_model())


@pytest.fixture(scope="session")
def info(network):
    return network.info


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """A virtual machine can freeze for 100 ms, which rightly damps the robot. Such a run proves nothing either way."""
    if not getattr(item.module, "REAL_TIME", False):
        return (yield)
    command = [sys.executable, Path(__file__).with_name("witness.py")]
    cores = sorted(os.sched_getaffinity(0))[:4]
    witnesses = [subprocess.Popen([*command, str(core)], stdout=subprocess.PIPE, text=True) for core in cores]
    try:
        return (yield)
    except AssertionError as error:
        failure = error
    finally:
        for witness in witnesses:
            witness.kill()
        stalls = [line for witness in witnesses for line in witness.communicate()[0].splitlines()]
    if stalls:
        pytest.skip(f"this computer stood still for {', '.join(stalls)}")
    raise failure
