"""`teleop latency` on bags whose delays are known."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from recording.bag_rig import DELIVERY_S, DESCRIPTOR_S, POLICY_S, OfflineStack, made_up_run, write_bag
from teleop.cli.main import main
from teleop.control import topics
from teleop.control.modes import Request
from teleop.evaluation.latency import measure_latency
from teleop.human.playback import Playback
from teleop.human.procedural import Turn, Wave, compose


def summary_of(folder, messages):
    return measure_latency(write_bag(folder, messages)).summary()


@settings(max_examples=15)
@given(
    lag_s=st.floats(0, 0.28),
    link_s=st.floats(0, 0.1),
    hertz=st.floats(0.5, 2.5),
    yaw_rad=st.floats(-3.14, 3.14),
    rate_hz=st.sampled_from([30, 72, 90, 120]),
)
def test_the_lag_counts_from_capture_and_is_found_within_a_millisecond(
    tmp_path_factory, lag_s, link_s, hertz, yaw_rad, rate_hz
):
    run = made_up_run(5, lag_s, link_s, hertz, 0.5, yaw_rad, rate_hz)
    summary = summary_of(tmp_path_factory.mktemp("bag"), run)
    assert summary["wrist_lag_ms"] == pytest.approx(1000 * lag_s, abs=1)


def test_a_slow_link_adds_to_the_lag_of_a_simulated_robot(tmp_path):
    clip = compose([Turn(2.0), Wave("right", 7)])
    playback, lags_ms = Playback(clip), []
    for link_s in (0.0, 0.033):
        stack = OfflineStack()
        for step in range(550):
            stack.advance()
            sample = playback.sample(clip.seconds - 6.5 + step / 100 - link_s)
            sample.motion_s = stack.now_s
            stack.send(sample, link_s)
            if step == 30:
                stack.request(Request.ENGAGE)
        lags_ms.append(summary_of(tmp_path / str(link_s), stack.heard)["wrist_lag_ms"])
    assert lags_ms[1] - lags_ms[0] == pytest.approx(33, abs=3), lags_ms


def test_each_hop_is_told_apart(tmp_path, capsys):
    write_bag(tmp_path / "bag", made_up_run(4, 0.047, link_s=0.012))
    assert main(["latency", str(tmp_path / "bag"), "--json", "--plot", str(tmp_path / "plots" / "out.png")]) == 0
    summary = json.loads(capsys.readouterr().out)
    exact_s = {"link": 0.012, "descriptor": DESCRIPTOR_S, "policy": POLICY_S, "delivery": DELIVERY_S, "tick_jitter": 0}
    for name, seconds in exact_s.items():
        assert list(summary[f"{name}_ms"].values()) == pytest.approx([1000 * seconds] * 3, abs=0.002)
    p50 = {name: summary[f"{name}_ms"]["p50"] for name in ("wait", "host", "sample_age")}
    assert p50["wait"] == pytest.approx(1000 / 90 / 2, abs=1)
    assert p50["host"] == pytest.approx(p50["wait"] + 1000 * (DESCRIPTOR_S + POLICY_S + DELIVERY_S), abs=0.01)
    assert p50["sample_age"] == pytest.approx(p50["host"] + 12, abs=0.01)
    assert (summary["realtime_factor"], summary["ticks_missing"], summary["notes"]) == (1, 0, [])
    assert len(Image.open(tmp_path / "plots" / "out.png").getcolors(2**24)) > 100


def test_lost_and_repeated_messages_change_no_figure(tmp_path):
    whole = list(made_up_run(6, 0.033))
    repeats = [message for message in whole[::7] if message[1] in (topics.STATE.name, topics.COMMAND.name)]
    summary = summary_of(tmp_path / "bag", sorted([*(m for k, m in enumerate(whole) if k % 23), *repeats]))
    assert summary["wrist_lag_ms"] == pytest.approx(33, abs=1)
    assert summary["tick_jitter_ms"]["max"] == 0
    assert summary["policy_ms"]["max"] == pytest.approx(1000 * POLICY_S)
    assert summary["ticks_missing"] > 0
    assert summary["link_ms"]["p50"] is None


@pytest.mark.parametrize(
    ("run", "words"),
    [
        ({"seconds": 4, "lag_s": 0.04, "swing_rad": 0.01}, "too little motion"),
        ({"seconds": 0.3, "lag_s": 0.04}, "too little motion"),
        ({"seconds": 4, "lag_s": 0.04, "robot_swing_rad": 0}, "do not match"),
        ({"seconds": 8, "lag_s": 0.6, "hertz": 0.4, "swing_rad": 0.6}, "do not match"),
    ],
)
def test_it_says_when_it_cannot_tell(tmp_path, capsys, run, words):
    write_bag(tmp_path / "bag", made_up_run(**run))
    assert main(["latency", str(tmp_path / "bag"), "--plot", str(tmp_path / "out.png")]) == 0
    text = capsys.readouterr().out
    assert words in text
    assert "Wrist lag:" not in text


def test_a_run_with_no_operator_still_has_its_loop(tmp_path):
    robot_only = [message for message in made_up_run(1, 0) if message[1] in (topics.STATE.name, topics.COMMAND.name)]
    summary = summary_of(tmp_path / "bag", robot_only)
    assert summary["loop_ms"]["p50"] == pytest.approx(1000 * (POLICY_S + DELIVERY_S))
    assert summary["host_ms"]["p50"] is summary["wrist_lag_ms"] is None
