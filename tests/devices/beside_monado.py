"""The tests that need real Monado. test_openxr.py runs them in its namespaces."""

import contextlib
import ctypes
import time

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from devices.actors import Actor, Take, head_and_grips, wait_for
from devices.driving import CLIP, drive
from devices.monado import monado
from launching import Launch
from teleop.human.xr import HANDS, ROWS_TO_WORLD
from teleop.sources.buttons import FINGERS, THUMB_TIP, WRIST, Buttons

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


def post(monkeypatch, event):
    """Monado's remote driver cannot raise these events."""
    from xr import raw_functions

    poll, events = raw_functions.xrPollEvent, [event]

    def poll_ours_first(instance, buffer):
        if not events:
            return poll(instance, buffer)
        ctypes.memmove(ctypes.byref(buffer), ctypes.byref(events.pop()), ctypes.sizeof(event))
        return 0

    monkeypatch.setattr(raw_functions, "xrPollEvent", poll_ours_first)


@pytest.mark.parametrize("clock", [True, False], ids=["with the clock extension", "by waiting for frames"])
def test_poses_buttons_and_hands_are_read(clock, monkeypatch):
    from teleop.sources.devices import openxr

    if not clock:  # with no picture, Monado's own frames have no time
        monkeypatch.setattr(openxr, "CLOCK", "hidden")
        monkeypatch.setattr(openxr, "TRACKERS", openxr.HEADLESS)  # so they are asked for, and refused
        monkeypatch.setattr(openxr.xr, "wait_frame", lambda _: openxr.xr.FrameState(time.monotonic_ns()))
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

            post(monkeypatch, openxr.xr.EventDataReferenceSpaceChangePending(change_time=1))
            assert next(frames)[0].origin == frame.origin + 1
            post(monkeypatch, openxr.xr.EventDataUserPresenceChangedEXT(is_user_present=False))
            assert next(frames)[0].poses is None
            post(monkeypatch, openxr.xr.EventDataUserPresenceChangedEXT(is_user_present=True))
            post(monkeypatch, openxr.xr.EventDataSessionStateChanged(state=openxr.xr.SessionState.VISIBLE))
            assert next(frames)[0].hands == (None, None)
            post(monkeypatch, openxr.xr.EventDataSessionStateChanged(state=openxr.xr.SessionState.FOCUSED))

            service.held = [{"active": 0, "hand": 1}, {"active": 0}]
            frame = until(lambda frame: frame.hands[1] is None)
            assert np.isnan(frame.poses[[1, 2, 4]]).all()
            joints_m, wrist_m = frame.hands[0], frame.poses[3, :3] @ ROWS_TO_WORLD
            assert joints_m[WRIST] == pytest.approx(wrist_m, abs=1e-6)
            # The fingers lie along the left hand's y axis, and the thumb is on its x side.
            hand = Rotation.from_quat(HANDS[0].joint_pose(frame.poses[3, :3], frame.poses[3, 3:])[1], scalar_first=True)
            assert hand.apply(joints_m[FINGERS[1, -1]] - wrist_m, inverse=True) == pytest.approx((0, 0.18, 0), abs=0.03)
            assert hand.apply(joints_m[THUMB_TIP] - wrist_m, inverse=True)[0] > 0.05
