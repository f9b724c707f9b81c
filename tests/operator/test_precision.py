"""How closely the robot follows, in closed loop."""

import numpy as np
import pytest

from operating import RIGS, Session, fastest_rad_s, setting
from teleop.evaluation.run_report import RunReport
from teleop.human.formats import read_clip
from teleop.human.procedural import Lean, Look, Stand, Walk, Wave

LEGS = slice(0, 12)


@pytest.mark.parametrize("rig", RIGS)
@pytest.mark.parametrize("seconds", [60, pytest.param(600, marks=pytest.mark.slow)])
def test_a_still_operator_does_not_move_the_robot(rig, seconds):
    session, rng = Session(rig=rig, head_height_m=1.6), np.random.default_rng(0)

    def noisy(sample):
        sample.points_m[...] += rng.normal(scale=0.0005, size=(13, 3))
        return sample

    start_m = session.state.pelvis_m
    drift_m = max(np.linalg.norm(state.pelvis_m - start_m) for state in session.run(seconds, device=noisy))
    print(f"drift {drift_m:.4f} m")
    assert drift_m < 0.05 * (seconds / 600) ** 0.5


@pytest.mark.parametrize("rig", RIGS)
@pytest.mark.parametrize(
    "move",
    [Lean(0.1), Lean(0, 0.1), Walk(0.1), Walk(0.2), Walk(-0.1), Walk(-0.2), Walk(0, 0.1), Walk(0, -0.2)],
    ids=str,
)
def test_small_moves_reach_the_wrists_and_are_not_forgotten(rig, move):
    session = Session(move, Stand(3), rig=rig)
    start_m = session.wrists_m.mean(0)
    wanted_m = np.diff(session.clip.positions_m[[0, -1], 20:].mean(1), axis=0)[0]
    for seconds in (None, 8):
        session.run(seconds)
        miss_m = np.linalg.norm(session.wrists_m.mean(0) - start_m - wanted_m)
        print(f"miss {miss_m:.4f} m")
        assert miss_m < 0.04


def test_waving_and_looking_around_leave_the_legs_quiet():
    session = Session(Wave("left", 4), Wave("right", 4), Look(1.0, 3))
    start_m = session.state.pelvis_m
    states = session.run()
    assert max(np.abs(state.pelvis_m[2] - start_m[2]) for state in states) < 0.025
    assert fastest_rad_s(states, LEGS) < 2
    assert np.linalg.norm(session.state.pelvis_m - start_m) < 0.04


@pytest.mark.parametrize("rig", RIGS)
@pytest.mark.parametrize(
    ("stick", "travel"),
    [((1, 0, 0), (2.8, 0, 0)), ((-1, 0, 0), (-1.8, 0, 0)), ((0, 1, 0), (0, 1.2, 0)), ((0, 0, -0.5), (0, 0, -2))],
)
def test_thumbsticks_walk_and_turn(rig, stick, travel):
    session = Session(rig=rig)
    session.run(4.0, device=setting(walk=stick))
    session.run(4.0)
    assert (*session.state.pelvis_m[:2], session.heading_rad) == pytest.approx(travel, abs=0.25)
    rested_m = session.run(4.0)[-1].pelvis_m
    assert np.linalg.norm(session.run(1.0)[-1].pelvis_m - rested_m) < 0.02


def test_the_recorded_headset_trace_is_followed(outside_data):
    session, report = Session(clip=read_clip(outside_data / "samples/vr/head_and_controllers.csv")), RunReport()
    while session.clip_s < session.clip.seconds:
        state = session.state
        session.run(0.02)
        report.add(state, session.command, 0)
    print(report.summary())
    assert report.summary()["wrist_error_m"] <= 0.04
