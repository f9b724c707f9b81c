"""A streamed skeleton, through calibration and its faults, to descriptors."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from devices.actors import Bench, Take, followable, frame_of, t_pose_then_stepping
from formats import performer
from teleop.control.modes import Request
from teleop.human.descriptor_layout import Problem
from teleop.human.live.bones import ROWS, choose_bones
from teleop.human.live.suit import Suit
from teleop.human.skeleton import HIPS, JOINT, POINTS, WRISTS
from teleop.sources.buttons import Buttons
from teleop.sources.devices.echoes import SLACK_S, Echoes
from teleop.sources.devices.frame import DeviceClock, Frame, People

POSITIONS_M, ROTATIONS = t_pose_then_stepping()
T_POSE, AT_EASE = 0, 52


def take_of(family="mixamo", up="y", rest="T", positions_m=POSITIONS_M, rotations=ROTATIONS):
    return Take.of_body(positions_m, rotations, 30, family, up, rest)


class Volume(Bench):
    def __init__(self, take=None, subject="", calibrate=True):
        super().__init__(Suit(floor_at_zero=True), subject)
        self.take = take or take_of()
        if calibrate:
            self.calibrate()

    def show(self, frame, seconds=0.0, change=None, subjects=("Ann",)):
        """Holds a frame of the take. Returns the last descriptor."""
        for _ in range(max(1, round(30 * seconds))):
            frames = [frame_of(self.take, (change or np.copy)(self.take.at(frame)), name) for name in subjects]
            descriptor = self.hear(frames, 1 / 30)
        return descriptor

    def calibrate(self, **options):
        self.show(T_POSE, 1.3, **options)
        for frame in range(36, AT_EASE):
            self.show(frame, **options)
        return self.show(AT_EASE, 0.1, **options)


def hiding(*joints):
    def change(poses):
        poses[[JOINT[joint] for joint in joints]] = np.nan
        return poses

    return change


def shifting(by_m, rows=slice(None)):
    def change(poses):
        poses[rows, :3] += by_m
        return poses

    return change


def turn_errors_degrees(sample, frame):
    truth = Rotation.from_matrix(ROTATIONS[frame, [JOINT[j] for j in ("pelvis", "head", "left_wrist", "right_wrist")]])
    return np.degrees((truth.inv() * Rotation.from_quat(sample.turns_wxyz, scalar_first=True)).magnitude())


@settings(max_examples=12)
@given(
    st.sampled_from(sorted(performer.FAMILIES)),
    st.sampled_from("yz"),
    st.sampled_from(["T", "A", "arms down", "along x", "random"]),
)
def test_any_names_up_axis_and_bone_axes_give_the_true_pose(family, up, rest):
    volume = Volume(take_of(family, up, rest))
    for frame in range(AT_EASE, 90):
        assert volume.show(frame).mask.all()
    sample, limbs = volume.samples[-1], [point for point in POINTS if "spine" not in point]
    true_m = POSITIONS_M[frame, [JOINT[point] for point in limbs]]
    assert sample.points_m[[POINTS.index(point) for point in limbs]] == pytest.approx(true_m, abs=1e-3)
    assert sample.head_height_m == pytest.approx(performer.HEAD_HEIGHT_M, rel=0.01)
    assert turn_errors_degrees(sample, frame).max() < 0.1


def test_a_sloppy_t_pose_does_not_tilt_a_rig_whose_zero_pose_stands():
    rotations = ROTATIONS.copy()
    for joint, turn in (("head", (0, 0.25, 0.1)), ("left_wrist", (0.2, 1.2, 0)), ("right_wrist", (0, -0.4, 0.2))):
        rotations[:40, JOINT[joint]] = rotations[:40, JOINT[joint]] @ Rotation.from_rotvec(turn).as_matrix()
    volume = Volume(take_of(rotations=rotations))
    volume.show(AT_EASE, 1)
    assert turn_errors_degrees(volume.samples[-1], AT_EASE).max() < 0.1


def test_shoguns_and_motives_own_skeletons_are_mapped():
    sided = [
        "Shoulder",
        "Arm",
        "ForeArm",
        "Hand",
        "HandThumb1",
        "HandIndex1",
        "UpLeg",
        "Leg",
        "Foot",
        "ToeBase",
        "ToeBaseEnd",
    ]
    shogun = ["Hips", "Spine", "Spine1", "Spine2", "Spine3", "Neck", "Neck1", "Head", "HeadEnd"]
    shogun += [side + bone for side in ("Left", "Right") for bone in sided]
    motive = ["Hip", "Ab", "Chest", "Neck", "Head"]
    motive += [
        side + bone for side in "LR" for bone in ["Shoulder", "UArm", "FArm", "Hand", "Thigh", "Shin", "Foot", "Toe"]
    ]
    for names, pelvis, toe, spine in (
        (shogun, "Hips", "RightToeBase", ["Spine", "Spine1", "Spine2", "Spine3"]),
        ([f"Ann_{name}" for name in motive], "Ann_Hip", "Ann_RToe", ["Ann_Ab", "Ann_Chest"]),
    ):
        chosen = [names[bone] for bone in choose_bones(names, {})]
        assert (chosen[0], chosen[len(ROWS) - 1], chosen[len(ROWS) :]) == (pelvis, toe, spine)


def test_unknown_names_are_refused_until_a_bone_map_gives_them():
    names = performer.names_of("anonymous")
    people = People({})
    assert people.among({"Ann": names}) == {}
    assert "bone_map:=" in people.why_nobody
    bone_map = {joint: names[JOINT[joint]] for joint in ROWS}
    assert People(bone_map).among({"Ann": names}) == {"Ann": [JOINT[joint] for joint in ROWS]}


def _local(poses):
    poses[1:, :3] -= poses[list(performer.PARENTS[1:]), :3]
    return poses


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda poses: poses * (100, 100, 100, 1, 1, 1, 1), "scale of 1"),
        (lambda poses: poses * (-1, 1, 1, 1, 1, -1, -1), "left and right are swapped"),
        (lambda poses: poses[:, [1, 2, 0, 3, 5, 6, 4]], "up axis must be y or z"),
        (shifting((0, 0.5, 0)), "ground plane"),
        (_local, "Global"),
        (hiding("left_ankle"), "Not tracked: left_ankle"),
    ],
)
def test_a_wrong_stream_is_refused_with_its_cause(change, words):
    volume = Volume(calibrate=False)
    descriptor = volume.show(T_POSE, 1.5, change)
    assert descriptor.problem == Problem.UNCALIBRATED
    assert words in volume.operator.notice


def test_occluded_segments_are_masked_the_pelvis_too():
    volume = Volume()
    volume.follow()
    mask = volume.show(AT_EASE, change=hiding("left_knee", "right_elbow")).mask
    assert [point for point, seen in zip(POINTS, mask, strict=False) if not seen] == ["left_knee", "right_elbow"]
    descriptor = volume.show(AT_EASE, change=hiding("pelvis"))
    assert followable(descriptor)
    assert np.flatnonzero(descriptor.mask).tolist() == [0, WRISTS, WRISTS + 1]
    assert volume.show(AT_EASE, change=hiding("left_wrist")).wrist_held
    assert volume.show(AT_EASE, 0.2, hiding("head")) is None
    assert volume.show(AT_EASE, 1.5).mask.all()


def test_frozen_segments_are_masked_and_a_frozen_skeleton_sends_nothing():
    volume = Volume()
    volume.follow()
    frozen = volume.take.at(AT_EASE)

    def frozen_ankle(poses):
        poses[JOINT["left_ankle"]] = frozen[JOINT["left_ankle"]]
        return poses

    assert not volume.show(AT_EASE, 0.2, frozen_ankle).mask[POINTS.index("left_ankle")]
    volume.show(AT_EASE, change=lambda _: frozen)
    count = len(volume.samples)
    volume.show(AT_EASE, 1, lambda _: frozen)
    assert len(volume.samples) == count


def test_a_segment_that_leaps_is_hidden_until_it_is_back():
    volume = Volume()
    volume.follow()
    before = volume.show(AT_EASE)

    def flipped_head(poses):
        poses[JOINT["head"], 3:] = (0, 0, 1, 0)
        return poses

    assert not volume.show(AT_EASE, 0.5, shifting((0, 0.6, 0), JOINT["left_ankle"])).mask[POINTS.index("left_ankle")]
    assert volume.show(AT_EASE, 0.3, flipped_head) is None
    after = volume.show(AT_EASE)
    assert after.mask.all()
    assert after.anchor == pytest.approx(before.anchor, abs=1e-3)


def test_a_name_that_leaps_to_another_person_is_never_followed():
    volume, elsewhere = Volume(), shifting((1.0, 0, 0))
    volume.follow()
    assert not any(followable(volume.show(AT_EASE, change=elsewhere)) for _ in range(30))
    volume.follow(False)
    assert not followable(volume.show(AT_EASE, 1, elsewhere))
    assert "somebody else" in volume.operator.notice
    volume.show(T_POSE, 1, elsewhere)
    assert followable(volume.calibrate(change=elsewhere))


@pytest.mark.parametrize(("by_m", "known"), [((2.0, 0, 1.0), True), ((0, 0.15, 0), False)])
def test_after_a_loss_the_calibration_holds_only_on_the_same_floor(by_m, known):
    volume = Volume()
    volume.time_s += 5
    assert followable(volume.show(AT_EASE, 0.2, shifting(by_m))) == known


@pytest.mark.parametrize(("rise_m", "seconds", "kept_m"), [(0.06, 4, 0), (-0.06, 4, 0), (0.25, 0.3, 0.25)])
def test_the_floor_follows_a_slope_but_not_a_step_up(rise_m, seconds, kept_m):
    volume = Volume()
    volume.follow()
    before_m = volume.samples[-1].points_m
    for share in np.linspace(0, 1, round(30 * seconds)):
        volume.show(AT_EASE, change=shifting((0, share * rise_m, 0)))
    volume.show(AT_EASE, 1.5, shifting((0, rise_m, 0)))
    assert (volume.samples[-1].points_m - before_m)[:, 2] == pytest.approx(kept_m, abs=0.008)


def test_a_t_pose_while_following_changes_nothing():
    volume = Volume()
    volume.follow()
    person = volume.samples[-1].person
    volume.show(T_POSE, 3)
    assert volume.samples[-1].person == person


def test_of_several_people_none_is_guessed_and_the_first_is_never_replaced():
    volume = Volume(calibrate=False)
    assert volume.calibrate(subjects=("Ann", "Bob")) is None
    assert volume.operator.notice == "Several people are streamed: 'Ann', 'Bob'. Choose one with subject:=NAME."
    volume.show(T_POSE, 1.1)
    assert followable(volume.calibrate())
    assert followable(volume.show(AT_EASE, 0.2, subjects=("Bob", "Ann")))
    assert volume.calibrate(subjects=("Bob",)) is None
    assert volume.operator.notice == "Waiting for 'Ann', and will not follow 'Bob'."


def test_only_the_named_subject_moves_the_robot_or_presses_buttons():
    volume = Volume(subject="Bob", calibrate=False)
    assert followable(volume.calibrate(subjects=("Ann", "Bob")))
    stop = (Buttons(), Buttons(upper=True))
    volume.hear([Frame("Ann", 0, None, stop)])
    assert volume.requests == []
    frame = frame_of(volume.take, volume.take.at(AT_EASE), "Bob")
    volume.hear([dataclasses.replace(frame, hands=hands) for hands in (stop, (Buttons(), Buttons()))])
    assert volume.requests == [Request.STOP]  # though a newer frame came with it


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 21), st.integers(0, 6), st.floats(width=32)), min_size=1, max_size=5))
def test_no_number_makes_a_sample_that_is_not_finite_or_leaps(faults):
    volume = Volume()
    before_m = volume.samples[-1].points_m

    def change(poses):
        for row, column, value in faults:
            poses[row, column] = value
        return poses

    volume.show(AT_EASE, 0.1, change)
    for sample in volume.samples[-3:]:
        assert np.isfinite(sample.data).all()
        assert np.linalg.norm(sample.points_m - before_m, axis=1)[sample.seen > 0].max() < 0.5
        assert not sample.seen[HIPS] or np.linalg.norm(sample.turns_wxyz[0]) == pytest.approx(1, abs=0.02)


@given(st.lists(st.floats(0, 0.09), min_size=1, max_size=60), st.floats(-1e6, 1e6))
def test_a_frames_age_is_its_delay_beyond_the_quickest(delays_s, offset_s):
    clock, arrived_s = DeviceClock("It"), 50.0
    assert clock.capture_s(offset_s, arrived_s) == pytest.approx(50)
    for frame, delay_s in enumerate(delays_s, 1):
        arrived_s = max(arrived_s, 50 + frame / 100 + delay_s)
        assert clock.capture_s(offset_s + frame / 100, arrived_s) == pytest.approx(50 + frame / 100, abs=2e-3)
        assert clock.capture_s(offset_s + frame / 100, arrived_s) is None
    assert clock.capture_s(offset_s - 100, 60.0) == pytest.approx(60)  # a server that started again


@settings(max_examples=30)
@given(st.floats(0, 5), st.lists(st.floats(0, 1), min_size=1, max_size=8), st.floats(-1e6, 1e6))
def test_echoes_bound_a_steady_delay_and_a_slow_question_adds_none(lag_s, downlinks_s, offset_s):
    echoes, heard_s, downlinks_s = Echoes(), np.inf, iter([0.005, *downlinks_s])
    for capture_s in np.arange(0, 10, 0.01):
        if capture_s > heard_s:
            heard_s = np.inf
            echoes.answered()
        latest_s = echoes.latest_s(capture_s + offset_s)
        if echoes.ask(capture_s + lag_s):
            heard_s = capture_s + lag_s + next(downlinks_s, np.inf)
    assert capture_s <= latest_s <= capture_s + SLACK_S


def test_a_backlog_after_a_long_gap_has_time_to_drain_before_the_clock_is_given_up():
    clock = DeviceClock("It")
    clock.capture_s(0.0, 50.0)
    assert clock.capture_s(0.01, 55.0) == pytest.approx(50.01, abs=0.02)
    with pytest.raises(ConnectionError, match="behind"):
        clock.capture_s(0.02, 57.1)
