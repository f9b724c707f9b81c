"""The bridge's rules one at a time, on a bench and then with physics and the policy in the loop."""

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from bench_rig import Bench
from teleop.control.bridge import Bridge
from teleop.control.command import Command
from teleop.control.modes import Mode, Request
from teleop.control.safety import Phase
from teleop.evaluation.closed_loop import ClosedLoop
from teleop.human.formats import read_clip
from teleop.human.playback import Playback
from teleop.human.procedural import demo_clip
from teleop.robot import g1
from teleop.robot.link import Button
from teleop.robot.simulated_link import SimulatedLink
from teleop.robot.unitree.link import RobotClock


@pytest.fixture
def bench(info):
    return Bench(info).reach(Phase.DISARMED)


@pytest.fixture
def standing(bench):
    return bench.reach(Phase.BALANCING)


def pitched(degrees):
    return Rotation.from_euler("y", degrees, degrees=True).as_quat(scalar_first=True)


def test_start_up_releases_then_damps_then_ramps_from_where_the_joints_are(bench, info):
    bench.link.health.built_in, bench.link.state.joint_rad = True, np.full(29, 0.5)
    bench.run(1)
    assert not bench.link.sent
    bench.press(Button.START)
    assert set(bench.link.sent) == {"release"}
    bench.link.health.built_in, targets = False, []
    for _ in range(140):
        bench.run(0.02, target_rad=0.3, grip=1)
        targets += [bench.link.target_rad] * (bench.link.sent[-1] == "servo")
    assert list(dict.fromkeys(bench.link.sent)) == ["release", "damp", "servo"]
    assert np.abs(np.diff([np.full(29, 0.5), *targets], axis=0)).max() < 0.015
    assert targets[-1] == pytest.approx(info.default_pose_rad)
    assert bench.link.closed is None and not bench.state.balancing


@pytest.mark.parametrize(
    ("health", "state", "words"),
    [
        ({"mode_machine": 4}, {}, "revision"),
        ({"rival": True}, {}, "rt/lowcmd"),
        ({"watchdog": False}, {}, "watchdog"),
        ({"remote": False}, {}, "remote"),
        ({"built_in": None}, {}, "switcher"),
        ({"battery_percent": 15}, {}, "battery"),
        ({"battery_percent": None}, {}, "battery"),
        ({"winding_c": 106}, {}, "hot"),
        ({"motor_error": True}, {}, "motor"),
        ({"built_in": True}, {"torque_nm": 11}, "holding the robot up"),
        ({}, {"orientation_wxyz": pitched(80)}, "upright"),
        ({}, {"joint_rad_s": 2}, "still"),
        ({}, {"orientation_wxyz": 0}, "impossible"),
        ({}, {"joint_rad": math.nan}, "impossible"),
    ],
)
def test_arming_is_refused_with_the_cause_and_not_remembered(bench, health, state, words):
    sound = vars(bench.link.health).copy(), bench.link.state.copy()
    vars(bench.link.health).update(health)
    for name, value in state.items():
        setattr(bench.link.state, name, value)
    bench.run(0.3)
    bench.bridge.request(Request.ARM, bench.now_s)
    assert words in bench.bridge.hint
    vars(bench.link.health).update(sound[0])
    bench.link.state = sound[1]
    bench.run(1)
    assert not bench.link.sent


@pytest.mark.parametrize(("policy", "words"), [({"delay_s": 0.025}, "20 ms"), ({"answer": False}, "policy")])
def test_timing_is_checked_before_arming(bench, policy, words):
    bench.run(0.3, **policy)
    bench.bridge.request(Request.ARM, bench.now_s)
    assert bench.phase is Phase.DISARMED and words in bench.bridge.hint


def test_a_controller_that_will_not_let_go_is_never_fought(bench):
    bench.link.health.built_in = True
    bench.press(Button.START)
    bench.run(11)
    assert set(bench.link.sent) == {"release"}
    assert bench.phase is Phase.DISARMED and "built-in" in bench.bridge.hint


def test_only_a_fresh_press_of_the_right_button_arms(info):
    bench = Bench(info)
    bench.link.health.buttons = Button.START
    bench.run(2)
    for buttons in (Button.A, Button.L2 | Button.START, Button.SELECT):
        bench.press(buttons)
    assert not bench.link.sent
    bench.reach(Phase.HOLDING).press(Button.START)
    assert bench.phase is Phase.HOLDING


def test_the_remotes_other_buttons_are_requests_for_the_policy(standing):
    for button in (Button.X, Button.Y, Button.B):
        standing.press(button)
    assert standing.bridge.requests == [Request.ENGAGE, Request.PAUSE, Request.STOP]


@pytest.mark.parametrize(
    "health",
    [{"winding_c": 105}, {"casing_c": 78}, {"battery_percent": 20}, {"watchdog": False}, {"remote": False}],
    ids=str,
)
def test_a_stop_keeps_balancing_and_is_lifted_only_by_a_person_once_mended(standing, health):
    sound = vars(standing.link.health).copy()
    vars(standing.link.health).update(health)
    standing.run(0.3)
    standing.press(Button.A)
    vars(standing.link.health).update(sound)
    standing.run(1)
    assert standing.state.balancing and standing.state.must_stop
    standing.press(Button.A)
    assert standing.state.balancing and not standing.state.must_stop


def test_warmth_only_warns_and_one_wild_reading_does_nothing(standing):
    standing.link.health.winding_c, standing.link.state.joint_rad_s[3] = 200, 50
    standing.run(0.02)
    standing.link.health.winding_c, standing.link.state.joint_rad_s[3] = 95, 0
    standing.run(1)
    assert standing.state.balancing and not standing.state.must_stop and "hot" in standing.bridge.hint


def test_late_commands_stop_and_silence_damps_after_100_ms(standing):
    standing.run(0.6, delay_s=0.035)
    assert standing.state.balancing and standing.state.must_stop
    standing.run(0.02)
    standing.run(0.08, answer=False)
    assert standing.phase is Phase.BALANCING
    standing.run(0.04, answer=False)
    assert standing.link.sent[-1] == "damp"


def test_old_and_repeated_commands_are_ignored(standing):
    tick = standing.state.tick
    assert not any(standing.bridge.accept(Command(tick=tick + k), standing.now_s) for k in (-1, 0, 1))
    standing.run(0.02, answer=False)
    assert not standing.bridge.accept(Command(tick=tick + 1), standing.now_s + 0.11)


@pytest.mark.parametrize("command", [{"target_rad": math.nan}, {"target_rad": 9}, {"grip": math.inf}], ids=str)
def test_an_unsound_command_damps_and_never_reaches_the_link(standing, command):
    standing.run(0.04, **command)
    assert standing.link.sent[-1] == "damp" and not standing.link.target_rad.any()


def test_a_target_may_ask_for_full_torque_at_a_joints_limit(standing, info):
    target_rad = np.zeros(29)
    target_rad[3] = -0.087 - g1.TORQUE_LIMIT_NM[3] / info.kp_nm_rad[3]
    standing.run(0.04, target_rad=target_rad)
    assert standing.link.target_rad == pytest.approx(target_rad)


def test_a_bridge_that_was_held_up_does_not_carry_on(bench):
    bench.reach(Phase.HOLDING).now_s += 0.1
    bench.run(0.02)
    assert bench.link.sent[-1] == "damp"


def test_tilt_trips_only_when_the_feet_have_gone_over_too(standing):
    standing.link.state.orientation_wxyz = pitched(90)
    standing.link.state.joint_rad[[0, 6]] = -math.pi / 2
    standing.run(1)
    assert standing.phase is Phase.BALANCING
    standing.link.state.joint_rad = 0
    standing.run(0.26)
    assert "fallen" in standing.bridge.hint


def test_fast_legs_trip_only_as_balancing_begins(standing):
    standing.link.state.joint_rad_s[3] = 6
    standing.run(0.44)
    assert "not on the floor" in standing.bridge.hint
    standing.link.state.joint_rad_s[3] = 0
    standing.reach(Phase.BALANCING).run(1)
    standing.link.state.joint_rad_s[3] = 6
    standing.run(2)
    assert standing.phase is Phase.BALANCING


@pytest.mark.parametrize("hertz", [12, 25])
def test_vibration_stops_and_then_damps(standing, hertz):
    stopped = False
    standing.run(1)
    for step in range(150):
        standing.link.state.joint_rad_s[4] = 6 * math.cos(math.tau * hertz * step / 50)
        standing.run(0.02)
        stopped |= bool(standing.state.balancing and standing.state.must_stop)
    assert stopped and standing.phase is Phase.DAMPED


@pytest.mark.parametrize("phase", [Phase.DISARMED, Phase.HOLDING, Phase.BALANCING])
def test_ctrl_c_in_every_phase(bench, phase):
    safety = bench.reach(phase).bridge.safety
    for _ in range(2):  # from the terminal and from the launch
        safety.interrupt(bench.now_s)
        bench.run(0.6)
    if phase is Phase.BALANCING:
        assert bench.state.balancing and bench.state.must_stop and not safety.may_exit(bench.now_s)
        safety.interrupt(bench.now_s)
        bench.run(0.4)
    assert safety.may_exit(bench.now_s)
    assert bench.link.sent[-1:] == ([] if phase is Phase.DISARMED else ["damp"])


def test_the_robots_clock_shows_late_frozen_wrapped_and_restarted_states():
    clock = RobotClock()
    assert clock.accept(10.0, 2**32 - 1) and clock.accept(10.002, 1)
    assert clock.measured_s == 10.002
    assert not clock.accept(10.004, 1) and not clock.accept(10.004, 0)
    assert clock.accept(10.054, 3) and clock.measured_s == pytest.approx(10.004, abs=1e-4)
    assert clock.accept(20.0, 9000) and clock.accept(90.0, 5) and clock.measured_s == 90.0


def watch(network, clip, seconds, push_m_s=0.0):
    """The bridge's verdict on the real policy following a clip."""
    link, playback = SimulatedLink(), Playback(clip)
    loop, bridge = ClosedLoop(network, link.simulation), Bridge(link, network.info, Phase.BALANCING)
    link.simulation.data.qvel[0] = push_m_s
    clip_s = 0.0
    while loop.time_s < seconds and not bridge.safety.reason:
        loop.send(playback.sample(clip_s))
        clip_s += 0.02 * (loop.mode is Mode.ENGAGED or loop.time_s > 3)
        if not loop.mode.follows:
            loop.request(Request.ENGAGE)
        loop.state.tick = bridge.observe(loop.time_s).tick
        now_s = loop.time_s
        loop.tick()
        bridge.accept(loop.command, now_s)
        bridge.tick(now_s)
    return bridge.safety.reason, clip_s


def test_the_demo_trips_nothing_and_a_shove_does(network):
    reason, clip_s = watch(network, demo_clip(), 20)
    assert not reason and clip_s > 16
    assert watch(network, demo_clip(), 5, push_m_s=6)[0]


@pytest.mark.parametrize("name", ["cmu_61_02", "cmu_05_09", "cmu_94_08", "cmu_16_03"])
def test_the_wildest_dances_and_jumps_trip_nothing(network, outside_data, name):
    clip = read_clip(outside_data / "motion" / "clips" / f"{name}.npz")
    assert not watch(network, clip, min(clip.seconds, 15) + 2)[0]
