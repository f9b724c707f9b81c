"""Drives a launch as an operator would."""

import json
import time

import numpy as np
from scipy.spatial.transform import Rotation

from devices.actors import t_pose_then
from teleop.human.procedural import Reach, Stand
from teleop.human.skeleton import JOINT
from teleop.robot.kinematics import Kinematics

CLIP = t_pose_then(Reach("right", (0.4, -0.2, 1.3), 1.0, stay=True), Stand(0.1))
T_POSE_S, AT_EASE_S = 1.6, 3.6


def right_wrist_m(state, kinematics):
    """From the robot's head."""
    kinematics.pose(state.joint_rad)
    from_head_m = np.subtract(kinematics.landmark_m("right_wrist"), kinematics.landmark_m("head"))
    return Rotation.from_quat(state.orientation_wxyz, scalar_first=True).apply(from_head_m)


def drive(run, actor, take, engage, lose, regain, report):
    """Calibrate, engage, reach, lose the source and regain it in another pose. Only engaging may move the robot."""
    watcher, kinematics = run.watcher, Kinematics()

    def calibrate():
        actor.play(take, T_POSE_S, T_POSE_S)
        run.until(lambda: watcher.status.calibrated and watcher.sample and watcher.descriptor and watcher.state, 120)
        actor.play(take, T_POSE_S, AT_EASE_S)
        run.until(lambda: watcher.sample.points_m[-1, 2] < watcher.sample.points_m[0, 2] - 0.55)

    def off_m(clip_s):
        at_m = CLIP.positions_m[min(round(clip_s * CLIP.fps), CLIP.frames - 1)] * CLIP.scale_to_robot
        return np.linalg.norm(
            right_wrist_m(watcher.state, kinematics) - (at_m[JOINT["right_wrist"]] - at_m[JOINT["head"]])
        )

    def follows_to(clip_s):
        def step():  # a busy test machine makes the stack pause, as it should
            if not watcher.status.following:
                engage()
                time.sleep(0.3)
            return watcher.status.mode == "engaged" and off_m(clip_s) < 0.1

        run.until(step)

    calibrate()
    assert abs(run.until(lambda: watcher.descriptor.head_height_m) / CLIP.head_height_m - 1) < 0.03
    run.reaches("standing")
    assert not {"engaging", "engaged"} & set(watcher.modes)
    actor.play(take, AT_EASE_S)
    follows_to(CLIP.seconds)

    lose()
    run.reaches("paused")
    actor.play(take, AT_EASE_S, AT_EASE_S)
    regain()
    regained_s = time.monotonic()
    run.until(lambda: watcher.sample.capture_s > regained_s and watcher.sample.present and watcher.status.calibrated)
    run.runs_for(0.5)
    assert watcher.status.mode == "paused"
    assert off_m(CLIP.seconds) < 0.15 < off_m(AT_EASE_S)
    follows_to(AT_EASE_S)

    run.ctrl_c()
    assert run.wait() == 0
    run.until(lambda: not run.processes())
    assert "Traceback" not in run.output
    assert not json.loads(report.read_text())["fell"]
