"""Whole launches against the simulated G1: real processes, ROS and Unitree's DDS, in real time.

Times are read from the robot's side. Each limit is the one in docs/safety.md, plus SLACK_S for scheduling.
"""

import json
import math
import os
import signal
import time

import numpy as np
import pytest
from std_msgs.msg import Float64MultiArray

from launching import Launch
from teleop.control import topics
from teleop.control.command import Command
from teleop.control.modes import Request
from teleop.human.formats import write_clip
from teleop.human.procedural import Stand, Walk, compose
from teleop.robot.unitree import dds
from teleop.robot.unitree.wire import LowCommand
from unitree_rig import Rehearsal, wait_for

REAL_TIME = True  # see conftest.py
slow = pytest.mark.slow
SLACK_S = 0.1
SILENCE_S = 0.1 + SLACK_S


@pytest.fixture
def hil():
    with Rehearsal() as rehearsal:
        yield rehearsal


def test_from_hanging_to_walking_to_shutdown(tmp_path):
    write_clip(compose([Stand(), Walk(3.0), Stand(20)]), tmp_path / "walk.npz")
    report = tmp_path / "report.json"
    with Rehearsal("file", motion=tmp_path / "walk.npz", report=report, hands="dex3") as hil:
        hil.ready()
        hil.set(noise=1, state_delay_s=0.002, command_delay_s=0.002, state_loss=0.05, command_loss=0.05)
        untouched = hil.truth()
        assert untouched.built_in and not untouched.commands and untouched.pelvis_m[2] > 0.83
        start_m = hil.engage().truth().pelvis_m
        hil.until(lambda truth: math.dist(truth.pelvis_m[:2], start_m[:2]) > 1)

        hil.run.ctrl_c()
        hil.run.says("Support the robot")
        hil.stands(6)  # longer than a launch usually waits for its nodes
        hil.set(gantry="down")
        with hil.damped_within(SLACK_S, hold_s=0):
            hil.run.ctrl_c()
        assert hil.run.wait() == 0
        wait_for(lambda: not hil.run.processes() and not hil.watchdogs())
    summary = json.loads(report.read_text())
    assert not summary["fell"] and summary["seconds_engaged"] > 1


def test_each_fault_damps_in_time_and_waits_for_a_person(hil):
    """One launch for all, on the gantry: after each, only a person's press takes the motors again."""
    hil.ready()
    hil.set(mode_machine=16)
    hil.run.says("revision .* 16")
    hil.set(press="start")
    time.sleep(0.5)
    assert hil.set(mode_machine=5).built_in and not hil.truth().commands
    hil.set(gantry="down")
    for fault, mended, limit_s, words in [
        ({"press": "L2+B"}, {}, SLACK_S, "Emergency stop"),
        ({"state_loss": 1}, {"state_loss": 0}, SILENCE_S, "No fresh state"),
        ({"state_delay_s": 0.15}, {"state_delay_s": 0}, SILENCE_S, "No fresh state"),
        ({"state_corruption": 1}, {"state_corruption": 0}, SILENCE_S, "No fresh state"),
    ]:
        hil.balance()
        with hil.damped_within(limit_s, words):
            hil.set(**fault)
            time.sleep(0.3)
            hil.set(**mended)
    hil.balance()
    bridge = hil.process("bridge")
    with hil.damped_within(SILENCE_S, hold_s=0):
        bridge.kill()
    assert hil.run.wait() == 1


@slow
def test_heat_warns_then_stops_then_damps_and_a_demo_beside_it_changes_nothing(hil):
    hil.engage()
    with Launch("demo", domain=hil.run.domain, duration=1) as demo:
        assert demo.wait(200) == 0
    assert "this one uses ROS_DOMAIN_ID" in demo.output and hil.status.mode == "engaged"
    hil.set(winding_c=95)
    hil.run.says("follows you. A motor is hot")
    hil.set(winding_c=110)
    hil.stands()
    hil.set(winding_c=40, press="x")
    hil.stands()
    with hil.damped_within(0.22 + SLACK_S, "over 120"):
        hil.set(winding_c=125)


@slow
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
@pytest.mark.parametrize("name", ["bridge", "policy"])
def test_losing_the_bridge_or_the_policy_damps(hil, name, number):
    process = hil.engage().process(name)
    with hil.damped_within(SILENCE_S, hold_s=0.3):
        process.send_signal(number)
        if number == signal.SIGSTOP:
            time.sleep(1.5)  # until the watchdog has finished
            process.resume()
    if number == signal.SIGKILL:
        assert hil.run.wait() == 1 and f"The {name} node died" in hil.run.output
    else:
        hil.run.reaches("damped")


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
@pytest.mark.parametrize("name", ["source", "descriptor", "monitor", "watchdog"])
@slow
def test_losing_any_other_process_leaves_it_standing(hil, name, number):
    process = hil.engage().process(name)
    process.send_signal(number)
    if (name, number) == ("monitor", signal.SIGSTOP):  # an onlooker
        time.sleep(2)
        assert hil.status.mode == "engaged"
        return
    hil.stands()
    if number == signal.SIGSTOP:
        process.resume()
        hil.stands()
    with hil.damped_within(SLACK_S, hold_s=0):
        hil.set(press="select")
    if name == "watchdog" or number == signal.SIGSTOP:
        hil.run.ctrl_c()
    assert hil.run.wait() == (number == signal.SIGKILL)


@slow
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGSTOP, signal.SIGTSTP, signal.SIGHUP])
def test_losing_the_launch_or_its_terminal_leaves_it_standing(hil, number):
    hil.engage()
    (os.killpg if number in (signal.SIGTSTP, signal.SIGHUP) else os.kill)(hil.run.process.pid, number)
    if number == signal.SIGSTOP:
        time.sleep(2)
        assert hil.status.mode == "engaged"
    else:
        hil.stands()
    with hil.damped_within(SLACK_S, hold_s=0):
        hil.set(press="select")
    if number not in (signal.SIGSTOP, signal.SIGTSTP):
        wait_for(lambda: not hil.run.processes() and not hil.watchdogs())


@slow
def test_killing_the_whole_process_group_spares_the_watchdog(hil):
    hil.engage()
    commands = hil.bus.reader(dds.COMMAND)
    os.killpg(hil.run.process.pid, signal.SIGKILL)  # the simulated robot too, so this reads the wire
    wait_for(lambda: LowCommand().damp(5) in commands.take(), 1)
    wait_for(lambda: not hil.watchdogs())


@slow
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_losing_the_robot_itself_ends_in_damping(hil, number):
    robot, commands = hil.engage().process("hil"), hil.bus.reader(dds.COMMAND)
    robot.send_signal(number)
    wait_for(lambda: LowCommand().damp(5) in commands.take(), SILENCE_S)
    if number == signal.SIGKILL:
        assert hil.run.wait() == 1
        return
    robot.resume()
    time.sleep(1)
    assert not hil.truth().stiff and hil.status.mode == "damped"


@slow
def test_bad_commands_and_a_rival_writer_damp(hil):
    hil.set(gantry="down")
    watcher, policy = hil.run.watcher, hil.process("policy")
    forger = watcher.node.create_publisher(Float64MultiArray, topics.COMMAND.name, 1)
    for value, words in ((20.0, "out of range"), (np.nan, "No command from the policy")):
        hil.balance()
        with hil.damped_within(SILENCE_S, words):
            policy.suspend()  # and answer in its name
            for _ in range(20):
                envelope = topics.Envelope(watcher.run_key, policy.pid, time.monotonic())
                forger.publish(topics.COMMAND.pack(envelope, Command(tick=watcher.state.tick + 1, target_rad=value)))
                time.sleep(0.01)
            policy.resume()
    rival = hil.bus.writer(dds.COMMAND)
    hil.balance()
    with hil.damped_within(0.02 + SLACK_S, "Another program"):
        rival.write(LowCommand().servo(5, watcher.state.joint_rad, 40, 2))
    for _ in range(20):
        rival.write(LowCommand().damp(5))
        time.sleep(0.05)
        watcher.request(Request.ARM)
    assert not hil.truth().stiff and hil.status.mode == "damped"


@slow
def test_a_cut_link_damps_as_soon_as_it_is_mended(hil):
    """Without a watchdog on board, the motors hold until then."""
    hil.engage().set(state_loss=1, command_loss=1)
    hil.run.reaches("damped")
    assert hil.truth().stiff
    with hil.damped_within(SLACK_S, "No fresh state"):
        hil.set(state_loss=0, command_loss=0)


@slow
def test_balancing_while_it_still_hangs_damps(hil):
    hil.ready()
    hil.press_until("start", "ramping")
    hil.run.reaches("holding")
    with hil.damped_within(1 + SLACK_S, "not on the floor"):
        hil.set(press="a")


@slow
def test_a_shove_that_topples_it_damps(hil):
    hil.engage()
    with hil.damped_within(1.5):
        hil.set(push_m_s=5)


@slow
def test_low_battery_a_lost_remote_and_delay_each_leave_it_standing(hil):
    hil.engage()
    for fault, mended, words in [
        ({"battery_percent": 19}, {"battery_percent": 90}, "down to 20%"),
        ({"remote": False}, {"remote": True}, "remote is off"),
        ({"motor_error": 0x400}, {"motor_error": 0}, "reports an error"),
        ({"state_delay_s": 0.035}, {"state_delay_s": 0}, "over 30 ms"),
    ]:
        hil.set(**fault)
        hil.run.says(words)
        hil.set(**mended)
        hil.stands()
        hil.set(press="a")
        hil.engage()


def test_g1_refuses_the_portable_ros():
    with Launch("demo", robot="g1", interface="lo") as run:
        assert run.wait() == 1 and "installed ROS 2 Jazzy" in run.output
