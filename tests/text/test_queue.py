"""The queue and the operator that plays it, against the real policy and against any order of statuses."""

from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from operating import network
from teleop.angles import heading_of
from teleop.control.modes import Request, Status
from teleop.control.status import describe_status
from teleop.errors import TeleopError
from teleop.evaluation.closed_loop import ClosedLoop
from teleop.sources.text.built_in import BuiltIn
from teleop.sources.text.prompt_queue import MOST_WAITING, PromptQueue
from teleop.sources.text.source import TextSource
from unitree_rig import wait_for

ENGAGED = Status("engaged", following=True, simulated=False)
compose = cache(BuiltIn().generate)


class Desk:
    """A text source, and the newest outcome of each prompt."""

    def __init__(self, *, simulated=False, first="", admit=lambda clip, name: None):
        self.outcomes = {}
        self.queue = PromptQueue(self, admit, lambda outcome, _: self.outcomes.update({outcome.number: outcome}))
        if first:
            self.queue.submit_and_wait(first)
        self.source = TextSource(self.queue, simulated=simulated)

    def generate(self, prompt, cancelled):
        return compose(prompt)

    @property
    def states(self):
        return [outcome.state for outcome in list(self.outcomes.values())]

    def ask(self, *prompts):
        for prompt in prompts:
            self.queue.submit(prompt)
        wait_for(lambda: "preparing" not in self.states)


class Robot(ClosedLoop):
    def __init__(self, desk):
        super().__init__(network())
        self.desk = desk

    def run(self, seconds, request=None):
        """Returns how far the robot went, and its fastest joint."""
        if request:
            self.request(request)
        start_m, fastest_rad_s = self.state.pelvis_m[:2].copy(), 0
        for _ in range(round(50 * seconds)):
            supervisor = self.policy.supervisor
            self.send(self.desk.source.step(describe_status(self.state, self.mode, supervisor.reason, None), 0.02))
            self.tick()
            fastest_rad_s = max(fastest_rad_s, np.abs(self.state.joint_rad_s).max())
        return self.state.pelvis_m[:2] - start_m, fastest_rad_s


def test_prompts_wait_for_a_person_and_then_follow_on_from_each_other():
    robot = Robot(desk := Desk(first="walk 1 m"))
    robot.run(1)
    desk.ask("wave")
    assert np.abs(robot.run(2)[0]).max() < 0.03
    assert desk.states == ["queued", "refused"]
    robot.run(0.1, Request.ENGAGE)
    desk.ask("turn left", "walk 1 m")
    assert robot.run(12)[0] == pytest.approx([1, 1], abs=0.2)
    assert heading_of(robot.state.orientation_wxyz) == pytest.approx(np.pi / 2, abs=0.15)
    assert desk.states == ["done", "refused", "done", "done"]


@pytest.mark.parametrize("halt", [Request.PAUSE, Request.STOP])
def test_nothing_fires_after_a_halt_and_the_next_prompt_starts_from_there(halt):
    robot = Robot(desk := Desk(simulated=True))
    robot.run(1)
    desk.ask("turn left, walk 4 m", "walk 1 m")
    robot.run(7, Request.ENGAGE)
    robot.run(3, halt)
    desk.ask("walk 1 m")
    assert desk.states == ["dropped", "dropped", "refused"]
    moved_m, fastest_rad_s = robot.run(5, Request.ENGAGE)
    assert np.abs(moved_m).max() < 0.15
    assert fastest_rad_s < 8
    desk.ask("walk 1 m")
    assert robot.run(4)[0] == pytest.approx([0, 1], abs=0.25)


HALTS = [
    Status(mode, reason=reason, simulated=False)
    for mode, reason in [("paused", "asked"), ("paused", "no_operator"), ("stopped", "asked"), ("damped", "bridge")]
]
EVENTS = st.sampled_from([*HALTS, ENGAGED, ENGAGED, ENGAGED, Status("stalled", following=True), "wait", "wait"])


@settings(max_examples=60)
@given(st.lists(EVENTS, max_size=20))
def test_on_hardware_no_prompt_outlives_a_halt(events):
    desk, halted = Desk(), True
    for event in events:
        if isinstance(event, str):
            desk.ask(event)
        else:
            halted = event in HALTS
            desk.source.step(event, 0.2)
        assert not (halted and {"preparing", "queued", "playing"} & {*desk.states})
        assert desk.states.count("playing") <= 1
    desk.queue.shut_down()


def test_limits_and_refusals_leave_the_rest_of_the_queue_alone():
    def admit(clip, name):
        if "bow" in name:
            raise TeleopError("It fails in simulation.")

    desk = Desk(admit=admit)
    desk.source.step(ENGAGED, 0.02)
    desk.ask("wave " * 100_000, " \n", "wave\x1b[2J", "bow", "fly")
    desk.ask(*["wave"] * (MOST_WAITING + 1))
    assert desk.states == ["refused"] * 5 + ["queued"] * MOST_WAITING + ["refused"]
    causes = ["may have 500", "no motion", "cannot be printed", "fails in simulation", "cannot do “fly”"]
    for cause, outcome in zip(causes, desk.outcomes.values(), strict=False):
        assert cause in outcome.detail
        assert len(outcome.text) <= 501 and outcome.text.isprintable()


def test_a_call_to_stop_does_not_wait_its_turn_however_it_is_worded():
    desk, requests = Desk(), []
    desk.source.step(ENGAGED, 0.02)
    stops = ["STOP!!", "please stop", "Stop walking now.", "no, wait, stop stop", "e-stop", "emergency stop", "cancel"]
    motions = ["pause for a moment", "stop 2 seconds", "walk 1 m and stop", "pause, then wave", "wait"]
    for prompt in [*stops, "freeze, please", *motions]:
        desk.source.prompt(prompt, SimpleNamespace(request=requests.append))
    assert requests == [Request.STOP] * len(stops) + [Request.PAUSE]
    assert [outcome.text for outcome in list(desk.outcomes.values())] == motions
    desk.queue.shut_down()
