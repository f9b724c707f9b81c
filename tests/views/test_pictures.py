import io
import os
import signal
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest
import trimesh
from PIL import Image
from scipy.spatial import KDTree

from teleop.errors import TeleopError
from teleop.robot import g1
from teleop.robot.meshes import CELL_M, thinned_mesh
from teleop.robot.mujoco_model import build_model
from teleop.robot.pictures import StickFigure, jpeg
from teleop.robot.video import VideoWriter

STANDING = np.r_[0, 0, g1.STANDING_PELVIS_HEIGHT_M, 1, 0, 0, 0, g1.DEFAULT_POSE_RAD]


def robot_columns(picture):
    """The robot is grey; floor and sky are blue."""
    return np.nonzero((np.ptp(picture, axis=2) < 6) & (picture[..., 0] > 100))[1]


def test_a_thinned_mesh_keeps_its_shape():
    path = g1.urdf_path().parents[1] / "meshes" / "left_rubber_hand.STL"
    whole, (vertices_m, faces) = trimesh.load(path), thinned_mesh(path)
    assert len(faces) < len(whole.faces) / 4
    assert KDTree(vertices_m).query(whole.vertices)[0].max() < CELL_M * 3**0.5
    assert trimesh.Trimesh(vertices_m, faces).volume == pytest.approx(whole.volume, rel=0.15)


def test_meshes_leave_the_physics_alone():
    plain, pretty = build_model(), build_model(meshes=True)
    assert np.array_equal(plain.body_mass, pretty.body_mass)
    assert np.array_equal(plain.body_inertia, pretty.body_inertia)
    assert np.count_nonzero(plain.geom_contype) == np.count_nonzero(pretty.geom_contype)


def test_the_head_camera_sees_the_left_hand_on_the_left(renderer):
    qpos = STANDING.copy()
    qpos[7 + g1.JOINT_NAMES.index("left_shoulder_pitch_joint")] = -0.7
    columns = robot_columns(renderer.render(qpos, "head"))
    assert len(columns) > 3000
    assert columns.max() < 320


def test_the_outside_view_glides_after_the_robot(renderer):
    moved = STANDING.copy()
    moved[1] = 0.5
    poses = ((STANDING, 1000), (moved, 1000.02), (moved, 1010))
    before, just_after, later = (robot_columns(renderer.render(q, "outside", time_s)).mean() for q, time_s in poses)
    assert before == pytest.approx(320, abs=15)
    assert just_after > before + 50
    assert later == pytest.approx(before, abs=2)


def test_a_figure_stands_beside_the_robot_and_survives_jpeg(renderer):
    ends_m = np.array([[0, 0, 0.1], [0, 0, 1.2]])
    picture = renderer.render(STANDING, "outside", 2000, [StickFigure(ends_m, ends_m[None], (255, 0, 0))], beside_m=0.9)
    decoded = np.asarray(Image.open(io.BytesIO(jpeg(picture)))).astype(int)
    rows, columns = np.nonzero(decoded[..., 0] - decoded[..., 2] > 100)
    assert np.ptp(rows) > 250
    assert columns.max() < 320 < robot_columns(picture).mean()


def test_an_unknown_view_is_answered_with_the_known(renderer):
    with pytest.raises(TeleopError, match="head, outside, left_wrist, right_wrist"):
        renderer.render(STANDING, "top")


def test_without_a_gl_driver_the_error_names_the_packages(no_gl):
    code = "from teleop.robot.pictures import Renderer; print('imported'); Renderer()"
    result = subprocess.run([sys.executable, "-c", code], env=os.environ | no_gl, capture_output=True, text=True)
    assert result.stdout == "imported\n"
    assert "NoGraphicsError" in result.stderr
    assert "libegl1 libgl1-mesa-dri" in result.stderr


def frames_of(path):
    with av.open(str(path)) as video:
        assert video.streams.video[0].codec_context.name == "h264"
        return [(frame.time, frame.to_ndarray(format="rgb24").mean()) for frame in video.decode(video=0)]


def test_a_video_keeps_time_when_pictures_are_missed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    writer = VideoWriter(Path("run:1.mp4"), 64, 48)
    for time_s, grey in ((8.0, 40), (8.02, 0), (8.04, 80), (9.0, 120), (8.5, 0)):
        writer.add(np.full((48, 64, 3), grey, np.uint8), time_s)
    writer.close()
    assert (writer.frames, writer.missed) == (3, 23)
    times_s, greys = zip(*frames_of(tmp_path / "run:1.mp4"), strict=True)
    assert times_s == pytest.approx((0, 0.04, 1))
    assert greys == pytest.approx((40, 80, 120), abs=4)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_video_plays_though_it_was_never_closed(tmp_path, ending):
    code = f"""
import pathlib, signal, sys, numpy
from teleop.robot.video import VideoWriter
signal.signal(signal.SIGINT, signal.default_int_handler)
writer = VideoWriter(pathlib.Path(sys.argv[1]), 64, 48)
for frame in range(80):
    writer.add(numpy.zeros((48, 64, 3), "u1"), frame / 25)
signal.raise_signal({int(ending)})
"""
    assert subprocess.run([sys.executable, "-c", code, tmp_path / "a.mp4"], capture_output=True).returncode == -ending
    assert len(frames_of(tmp_path / "a.mp4")) >= 75


def test_a_run_without_pictures_leaves_files_as_they_were(tmp_path):
    (tmp_path / "old.mp4").write_bytes(b"yesterday")
    for name in ("old.mp4", "new.mp4"):
        VideoWriter(tmp_path / name, 64, 48).close()
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"old.mp4": b"yesterday"}


@pytest.mark.parametrize(("name", "cause"), [("missing/a.mp4", "No such file"), ("clip.npz", "must end in .mp4")])
def test_a_video_that_cannot_be_written_is_refused_at_once(tmp_path, name, cause):
    with pytest.raises(TeleopError, match=cause):
        VideoWriter(tmp_path / name, 64, 48)
