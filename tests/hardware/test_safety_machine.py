"""Any order of events, through the whole bridge, against a link that records what it is told."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench_rig import Bench
from teleop.control.modes import Request
from teleop.control.safety import AT_REST, SILENT, STIFF, Findings, Phase, Safety
from teleop.robot.link import Button, Health

words = st.sampled_from(["", "", "", "", "", "wrong"])
findings = st.just(Findings()) | st.builds(Findings, words, words, words, words, words)
calls = st.sampled_from(["arm", "arm", "halt", "interrupt", "wind up"]) | findings | findings


@settings(max_examples=500)
@given(st.sampled_from(Phase), st.lists(st.tuples(st.sampled_from([0, 0.002, 0.6, 3, 11]), calls), max_size=25))
def test_only_a_person_arms_the_machine_or_clears_its_reason(phase, events):
    safety, now_s = Safety(phase), 0.0
    for wait_s, event in events:
        now_s += wait_s
        before, reason, exiting = safety.phase, safety.reason, safety.exiting
        if isinstance(event, Findings):
            safety.update(now_s, event)
            assert safety.phase not in STIFF or not (event.fault or event.contested)
            assert safety.phase not in STIFF or not event.stop or safety.must_stop
        elif event == "arm":
            safety.arm(now_s)
        elif event == "halt":
            safety.halt(now_s, "halted")
            assert safety.phase in AT_REST
        else:
            (safety.interrupt if event == "interrupt" else safety.wind_up)(now_s)
            assert (
                safety.phase is Phase.BALANCING or before is not Phase.BALANCING or (exiting and event == "interrupt")
            )
        if event != "arm" or exiting:
            assert before not in AT_REST or safety.phase is before
            assert safety.phase is not Phase.BALANCING or before is Phase.BALANCING
            assert safety.reason or not reason
        assert safety.phase not in SILENT or before not in STIFF  # the motors are never left holding a command
        assert not safety.may_exit(now_s) or safety.phase in AT_REST


FAULTS = [
    {"state_age_s": 0.2},
    {"mode_machine": 12},
    {"winding_c": 125},
    {"casing_c": 90},
    {"battery_percent": 3},
    {"built_in": True},
    {"rival": True},
    {"watchdog_damping": True},
    {"buttons": Button.SELECT},
    {"buttons": Button.SELECT | Button.START},
    {"buttons": Button.L2 | Button.B | Button.A},
]
LESSER = [{}, {}, {"winding_c": 110}, {"watchdog": False}, {"remote": False}, {"buttons": Button.X}]
ARMING = [Request.ARM, {"buttons": Button.START}, {"buttons": Button.A}]
OTHERS = [*(set(Request) - {Request.ARM}), "nan", "silence"]


@settings(max_examples=80)
@given(
    st.sampled_from([Phase.DISARMED, Phase.HOLDING, Phase.BALANCING]),
    st.lists(st.one_of(*map(st.sampled_from, (FAULTS, LESSER, ARMING, sorted(OTHERS)))), max_size=10),
)
def test_no_events_drive_the_motors_unarmed_or_after_a_fault(info, phase, events):
    bench = Bench(info).reach(phase)
    allowed = phase is not Phase.DISARMED
    for event in events:
        bench.link.sent.clear()
        bench.link.health = replace(Health(), **event) if isinstance(event, dict) else Health()
        if isinstance(event, Request):
            bench.bridge.request(event, bench.now_s)
        bench.run(0.6, target_rad=np.nan if event == "nan" else 0.0, answer=event != "silence")
        assert allowed or event in ARMING or "servo" not in bench.link.sent
        allowed = (allowed or event in ARMING) and event not in (*FAULTS, Request.EMERGENCY_STOP, "nan")
        assert allowed or bench.link.sent[-1:] != ["servo"]
        assert np.isfinite(bench.link.target_rad).all()


@pytest.mark.parametrize("fault", FAULTS, ids=str)
def test_each_fault_damps_and_stays_damped_until_a_person_arms(info, fault):
    bench = Bench(info).reach(Phase.BALANCING)
    bench.link.health = replace(Health(), **fault)
    bench.run(0.26)
    assert bench.link.sent[-1] == "damp"
    reason, bench.link.health = bench.bridge.safety.reason, Health()
    bench.link.sent.clear()
    bench.run(3)
    assert set(bench.link.sent) == {"damp"}
    assert reason and reason in bench.bridge.hint
    bench.press(Button.START)
    bench.run(3)
    assert bench.phase is Phase.HOLDING
