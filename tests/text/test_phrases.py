"""The built-in composer does a whole prompt, or refuses it."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from operating import network
from teleop.errors import TeleopError
from teleop.evaluation.feasibility import check_clip
from teleop.human.skeleton import JOINT
from teleop.robot.simulation import Simulation
from teleop.sources.text import staging
from teleop.sources.text.built_in import BuiltIn

generate = BuiltIn().generate
ACTIONS = (
    "walk 1 m", "step left", "step back", "turn right", "walk in a circle", "march", "squat", "crouch", "bow", "twist",
    "lean left", "lean back", "look left", "lift your left leg", "kick", "wave both hands", "raise your arms", "clap",
    "point left", "punch", "salute", "shake hands", "high five", "t-pose", "wait", "flex your arms", "circle your arms",
    "march while waving", "squat with your arms out", "stand at ease",
)  # fmt: skip


def plan(prompt):
    with suppress(TeleopError):
        return generate(prompt).words
    return "-"


def height_gained_m(prompt, joint):
    heights_m = generate(prompt).clip.positions_m[:, JOINT[joint], 2]
    return heights_m.max() - heights_m[0]


@pytest.mark.parametrize(("file", "least_right"), [("phrases.txt", 179), ("prompts.txt", 32)])
def test_no_listed_prompt_is_done_wrong(file, least_right):
    lines = Path(__file__).with_name(file).read_text("utf-8").splitlines()[1:]
    done = [(got, wanted) for prompt, wanted in (line.split(" | ") for line in lines) if (got := plan(prompt)) != "-"]
    assert [got for got, _ in done] == [wanted for _, wanted in done]
    assert len(done) >= least_right


@pytest.mark.parametrize(
    ("prompt", "x_m", "y_m", "yaw_deg"),
    [
        ("walk forward two metres, turn left, squat, then wave", 2, 0, 90),
        ("turn right\nwalk 150cm", 0, -1.5, -90),
        ("walk 2 m three times, turn around and come back", 0, 0, 180),
        ("turn left 45°, wave, turn back, then take two steps right", 0, -0.4, 0),
        ("turn left while waving, walk 2 m with your arms up, go back to the start", 0, 0, 90),
        ("walk a semicircle of radius 1 m to the right", 0, -2, 180),
    ],
)
def test_the_operator_ends_where_the_words_say(prompt, x_m, y_m, yaw_deg):
    x, y, yaw_rad = staging.place_of(generate(prompt).clip, -1)
    assert (x, y) == pytest.approx((x_m, y_m), abs=0.01)
    assert np.exp(1j * yaw_rad) == pytest.approx(np.exp(1j * np.radians(yaw_deg)), abs=0.01)


@pytest.mark.parametrize(
    ("prompt", "moves", "stays"),
    [
        ("raise your left leg", "left_ankle", ["right_ankle", "left_wrist"]),
        ("stand on your left leg", "right_ankle", ["left_ankle"]),
        ("raise your left hand and wave", "left_wrist", ["right_wrist", "left_ankle"]),
        ("kick with the right foot", "right_ankle", ["left_ankle"]),
    ],
)
def test_the_limb_that_is_named_moves(prompt, moves, stays):
    assert height_gained_m(prompt, moves) > 0.2
    assert max(height_gained_m(prompt, joint) for joint in stays) < 0.02


def test_a_gesture_made_while_walking_leaves_the_steps_as_they_were():
    both, walk = (generate(prompt).clip.positions_m for prompt in ("walk 4 m while waving", "walk 4 m"))
    ankles, wrist = [JOINT["left_ankle"], JOINT["right_ankle"]], JOINT["right_wrist"]
    assert both[: len(walk), ankles] == pytest.approx(walk[:, ankles])
    assert (both[: len(walk), wrist, 2] > walk[:, wrist, 2] + 0.2).mean() > 0.6


@pytest.mark.parametrize(
    ("prompt", "cause"),
    [
        ("don’t walk", "cannot do “not”"),
        ("wave, then walk on your hands", "cannot place “on hands”"),
        ("walk 1,5 m", "cannot do “walk 1”"),
        ("walk -2 m", "cannot place “-2 m”"),
        ("turn right, 180 degrees", "cannot do “180 degrees”"),
        ("walk for 0 seconds", "more than zero"),
        ("walk left at 0.8 m/s", "goes left at 0.1 to"),
        ("turn left, walk 1 m, turn right, walk back", "forward or backward"),
        ("walk 500 m", "from 0 to 120"),
        ("squat 2.5 times", "whole times"),
        ("wave" + ", do that 50 times" * 20, "too long"),
    ],
)
def test_a_refusal_names_its_cause(prompt, cause):
    with pytest.raises(TeleopError, match=cause):
        generate(prompt)


@settings(max_examples=40)
@given(st.lists(st.sampled_from(ACTIONS), min_size=1, max_size=4))
def test_any_sequence_is_smooth_and_ends_at_ease(clauses):
    clip = generate(", then ".join(clauses)).clip
    assert np.linalg.norm(np.diff(clip.positions_m, axis=0), axis=-1).max() * clip.fps < 4
    at_ease = staging.moved(staging.at_ease(), staging.place_of(clip, -1))
    assert clip.positions_m[-1] == pytest.approx(at_ease.positions_m[0], abs=0.002)


@settings(max_examples=150)
@given(
    st.sampled_from(ACTIONS), st.sampled_from(["zork", "not", "until", "upstairs", "toes", "or", "#", "-"]), st.data()
)
def test_one_strange_word_anywhere_refuses_the_prompt(action, strange, data):
    words = f"wave, then {action}".split()
    words.insert(data.draw(st.integers(0, len(words))), strange)
    assert plan(" ".join(words)) == "-"


SOUP = " ".join([*ACTIONS, "and , times 0 0.5 1e9 999999 back both m seconds degrees slowly for a around"]).split()


@settings(max_examples=150)
@given(st.lists(st.sampled_from(SOUP), max_size=6).map(" ".join) | st.text(max_size=30))
def test_any_text_gives_a_finite_motion_or_a_refusal(prompt):
    with suppress(TeleopError):
        assert np.isfinite(generate(prompt).clip.positions_m).all()


@pytest.mark.slow
def test_the_robot_can_do_every_action():
    simulation = Simulation()
    failures = {action: check_clip(generate(action).clip, network(), simulation=simulation) for action in ACTIONS}
    assert not any(failures.values()), failures
