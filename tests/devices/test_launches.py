"""Each device drives the simulated robot through its launch file, and is lost and regained."""

import contextlib
import time

import pytest

from devices.actors import Actor, Take
from devices.driving import CLIP, drive
from devices.servers import SERVERS
from launching import Launch

SLOW = [pytest.mark.slow, pytest.mark.timeout(1200)]


@pytest.mark.parametrize(
    "system", [pytest.param("vicon", marks=SLOW), "optitrack", pytest.param("xrobotoolkit", marks=SLOW)], indirect=True
)
def test_a_person_drives_the_robot_across_a_restart_of_the_server(system, tmp_path):
    actor, report = Actor(take := Take.of_clip(CLIP, up=SERVERS[system].UP)), tmp_path / "report.json"
    actor.play(take, 0, 0)
    with contextlib.ExitStack() as stack:
        servers = []

        def serve():
            server = stack.enter_context(SERVERS[system](servers[0].port if servers else 0))
            servers.append(server.stream(lambda: {"Ann": actor.now()}))

        def lose():
            servers[-1].close()
            run.says("does not answer|sends no new frames")

        def engage():
            if system != "xrobotoolkit":
                return run.watcher.request("engage")
            servers[-1].buttons["right"] = {"primaryButton": True}
            time.sleep(0.1)
            servers[-1].buttons["right"] = {}
            return None

        serve()
        if system == "xrobotoolkit":
            run = stack.enter_context(Launch("vr", runtime=system, service=servers[0].address, report=report))
        else:
            run = stack.enter_context(Launch("mocap", system=system, server=servers[0].address, report=report))
        drive(run, actor, take, engage, lose, serve, report)
        assert "The operator is 'Ann'." in run.output
