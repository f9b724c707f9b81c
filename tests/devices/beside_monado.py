"""The tests that need real Monado. test_openxr.py runs them in its namespaces."""

import contextlib
import time

import numpy as np
import pytest

from devices.actors import Actor, Take, head_and_grips, wait_for
from devices.driving import CLIP, drive
from devices.monado import monado
from launching import Launch
from teleop.sources.buttons import Buttons

TAKE = Take.of_clip(CLIP)


def test_a_person_drives_the_robot_across_a_restart_of_the_runtime(tmp_path):
    actor, report = Actor(TAKE), tmp_path / "report.json"
    actor.play(TAKE, 0, 0)
    with (
        monado(lambda: head_and_grips(actor.now()[1])) as service,
        Launch("vr", environment=service.environment, runtime="openxr", report=report) as run,
    ):

        def engage():
            service.held[1] = {"a": 1}
            time.sleep(0.1)
            service.held[1] = {}

        run.says("No OpenXR runtime is running", 120)
        service.start()
        drive(run, actor, TAKE, engage, service.stop, service.start, report)


@pytest.mark.parametrize("clock", [True, False], ids=["with the clock extension", "by waiting for frames"])
def test_poses_buttons_and_hands_are_read(clock, monkeypatch):
    from teleop.sources.devices import openxr

    if not clock:
        monkeypatch.setattr(openxr, "CLOCK", "hidden")
    poses = head_and_grips(TAKE.at(0))
    with monado(lambda: poses) as service:
        for name, value in service.environment.items():
            monkeypatch.setenv(name, value)
        service.start()

        def connect():
            time.sleep(0.3)
            with contextlib.suppress(ConnectionError):
                next(frames := openxr.Reader(body=True).frames())
                return frames

        def until(condition):
            return wait_for(lambda: (frame := next(frames)[0]).poses is not None and condition(frame) and frame, 20)

        with contextlib.closing(frames := wait_for(connect)):
            service.held = [{"trigger": 0.5, "stick": (0.25, -1), "b": 1}, {"a": 1, "click": 1}]
            frame = until(lambda frame: frame.hands[1] == Buttons(lower=True, click=True))
            assert frame.hands[0] == Buttons(0.5, False, True, (0.25, -1))
            assert frame.poses[:3] == pytest.approx(np.array(poses), abs=1e-5)
            assert np.isnan(frame.poses[3:]).all()

            service.held = [{"active": 0, "hand": 1}, {"active": 0}]
            frame = until(lambda frame: frame.hands[1] is None)
            assert np.isnan(frame.poses[[1, 2, 4]]).all()
            print(frame.poses[:5], frame.hands)
