"""The main job, end to end: the real page drives the simulated robot through `ros2 launch teleop vr.launch.py`."""

import contextlib
import json
import time

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from headset.rig import Wifi
from launching import Launch, free_port
from teleop.human.skeleton import ROBOT_HEAD_HEIGHT_M
from teleop.robot.kinematics import Kinematics

SCALE = ROBOT_HEAD_HEIGHT_M / 1.6
STANDING = {"head": (0, 1.67, 0), "left": (-0.22, 1.1, -0.28), "right": (0.22, 1.1, -0.28)}
T_POSE = {"left": (-0.81, 1.42, 0.1), "right": (0.81, 1.42, 0.1)}


def moved(by, parts=STANDING):
    return {part: np.add(STANDING[part], by).tolist() for part in parts}


class Session:
    def __init__(self, run, headset):
        self.run, self.headset, self.watcher = run, headset, run.watcher
        self._kinematics = Kinematics()

    def robot_m(self, landmark):
        state = self.watcher.state
        self._kinematics.pose(state.joint_rad)
        pelvis = Rotation.from_quat(state.orientation_wxyz, scalar_first=True)
        return state.pelvis_m + pelvis.apply(self._kinematics.landmark_m(landmark))

    def point_controllers(self, outward_rad):
        for side, half_rad in (("left", outward_rad / 2), ("right", -outward_rad / 2)):
            turn = f"0, {np.sin(half_rad)}, 0, {np.cos(half_rad)}"
            self.headset.run(f"device.controllers.{side}.quaternion.set({turn})")

    def follows_until(self, condition):
        """A busy test machine makes the stack pause, as it should. Then press A again, as an operator would."""

        def step():
            if not self.watcher.status.following:
                self.headset.press("right", "a-button")
                with contextlib.suppress(AssertionError):  # a second press, before the status shows the first, pauses
                    self.run.until(lambda: self.watcher.status.following, 1)
            return self.watcher.status.mode == "engaged" and condition()

        self.run.until(step)

    def follows_to(self, landmark, goal_m, within_m):
        self.follows_until(lambda: np.linalg.norm(self.robot_m(landmark) - goal_m) < within_m)

    def follows_for(self, robot_s):
        self.follows_until(lambda: True)
        end_s = self.watcher.state.time_s + robot_s
        self.follows_until(lambda: self.watcher.state.time_s > end_s)

    def rides_out(self, wifi, stall_s):
        """Tries again, since a busy machine lengthens a stall past the half second that is ridden out."""

        def ridden_out():
            self.follows_for(0.3)
            start = len(self.watcher.modes) - 1
            wifi.stall(stall_s)
            self.run.runs_for(0.4)
            modes = set(self.watcher.modes[start:])
            return modes == {"engaged", "stalled"} or (stall_s == 0.1 and modes == {"engaged"})  # too short to show

        self.run.until(ridden_out)


def test_an_operator_drives_the_robot_through_stalls_and_a_lost_link(open_page, tmp_path):
    port, report = free_port(), tmp_path / "report.json"
    with Launch("vr", host="127.0.0.1", port=port, report=report) as run, contextlib.closing(Wifi(port)) as wifi:
        code = run.says(r"pairing code (\d{6})", 120)[1]
        headset = open_page(wifi.port)
        session, watcher = Session(run, headset), run.watcher
        headset.pair(code)
        headset.page.wait_for_selector("#mode:text('Standing')", timeout=120_000)
        headset.enter()
        headset.run("trembling = true")

        # Calibrate, engage.
        session.point_controllers(np.pi / 2)
        headset.move(5, head=STANDING["head"], **T_POSE)
        run.until(lambda: watcher.status.calibrated and watcher.descriptor and watcher.descriptor.head_height_m)
        assert watcher.descriptor.head_height_m == pytest.approx(1.6, rel=0.03)
        session.point_controllers(0)
        headset.move(2, **STANDING)
        assert watcher.modes[-1] == "standing"
        session.follows_for(0.5)

        # Reach forward and up, then squat.
        wrist_m, head_m = session.robot_m("right_wrist"), session.robot_m("head")
        headset.move(**moved((0, 0.3, -0.2), ["right"]))
        session.follows_to("right_wrist", wrist_m + SCALE * np.array([0.2, 0, 0.3]), 0.05)
        headset.move(0.6, **moved((0, -0.35, 0)))
        session.follows_until(lambda: abs(head_m[2] - session.robot_m("head")[2] - SCALE * 0.35) < 0.05)
        headset.move(0.6, **STANDING)

        # Walk, and go on walking through stalls.
        headset.set_stick("left", 0, 0.7)
        session.follows_until(lambda: watcher.state.pelvis_m[0] > head_m[0] + 0.5)
        for stall_s in (0.1, 0.3, 0.5):
            session.rides_out(wifi, stall_s)
        session.follows_until(lambda: watcher.state.pelvis_m[0] > head_m[0] + 1.5)

        # Lose the link with the stick still pushed: it halts, and stays paused when the page is back.
        wifi.forget_connections()
        lost_s, lost_m = time.monotonic(), watcher.state.pelvis_m.copy()
        run.reaches("paused")
        run.until(lambda: watcher.sample.capture_s > lost_s + 1)
        run.runs_for(0.5)
        assert watcher.status.mode == "paused"
        assert np.linalg.norm(watcher.state.pelvis_m - lost_m) < 0.5

        # Resume, and reach with the other hand.
        headset.set_stick("left", 0, 0)
        session.follows_for(0.5)
        wrist_m = session.robot_m("left_wrist")
        headset.move(**moved((0, 0.3, 0), ["left"]))
        session.follows_to("left_wrist", wrist_m + SCALE * np.array([0, 0, 0.3]), 0.05)

        run.until(lambda: watcher.status.mode == "stopped" or headset.press("right", "b-button"))
        run.ctrl_c()
        assert run.wait() == 0
    assert "Traceback" not in run.output
    assert not json.loads(report.read_text())["fell"]
