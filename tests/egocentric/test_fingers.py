from dataclasses import replace

import mujoco
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from egocentric.people import FPS, INTRINSICS, SIZE, episode_of, left_hand_m
from egocentric.rendered import holding, perform, write_episode
from teleop.egocentric import dex3, poses
from teleop.egocentric.contacts import DIGITS, find_contacts
from teleop.egocentric.episode import Episode
from teleop.egocentric.fingers import retarget_hands
from teleop.egocentric.formats.finding import find_episodes
from teleop.egocentric.tracks import tracks_of
from teleop.human.procedural import Stand
from teleop.robot.dex3_model import add_dex3
from teleop.robot.mujoco_model import build_spec, robot_indices

MOVES = arrays(float, 6, elements=st.floats(-1.5, 1.5))


def hands_of(episode):
    tracks = tracks_of(episode)
    contacts = find_contacts(episode, len(tracks.camera))
    return retarget_hands(tracks, contacts), contacts, tracks


def tip_misses_m(hands, tracks):
    tips_m = dex3.landmarks_m(hands.finger_rad * dex3.MIRROR_RAD)[:, :, dex3.TIPS] * dex3.MIRROR_M[:, None]
    return np.linalg.norm(poses.place(hands.wrists[:, :, None], tips_m) - tracks.hands_m[:, :, DIGITS], axis=-1)


def before_a_wall(gaps_m, noise_m=0.0):
    """Both palms face a wall, seen from behind them. It is each frame's gap beyond the fingertips."""
    left_m = left_hand_m(0.5)[:, [2, 0, 1]] * (1, -1, -1) + (-0.1, 0.05, 0.25)
    hands_m, count = np.array([left_m, left_m * (-1, 1, 1)]), len(gaps_m)
    noise_m = np.random.default_rng(0).uniform(-noise_m, noise_m, SIZE[::-1])
    depths_m = [left_m[DIGITS[1], 2] + gap_m + noise_m for gap_m in gaps_m]
    parts = np.tile(np.eye(4), (count, 1, 1)), INTRINSICS, SIZE, np.tile(hands_m, (count, 1, 1, 1))
    return Episode("wall", "Touch.", np.arange(count) / FPS, *parts, np.ones((count, 2, 21)), [None] * count, depths_m)


@settings(max_examples=30)
@given(MOVES, MOVES)
def test_a_difference_undoes_a_displacement(first, move):
    pose = poses.displace(np.array([0.0, 0, 0, 1, 0, 0, 0]), first)
    assert poses.difference(poses.displace(pose, move), pose) == pytest.approx(move, abs=1e-7)
    assert poses.locate(pose, poses.place(pose, move[:3])) == pytest.approx(move[:3], abs=1e-9)


def test_both_hands_kinematics_agree_with_mujoco():
    model = add_dex3(build_spec()).compile()
    data, left_rad = mujoco.MjData(model), np.random.default_rng(0).uniform(*dex3.range_rad())
    data.qpos[robot_indices(model)[1]] = (left_rad * dex3.MIRROR_RAD).ravel()
    mujoco.mj_kinematics(model, data)
    for side, mirror in zip(("left", "right"), dex3.MIRROR_M, strict=True):
        wrist = data.body(f"{side}_wrist_yaw_link")
        found_m = [data.body(f"{side}_hand_{link}_link").xpos for link in ("thumb_2", "middle_1", "index_1")]
        wanted_m = poses.place(np.r_[wrist.xpos, wrist.xquat], dex3.landmarks_m(left_rad)[dex3.MIDDLES] * mirror)
        assert np.array(found_m) == pytest.approx(wanted_m, abs=1e-4)


def test_fingers_follow_the_persons_and_close_with_them():
    grips = []
    for curl in (0.05, 0.4, 0.8):
        hands, _, tracks = hands_of(episode_of([Stand(0.6)], curl=curl))
        assert tip_misses_m(hands, tracks)[..., 1:].mean() < 0.025
        assert hands.finger_rad[:, 0] == pytest.approx(hands.finger_rad[:, 1] * dex3.MIRROR_RAD[1], abs=1e-3)
        grips.append(hands.grip.mean())
    assert grips[0] < 0.3 and grips[0] < grips[1] < grips[2] and grips[2] > 0.8


def test_contacts_refine_the_hand_and_leave_the_rest_alone():
    episode = before_a_wall([0.1] * 10 + [0.008] * 15 + [0.1] * 10)
    (refined, contacts, tracks), (first, none, _) = hands_of(episode), hands_of(replace(episode, depths_m=None))
    touching = contacts.reliable
    assert touching[20:38].all() and not touching[:14].any() and not touching[44:].any() and not none.reliable.any()
    for name in ("wrists", "finger_rad", "grip"):
        assert np.array_equal(getattr(refined, name)[~touching], getattr(first, name)[~touching])
    assert (tip_misses_m(refined, tracks)[28, :, 1:].mean(1) < tip_misses_m(first, tracks)[28, :, 1:].mean(1)).all()
    assert not contacts.pinched.any()


@pytest.mark.parametrize(("scene", "fps"), [("cup", 5), ("box", 3)])
def test_a_cup_is_gripped_and_a_box_is_held_with_open_hands(tmp_path, scene, fps):
    write_episode(tmp_path, perform(scene, 11, fps), (480, 360))
    episode = find_episodes(tmp_path)[0].read()
    times_s = np.arange(0, episode.duration_s, 0.02)
    contacts, held = find_contacts(episode, len(times_s)), holding(scene, times_s)
    assert contacts.reliable[held].mean() > 0.8 and not contacts.pinched[times_s < 1].any()
    assert contacts.pinched[held].mean() > 0.7 if scene == "cup" else not contacts.pinched.any()


@pytest.mark.parametrize(
    ("gaps_m", "noise_m"),
    [([0.1] * 9 + [0.008] * 2 + [0.1] * 9, 0), ([0.04] * 20, 0), ([0.008] * 20, 0.03), ([np.nan] * 20, 0)],
    ids=["brief", "near", "rough", "unknown"],
)
def test_doubtful_touches_are_no_contacts(gaps_m, noise_m):
    assert not find_contacts(before_a_wall(gaps_m, noise_m), 31).reliable.any()
