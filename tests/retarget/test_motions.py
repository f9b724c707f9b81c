"""Whole clips, judged by MuJoCo's kinematics and collisions."""

from dataclasses import replace

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from teleop.errors import TeleopError
from teleop.human.formats import read_clip
from teleop.human.procedural import Reach, Squat, Stand, Turn, Walk, Wave, compose
from teleop.human.skeleton import JOINT, SEGMENT
from teleop.retarget import retarget
from teleop.retarget.corrections import SOLVE
from teleop.retarget.limbs import solve_limbs
from teleop.retarget.motion import targets_of
from teleop.robot import g1
from teleop.robot.mujoco_model import build_model

MODEL = build_model()
ROUTINE = (Stand(0.5), Wave("right", 2), Walk(1.5), Squat(0.3, 2), Turn(2.0), Reach("left", (0.3, 0.2, 1.2), 2))


def replay(motion):
    """Wrists, sole corners, and whether the robot touches itself."""
    data, rows = mujoco.MjData(MODEL), []
    for data.qpos in motion.qpos:
        mujoco.mj_fwdPosition(MODEL, data)
        hands = [data.site(f"{side}_palm") for side in ("left", "right")]
        feet = [data.body(link) for link in g1.FOOT_LINKS]
        wrists_m = [hand.xpos - 0.126 * hand.xmat[::3] for hand in hands]
        soles_m = [foot.xpos + g1.SOLE_CORNERS_M @ foot.xmat.reshape(3, 3).T for foot in feet]
        rows.append((wrists_m, soles_m, (data.contact.geom != MODEL.geom("floor").id).all(1).any()))
    return [np.array(column) for column in zip(*rows, strict=True)]


def without_body(clip):
    positions_m, seen = np.zeros_like(clip.positions_m), [JOINT["head"], JOINT["left_wrist"], JOINT["right_wrist"]]
    positions_m[:, seen] = clip.positions_m[:, seen]
    turns = clip.orientations_wxyz.copy()
    turns[:, [SEGMENT[name] for name in ("pelvis", "chest", "left_foot", "right_foot")]] = (1, 0, 0, 0)
    return replace(clip, positions_m=positions_m, orientations_wxyz=turns, has_body=False)


def frames_of(clip, frames):
    return replace(clip, positions_m=clip.positions_m[frames], orientations_wxyz=clip.orientations_wxyz[frames])


@pytest.fixture(scope="module", params=["whole body", "head and wrists"])
def clip(request):
    clip = compose(ROUTINE, fps=30)
    return clip if request.param == "whole body" else without_body(clip)


def test_planted_feet_stay_put_on_the_floor_and_nothing_collides(clip):
    motion = retarget(clip)
    _, soles_m, collides = replay(motion)
    planted = motion.contacts[1:] & motion.contacts[:-1]
    assert 0.6 < planted.mean() < 0.97
    assert np.linalg.norm(np.diff(soles_m, axis=0), axis=-1).min(-1)[planted].mean() * clip.fps < 0.002
    assert np.median(soles_m[motion.contacts][..., 2].max(-1)) < 1e-4
    assert soles_m[..., 2].min() > -0.001
    assert not collides.any()


def test_the_robot_goes_where_the_person_goes_with_its_wrists_on_theirs(clip):
    motion, scaled_m = retarget(clip), clip.positions_m * clip.scale_to_robot
    misses_m = np.linalg.norm(replay(motion)[0] - scaled_m[:, JOINT["left_wrist"] :], axis=-1)
    exact = (motion.palm_error_m < 1e-6) & (motion.palm_error_rad < 0.002)
    assert exact.sum() > clip.fps  # hanging arms are out of reach
    assert misses_m[exact].max() < (0.01 if clip.has_body else 3e-4)  # a body is first stood on the robot's floor
    assert np.linalg.norm(motion.qpos[:, :2] - scaled_m[:, JOINT["head"], :2], axis=1).max() < 0.3
    assert motion.qpos[0, 2] > 0.7 > 0.62 > motion.qpos[:, 2].min()


def test_turning_and_moving_the_room_changes_no_joint(clip):
    room = Rotation.from_rotvec([0, 0, 2.5])
    turns = room * Rotation.from_quat(clip.orientations_wxyz.reshape(-1, 4), scalar_first=True)
    moved = replace(
        clip,
        positions_m=clip.positions_m @ room.as_matrix().T + (30, -20, 0),
        orientations_wxyz=turns.as_quat(canonical=True, scalar_first=True).reshape(-1, 7, 4),
    )
    assert abs(retarget(moved).qpos[:, 7:] - retarget(clip).qpos[:, 7:]).max() < 1e-3


@pytest.mark.parametrize("frames", [1, 2, 5])
def test_the_shortest_clips(clip, frames):
    motion = retarget(frames_of(clip, slice(frames)))
    assert motion.qpos.shape == (frames, 36)
    assert np.isfinite(motion.qpos).all() and motion.contacts.all()


def test_a_gap_in_the_data_is_refused(clip):
    positions_m = clip.positions_m.copy()
    positions_m[3, JOINT["head"]] = np.nan
    with pytest.raises(TeleopError, match="not numbers"):
        retarget(replace(clip, positions_m=positions_m))


def test_the_rate_of_the_recording_hardly_matters():
    slow, fast = (retarget(compose(ROUTINE[:2] + ROUTINE[3:4], fps=fps)).qpos for fps in (30, 120))
    assert abs(slow - fast[::4]).mean() < 0.005


@pytest.mark.parametrize("plane", [(1, 0, 0), (0, 1, 0), (-0.3, 0.95, 0)])
def test_an_arm_that_windmills_never_flips(plane):
    clip = compose([Stand(6)], fps=30)
    swing = Rotation.from_rotvec(np.linspace(0, 4 * np.pi, clip.frames)[:, None] * np.cross((0, 0, -1), plane))
    positions_m, turns = clip.positions_m.copy(), clip.orientations_wxyz.copy()
    shoulder_m, hand = positions_m[:, JOINT["left_shoulder"]], SEGMENT["left_hand"]
    for joint in (JOINT["left_elbow"], JOINT["left_wrist"]):
        positions_m[:, joint] = shoulder_m + swing.apply(positions_m[:, joint] - shoulder_m)
    turns[:, hand] = (swing * Rotation.from_quat(turns[:, hand], scalar_first=True)).as_quat(scalar_first=True)
    joints_rad = retarget(replace(clip, positions_m=positions_m, orientations_wxyz=turns)).qpos[:, 7:]
    assert abs(np.diff(joints_rad, axis=0)).max() < 0.75
    assert joints_rad[-1] == pytest.approx(joints_rad[0], abs=0.15)  # it has not wound up


@pytest.mark.parametrize("name", ["cmu_14_24", "cmu_29_24", "100style_angry", "accad_Male1_C10"])
def test_recorded_people(outside_data, name):
    motion = retarget(frames_of(read_clip(outside_data / "motion" / "clips" / f"{name}.npz"), slice(450)))
    _, soles_m, collides = replay(motion)
    assert collides.mean() < 0.02
    assert soles_m[..., 2].min() > -0.005
    assert (abs(np.diff(motion.qpos[:, 7:], axis=0)) * motion.fps > 1.01 * g1.SPEED_LIMIT_RAD_S).mean() < 0.002


@pytest.mark.parametrize("name", ["cmu_29_03", "cmu_94_08", "cmu_14_20"])
def test_a_shoulder_that_would_flip_swivels_with_its_palm_on_target(outside_data, name):
    clip = read_clip(outside_data / "motion" / "clips" / f"{name}.npz")
    targets, alone_rad, motion = targets_of(clip), np.zeros((clip.frames, 29)), retarget(clip)
    palms_m = solve_limbs(targets, alone_rad, np.arange(clip.frames), SOLVE)[:, 2:, :3]
    shoulders = np.array(["shoulder" in joint for joint in g1.JOINT_NAMES])
    fastest_rad_s = [
        abs(np.diff(rad[:, shoulders], axis=0)).max() * clip.fps for rad in (alone_rad, motion.qpos[:, 7:])
    ]
    assert fastest_rad_s[0] > 22.01 > fastest_rad_s[1]
    assert motion.palm_error_m[np.linalg.norm(palms_m - targets.tips_m[:, 2:], axis=-1) < 1e-7].max() < 1e-6


def test_feet_at_the_ankles_limits_tilt_in_place(outside_data):
    motion = retarget(read_clip(outside_data / "motion" / "clips" / "cmu_05_11.npz"))
    slides_m = np.linalg.norm(np.diff(replay(motion)[1][..., :2], axis=0), axis=-1).min(-1)
    assert slides_m[motion.contacts[1:] & motion.contacts[:-1]].max() * motion.fps < 0.5
