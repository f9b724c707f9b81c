import numpy as np
import pytest
from msgspec.structs import replace

from teleop.cli.main import main
from teleop.errors import TeleopError
from teleop.human.formats import AUTOMATIC, write_clip
from teleop.human.procedural import Squat, Stand, Walk, compose
from teleop.human.skeleton import JOINT, WRISTS
from teleop.training.library import Library, build_library, library_in
from teleop.training.motions import Person, Reference
from teleop.training.plan import planned
from teleop.training.recipe import STAGES
from teleop.training.recipe_file import load_recipe
from teleop.training.stretches import Frame, stretches_of
from teleop.training.tensors import Rows
from teleop.training.variation import FPS, robot_sized


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("motions")
    write_clip(compose([Walk(2.0)], 1.7, fps=120), folder / "ann" / "walk.npz")
    write_clip(compose([Squat(0.4)], 1.5, fps=25), folder / "Bob" / "squat.npz")
    return folder


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["smok"], "default, aim, coach, paper, smoke"),
        (["smoke", "--set", "robot.hand_mass=1"], "unknown field `hand_mass`"),
        (["smoke", "--set", "teacher.lr=[-1, 1]"], "teacher.lr[0]"),
        (["smoke", "--set", "teacher.minutes=.nan"], "teacher.minutes"),
        (["smoke", "--set", "robot.revisions=[7]"], "robot.revisions"),
        (["smoke", "--set", "rewards.style=1"], "hands_exactly"),
        (["smoke", "--set", "networks.teacher.active=9"], "cannot be active"),
        (["smoke", "--set", "teacher.minibatches=4000"], "only 1024 samples"),
        (["smoke", "--set", "envs"], "NAME=VALUE"),
        (["smoke", "--set", "envs=["], "is wrong"),
        (["smoke", "--set", "library.procedural=0"], "library is empty"),
        (["smoke", "--stages", "student"], "needs a trained actor"),
        (["smoke", "--stages", "ppo"], "teacher, prior, distil, student"),
        (["smoke", "--minutes", "0"], "positive"),
        (["smoke", "--motions", "/no/such/folder"], "no such file"),
        (["smoke", "--init", "SHIPPED"], "networks.actor.widths"),
        (["default", "--init", "SHIPPED", "--set", "networks.actor.frame=base"], "frame was operator and is now base"),
    ],
)
def test_a_bad_job_is_one_line_and_leaves_nothing(tmp_path, capsys, shipped_checkpoint, arguments, cause):
    arguments = [str(shipped_checkpoint) if word == "SHIPPED" else word for word in arguments]
    assert main(["train", *arguments, "-o", str(tmp_path / "run")]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not list(tmp_path.glob("run/[!.]*"))


def test_a_recipe_file_extends_another(tmp_path):
    (tmp_path / "lab.yaml").write_text("\ufeffextends: smoke\r\nrobot: {hand_kg: 0.5}\r\n", encoding="utf-8")
    (tmp_path / "fast.yaml").write_text("extends: lab.yaml\nteacher: {first_lr: 1e-2}\n")
    recipe = load_recipe(str(tmp_path / "fast.yaml"), ["seed=3"])
    assert (recipe.robot.hand_kg, recipe.teacher.first_lr, recipe.envs, recipe.seed) == (0.5, 0.01, 64, 3)
    (tmp_path / "lab.yaml").write_text("extends: fast.yaml\n")
    with pytest.raises(TeleopError, match="extends itself"):
        load_recipe(str(tmp_path / "fast.yaml"))


@pytest.mark.parametrize(
    ("name", "trained", "stages"),
    [
        ("default", [], ["teacher", "prior", "distil", "student"]),
        ("coach", ["prior", "actor"], ["coach"]),
        ("aim", ["prior", "actor"], ["aim"]),
        ("paper", [], ["teacher", "distil", "student"]),
        ("default", ["teacher"], ["prior", "distil", "student"]),
        ("default", ["prior", "actor"], ["student"]),
    ],
)
def test_a_warm_start_skips_the_work_that_it_brings(name, trained, stages):
    recipe = planned(load_recipe(name), trained, None, 7.0)
    assert [stage for stage in STAGES if getattr(recipe, stage)] == stages
    assert sum(getattr(recipe, stage).minutes for stage in stages) == pytest.approx(7)


def test_held_out_performers_are_never_trained_on(folder, smoke):
    settings = replace(smoke.library, held_out=("bob",), procedural=0, passes=6, new_arms=0.7, reversed=0.5)
    library = build_library(sorted(folder.rglob("*.npz")), settings)
    trained, (held,) = [Frame.column(rows, "pelvis_m") for rows in library.train], library.held_out
    assert len(trained) >= 6 and all(np.ptp(pelvis[:, 2]) < 0.15 for pelvis in trained)
    assert np.ptp(Frame.column(held, "pelvis_m")[:, 2]) > 0.25 and len(held) == pytest.approx(3 * FPS, abs=2)
    assert {np.sign(pelvis[-1, 0] - pelvis[0, 0]) for pelvis in trained} == {1, -1}
    hips = [Frame.column(rows, "points_m")[0, 3:5] for rows in library.train]
    assert np.ptp([np.linalg.norm(left - right) for left, right in hips]) > 0.02
    with pytest.raises(TeleopError, match="Every motion file is held out"):
        build_library([folder / "Bob" / "squat.npz"], settings)


def test_a_library_is_reused_only_for_the_same_job(folder, smoke, tmp_path):
    files, settings = sorted(folder.rglob("*.npz")), replace(smoke.library, procedural=0)
    built = library_in(tmp_path, files, settings, 0, AUTOMATIC)
    for again in (library_in(tmp_path, [], settings, 0, AUTOMATIC), Library.load(tmp_path / "library.npz")):
        np.testing.assert_array_equal(np.concatenate(again.train), np.concatenate(built.train))
    with pytest.raises(TeleopError, match="other files"):
        library_in(tmp_path, files[:1], settings, 0, AUTOMATIC)
    with pytest.raises(TeleopError, match="other settings"):
        library_in(tmp_path, files, replace(settings, passes=2), 0, AUTOMATIC)


def test_what_the_robot_cannot_follow_is_cut_out():
    clip = robot_sized(compose([Stand(6.0)]))
    clip.positions_m[80:90, JOINT["left_wrist"], 1] += 1
    stretches = stretches_of(clip)
    assert len(stretches) == 2 and sum(map(len, stretches)) <= clip.frames - 10


def test_the_robots_palms_are_by_the_persons_wrists(motions):
    palms, wrists = (
        Rows(Reference, motions.references).keys_m[:, 4:6],
        Rows(Person, motions.people).points_m[:, WRISTS:],
    )
    assert (palms - wrists).norm(dim=2).median() == pytest.approx(0.126, abs=0.01)
