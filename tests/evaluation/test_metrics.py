"""The metrics, on motions whose errors are known."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teleop.evaluation.feel import ENDS, felt_errors, foot_slide_m_s, jitter_mm, lag_ms
from teleop.evaluation.poses import Poses
from teleop.evaluation.stretches import cut
from teleop.evaluation.tracking import PENALTIES, tracking_errors
from teleop.human.clip import Clip
from teleop.human.procedural import Wave, compose
from teleop.retarget import retarget
from teleop.robot import g1
from teleop.robot.simulation import Simulation

TIMES_S = np.arange(201) / 50


def standing():
    return np.tile([0, 0, g1.STANDING_PELVIS_HEIGHT_M, 1, 0, 0, 0, *g1.DEFAULT_POSE_RAD], (len(TIMES_S), 1))


def turned(qpos, yaw_rad):
    qpos[:, 3], qpos[:, 6] = np.cos(yaw_rad / 2), np.sin(yaw_rad / 2)
    return qpos


@settings(max_examples=15)
@given(st.floats(-2, 2), st.floats(-3, 3), st.floats(-3, 3))
def test_place_and_heading_are_global_errors_only(shift_m, yaw_rad, reference_yaw_rad):
    qpos = turned(standing(), reference_yaw_rad + yaw_rad)
    qpos[:, 1] += shift_m
    errors = tracking_errors(Poses(qpos), Poses(turned(standing(), reference_yaw_rad)))
    expected = dict.fromkeys(PENALTIES, 0) | {"root_pos": abs(shift_m), "yaw": abs(yaw_rad)}
    assert errors == pytest.approx(expected, abs=1e-6)


def test_rates_are_per_second_even_through_a_whole_turn():
    qpos = turned(standing(), 2.0 * TIMES_S)
    qpos[:, 0], qpos[:, 7:] = 0.5 * TIMES_S, qpos[:, 7:] + 0.1 * TIMES_S[:, None]
    errors = tracking_errors(Poses(qpos), Poses(standing()))
    assert [errors[name] for name in ("root_vel", "yaw_rate", "mpjve")] == pytest.approx([0.5, 2.0, 0.1])


def test_mpkpe_is_the_worst_key_body_and_palm_the_mean_of_two():
    qpos, elbow, simulation = standing(), g1.JOINT_NAMES.index("left_elbow_joint"), Simulation()
    qpos[:, 7 + elbow] += 0.29
    before_m = simulation.landmark_m("left_palm")
    simulation.data.qpos = qpos[0]
    miss_m = np.linalg.norm(simulation.landmark_m("left_palm") - before_m)
    errors = tracking_errors(Poses(qpos), Poses(standing()))
    assert [errors[name] for name in ("mpjpe", "mpkpe", "palm")] == pytest.approx([0.01, miss_m, miss_m / 2])


@pytest.mark.parametrize("ticks_up", [0, 50])
def test_ticks_from_a_failure_on_count_as_the_papers_penalties(ticks_up):
    robot = Poses(standing()[: 1 + ticks_up], np.zeros((1 + ticks_up, 35)))
    penalties = np.array([1, 10, 1, 2, 3, math.pi, 6, 1])
    assert list(tracking_errors(robot, Poses(standing())).values()) == pytest.approx(penalties * (1 - ticks_up / 200))


def test_felt_errors_are_taken_from_the_operator_at_any_size():
    clip = compose([Wave("right", 3)], head_height_m=1.9, fps=50)
    motion = retarget(clip)
    qpos, exact = motion.qpos.copy(), felt_errors(Poses(motion.qpos), clip)
    assert exact["wrist_world_m"] == pytest.approx(motion.palm_error_m.mean(), abs=0.003)  # what is out of reach
    assert exact["wrist_rad"] < 0.1 and abs(exact["lag_ms"]) < 5
    qpos[:, 1] += 1
    moved = felt_errors(Poses(qpos), clip)
    assert moved["wrist_from_head_m"] == pytest.approx(exact["wrist_from_head_m"])
    assert [moved["wrist_world_m"], moved["head_m"]] == pytest.approx([1, 1], abs=0.03)


@settings(max_examples=15)
@given(st.floats(0, 0.25), st.floats(0.5, 2), st.floats(0.5, 1.2))
def test_lag_is_found_between_ticks_whatever_the_gain(lag_s, hertz, gain):
    def wave(times_s):
        return np.multiply.outer(np.sin(math.tau * hertz * times_s), np.full((2, 3), 0.1))

    assert lag_ms(wave(TIMES_S), gain * wave(TIMES_S - lag_s)) == pytest.approx(1000 * lag_s, abs=2)


def test_still_wrists_have_no_lag():
    wrists_m = Poses(standing()).landmarks_m(*ENDS[1:])
    assert lag_ms(wrists_m, wrists_m) is None


def test_sliding_counts_but_pivoting_and_flight_do_not():
    soles_m = np.zeros((len(TIMES_S), 2, 4, 3))
    soles_m[..., 0] = 0.2 * TIMES_S[:, None, None]
    assert foot_slide_m_s(soles_m) == pytest.approx(0.2)
    assert foot_slide_m_s(soles_m + np.array([0, 0, 0.02])) is None
    soles_m[:, :, 0] = 0
    assert foot_slide_m_s(soles_m) == 0


def test_jitter_is_the_fast_motion_alone():
    shaking, swaying = standing(), standing()
    shaking[:, 0], swaying[:, 0] = 0.002 * np.sin(math.tau * 8 * TIMES_S), 0.002 * np.sin(math.tau * 0.1 * TIMES_S)
    assert jitter_mm(Poses(shaking)) == pytest.approx(2 / math.sqrt(2), rel=0.05)
    assert jitter_mm(Poses(swaying)) < 0.02


@settings(max_examples=20)
@given(st.floats(0.6, 70), st.sampled_from([20, 29.97, 50, 120]))
def test_stretches_cover_a_clip_of_any_rate_end_to_end(seconds, fps):
    times_s = np.arange(round(seconds * fps) + 1) / fps
    signs = (-1.0) ** np.arange(len(times_s))  # q and -q are one rotation
    clip = Clip(np.multiply.outer(times_s, np.ones((22, 3))), np.multiply.outer(signs, np.eye(4)[[0] * 7]), fps, 1.6)
    stretches = cut("clip", clip)
    assert len(stretches) <= math.ceil(clip.seconds / 20) and max(one.clip.seconds for one in stretches) <= 20
    assert sum(one.clip.seconds for one in stretches) == pytest.approx(clip.seconds, abs=0.02)
    for one in stretches:
        assert one.clip.positions_m[:, 0, 0] == pytest.approx(one.start_s + np.arange(one.clip.frames) / 50, abs=1e-4)
        assert abs(one.clip.orientations_wxyz[..., 0]).min() == 1
    assert cut("other", replace(clip))[0].fingerprint == stretches[0].fingerprint
