"""The scripted operator in closed loop with the shipped policy, and pictures of it."""

import json
from functools import cache

import numpy as np
import pytest

from operating import network
from teleop.cli.main import main
from teleop.evaluation.tasks import attempts
from teleop.human.skeleton import HEAD, WRISTS
from teleop.robot.pictures import VIEWS, NoGraphicsError, Renderer
from teleop.robot.scenes.scene import Scene


@cache
def success(task):
    """The states and samples of the first, which must come within three attempts."""
    seen = []
    for _, outcome in zip(range(3), attempts(task, network(), 0, lambda *both: seen.append(both)), strict=False):
        if outcome.success:
            return list(zip(*seen, strict=True))
        seen.clear()
    raise AssertionError(f"{task} failed three times")


def test_the_box_is_walked_to_lifted_turned_with_and_put_down_in_a_squat():
    states, _ = success("box")
    box_m, robot = np.array([s.object_poses[1, :3] for s in states]), np.array([s.robot_qpos for s in states])
    carried = np.array([state.carrying for state in states]) > 0
    assert np.linalg.norm(robot[carried][0, :2]) > 0.7
    assert box_m[carried, 2].max() > box_m[0, 2] + 0.05
    assert np.ptp(2 * np.arctan2(robot[carried, 6], robot[carried, 3])) > 0.7
    assert robot[carried][-1, 2] < 0.6
    assert np.linalg.norm(box_m[-1, :2] - states[-1].object_poses[2, :2]) < 0.3


def test_the_fingers_carry_the_cup_into_the_basket():
    states, _ = success("cup")
    carried = [state for state in states if state.carrying]
    assert len(carried) > 50 and np.abs(carried[0].finger_rad[1]).max() > 0.5
    cup_m, basket_m = states[-1].object_poses[:2, :3]
    assert np.linalg.norm((cup_m - basket_m)[:2]) < 0.1


@pytest.mark.parametrize("task", ["box", "cup"])
def test_a_person_could_move_so(task):
    _, samples = success(task)
    assert all(np.flatnonzero(sample.seen).tolist() == [HEAD, WRISTS, WRISTS + 1] for sample in samples)
    points_m = np.array([sample.points_m[[HEAD, WRISTS, WRISTS + 1]] for sample in samples])
    assert np.linalg.norm(np.diff(points_m, axis=0), axis=2).max() * 50 < 1.5
    assert np.linalg.norm(points_m[:, 1:] - points_m[:, :1], axis=2).max() < 0.8
    assert np.linalg.norm(points_m[:, 1] - points_m[:, 2], axis=1).min() > 0.15


def test_the_cup_shows_in_the_cameras_and_in_depth():
    state = next(state for state in success("cup")[0] if state.carrying)
    try:
        renderer = Renderer(160, 120, Scene("cup"), dex3=True)
    except NoGraphicsError as error:
        pytest.skip(str(error))
    renderer.place_objects(state)
    renderer.place_fingers(state.finger_rad)

    def red(picture):
        return picture[..., 0] > 2.0 * picture[..., 1:].max(2) + 20

    seen = {view: red(renderer.render(state.robot_qpos, view)).sum() for view in VIEWS}
    assert seen["right_wrist"] > seen["head"] > 20 and seen["outside"] > 0
    from_above = np.diag([1.0, -1, -1, 1])
    from_above[:3, 3] = 0.9, 0.4, 2
    renderer.render_from(from_above, 40)
    assert renderer.depth_m()[60, 80] == pytest.approx(2 - 0.78, abs=0.002)
    renderer.close()


@pytest.mark.parametrize(
    ("words", "error"),
    [
        ("--episodes 3", "needs --task"),
        ("--seed 0", "needs --task"),
        ("--task box --episodes 0", "from 1"),
        ("--task box --seed -1", "from 0"),
        ("--task box seed:=3", "use --seed"),
        ("--task box --fast --video a.mp4", "starts no launch"),
    ],
)
def test_the_command_refuses_what_it_would_ignore(words, error, capsys):
    assert main(["demo", *words.split()]) == 1
    assert error in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize("task", ["box", "cup"])
def test_most_layouts_succeed(task, capsys):
    assert main(["demo", "--task", task, "--fast", "--episodes", "20", "--seed", "4242", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["successes"] >= 16
