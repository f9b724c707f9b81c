"""Sequences in which a robot that merely followed its input would spin, lunge or fling its arms."""

import numpy as np
import pytest

from operating import RIGS, Session, fastest_rad_s, moved, setting
from teleop.control.modes import Mode, Reason, Request
from teleop.human.procedural import Look, Stand, Turn, Walk
from teleop.human.skeleton import ELBOWS, HEAD, HIPS, PELVIS_TURN, WRISTS


def fastest_spin_rad_s(states):
    return max(abs(state.gyro_rad_s[2]) for state in states)


def hiding(points):
    def device(sample):
        sample.seen[points] = 0
        return sample

    return device


@pytest.mark.parametrize("device", [setting(clutch=1), hiding(slice(WRISTS, None)), hiding(WRISTS)])
def test_a_glance_with_held_wrists_does_not_turn_the_robot(device):
    session = Session(Look(1.05, 1.0, stay=True), Stand(1))
    wrists_m = session.wrists_m
    session.run(device=device)
    assert abs(session.heading_rad) < 0.35
    assert np.linalg.norm(session.wrists_m - wrists_m, axis=1).max() < 0.1


def test_walking_round_a_corner_with_the_clutch_turns_the_robot():
    session = Session(Turn(1.5), Walk(1.5), Stand(1))
    session.run(device=setting(clutch=1))
    assert session.heading_rad == pytest.approx(1.5, abs=0.3)


@pytest.mark.parametrize("look_rad", [1.0, -1.4])
def test_stopping_or_engaging_while_looking_aside_does_not_turn_the_robot(look_rad):
    session = Session(Look(look_rad, 1.0, stay=True), Stand(1))
    session.run()
    before_rad = session.heading_rad
    session.request(Request.STOP)
    session.run(4.0)
    assert session.heading_rad == pytest.approx(before_rad, abs=0.25)
    before_rad = session.heading_rad
    session.engage()
    assert session.heading_rad == pytest.approx(before_rad, abs=0.35)


@pytest.mark.parametrize("every", [6, 20])
@pytest.mark.parametrize("action", [Turn(3.0), Walk(2.0)], ids=str)
def test_a_link_that_keeps_faltering_pauses_instead_of_saving_up_motion(every, action):
    session = Session(action)
    session.run(device=lambda sample: None if round(session.time_s * 50) % every else sample)
    assert (session.mode, session.command.reason) == (Mode.PAUSED, Reason.NO_OPERATOR)
    assert fastest_spin_rad_s(session.run(2.0)) < 1


def test_flickering_hips_are_left_out_until_they_are_steady():
    session = Session(Turn(3.0), Stand(1), rig="full")
    session.run(device=lambda sample: hiding(HIPS)(sample) if round(session.time_s * 50) % 2 else sample)
    assert session.heading_rad == pytest.approx(3.0, abs=0.35) or session.heading_rad < -2.9
    assert fastest_spin_rad_s(session.run(2.0)) < 1.5
    assert session.command.seen.all()


def lower_body(change):
    def device(sample):
        other = change(sample.copy())
        sample.points_m[HEAD + 1 : ELBOWS] = other.points_m[HEAD + 1 : ELBOWS]
        sample.turns_wxyz[PELVIS_TURN] = other.turns_wxyz[PELVIS_TURN]
        return sample

    return device


@pytest.mark.parametrize("seconds", [0.1, 1.0])
@pytest.mark.parametrize(
    "glitch",
    [lambda s: moved(s, 3.1), lambda s: moved(s, 0, (1, 0, 0)), setting(points_m=0)],
    ids=["flipped", "shifted", "at the origin"],
)
def test_a_body_tracker_that_glitches_is_not_followed(glitch, seconds):
    session = Session(rig="full")
    start_m = session.state.pelvis_m
    assert fastest_rad_s(session.run(seconds, device=lower_body(glitch)) + session.run(2.0)) < 3
    assert np.linalg.norm(session.state.pelvis_m - start_m) < 0.05


def test_a_frozen_body_tracker_gives_way_to_head_and_wrists():
    session = Session(Walk(1.5), Stand(2), rig="full")
    frozen = session.playback.sample(0)
    assert fastest_rad_s(session.run(device=lower_body(lambda _: frozen))) < 12
    assert session.state.pelvis_m[:2] == pytest.approx((1.5, 0), abs=0.25)


@pytest.mark.parametrize("device", [setting(clutch=1), hiding(WRISTS + 1)])
def test_engaging_is_refused_while_a_wrist_is_not_the_operators(device):
    session = Session(engage=False, device=device)
    session.request(Request.ENGAGE)
    session.run(0.1)
    assert (session.mode, session.command.reason) == (Mode.STANDING, Reason.WRIST_HELD)


def test_a_stick_held_at_engaging_does_nothing_until_it_is_centred():
    session = Session(device=setting(walk=(1, 0, 1)))
    assert np.hypot(*session.state.pelvis_m[:2]) < 0.05
    session.run(0.1, device=setting(walk=0))
    session.run(2.0)
    assert np.hypot(*session.state.pelvis_m[:2]) > 0.5


@pytest.mark.parametrize("rig", RIGS)
def test_re_centring_during_a_stall_does_not_turn_the_robot(rig):
    session = Session(rig=rig)
    session.stall(0.1)
    assert fastest_spin_rad_s(session.run(2.0, device=lambda sample: moved(sample, 1.8, (0.5, 0, 0)))) < 1


def test_a_headset_laid_beside_its_controllers_pauses():
    session = Session()
    start_s = session.time_s

    def laying_down(sample):
        share = min(1, (session.time_s - start_s) / 2)
        for point in (HEAD, WRISTS, WRISTS + 1):
            sample.points_m[point, 2] += share * (0.6 - sample.points_m[point, 2])
        return sample

    session.run(4.0, device=laying_down)
    assert session.mode is Mode.PAUSED
    assert session.head_m[2] > 0.72


def test_a_jump_in_height_pauses_and_leaves_no_trace():
    session = Session()
    start_s = session.time_s
    session.run(1.5, device=lambda sample: moved(sample, 0, (0, 0, 0.25 * max(0, 1 + start_s - session.time_s))))
    assert session.mode is Mode.PAUSED
    session.engage()
    assert session.head_m[2] == pytest.approx(1.24, abs=0.03)


def test_a_pause_that_comes_just_after_the_robots_own_is_still_the_persons():
    session = Session()
    session.stall(1.0)
    session.request(Request.PAUSE)
    session.run(0.1)
    assert session.command.reason == Reason.ASKED
