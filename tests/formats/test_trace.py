from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from teleop.errors import TeleopError
from teleop.human.skeleton import JOINT
from teleop.human.xr import GRIPS, HEADSET

TIMES_S = np.arange(200) / 50
HEAD, LEFT = JOINT["head"], JOINT["left_wrist"]


def device_poses(times_s=TIMES_S):
    """In OpenXR's axes: someone walks and turns, and waves the left hand."""
    yaw = Rotation.from_rotvec(np.outer(0.5 + 0.4 * times_s, (0, 1, 0)))
    head = np.outer(times_s, (0.3, 0, -0.2)) + np.array((0, 1.65, 0))
    left = head + yaw.apply(np.outer(np.sin(times_s), (0, 0.2, 0)) + np.array((-0.2, -0.4, -0.35)))
    right = head + yaw.apply((0.2, -0.5, -0.3))
    turns = [(yaw * Rotation.from_rotvec((pitch, 0, 0))).as_quat(scalar_first=True) for pitch in (-0.2, 0.6, 0.3)]
    return np.concatenate([np.stack([head, left, right], 1), np.stack(turns, 1)], axis=2)


def csv_text(poses=None, times=TIMES_S, unit_m=1, name="{d}_{part}_{axis}", order="wxyz", separator=","):
    poses = device_poses() if poses is None else poses
    columns = {"time": times}
    for index, device in enumerate(("head", "left", "right")):
        for part, axes, values in (
            ("pos", "xyz", poses[:, index, :3].T / unit_m),
            ("rot", "wxyz", poses[:, index, 3:].T),
        ):
            for axis in order if part == "rot" else axes:
                key = name.format(
                    d=device,
                    D=device.title(),
                    part=part,
                    Part=part.title(),
                    p="q" * (part == "rot"),
                    axis=axis,
                    A=axis.upper(),
                )
                columns[key] = values[axes.index(axis)].round(7)
    rows = [columns, *zip(*columns.values(), strict=True)]
    return "\n".join(separator.join(map(str, row)) for row in rows) + "\n"


def assert_is_the_motion(clip, within_m=1e-5):
    poses = device_poses(np.arange(clip.frames) / clip.fps)
    for device, (mount, joint) in enumerate(zip((HEADSET, *GRIPS), (HEAD, LEFT, LEFT + 1), strict=True)):
        position_m, turn = mount.joint_pose(poses[:, device, :3], poses[:, device, 3:])
        assert np.abs(clip.positions_m[:, joint] - position_m).max() < within_m
        assert np.abs((clip.orientations_wxyz[:, 2 + device] * turn).sum(1)).min() > 1 - within_m
    assert not clip.has_body


@settings(max_examples=20)
@given(
    per_second=st.sampled_from([1, 1e3, 1e6, 1e9]),
    unit_m=st.sampled_from([1, 0.01, 0.001]),
    name=st.sampled_from(["{d}_{part}_{axis}", "{D}{Part}{A}", "{d}.{p}{axis}", "{D} {Part} {A}"]),
    order=st.sampled_from(["wxyz", "xyzw"]),
    separator=st.sampled_from(",;\t"),
)
def test_every_spelling_gives_the_same_motion(read_text, per_second, unit_m, name, order, separator):
    reading = read_text(csv_text(None, (1.7e9 + TIMES_S) * per_second, unit_m, name, order, separator), ".csv")
    assert (reading.clip.frames, reading.clip.fps, reading.unit_m) == (200, 50, unit_m)
    assert reading.clip.head_height_m == pytest.approx(1.6, abs=0.01)
    assert_is_the_motion(reading.clip)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffTake 3\r\n\r\n" + csv_text().replace("\n", "\r\n\r\n"),
        csv_text(separator=";").replace(".", ","),
        csv_text().upper().replace("\n", ",\n"),
        csv_text().replace("\n", "\n" + "s," * 21 + "s\n", 1),
        "left_eye_pos_x,delta_time," + csv_text().replace("\n", "\n9,9,").removesuffix("9,9,"),
        csv_text(device_poses()[::-1], TIMES_S[::-1]),
        csv_text(times=[(datetime(2026, 1, 1) + timedelta(seconds=s)).isoformat() for s in TIMES_S]),
        csv_text(device_poses() * np.where(np.arange(7) > 2, (-1) ** np.arange(200)[:, None, None], 1)),
        csv_text(device_poses() * (1, 1, -1, 1, -1, -1, 1)),
    ],
    ids=[
        "title",
        "decimal commas",
        "trailing commas",
        "units row",
        "more columns",
        "newest first",
        "dates",
        "signs",
        "Unity",
    ],
)
def test_files_as_users_save_them(read_text, text):
    assert_is_the_motion(read_text(text, ".csv").clip)


def test_uneven_and_repeated_timestamps_are_resampled(read_text):
    times_s = np.repeat(np.r_[0, np.random.default_rng(0).uniform(0.005, 0.03, 150).cumsum()], 2)
    clip = read_text(csv_text(device_poses(times_s), times_s), ".csv").clip
    assert clip.seconds == pytest.approx(times_s[-1], abs=0.01)
    assert_is_the_motion(clip, within_m=1e-3)


@pytest.mark.parametrize("placeholder", ["blank", np.nan, 0, (0, 0, 0, 1, 0, 0, 0), (0.1, 0, 0.3, 1, 0, 0, 0)])
def test_a_lost_controller_goes_along_with_the_head(read_text, placeholder):
    poses = device_poses()
    poses[50:130, 1] = np.nan if placeholder == "blank" else placeholder
    text = csv_text(poses)
    reading = read_text(text.replace("nan", "") if placeholder == "blank" else text, ".csv")
    clip, whole = reading.clip, read_text(csv_text(), ".csv").clip
    to_head = Rotation.from_quat(clip.orientations_wxyz[:, 2], scalar_first=True).inv()
    relative_m = to_head.apply(clip.positions_m[:, LEFT] - clip.positions_m[:, HEAD])
    assert np.ptp(relative_m[49:130], axis=0).max() < 1e-5
    assert np.linalg.norm(np.diff(relative_m, axis=0), axis=1).max() * clip.fps < 0.5
    assert clip.positions_m[175:] == pytest.approx(whole.positions_m[175:], abs=1e-6)
    assert "left controller is lost in 80 of 200" in reading.notes[0]


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 199), st.integers(1, 40), st.booleans()), max_size=4))
def test_no_dropout_or_glitch_flings_a_hand(read_text, faults):
    poses = device_poses()
    for device, start, rows, glitch in faults:
        poses[start : start + rows, device, :3] = (
            device_poses()[start : start + rows, device, :3] + 0.4 if glitch else 0
        )
    clip = read_text(csv_text(poses), ".csv").clip
    assert np.linalg.norm(np.diff(clip.positions_m, axis=0), axis=2).max() * clip.fps < 4


def test_an_origin_at_the_head_needs_a_height(read_text):
    text = csv_text(device_poses() - (0, 1.65, 0, 0, 0, 0, 0))
    with pytest.raises(TeleopError, match="--head-height-m"):
        read_text(text, ".csv")
    assert read_text(text, ".csv", head_height_m=1.5).clip.positions_m[:, HEAD, 2] == pytest.approx(1.5)


def test_row_numbers_are_no_clock(read_text):
    text = csv_text(times=range(200))
    with pytest.raises(TeleopError, match="--fps"):
        read_text(text, ".csv")
    assert_is_the_motion(read_text(text, ".csv", fps=50).clip)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        (csv_text().replace("left_rot_w", "trigger"), "left controller's orientation w"),
        (csv_text().replace("1.65", "tall", 1), "line 2: head_pos_y is 'tall'"),
        (csv_text().replace(".", ","), "Decimal commas"),
        (csv_text(times=TIMES_S % 3), "clock jumps from 2.98 to 0"),
        (csv_text(device_poses() * np.array([1, 1, 0])[:, None]), "right controller is never tracked"),
        (csv_text(device_poses()[..., [0, 2, 1, 3, 4, 6, 5]] * (1, -1, 1, 1, 1, -1, 1)), "OpenXR's or Unity's"),
    ],
    ids=["empty", "column", "cell", "commas", "two takes", "one hand", "z up"],
)
def test_bad_traces_name_the_cause(read_text, text, message):
    with pytest.raises(TeleopError, match=message):
        read_text(text, ".csv")
