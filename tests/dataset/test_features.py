"""Actions and states: what they keep, and what they must not depend on."""

import io
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.spatial.transform import Rotation

from operating import moved
from teleop.errors import TeleopError
from teleop.human import action
from teleop.human.action import ACTION_NAMES, BODY_ACTION_NAMES, FPS, actions_of, poses_of, samples_of
from teleop.human.descriptor_layout import Descriptor
from teleop.human.playback import Playback
from teleop.human.procedural import Look, Reach, Squat, Stand, Turn, Walk, compose
from teleop.human.tracker import Tracker
from teleop.robot.observation import STATE_NAMES, fitted, parse_size, state_features
from teleop.robot.state import RobotState

quick = settings(max_examples=12, deadline=None, derandomize=True)
rigs, angles, places = st.sampled_from(["three", "full"]), st.floats(-7, 7), st.floats(-50, 50)
MOTION = Walk(0.5, 0.2), Turn(3.6), Look(1.0), Reach("left", (0.3, 0.2, 1.0), seconds=1), Squat(seconds=2)


@cache
def clip(motion=MOTION):
    return compose(motion, head_height_m=1.24)


def described(samples):
    tracker, rows = Tracker(), []
    for k, sample in enumerate(samples):
        sample.capture_s = sample.motion_s = k / FPS
        rows.append(tracker.update(sample, k / FPS, following=k > 0).data)
    return np.array(rows)


def played(rig, motion=MOTION, start_s=0.0, frames=None):
    playback = Playback(clip(motion), rig)
    return [playback.sample(start_s + k / FPS) for k in range(frames or int(playback.clip.seconds * FPS))]


def column(actions, name):
    return actions[:, BODY_ACTION_NAMES.index(name)]


@pytest.mark.parametrize("rig", ["three", "full"])
def test_actions_give_back_the_descriptors(rig):
    samples = played(rig)
    for k, sample in enumerate(samples):
        sample.grip = k % 7 / 7, 1
    first, rows = samples[0].copy(), described(samples)
    first.grip = rows[0, Descriptor.fields["grip"].start], 1
    again = described([first, *samples_of(actions_of(rows, rig).astype(np.float32), poses_of(rows)[0], 1)])
    for name in ("values", "mask", "grip", "neck_rad", "feet_down"):
        np.testing.assert_allclose(Descriptor.column(again, name), Descriptor.column(rows, name), atol=1e-4)
    np.testing.assert_allclose(*(Descriptor.column(each, "anchor")[:, :2] for each in (again, rows)), atol=1e-4)


@quick
@given(rigs, st.floats(0, 12), angles, places, places, st.floats(0.8, 1.6))
def test_actions_ignore_place_heading_and_size(rig, start_s, yaw_rad, x_m, y_m, scale):
    other = [moved(sample, yaw_rad, (x_m, y_m, 0)) for sample in played(rig, start_s=start_s, frames=20)]
    for sample in other:
        sample.points_m, sample.head_height_m = sample.points_m * scale, sample.head_height_m * scale
    expected = actions_of(described(played(rig, start_s=start_s, frames=20)), rig)
    np.testing.assert_allclose(actions_of(described(other), rig), expected, atol=1e-6)


@quick
@given(st.integers(0, 2**32 - 1))
def test_any_actions_survive_the_way_through_poses(seed):
    actions = action.tidy(np.random.default_rng(seed).uniform(-2, 2, (10, len(BODY_ACTION_NAMES))))
    poses = [action.standing_as(actions[0])]
    for each in actions:
        poses.append(action.pose_after(poses[-1], each))
    np.testing.assert_allclose(action.actions_between(np.array(poses)), actions, atol=1e-9)


def test_thumbsticks_are_travel():
    samples = played("three", (Stand(2.0),))
    for sample in samples[2:]:
        sample.walk = 1, -1, 0.5
    np.testing.assert_allclose(actions_of(described(samples))[-1, :3], (0.7, -0.3, 0.5), atol=0.03)


def test_a_glance_turns_the_head_alone():
    actions = actions_of(described(played("three", (Look(1.2, stay=True), Stand(1.0)))))
    wrists = [k for k, name in enumerate(ACTION_NAMES) if "wrist" in name]
    assert np.abs(actions[-1, wrists] - actions[0, wrists]).max() < 0.05
    assert abs(column(actions, "travel.turn_rad_s").sum() / FPS) < 0.05
    assert column(actions, "head.x_axis.y")[-1] == pytest.approx(np.sin(1.2), abs=0.05)


def test_losing_the_legs_is_no_jump():
    samples, steady = played("full", (Walk(1.0),)), actions_of(described(played("full", (Walk(1.0),))))
    for sample in samples[30:]:
        sample.seen[1:11] = 0
    actions = actions_of(described(samples), "full")
    assert column(actions, "left_knee.seen")[[28, 29]].tolist() == [1, 0]
    np.testing.assert_allclose(actions[29, [0, 1, 3]], steady[29, [0, 1, 3]], atol=0.05)


@quick
@given(angles, st.floats(-1.5, 1.5), st.floats(-1.5, 1.5))
def test_the_state_has_tilt_but_no_heading_or_place(yaw_rad, pitch_rad, roll_rad):
    pelvis = Rotation.from_euler("ZYX", (yaw_rad, pitch_rad, roll_rad))
    state = RobotState(orientation_wxyz=pelvis.as_quat(scalar_first=True), pelvis_m=5, gyro_rad_s=(1, 2, 3))
    state.joint_rad, state.grip = np.arange(29), (0.25, 0.5)
    gravity = Rotation.from_euler("YX", (pitch_rad, roll_rad)).inv().apply((0, 0, -1))
    row = state_features(state.data[None])[0]
    np.testing.assert_allclose(row, [*range(29), *gravity, 1, 2, 3, 0.25, 0.5], atol=1e-9)
    assert len(row) == len(STATE_NAMES)


@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_a_wide_picture_gets_bars(mode):
    file = io.BytesIO()
    Image.new(mode, (1280, 720), "white").save(file, "JPEG")
    picture = fitted(file.getvalue())
    assert picture.shape == (240, 320, 3)
    assert picture[30:210].min() > 250 and picture[:30].max() == picture[210:].max() == 0


def test_sizes():
    assert parse_size(" 640X480") == (640, 480)
    for text in ("641x480", "640", "0x0", "99999x2", ""):
        with pytest.raises(TeleopError, match="like 640x480"):
            parse_size(text)
