"""OpenXR: worn trackers and tracked joints as samples, what Monado lacks against a stand-in, and real Monado."""

import contextlib
import ctypes
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from devices import monado
from devices.actors import Bench, Take, followable, head_and_grips, t_pose_then, wait_for, worn_at
from teleop.human.live.worn import BODY_POINTS, ROWS, TRACKER_ROWS, Worn
from teleop.human.procedural import LiftFoot, Squat, Turn
from teleop.human.skeleton import JOINT, PELVIS_TURN, POINTS
from teleop.human.xr import Mount
from teleop.sources.devices.frame import Frame
from teleop.sources.devices.process import DeviceProcess
from teleop.sources.devices.source import openxr_source

CLIP = t_pose_then(Turn(1.0), Squat(0.3, 1.5), LiftFoot("left"))
TAKE = Take.of_clip(CLIP)
CALIBRATED_FRAME = 190
# Each role's joint, and how far the joint lies from the tracker.
STRAPS = {"waist": ("pelvis", 0.14), "left_foot": ("left_ankle", 0.09), "right_foot": ("right_ankle", 0.09)}


def strapped(joint, distance_m):
    axes = Rotation.random(rng=JOINT[joint]).as_matrix()
    return Mount(-distance_m * axes[:, 0], *axes.T)


def poses_at(frame, straps=(), joints=False):
    body, poses = TAKE.at(frame), np.full((len(ROWS), 7), np.nan)
    poses[:3] = head_and_grips(body)
    for role, (joint, distance_m) in dict(straps).items():
        poses[ROWS.index(role, TRACKER_ROWS)] = worn_at(body[JOINT[joint]], strapped(joint, distance_m))
    for joint in ("pelvis", *BODY_POINTS) * joints:
        poses[ROWS.index(joint)] = worn_at(body[JOINT[joint]], strapped(joint, 0))
    return poses


def worn_through(last_frame, **worn):
    """The bench, and each sample's and the clip's points once calibrated."""
    bench, pairs = Bench(Worn()), []
    for frame in [*[60] * 20, *range(60, last_frame, 3)]:
        bench.hear([Frame("Headset", 0, poses_at(frame, **worn))], 1 / 20)
        if frame > CALIBRATED_FRAME:
            pairs.append((bench.samples[-1], frame))
    return bench, pairs


@pytest.mark.parametrize(
    ("worn", "body", "within_m"),
    [
        ({"straps": STRAPS}, ("left_hip", "right_hip", "left_ankle", "right_ankle"), 0.02),
        ({"joints": True}, BODY_POINTS, 1e-3),
    ],
    ids=["trackers", "body tracking"],
)
def test_the_body_is_followed_however_it_is_strapped_on(worn, body, within_m):
    bench, pairs = worn_through(CLIP.frames, **worn)
    points = ["head", *body, "left_wrist", "right_wrist"]
    for sample, frame in pairs:
        assert [point for point, seen in zip(POINTS, sample.seen, strict=True) if seen] == points
        true_m = CLIP.positions_m[frame, [JOINT[point] for point in points]]
        assert np.abs(sample.points_m[sample.seen > 0] - true_m).max() < within_m
        assert abs(sample.turns_wxyz[PELVIS_TURN] @ CLIP.orientations_wxyz[frame, 0]) > np.cos(0.02)
    assert bench.descriptor.on_pelvis
    assert bench.tracker.calibration.head_height_m == pytest.approx(CLIP.head_height_m, rel=0.02)
    assert abs(bench.tracker.calibration.floor_m) < 0.02


@pytest.mark.parametrize(
    ("changes", "words", "seen"),
    [
        ({"left_foot": STRAPS["right_foot"], "right_foot": STRAPS["left_foot"]}, "say: left_foot, right_foot", 5),
        ({"waist": ("pelvis", 1.0)}, "Legs need a waist tracker. Ignored", 3),
    ],
    ids=["swapped", "on a desk"],
)
def test_a_misplaced_tracker_is_named_and_ignored(changes, words, seen):
    bench, _ = worn_through(CALIBRATED_FRAME, straps=STRAPS | changes)
    assert words in bench.operator.notice
    assert followable(bench.descriptor)
    assert bench.samples[-1].seen.sum() == seen


def test_a_frozen_headset_is_an_absent_operator():
    bench, _ = worn_through(CALIBRATED_FRAME)
    frozen = Frame("Headset", 0, poses_at(CALIBRATED_FRAME))
    assert [followable(bench.hear([frozen], 0.04)) for _ in range(5)] == [True, True, True, False, False]


def test_tracked_joints_are_read_from_the_runtimes_structures(monkeypatch):
    """Monado's remote driver has no body, so a stand-in fills pyopenxr's structures."""
    import xr

    from teleop.sources.devices import openxr_body

    @xr.PFN_xrLocateBodyJointsFB
    def locate(_tracker, info, answer):
        answer[0].is_active = info[0].time > 0
        for index in range(answer[0].joint_count):
            joint = answer[0].joint_locations[index]
            joint.pose, joint.location_flags = xr.Posef(position=xr.Vector3f(index, 0, 0)), 3 * (index != 80)
        return 0

    monkeypatch.setattr(xr, "create_body_tracker_fb", lambda *_: xr.BodyTrackerFB())
    monkeypatch.setattr(xr, "get_instance_proc_addr", lambda *_: ctypes.cast(locate, ctypes.c_void_p))
    reader = openxr_body.BodyReader(None, None, xr.Space(), set(openxr_body.BodyReader.BODY))
    poses = np.full((len(ROWS), 7), np.nan)
    reader.body(0, poses)
    assert np.isnan(poses).all()
    reader.body(1, poses)
    read = {row: pose[0] for row, pose in zip(ROWS[:TRACKER_ROWS], poses, strict=False) if pose[3] == 1}
    assert read == {
        "pelvis": 1, "spine1": 3, "spine2": 4, "left_hip": 70, "right_hip": 77, "left_knee": 71, "right_knee": 78,
        "left_ankle": 73, "left_elbow": 11, "right_elbow": 16,
    }  # fmt: skip


def test_a_missing_runtime_is_one_line(tmp_path, monkeypatch):
    monkeypatch.setenv("XR_RUNTIME_JSON", str(tmp_path / "none.json"))
    source = openxr_source()
    with contextlib.closing(DeviceProcess(source.kind, source.settings)) as device:
        wait_for(lambda: device.receive(0.1) or device.trouble)
    assert device.trouble == "No OpenXR runtime is running. Start SteamVR, Monado or WiVRn. Trying again."


@pytest.mark.slow
@pytest.mark.timeout(1800)
@pytest.mark.skipif(os.geteuid() != 0, reason="debootstrap and namespaces need root")
def test_against_real_monado():
    monado.install()
    tests = [sys.executable, "-m", "pytest", "-q", Path(__file__).with_name("beside_monado.py")]
    assert subprocess.run(monado.isolated(tests), check=False).returncode == 0
