from dataclasses import replace
from pathlib import Path

import mujoco
import numpy as np
import pytest

from egocentric.people import episode_of
from teleop.egocentric import arms, poses
from teleop.egocentric.record import CanonicalRecord
from teleop.egocentric.references import references_for
from teleop.egocentric.tracks import tracks_of
from teleop.errors import TeleopError
from teleop.human.procedural import Reach, Stand
from teleop.robot import g1

REACH = [Stand(0.2), Reach("right", (0.45, -0.1, 1.15), 1.6)]


def references_of(episode):
    tracks = tracks_of(episode)
    return references_for(tracks, tracks.wrists)


def standing(ticks):
    return np.tile(np.r_[0, 0, g1.STANDING_PELVIS_HEIGHT_M, 1, 0, 0, 0, g1.DEFAULT_POSE_RAD], (ticks, 1))


def wrists_of(qpos):
    return poses.end_poses(poses.link_poses(qpos))[:, poses.WRISTS]


def test_the_devices_floor_origin_and_heading_do_not_matter():
    plain, moved = (references_of(episode_of(REACH, **how)) for how in ({}, {"yaw_rad": 3.1, "shift_m": (4, -2, -0.6)}))
    assert np.abs(poses.difference(plain.ends, moved.ends)).max() < 1e-3


@pytest.mark.parametrize("camera_m", [(0.1, 0, 0.08), (0.14, 0, -0.25)], ids=["head", "chest"])
def test_working_hands_keep_their_place_in_the_scene_and_are_in_reach(camera_m):
    episode = episode_of(REACH, camera_m=camera_m, yaw_rad=1.0, shift_m=(1, 2, 3))
    references, person_m = references_of(episode), tracks_of(episode).wrists[..., :3]
    working, matrix, ends = references.working, references.human_to_robot, references.ends
    assert working[50, 1] and not working[:, 0].any()
    assert matrix[:3, :3] @ matrix[:3, :3].T == pytest.approx(np.eye(3)) and matrix[2, 2] == pytest.approx(1)
    assert ends[:, poses.WRISTS, :3][working] == pytest.approx(person_m[working] @ matrix[:3, :3].T + matrix[:3, 3])
    assert ends[:, poses.HEAD, 2].min() > 1.1
    assert np.linalg.norm(ends[:, poses.WRISTS, :3] - ends[:, :1, :3], axis=-1).max() < 0.62


def test_a_short_gap_is_bridged_and_a_lost_hand_rests():
    episode = episode_of(REACH)
    hands_m = episode.hands_m.copy()
    hands_m[:, 0], hands_m[27:31, 1] = np.nan, np.nan
    whole, gappy = references_of(episode), references_of(replace(episode, hands_m=hands_m))
    assert np.abs(whole.ends[:, 2, :3] - gappy.ends[:, 2, :3]).max() < 0.02
    assert poses.locate(gappy.ends[:, 0], gappy.ends[:, 1, :3])[:, 1].min() > 0.1


def test_unusable_episodes_say_why():
    episode = episode_of([Stand(1.0)])
    jumping = episode.camera_poses.copy()
    jumping[10:, 0, 3] += 1
    for reason, wrong in {
        "shorter": episode_of([Stand(0.2)]),
        "jumps after frame 9": replace(episode, camera_poses=jumping),
        "person's size": replace(episode, hands_m=1000 * episode.hands_m),
    }.items():
        with pytest.raises(TeleopError, match=reason):
            tracks_of(wrong)


def test_only_the_arms_take_up_the_error():
    qpos = standing(10)
    goals = poses.displace(wrists_of(qpos), np.array([0.02, 0, 0.03, 0.1, 0, 0]))
    refined = arms.refine_arms(qpos, goals)
    assert np.array_equal(refined[:, : arms.ARMS.start], qpos[:, : arms.ARMS.start])
    assert np.abs(poses.difference(goals, wrists_of(refined))[..., :3]).max() < 0.002


def test_hands_come_near_each_other_without_lagging():
    qpos = standing(15)
    qpos[:, arms.ARMS] = np.ravel([(-0.6, side * 0.1, 0, 0.4, 0, 0, 0) for side in (1, -1)])
    wanted = qpos.copy()
    wanted[5:, [7 + g1.JOINT_NAMES.index(f"{side}_shoulder_yaw_joint") for side in ("left", "right")]] = -0.2, 0.2
    goals = wrists_of(wanted)
    reached = wrists_of(arms.refine_arms(qpos, goals))
    assert np.abs(poses.difference(goals, reached)[-1, :, :3]).max() < 0.005


def test_arms_keep_their_limits_for_a_goal_inside_the_body():
    qpos, model = standing(30), poses.plain_model()
    goals = wrists_of(qpos)
    goals[5:, :, :3] = (0, 0, 0.85)
    refined, data = arms.refine_arms(qpos, goals), mujoco.MjData(model)
    assert 0.3 < np.abs(refined - qpos).max() <= arms.FURTHEST_RAD + 1e-6
    assert np.abs(np.diff(refined, axis=0)).max() <= arms.FASTEST_RAD_S / 50 + 1e-6
    for data.qpos in refined:
        mujoco.mj_forward(model, data)
        assert data.contact.dist[data.contact.geom1 != model.geom("floor").id].min(initial=0) > -0.003


def test_version_1_opens_and_other_files_are_refused(tmp_path):
    record = CanonicalRecord.load(Path(__file__).with_name("version_1.canonical.npz"))
    assert (record.qpos.shape, record.finger_rad.shape, record.instruction) == ((3, 36), (3, 2, 7), "Reach.")
    np.savez(tmp_path / "new.npz", teleop_canonical_version=2)
    (tmp_path / "cut.npz").write_bytes(b"PK\x03\x04")
    for name, reason in (("new", "version 2"), ("cut", "damaged")):
        with pytest.raises(TeleopError, match=reason):
            CanonicalRecord.load(tmp_path / f"{name}.npz")
