"""The simulated G1, the watchdog and the hands over real DDS, without ROS."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from teleop.cli.main import main
from teleop.errors import TeleopError
from teleop.robot import g1
from teleop.robot.hands import BRAINCO, DEX3, DEX3_JOINT_NAMES, INSPIRE, hands_named
from teleop.robot.simulated_link import SimulatedLink
from teleop.robot.unitree import dds, watchdog
from teleop.robot.unitree.hand_link import HandLink
from teleop.robot.unitree.hil_body import Body
from teleop.robot.unitree.wire import LowCommand, LowState
from unitree_rig import Network, wait_for


@pytest.fixture
def net():
    with Network() as network:
        yield network


def test_a_client_with_only_the_sdk_reads_and_moves_it(net):
    net.teleop("hil", "run")
    net.truth()
    client = [sys.executable, Path(__file__).with_name("sdk_client.py"), str(net.domain)]
    seen = json.loads(subprocess.run(client, stdout=subprocess.PIPE, check=True, timeout=90).stdout.splitlines()[-1])
    assert seen.pop("elbow") == pytest.approx([-0.5, -0.5, -0.5, 1], abs=0.1)
    assert seen == {"crc": True, "mode_machine": 5, "soc": 95, "modes": ["ai", 0, ""]}
    assert net.teleop("hil", "run").wait(60) == 1  # a second robot on the domain


def test_the_watchdog_is_silent_until_a_bridge_has_driven_and_outlasts_a_request_to_end(net):
    net.teleop("hil", "run")
    pulses, commands = net.bus.reader(dds.WATCHDOG_PULSE), net.bus.reader(dds.COMMAND, depth=200)
    guard = net.teleop("watchdog", "--interface", "lo")
    wait_for(pulses.take, 60)
    time.sleep(0.3)
    guard.send_signal(signal.SIGSTOP)
    time.sleep(0.3)
    guard.send_signal(signal.SIGCONT)
    assert net.truth().commands == 0
    bridge = net.bus.writer(dds.BRIDGE_PULSE)
    for _ in range(30):
        bridge.write(watchdog.DRIVING)
        time.sleep(0.01)
    guard.terminate()
    assert guard.wait(30) == 0
    assert net.truth().commands > 50 and set(commands.take()) == {LowCommand().damp(5)}


def test_it_warms_drains_and_cannot_outrun_its_motors():
    body, command, fastest_rad_s = Body(), LowCommand(), 0.0
    command.servo(5, g1.DEFAULT_POSE_RAD, g1.KP_NM_RAD, g1.KD_NM_S_RAD)
    for step in range(1000):
        command.motors["q"][19], command.motors["kp"][19], command.motors["kd"][19] = (
            (-1.5, 1.5)[step // 100 % 2],
            200,
            0.1,
        )
        body.command(command.motors)
        body.step(1)
        body.wear(0.002)
        fastest_rad_s = max(fastest_rad_s, abs(body.simulation.read().joint_rad_s[19]))
    assert 0.7 < fastest_rad_s / g1.SPEED_LIMIT_RAD_S[19] < 1.1
    assert body.winding_c[19] > body.winding_c[26] + 1 and body.battery_percent < 95
    assert body.simulation.read().pelvis_m[2] > 0.83  # it hangs


def test_dex3_closes_in_simulation_within_its_joint_limits():
    link = SimulatedLink(hands_named("Dex3"))
    limits_rad = np.array([link.simulation.model.joint(name).range for name in DEX3_JOINT_NAMES])
    assert (np.clip(DEX3.closed.ravel(), *limits_rad.T) == DEX3.closed.ravel()).all()
    link.grip(np.array([1, 0.3]))
    link.simulation.advance(0.6)
    assert link.read().grip == pytest.approx([1, 0.3], abs=0.05)
    assert link.read().joint_rad == pytest.approx(g1.DEFAULT_POSE_RAD, abs=0.25)


@pytest.mark.parametrize(
    ("hands", "topic", "expected"),
    [
        (INSPIRE, "rt/inspire", [1] * 6 + [0, 0, 0, 0, 0.5, 0.3]),  # the right hand comes first, and 1 is open
        (BRAINCO, "rt/brainco/left", [0.5, 0.7, 1, 1, 1, 1]),
        (BRAINCO, "rt/brainco/right", [0] * 6),
    ],
)
def test_closing_the_left_hand_as_the_sdk_sees_it(net, hands, topic, expected):
    from cyclonedds.domain import DomainParticipant
    from cyclonedds.pub import DataWriter
    from cyclonedds.sub import DataReader
    from cyclonedds.topic import Topic

    hand, link = DomainParticipant(net.domain), HandLink(net.bus, hands)
    commands = DataReader(hand, Topic(hand, f"{topic}/cmd", dds.go.MotorCmds_))
    states = DataWriter(hand, Topic(hand, f"{topic}/state", dds.go.MotorStates_))
    link.grip(np.array([1.0, 0.0]))
    motors = wait_for(commands.take)[0].cmds
    assert [motor.q for motor in motors] == pytest.approx(expected)
    assert {motor.dq for motor in motors} == {hands is BRAINCO}
    states.write(dds.go.MotorStates_([dds.go.MotorState_(0, m.q, 0, 0, 0, 0, 0, 0, 30, 0, [0, 0]) for m in motors]))
    assert link.read_grip(1.0) == pytest.approx([0 if topic.endswith("right") else 1, 0])
    assert link.heard_s.max() == 1


def test_injected_noise_corruption_and_loss_show_in_its_states(net):
    net.teleop("hil", "run", "noise=10", "state_corruption=0.3")
    states, state = net.bus.reader(dds.STATE, depth=400), LowState()
    net.set(state_loss=0.5)
    states.take()
    messages = []
    wait_for(lambda: messages.extend(states.take()) or len(messages) > 300)
    read = np.array([(state.fields["tick"].item(), state.motors["dq"][20]) for m in messages if state.decode(m)])
    assert 0.6 < len(read) / len(messages) < 0.8
    assert np.diff(read[:, 0]).mean() > 4.5
    assert read[:, 1].std() == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["hil", "set", "gantri=up"], "The settings are"),
        (["hil", "set", "state_loss=2"], "state_loss"),
        (["hil", "set", "press=strat"], "no button"),
        (["watchdog", "--interface", 'nowhere"0'], "no network interface"),
        (["watchdog", "--interface", "lo", "--domain", "999"], "0 to 232"),
    ],
)
def test_bad_arguments_get_one_line(capsys, words, message):
    assert main(words) == 1
    assert message in capsys.readouterr().err


def test_unknown_and_unsimulated_hands_are_refused():
    with pytest.raises(TeleopError, match="dex3, inspire, brainco"):
        hands_named("claw")
    with pytest.raises(TeleopError, match="Only dex3"):
        SimulatedLink(INSPIRE)


def test_another_cyclone_is_refused(tmp_path):
    (tmp_path / "cyclonedds-11.0.1.dist-info").mkdir()
    (tmp_path / "cyclonedds-11.0.1.dist-info" / "METADATA").write_text("Name: cyclonedds\nVersion: 11.0.1\n")
    command = [sys.executable, "-m", "teleop", "watchdog", "--interface", "lo", "--domain", "999"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 1 and "cyclonedds is 11.0.1" in result.stderr
