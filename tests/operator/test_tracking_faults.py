"""What headsets and controllers get wrong, in closed loop."""

import numpy as np
import pytest

from operating import RIGS, Session, fastest_rad_s, moved, setting
from teleop.control.modes import Mode, Reason, Request
from teleop.human.descriptor_layout import Problem
from teleop.human.procedural import Reach, Squat, Stand, TPose, Walk, Wave
from teleop.human.skeleton import HAND_TURNS, HEAD, WRISTS

FORWARD_M = (0.3, 0.2, 1.0)


def untracked(sample, last):
    sample.seen[WRISTS] = 0
    sample.turns_wxyz[HAND_TURNS] = 0


def placeholder(sample, last):
    sample.points_m[WRISTS], sample.turns_wxyz[HAND_TURNS] = (0, 0, 0), (1, 0, 0, 0)


def frozen(sample, last):
    sample.points_m[WRISTS], sample.turns_wxyz[HAND_TURNS] = last.points_m[WRISTS], last.turns_wxyz[HAND_TURNS]


@pytest.mark.parametrize("fault", [untracked, placeholder, frozen])
def test_a_lost_controller_is_held_relative_to_the_head_and_blends_back(fault):
    actions = (
        Reach("left", FORWARD_M, 1.0, stay=True),
        Stand(1.5),
        Walk(1.0),
        Reach("left", (0.1, 0.4, 1.2), 1, stay=True),
    )
    session = Session(*actions, Stand(1), device=setting(grip=(1, 0)))
    session.run(2.0)
    held_m, last = session.wrists_m[0] - session.head_m, session.playback.sample(session.clip_s)
    session.run(device=lambda sample: fault(sample, last) or (sample.data.any() and setting(grip=(1, 0))(sample)))
    assert session.mode is Mode.ENGAGED
    assert np.linalg.norm(session.wrists_m[0] - session.head_m - held_m) < 0.06
    assert fastest_rad_s(session.run(2.0), slice(15, 22)) < 5
    assert session.wrists_m[0, 2] == pytest.approx(session.clip.positions_m[-1, 20, 2], abs=0.05)


def test_a_lost_controller_keeps_its_grip():
    session = Session(device=setting(grip=(1, 1)))
    session.run(0.3, device=lambda sample: untracked(sample, None) or sample)
    assert list(session.command.grip) == [1, 0]


@pytest.mark.parametrize("rig", RIGS)
def test_the_clutch_rests_the_arms(rig):
    session = Session(Reach("left", FORWARD_M, 1.0, stay=True), Stand(1), Wave("left", 3), Wave("right", 3), rig=rig)
    session.run(2.0)
    held_m = session.wrists_m
    assert fastest_rad_s(session.run(device=setting(clutch=1))) < 2
    assert np.linalg.norm(session.wrists_m - held_m, axis=1).max() < 0.04
    assert fastest_rad_s(session.run(2.0)) < 5


@pytest.mark.parametrize("rig", RIGS)
@pytest.mark.parametrize(
    ("yaw_rad", "shift_m", "origin"), [(2.0, (1, -1, 0), 0), (0, (0.4, 0, -0.3), 1), (0.3, (0.05, 0, 0), 1)]
)
def test_re_centring_does_not_move_the_robot(rig, yaw_rad, shift_m, origin):
    session = Session(Stand(2), Walk(0.8), Stand(2), rig=rig)
    session.device = lambda sample: setting(origin=origin)(moved(sample, yaw_rad, shift_m))
    assert fastest_rad_s(session.run(1.9)) < 0.5
    session.run()
    assert session.state.pelvis_m[:2] == pytest.approx((0.8, 0), abs=0.12)


def test_losing_focus_pauses():
    session = Session(Stand(0.1), Squat(0.3, 1, stay=True))
    session.run(2.0, device=setting(present=0))
    assert (session.mode, session.command.reason) == (Mode.PAUSED, Reason.UNUSABLE)
    assert session.state.pelvis_m[2] > 0.72


@pytest.mark.parametrize("seconds", [0.02, 1.5])
def test_a_headset_put_on_the_floor_does_not_take_the_robot_down(seconds):
    session = Session()
    start_s = session.time_s

    def lowering(sample):
        sample.points_m[HEAD, 2] -= 1.15 * min(1, (session.time_s - start_s + 0.02) / seconds)
        sample.seen[WRISTS:] = 0
        return sample

    session.run(5.0, device=lowering)
    assert session.mode is Mode.PAUSED
    assert session.head_m[2] > 0.75
    session.request(Request.ENGAGE)
    session.run(0.1, device=lowering)
    assert session.mode is Mode.PAUSED


def headset(floor_m=0.0):
    return lambda sample: setting(head_height_m=0)(moved(sample, 1.0, (0.5, 0.5, floor_m)))


@pytest.mark.parametrize("rig", RIGS)
@pytest.mark.parametrize(("head_height_m", "floor_m"), [(1.35, 0), (1.8, 0), (1.55, 0.15), (1.55, -0.2)])
def test_a_t_pose_measures_size_and_floor(rig, head_height_m, floor_m):
    session = Session(TPose(3.5), Stand(1), rig=rig, head_height_m=head_height_m, engage=False, device=headset(floor_m))
    session.request(Request.ENGAGE)
    session.run()
    assert session.mode is Mode.STANDING
    calibration = session.tracker.calibration
    assert calibration.head_height_m == pytest.approx(head_height_m, rel=0.03)
    assert calibration.floor_m == pytest.approx(floor_m, abs=0.03 * head_height_m)
    session.engage()
    assert session.head_m[2] == pytest.approx(1.24, abs=0.03)


def test_a_seated_t_pose_is_refused():
    session = Session(TPose(3.5), head_height_m=1.6, engage=False, device=headset(-0.5))
    session.run()
    assert session.policy.supervisor.operator.problem == Problem.ODD_SIZE


def test_a_t_pose_while_engaged_is_only_a_pose():
    session = Session(TPose(3.5), Stand(0.5), TPose(3.5), head_height_m=1.6, engage=False, device=headset())
    session.run(4.0)
    calibration = session.tracker.calibration
    session.engage()
    session.run()
    assert session.tracker.calibration is calibration


def test_the_next_operator_does_not_inherit_a_calibration():
    session = Session(TPose(3.5), Stand(1), head_height_m=1.8, engage=False, device=headset())
    session.run()
    assert session.tracker.calibration
    session.request(Request.ENGAGE)
    session.run(0.5, device=lambda sample: setting(person=1)(headset()(sample)))
    assert (session.mode, session.policy.supervisor.operator.problem) == (Mode.STANDING, Problem.UNCALIBRATED)
