"""Engaging, pausing, stopping and stalls, in closed loop."""

import numpy as np
import pytest

from operating import RIGS, Session, fastest_rad_s, moved, setting
from teleop.control.modes import Mode, Reason, Request
from teleop.human.procedural import LiftFoot, Reach, Squat, Stand, Walk

HIGH_M = (0.3, 0.25, 1.2)
GENTLE_RAD_S = 6  # a small step reaches 4; with no blend the joints reach 12 to 18


@pytest.mark.parametrize("rig", RIGS)
def test_engaging_far_away_facing_elsewhere_and_in_another_pose_is_gentle(rig):
    actions = Reach("left", HIGH_M, 1.0, stay=True), Squat(0.2, 1.0, stay=True)
    session = Session(*actions, rig=rig, engage=False, device=lambda sample: moved(sample, 2.5, (3, -2, 0)))
    session.run()
    assert session.mode is Mode.STANDING
    session.request(Request.ENGAGE)
    assert fastest_rad_s(session.run(4.0)) < GENTLE_RAD_S
    assert np.hypot(*session.state.pelvis_m[:2]) < 0.15
    assert abs(session.heading_rad) < 0.25
    assert session.state.pelvis_m[2] < 0.63
    assert session.wrists_m[0, 2] == pytest.approx(session.clip.positions_m[-1, 20, 2], abs=0.08)


def test_the_robot_walks_its_own_forward_whichever_way_the_operator_faces():
    session = Session(Walk(1.0), Stand(2), device=lambda sample: moved(sample, -2.0, (1, 5, 0)))
    session.run()
    assert session.state.pelvis_m[:2] == pytest.approx((1, 0), abs=0.15)


def test_engaging_is_refused_on_one_leg_and_does_not_happen_later():
    session = Session(LiftFoot("left", 3.0), Stand(1), rig="full", engage=False)
    session.run(1.7)
    session.request(Request.ENGAGE)
    session.run()
    assert (session.mode, session.command.reason) == (Mode.STANDING, Reason.FOOT_UP)


@pytest.mark.parametrize("rig", RIGS)
@pytest.mark.parametrize("stall_s", [0.1, 0.3, 0.5])
def test_a_short_stall_is_ridden_out(rig, stall_s):
    session = Session(Walk(2.0), Stand(2), rig=rig)
    session.run(2.0)
    session.stall(stall_s)
    assert session.mode is Mode.STALLED
    assert not session.policy.network.inputs["history"][0, 100:106].any()  # the velocities
    session.run()
    assert session.mode is Mode.ENGAGED
    assert session.state.pelvis_m[:2] == pytest.approx((2, 0), abs=0.3)


@pytest.mark.parametrize("rig", RIGS)
def test_a_long_stall_stops_the_walk_until_a_person_engages(rig):
    session = Session(Walk(3.0), Stand(1), rig=rig)
    session.run(2.5)
    lost_at_m = session.state.pelvis_m[0]
    session.stall(1.0)
    session.run()
    assert (session.mode, session.command.reason) == (Mode.PAUSED, Reason.NO_OPERATOR)
    session.engage()
    assert abs(session.state.pelvis_m[0] - lost_at_m) < 0.45


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_stall_on_one_leg_puts_the_foot_down(side):
    session = Session(LiftFoot(side, 3.0), rig="full")
    session.run(1.6)
    assert np.ptp(session.foot_heights_m) > 0.04
    session.stall(3.0)
    assert session.foot_heights_m.max() < 0.04


@pytest.mark.parametrize("rig", RIGS)
def test_pause_holds_wrists_height_and_grip(rig):
    actions = Reach("left", HIGH_M, 1.0, stay=True), Squat(0.2, 1.0, stay=True), Stand(1.5), Walk(1.0)
    session = Session(*actions, rig=rig, device=setting(grip=(1, 0.5)))
    session.run(3.5)
    wrists_m, head_m = session.wrists_m, session.head_m
    session.request(Request.PAUSE)
    session.run(0.02)
    session.run(device=setting(grip=(0, 0)))
    assert np.linalg.norm(session.wrists_m - wrists_m, axis=1).max() < 0.06
    assert session.head_m[2] == pytest.approx(head_m[2], abs=0.03)
    assert list(session.command.grip) == [1, 0.5]


def test_resuming_with_an_open_hand_does_not_drop_what_the_robot_holds():
    session = Session(device=setting(grip=(1, 1)))
    session.request(Request.PAUSE)
    session.run(0.2)
    session.device = setting(grip=(0, 0))
    session.engage()
    assert list(session.command.grip) == [1, 1]
    session.run(0.1, device=setting(grip=(0.95, 0)))
    session.run(0.1)
    assert list(session.command.grip) == [0, 1]


@pytest.mark.parametrize("rig", RIGS)
def test_stop_returns_gently_to_the_neutral_stance(rig):
    session = Session(Reach("left", HIGH_M, 1.0, stay=True), Squat(0.3, 1.0, stay=True), rig=rig, engage=False)
    neutral_m = session.wrists_m[:, 2]
    session.engage()
    session.run(3.0)
    session.request(Request.STOP)
    session.request(Request.ENGAGE)
    assert fastest_rad_s(session.run(5.0)) < GENTLE_RAD_S
    assert session.mode is Mode.STOPPED
    assert session.wrists_m[:, 2] == pytest.approx(neutral_m, abs=0.03)


def test_old_samples_are_as_good_as_none():
    session = Session()
    for _ in range(40):
        session.send(session.playback.sample(0), age_s=0.3)
        session.tick()
    assert (session.mode, session.command.reason) == (Mode.PAUSED, Reason.NO_OPERATOR)


@pytest.mark.parametrize("rate_hz", [20, 120])
def test_any_source_rate_walks_the_same_way(rate_hz):
    session, sent = Session(Walk(1.5), Stand(2), rig="full"), 0
    start_s = session.time_s
    while (elapsed_s := session.time_s - start_s) < session.clip.seconds:
        while sent / rate_hz <= elapsed_s:
            session.send(session.playback.sample(sent / rate_hz), age_s=elapsed_s - sent / rate_hz)
            sent += 1
        session.tick()
        assert session.mode is Mode.ENGAGED
    assert session.state.pelvis_m[:2] == pytest.approx((1.5, 0), abs=0.12)
