import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from teleop.control.command import Command
from teleop.control.figure import BONES, place_figures, qpos
from teleop.human.procedural import TPose, compose
from teleop.human.skeleton import HEAD, HIPS, JOINT, POINTS, WRISTS
from teleop.robot.state import RobotState

T_POSE_M = compose([TPose(2)], 1.24).positions_m[60, [JOINT[name] for name in POINTS]]
places = st.tuples(st.floats(-50, 50), st.floats(-50, 50), st.floats(0.3, 0.8))


@given(places, places, st.floats(-7, 7), st.booleans())
def test_the_hips_lie_over_the_pelvis_and_the_body_faces_its_heading(pelvis_m, odometry_m, heading_rad, simulated):
    body_m = T_POSE_M - (0.2, 0.1, 0)  # as when the anchor is the head of someone who leans
    state = RobotState(simulated=simulated, pelvis_m=pelvis_m)
    command = Command(
        heading_rad=heading_rad, odometry_m=odometry_m, operator_points_m=body_m, completed_points_m=body_m, seen=1
    )
    figures, robot_m = place_figures(state, command), pelvis_m if simulated else odometry_m
    points_m = figures.operator_points_m
    assert qpos(state, command)[:3] == pytest.approx(robot_m)
    assert points_m[HIPS : HIPS + 2, :2].mean(0) == pytest.approx(robot_m[:2], abs=1e-9)
    assert points_m[:, 2] == pytest.approx(body_m[:, 2])
    leftward_m = points_m[WRISTS] - points_m[WRISTS + 1]
    assert leftward_m[:2] == pytest.approx(1.12 * np.array([-math.sin(heading_rad), math.cos(heading_rad)]), abs=0.01)
    assert figures.operator_bones_m == pytest.approx(figures.completed_bones_m)


def test_a_headset_gives_three_points_and_a_whole_completed_body():
    command = Command(operator_points_m=T_POSE_M, completed_points_m=T_POSE_M)
    command.seen[[HEAD, WRISTS, WRISTS + 1]] = 1
    figures = place_figures(RobotState(), command)
    assert figures.operator_points_m == pytest.approx(T_POSE_M[[HEAD, WRISTS, WRISTS + 1]])
    assert len(figures.operator_bones_m) == 0
    assert set(BONES.flat) >= set(range(len(POINTS)))
    assert np.linalg.norm(np.diff(figures.completed_bones_m, axis=1), axis=2).max() < 0.35
