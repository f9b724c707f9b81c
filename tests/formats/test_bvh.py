import contextlib
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from formats import performer
from formats.performer import FAMILIES, bvh_text, errors, motion, names_of
from teleop.errors import TeleopError
from teleop.human.formats.names import MAIN_JOINTS, match_names
from teleop.human.skeleton import JOINT

PLAIN = bvh_text()


def assert_is_the_motion(clip, pose=None, degrees=1.0):
    position_error_m, turn_errors_degrees = errors(clip, pose)
    assert position_error_m < 1e-3
    assert turn_errors_degrees.max() < degrees, turn_errors_degrees


def with_rows(text, change):
    header, rows = text.split("0.033333\n")
    rows = change(np.loadtxt(rows.splitlines()))
    return header + "0.033333\n" + "\n".join(" ".join(map(str, row)) for row in rows)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("case", [str, str.upper, str.lower])
def test_names_alone_find_the_main_joints(family, case):
    names = [case(name) for name in names_of(family)]
    assert match_names(names) == {joint: JOINT[joint] for joint in MAIN_JOINTS}


def test_helper_bones_are_not_taken_for_joints():
    names = ["ik_foot_l", "LeftHandIndex1", "LeftArmRoll", "HeadTop_End", "LHipJoint", *names_of("cmu")]
    assert match_names(names) == {joint: JOINT[joint] + 5 for joint in MAIN_JOINTS}


def test_two_performers_are_refused():
    with pytest.raises(TeleopError, match=r"'Ann:Head' and 'Bob:Head'.*bone-map"):
        match_names([f"{who}:{name}" for who in ("Ann", "Bob") for name in names_of("cmu")])


@settings(max_examples=50)
@given(
    family=st.sampled_from([*FAMILIES, "anonymous", "anonymous"]),
    rest=st.sampled_from(["T", "A", "arms down", "along x"]),
    up=st.sampled_from("yz"),
    unit_m=st.sampled_from([1, 0.1, 0.01, 0.001, 0.0254]),
    order=st.sampled_from(["XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX"]),
    six_channels=st.booleans(),
)
def test_every_convention_gives_the_same_motion(read_text, family, rest, up, unit_m, order, six_channels):
    reading = read_text(bvh_text(family, rest, up, unit_m, order, six_channels))
    assert (reading.up_axis, reading.unit_m, reading.clip.fps) == (up, unit_m, 30)
    assert reading.clip.head_height_m == pytest.approx(performer.HEAD_HEIGHT_M, rel=0.01)
    assert_is_the_motion(reading.clip, degrees=2)


def test_bones_with_arbitrary_axes_are_measured(read_text):
    assert_is_the_motion(read_text(bvh_text("anonymous", "random")).clip, degrees=8)


@pytest.mark.parametrize("rest", ["T", "along x"])
def test_left_handed_axes_are_not_played_mirrored(read_text, rest):
    reading = read_text(bvh_text(rest=rest, mirror=True))
    assert_is_the_motion(reading.clip, degrees=2)
    assert "left-handed" in reading.notes[0]


def test_sides_of_unnamed_bones_come_from_the_body(read_text):
    reading = read_text(bvh_text("anonymous", mirror=True))
    assert (reading.bones["left_wrist"], reading.bones["left_ankle"]) == ("Bone21", "Bone8")


def test_twist_bones_are_passed_over(read_text):
    def split(match):
        half = " ".join(str(float(value) / 2) for value in match[2].split())
        return f"JOINT twist{match[1]}\n{{\nOFFSET {half}\nCHANNELS 0\nJOINT Bone{match[1]}\n{{\nOFFSET {half}\n"

    text = re.sub(r"JOINT Bone(18|19|20|21)\n\{\nOFFSET (.*)\n", split, bvh_text("anonymous"))
    text = re.sub(r"(End Site\n\{\nOFFSET -?17 .*\n\})", r"\1}}", text)
    assert_is_the_motion(read_text(text).clip)


def test_named_fingers_settle_a_rest_pose_with_the_palms_forward(read_text):
    text = PLAIN
    for tip in ("17", "-17"):
        fingers = "".join(
            f"JOINT {f}{tip}\n{{\nOFFSET {tip} {y} 0\nCHANNELS 0\n}}\n" for f, y in (("Index", 2), ("Pinky", -2))
        )
        text = re.sub(rf"End Site\n\{{\nOFFSET {tip} -?0 -?0\n\}}\n", fingers, text)
    assert errors(read_text(text).clip)[1] == pytest.approx([0, 0, 0, 90, 90, 0, 0], abs=1)


def test_feet_without_toes_get_some(read_text):
    text = re.sub(r"JOINT (\w+)ToeBase\n\{\nOFFSET .*", r"JOINT \1Heel\n{\nOFFSET 0 0 0", PLAIN)
    position_error_m, turn_errors_degrees = errors(read_text(text.replace("OFFSET 0 0 6", "OFFSET 0 0 0")).clip)
    assert position_error_m < 0.015
    assert turn_errors_degrees.max() < 1


def test_a_bone_map_overrides_the_names(read_text, tmp_path):
    with pytest.raises(TeleopError, match=r"the bone map .*bones\.yaml does not exist"):
        read_text(PLAIN, bone_map=(path := tmp_path / "bones.yaml"))
    path.write_text("head: Neck\n")
    assert read_text(PLAIN, bone_map=path).bones["head"] == "Neck"
    path.write_text("left_wrist: LeftHnd\n")
    with pytest.raises(TeleopError, match=r"'LeftHnd'.*closest.*'LeftHand'"):
        read_text(PLAIN, bone_map=path)


def lying(turn_rad, lift_m):
    positions, rotations = motion()
    turn = Rotation.from_euler("zyz", (-0.7, -np.pi / 2, turn_rad)).as_matrix()
    positions = positions @ turn.T
    positions[..., 2] += lift_m - np.percentile(positions[..., 2].min(1), 50)
    return np.add(positions, (3, 3, 0)), turn @ rotations


@pytest.mark.parametrize("turn_rad", [0, np.pi / 2, np.pi])
def test_a_person_on_the_floor_is_not_stood_up(read_text, turn_rad):
    reading = read_text(bvh_text(pose=lying(turn_rad, 0.05)))
    assert reading.up_axis == "y"
    assert reading.clip.positions_m[:, JOINT["head"], 2].max() < 0.3


def test_an_unclear_up_axis_is_asked_for(read_text):
    text = bvh_text(pose=lying(0, 0.8))
    with pytest.raises(TeleopError, match="--up-axis"):
        read_text(text)
    assert read_text(text, up_axis="y").clip.positions_m[:, JOINT["head"], 2].max() < 0.3


def test_the_floor_is_found_wherever_it_is(read_text):
    assert_is_the_motion(read_text(with_rows(PLAIN, lambda rows: rows - 96 * (np.arange(rows.shape[1]) == 1))).clip)


@pytest.mark.parametrize(("rise_m", "kept_m"), [(0.05, 0), (0.3, 0.3)], ids=["slope", "step"])
def test_a_sloping_floor_is_levelled_and_a_step_is_kept(read_text, rise_m, kept_m):
    positions, rotations = motion(300)
    positions[..., 2] += rise_m * np.linspace(-1, 2, 300).clip(0, 1)[:, None]
    clip = read_text(bvh_text(pose=(positions, rotations))).clip
    assert clip.positions_m[[0, -1], JOINT["left_ankle"], 2] == pytest.approx([0.06, 0.06 + kept_m], abs=0.005)


def test_an_opening_t_pose_does_not_throw_the_arms(read_text):
    clip = read_text(with_rows(PLAIN, lambda rows: rows * (np.arange(len(rows)) > 0)[:, None])).clip
    assert clip.frames == 40
    assert np.abs(np.diff(clip.positions_m, axis=0)).max() < 0.15


def test_an_unknown_unit_changes_nothing_for_the_robot(read_text):
    odd, plain = read_text(bvh_text(unit_m=0.003)).clip, read_text(PLAIN).clip
    assert odd.positions_m * odd.scale_to_robot == pytest.approx(plain.positions_m * plain.scale_to_robot, abs=2e-3)


@pytest.mark.parametrize(("text", "fps"), [(".0083333", 120), ("0.008", 125), ("0.033", 30), ("0.033367", 29.97)])
def test_rounded_frame_times(read_text, text, fps):
    assert read_text(PLAIN.replace("0.033333", text)).clip.fps == pytest.approx(fps, abs=1e-3)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", " \n\n").replace(" ", "\t"),
        lambda text: text.replace("\n{", " {"),
        lambda text: text.replace(".", ","),
        str.lower,
    ],
)
def test_files_as_other_programs_save_them(read_text, save):
    assert_is_the_motion(read_text(save(PLAIN)).clip)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAIN[:-200], r"line \d+ has \d+ values for 69 channels"),
        (PLAIN.replace("Frames: 40", "Frames: 90"), "states 90 frames and holds 40"),
        (PLAIN.replace("Frames: 40", "Frames: 99999999999"), "the limit is 1000000"),
        (PLAIN[:900], "no MOTION section"),
        (PLAIN.replace("0.033333", "0"), "--fps"),
        (with_rows(PLAIN, lambda rows: np.where(np.arange(40)[:, None] == 7, np.nan, rows)), "NaN.*first in frame 7"),
        (with_rows(PLAIN, lambda rows: rows * (np.arange(40)[:, None] != 7)), "frame 7 is all zeros"),
        ("HIERARCHY\nROOT a\n{\n" + "JOINT b\n{\n" * 5000 + PLAIN, "100 deep"),
        (
            "ROOT a\n{\nOFFSET 0 0 0\nCHANNELS 1 Xposition\n}\nMOTION\nFrames: 2\nFrame Time: 0.1\n0\n1",
            "left_hip.*bone-map",
        ),
    ],
    ids=["cut row", "cut rows", "too long", "cut header", "no rate", "NaN", "lost", "deep", "no person"],
)
def test_bad_files_name_the_cause(read_text, text, message):
    with pytest.raises(TeleopError, match=message):
        read_text(text)


@settings(max_examples=60)
@given(st.integers(0, 600), st.integers(0, 6), st.sampled_from(["", "}", "{", "0", "0 0 0", "1e9", "JOINT x", "nan"]))
def test_damage_gives_an_error_or_a_finite_clip(read_text, start, count, filler):
    words = re.findall(r"\S+\s*", PLAIN)
    with contextlib.suppress(TeleopError):
        clip = read_text("".join([*words[:start], filler + "\n", *words[start + count :]])).clip
        assert np.isfinite(clip.positions_m).all() and np.isfinite(clip.orientations_wxyz).all()
