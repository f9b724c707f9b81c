"""A learned policy drives the simulated robot, and its faults move nothing."""

import http.client
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from launching import free_port
from operating import Session, fastest_rad_s, network
from policy_rig import Driven, script, serving, standing
from teleop.control.modes import Request
from teleop.control.policy import Policy
from teleop.errors import TeleopError
from teleop.human.action import ACTION_NAMES, FPS, actions_of
from teleop.human.procedural import LiftFoot, Reach, Squat, Turn, Walk
from teleop.human.skeleton import HEAD, WRISTS
from teleop.sources import action_limits as limits
from teleop.sources.action_player import ActionPlayer
from teleop.sources.policy_link import PolicyLink

STILL_RAD_S = 1.0


def changed(count=25, **values):
    actions = standing(count)
    for name, value in values.items():
        actions[:, ACTION_NAMES.index(name.replace("__", "."))] = value
    return actions


def engaged(**options):
    robot = Driven(lambda _: standing(), **options)
    robot.run(5, until="engaged")
    robot.run(0.5)
    return robot


def recorded(rig, *motion):
    session, rows, states = Session(*motion, rig=rig), [], []
    while session.clip_s < session.clip.seconds:
        rows.append(session.policy.supervisor.operator.data)
        states += session.run(1 / FPS)
    return actions_of(np.array(rows), rig), states


@pytest.mark.parametrize(
    ("rig", "chunk", "delay_s"),
    [
        ("three", 25, 0.3),
        pytest.param("three", 1, 0.0, marks=pytest.mark.slow),
        pytest.param("full", 50, 0.1, marks=pytest.mark.slow),
    ],
)
def test_the_robot_repeats_a_run(rig, chunk, delay_s):
    motion = (
        (Walk(0.8), Turn(1.0), Squat(seconds=2)) if rig == "three" else (LiftFoot(), Reach("left", (0.3, 0.2, 1.0)))
    )
    actions, states = recorded(rig, *motion)
    robot = Driven(lambda seen: actions[seen["frame_index"] :][:chunk], delay_s)
    robot.run(5, until="engaged")
    again = robot.run(len(states) / 50)
    assert set(robot.modes[-len(again) :]) == {"engaged"}
    paths_m = [np.array([state.pelvis_m - run[0].pelvis_m for state in run]) for run in (states, again)]
    assert np.linalg.norm(paths_m[0] - paths_m[1], axis=1).max() < 0.1
    assert np.abs([a.joint_rad - b.joint_rad for a, b in zip(states, again, strict=True)]).mean() < 0.04
    robot.run(2, until="stopped")
    assert robot.said == ["The policy is done."] and not robot.running


UNFIT = {
    "not finite": changed(left_wrist__x_m=np.nan),
    "too low": np.zeros((25, 30)),
    "out of reach": changed(right_wrist__y_m=-3),
    "leaps": changed(left_wrist__z_m=1.4),
    "travels too fast": changed(travel__forward_m_s=30),
    "turns too fast": changed(travel__turn_rad_s=90),
    "orthonormal": changed(head__x_axis__x=0),
    "grip": changed(left_grip=100),
    "rotation's axes": np.c_[standing(), np.zeros((25, 36)), np.ones((25, 10))],  # a pelvis that is seen
    "29 values": standing()[:, :29],
}


@pytest.mark.parametrize("fault", UNFIT)
def test_an_unfit_chunk_changes_nothing(fault):
    player = ActionPlayer()
    player.offer(0, standing(3), playing=False)
    before = player.wait(0.02, aim=True)
    with pytest.raises(TeleopError, match=fault):
        player.offer(0, UNFIT[fault], playing=True)
    np.testing.assert_allclose(player.play(0.1).data, before.data, atol=1e-12)


def test_an_unfit_answer_pauses_until_a_person_engages():
    robot = engaged()
    robot.answer = lambda _: UNFIT["leaps"]
    states = robot.run(2, until="paused")
    robot.answer = lambda _: standing()
    assert fastest_rad_s(states + robot.run(2)) < STILL_RAD_S
    assert robot.modes[-1] == "paused" and "leaps" in robot.said[0]
    robot.request(Request.ENGAGE)
    robot.run(3, until="engaged")


def test_late_answers_are_never_played():
    robot = engaged()
    robot.answer, robot.delay_s = lambda _: changed(travel__forward_m_s=0.8, left_wrist__x_m=0.3), 1.3
    assert fastest_rad_s(robot.run(5)) < STILL_RAD_S
    assert robot.modes[-1] == "paused" and "ignored" in robot.said[0]


def test_an_answer_from_before_engaging_is_not_played_after_it():
    robot = Driven(lambda _: changed(travel__forward_m_s=0.8))
    robot.run(2, until="engaging")
    robot.delay_s = 99
    assert abs(robot.run(5)[-1].pelvis_m[0]) < 0.05


def test_frames_count_anew_after_a_reset():
    robot, frames = engaged(), []
    robot.answer = lambda seen: frames.append(seen["frame_index"]) or standing()
    robot.run(1)
    robot.policy = Policy(network())
    robot.run(3, until="engaged")
    assert frames[0] > 0 and frames[-1] == 0


@pytest.mark.parametrize("fault", [pytest.param("silent", marks=pytest.mark.slow), "gone", "blind"])
def test_a_walk_ends_with_the_policy(fault):
    def gone(_):
        raise ConnectionError("refused")

    robot = engaged(cameras=["head"])
    robot.answer = lambda _: changed(2000, travel__forward_m_s=0.5)
    assert robot.run(3)[-1].pelvis_m[0] > 0.5
    setattr(robot, *{"silent": ("delay_s", 99), "gone": ("answer", gone), "blind": ("picture_age_s", 2)}[fault])
    robot.run(2.7, until="paused")
    robot.run(1.5)
    assert fastest_rad_s(robot.run(1)) < STILL_RAD_S and robot.modes[-1] == "paused"


def test_a_real_robot_waits_to_be_engaged_and_pauses_at_the_end():
    actions = changed(left_grip=1)
    robot = Driven(lambda seen: actions[seen["frame_index"] :], simulated=False)
    robot.run(2)
    assert set(robot.modes) == {"standing"}
    robot.request(Request.ENGAGE)
    robot.run(5, until="paused")
    robot.run(1)
    assert robot.running and robot.modes[-1] == "paused" and robot.command.grip.tolist() == [1, 0]


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 20))])
def test_erratic_actions_do_not_topple_the_robot(seed):
    random, robot = np.random.default_rng(seed), engaged()
    spread = np.array([1.5, 1.5, 6, *(0.07 if name.endswith("_m") else 0.3 for name in ACTION_NAMES[3:])])
    robot.answer = lambda _: standing() + spread * random.uniform(-1, 1, 30)
    assert min(state.pelvis_m[2] for state in robot.run(10)) > 0.5
    assert robot.modes[-1] == "engaged"


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 2**32 - 1))
def test_the_operator_shown_keeps_to_the_limits(seed):
    random, player, samples = np.random.default_rng(seed), ActionPlayer(), []
    spread = np.array([2.5, 2.5, 0, *(0.08 if name.endswith("_m") else 0.2 for name in ACTION_NAMES[3:])])
    player.offer(0, standing() + spread * random.uniform(-1, 1, (25, 30)), playing=False)
    player.wait(1.0, aim=False)
    while (sample := player.play(0.01)) is not None:
        samples.append(sample.points_m)
    heads_m, wrists_m = np.array(samples)[:, HEAD], np.array(samples)[:, WRISTS:]
    assert player.frame == 25
    assert np.linalg.norm(np.diff(heads_m[:, :2], axis=0), axis=-1).max() < limits.TRAVEL_M_S * 0.0101
    assert np.abs(np.diff(heads_m[:, 2])).max() < limits.RISE_M_S * 0.0101
    from_head_m = wrists_m - heads_m[:, None] * (1, 1, 0)
    assert np.linalg.norm(np.diff(from_head_m, axis=0), axis=-1).max() < limits.POINT_M_S * 0.0101


def test_the_server_gets_what_a_dataset_holds():
    seen, file = {}, io.BytesIO()
    Image.new("RGB", (640, 480), (200, 0, 0)).save(file, "JPEG")
    with serving(lambda observation: seen.update(observation) or standing()[0]) as address:
        asked = {"task": "Lift the café's box.", "frame_index": 7, "observation.images.head": file.getvalue()}
        np.testing.assert_array_equal(PolicyLink(address, (320, 240)).ask(asked).result(), standing(1))
    assert (seen["task"], seen["frame_index"]) == ("Lift the café's box.", 7)
    np.testing.assert_allclose(seen["observation.images.head"], np.tile((200, 0, 0), (240, 320, 1)), atol=3)


def test_the_link_names_its_faults():
    answers = iter([np.full((1, 30), np.nan), np.zeros((2, 2, 30)), np.zeros((50_000, 30)), standing(), []])
    with serving(lambda _: next(answers)) as address:
        link = PolicyLink(address, (320, 240))
        for _ in range(3):
            with pytest.raises(TeleopError, match="finite numbers"):
                link.ask({"task": ""}).result()
        assert [link.ask({"task": ""}).result().size for _ in range(2)] == [750, 0]
    with pytest.raises(ConnectionError, match="refused"):
        PolicyLink(f"http://127.0.0.1:{free_port()}", (320, 240)).ask({}).result()
    for address in ("localhost:8000", "ws://localhost", "http://localhost:port", ""):
        with pytest.raises(TeleopError, match="must be an address"):
            PolicyLink(address, (320, 240))


@pytest.mark.parametrize("headers", [{"Origin": "http://localhost:1"}, {"Host": "site.invalid"}])
def test_the_server_refuses_web_pages(headers):
    with serving(lambda _: standing()) as address:
        connection = http.client.HTTPConnection(address.removeprefix("http://"))
        connection.request("POST", "/", headers=headers)
        assert connection.getresponse().status == 403


def test_the_server_names_a_folder_of_the_wrong_kind(tmp_path):
    with pytest.raises(ValueError, match="is not a dataset"):
        script["replay"](tmp_path, 0)
    with pytest.raises(ValueError, match="pretrained_model folder"):
        script["lerobot_policy"](tmp_path, "")


def test_a_policy_is_not_run_on_pictures_unlike_those_that_it_learnt_from(capsys):
    def policy(observation):
        script["require_pictures"](observation, {"observation.images.head": (3, 480, 640)})
        return standing()

    Image.new("RGB", (640, 480)).save(file := io.BytesIO(), "JPEG")
    asked = {"observation.images.head": file.getvalue()}
    with serving(policy) as address:
        for observation, advice in [(asked, "image_size:=640x480"), ({"task": ""}, "cameras:=")] * 2:
            with pytest.raises(TeleopError, match=advice):
                PolicyLink(address, (320, 240)).ask(observation).result()
        assert PolicyLink(address, (640, 480)).ask(asked).result().shape == (25, 30)
    assert capsys.readouterr().err.count("Traceback") == 2
