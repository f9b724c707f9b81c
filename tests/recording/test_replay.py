"""A headset run, played again on the stack's own classes around MuJoCo."""

import numpy as np
import pytest

from recording.bag_rig import HEADSET_PHASES, OfflineStack, phases, replay_source, write_bag
from teleop.control import topics
from teleop.control.modes import Mode, Request
from teleop.errors import TeleopError
from teleop.human.skeleton import WRISTS


def test_it_comes_out_as_it_was_recorded(headset_run):
    folder, recorded = headset_run
    stack, source = OfflineStack(), replay_source(folder)
    stack.play(source)
    assert source.ended
    assert phases(c.mode for c in stack.commands) == phases(c.mode for c in recorded.commands) == HEADSET_PHASES
    assert stack.requests == [Request.ENGAGE, Request.ENGAGE, Request.PAUSE, Request.ENGAGE, Request.STOP]
    assert not any(sample.live for sample in stack.samples)
    height_m = recorded.loop.tracker.calibration.head_height_m
    assert stack.loop.tracker.calibration.head_height_m == pytest.approx(height_m, abs=1e-3)
    assert recorded.states[-1].pelvis_m[0] > 0.8
    assert stack.states[-1].pelvis_m == pytest.approx(recorded.states[-1].pelvis_m, abs=0.1)

    # What the policy was shown, up to the first stall: the wave, the clutch and the held wrist.
    def shown_m(run):
        stall = [c.mode for c in run.commands].index(Mode.STALLED)
        return np.array([c.operator_points_m[WRISTS:] for c in run.commands[stall - 120 : stall]])

    assert np.abs(shown_m(stack) - shown_m(recorded)).max() < 0.02


def test_a_frozen_controller_is_hidden(headset_run):
    stack = OfflineStack()
    stack.play(replay_source(headset_run[0]), 7.5)
    hidden = np.array([sample.seen[WRISTS:] == 0 for sample in stack.samples]).sum(axis=0)
    assert hidden.tolist() == [pytest.approx(60, abs=3), 0]


def test_a_real_robot_waits_for_a_person_each_time(headset_run):
    stack, source = OfflineStack(simulated=False), replay_source(headset_run[0])
    stack.play(source, 1)
    stack.loop.request(Request.ENGAGE)  # not calibrated yet
    stack.play(source, 8)
    assert (stack.requests, phases(c.mode for c in stack.commands), source.ended) == ([], ["standing"], False)
    stack.loop.request(Request.ENGAGE)
    stack.play(source, 8)
    assert phases(c.mode for c in stack.commands) == HEADSET_PHASES[:7]
    assert Request.ENGAGE not in stack.requests


def test_the_robot_never_follows_what_it_did_not_follow_before(headset_run):
    stack, source = OfflineStack(simulated=False), replay_source(headset_run[0])
    stack.play(source, until=lambda: stack.status.calibrated)
    stack.loop.request(Request.ENGAGE)  # in the T-pose
    stack.play(source, 0.2)
    assert phases(c.mode for c in stack.commands) == ["standing", "engaging", "paused"]


@pytest.mark.parametrize(
    ("during", "halt", "mode"), [("engaging", Request.PAUSE, "paused"), ("paused", Request.STOP, "stopped")]
)
def test_a_person_s_halt_is_never_undone(headset_run, during, halt, mode):
    stack, source = OfflineStack(), replay_source(headset_run[0])
    stack.play(source, until=lambda: stack.status.mode == during)
    stack.loop.request(halt)
    stack.play(source, 3)
    assert (stack.status.mode, source.ended) == (mode, False)
    stack.loop.request(Request.ENGAGE)
    stack.play(source, 0.1)
    assert stack.status.following


def test_a_bag_that_lacks_its_calibration_says_so(headset_run, tmp_path):
    late = [message for message in headset_run[1].heard if message[0] > 104 and message[1] != topics.STATE.name]
    with pytest.raises(TeleopError, match="To calibrate"):
        OfflineStack().play(replay_source(write_bag(tmp_path, late)))
