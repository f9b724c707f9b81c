import logging
import tracemalloc
from contextlib import closing
from dataclasses import replace

import huggingface_hub
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from egocentric.depth_models import write_depth_model
from egocentric.judging import image_error, simpler_views, true_views
from egocentric.rendered import FOVY_DEG, Stage, perform, write_episode
from teleop.egocentric.episode import moved, projected
from teleop.egocentric.formats.finding import find_episodes
from teleop.egocentric.formats.video import Video
from teleop.egocentric.motion import generate_motion
from teleop.egocentric.preview import write_preview
from teleop.egocentric.view import RobotMotion, robot_views
from teleop.egocentric.view.depth_model import DEFAULT_MODEL, ScaledDepth, load_depth_model
from teleop.egocentric.view.filling import completed
from teleop.egocentric.view.footage import shots
from teleop.egocentric.view.masks import Masker
from teleop.egocentric.view.robot import head_cameras
from teleop.egocentric.view.scenery import scenes
from teleop.egocentric.view.tabletop import Tabletop
from teleop.egocentric.view.warping import Camera, View, reprojected
from teleop.errors import TeleopError
from teleop.paths import default_model

SIZE = (320, 240)
LENS = Camera(np.eye(4), np.array([[60, 0, 39.5], [0, 60, 29.5], [0, 0, 1]]), (80, 60))


def filmed(folder, name, seed, fps, size, crf=18):
    performance = perform(name, seed, fps)
    write_episode(folder, performance, size, crf)
    return performance, find_episodes(folder)[0].read()


@pytest.fixture(scope="module")
def cup(tmp_path_factory):
    """Without loss: in so small a picture, the encoder's build would decide how many of an arm's pixels are found."""
    return filmed(tmp_path_factory.mktemp("cup"), "cup", 11, 5, SIZE, crf=0)


def swaying(times_s):
    """At the table, with its forearms in view."""
    qpos = np.zeros((len(times_s), 36))
    qpos[:, :4] = 0.1, 0, 0.79, 1
    qpos[:, 7 + 12] = 0.15 * np.sin(2 * times_s)
    qpos[:, [7 + 15, 7 + 22]] = -0.5 + 0.1 * np.cos(times_s)[:, None]
    return RobotMotion(times_s, qpos, np.zeros((len(times_s), 2, 7)), np.eye(4))


def errors(performance, episode, motion):
    truths, simpler = list(true_views(performance, episode, motion)), list(simpler_views(episode, motion))
    found = {method: image_error([views[method] for views in simpler], truths) for method in simpler[0]}
    for method, depths_m in (("measured", episode.depths_m), ("estimated", None)):
        found[method] = image_error(robot_views(replace(episode, depths_m=depths_m), motion, "none"), truths)
    return found


def test_the_full_view_beats_no_alignment_and_a_fixed_offset(cup):
    found = errors(*cup, swaying(cup[1].times_s[::5]))
    assert found["measured"] < 0.5 * min(found["no alignment"], found["fixed offset"])
    assert found["measured"] < found["reprojection only"]
    assert found["estimated"] < min(found["no alignment"], found["fixed offset"])


@pytest.mark.slow
def test_the_full_view_wins_while_walking(tmp_path):
    performance, episode = filmed(tmp_path, "box", 12, 10, (640, 480))
    record = generate_motion(episode, default_model())
    motion = RobotMotion(record.times_s[:-1:25], record.qpos[:-1:25], record.finger_rad[:-1:25], record.human_to_robot)
    found = errors(performance, episode, motion)
    assert found["measured"] < 0.7 * min(found["no alignment"], found["fixed offset"])


@pytest.fixture(scope="module", params=["with depth", "without depth"])
def masked(cup, request):
    """For a few frames: the pixels that are hidden, those of the arms and those of the cup."""
    performance, episode = cup if request.param == "with depth" else (cup[0], replace(cup[1], depths_m=None))
    masker, found = Masker(shots(episode, range(24), np.inf)), []
    with closing(Stage(*SIZE, performance.scene)) as stage:
        for shot in shots(episode, (3, 10, 16), np.inf):
            red, green, _ = stage.film(performance, shot.frame).T.astype(float)
            with_arms_m, stage.capsules = stage.depth_m(), ()
            stage.render_from(performance.cameras[shot.frame], FOVY_DEG)
            arms = with_arms_m < stage.depth_m() - 1e-3
            found.append((masker.masks(shot).hidden, arms, (red > 3 * green).T & ~arms))
    return found


def test_masks_cover_the_arms(masked):
    for hidden, arms, _ in masked:
        assert hidden[arms].mean() > 0.97
        assert hidden.sum() < 2 * arms.sum()


def test_masks_spare_most_of_the_cup(masked):
    assert max(hidden[cup].mean() for hidden, _, cup in masked) < 0.4


@settings(max_examples=25)
@given(st.lists(st.floats(-0.15, 0.15), min_size=6, max_size=6), st.sampled_from([1, 2, 5]))
def test_a_plane_is_reprojected_exactly_and_without_cracks(motion, stride):
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = Rotation.from_rotvec(motion[:3]).as_matrix(), motion[3:]
    target = Camera(pose, LENS.intrinsics * [[3, 1, 1], [1, 3, 1], [1, 1, 1]], LENS.size)
    depth_m, pixels = reprojected(LENS, np.ones((60, 80)), target, stride)
    points_m = pose[:3, 3] + target.rays() * depth_m[..., None]
    seen = np.isfinite(depth_m)
    assert seen[20:40, 25:55].all()
    assert np.abs(points_m[seen][:, 2] - 1).max() < 1e-3
    assert np.abs(projected(LENS.intrinsics, points_m) - pixels.transpose(1, 2, 0))[seen].max() < 0.05


def test_the_nearer_surface_hides_the_farther_and_leaves_a_hole():
    depth_m, pose = np.full((60, 80), 2.0), np.eye(4)
    depth_m[:, 30:50], pose[0, 3] = 0.5, 0.1
    row_m = reprojected(LENS, depth_m, replace(LENS, pose=pose))[0][30]
    assert row_m[19:37] == pytest.approx(0.5)
    assert np.isnan(row_m[39:46]).all()


def test_holes_take_the_frame_that_agrees_and_nothing_else_changes():
    def view(bar_at, hole=np.s_[:0]):
        rgb, depth_m = np.full((60, 80, 3), 200, np.uint8), np.ones((60, 80), np.float32)
        rgb[:, bar_at : bar_at + 8] = 20, 60, 20
        rgb[hole], depth_m[hole] = 255, np.nan
        return View(LENS, rgb, depth_m)

    holed = view(30, np.s_[20:40, 20:60])
    whole = completed(holed, [(view(45), 0.2), (view(30), 1.0)])
    assert np.abs(whole.rgb.astype(int) - view(30).rgb).max() < 12
    known = np.isfinite(holed.depth_m)
    assert np.array_equal(completed(holed, []).rgb[known], holed.rgb[known])
    assert np.isfinite(completed(holed, []).depth_m).all()


def test_a_crack_is_closed_from_its_sides_and_not_from_another_frame():
    rgb, depth_m = np.full((60, 80, 3), 200, np.uint8), np.ones((60, 80), np.float32)
    other = View(LENS, rgb.copy(), depth_m.copy())
    other.rgb[30:32], depth_m[30:32] = 0, np.nan
    assert (completed(View(LENS, rgb, depth_m), [(other, 0.2)]).rgb == 200).all()


def test_a_models_depth_is_made_metric(cup):
    """Inverse depth at a scale and a shift that change with every picture."""
    episode = cup[1]
    masker = Masker(shots(episode, range(24), np.inf))

    class Relative:
        def inverse_depth(self, rgb):
            return (3 + shot.frame) * (np.nan_to_num(1 / shot.measured_m) + 0.1 * shot.frame - 0.5)

    estimator = ScaledDepth(Relative(), Tabletop(episode))
    for shot in shots(episode, (2, 7, 12, 17), np.inf):
        depth_m = estimator.depth_m(shot, masker.masks(shot))
        assert np.nanpercentile(np.abs(depth_m / shot.measured_m - 1), 80) < 0.06


@pytest.mark.parametrize("shape", ["batch_size, 3, height, width", "1, 3, 518, 518"])
def test_a_model_runs_from_a_folder(cup, tmp_path, shape):
    """It gets RGB with ImageNet's normalisation, and its map lies on the picture to the last column."""
    write_depth_model(tmp_path / "onnx/model.onnx", shape)
    rgb = np.full((90, 160, 3), (255, 204, 153), np.uint8)
    rgb[:, 140:] = 0
    inverse = load_depth_model(str(tmp_path)).inverse_depth(rgb)
    assert inverse[:, :134] == pytest.approx((1 - 0.485) / 0.229 + 2 * 0.344 / 0.224 + 4 * 0.194 / 0.225, abs=1e-3)
    assert inverse.shape == (90, 160) and not inverse[:, 146:].any()
    episode = replace(cup[1], depths_m=None)
    for view in scenes(episode, episode.times_s[:2], head_cameras(swaying(episode.times_s[:2])), str(tmp_path)):
        assert (view.depth_m > 0).all()


def test_a_hub_model_comes_with_its_weights(tmp_path, monkeypatch):
    """The hub's cache holds links to files that are named by their content."""

    def download(_, file):
        blob = (tmp_path / file).rename(tmp_path / "blobs" / str(len(file)))
        (tmp_path / "snapshot" / file).symlink_to(blob)
        return str(tmp_path / "snapshot" / file)

    write_depth_model(tmp_path / "onnx/model.onnx")
    (tmp_path / "blobs").mkdir(), (tmp_path / "snapshot/onnx").mkdir(parents=True)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    assert load_depth_model("lab/depth").inverse_depth(np.full((30, 50, 3), 255, np.uint8)).min() > 0


def test_only_the_default_model_may_be_missing(tmp_path, monkeypatch, caplog, request):
    def offline(*_):
        raise OSError

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    load_depth_model.cache_clear(), request.addfinalizer(load_depth_model.cache_clear)
    # Once ROS's launch is imported, new loggers keep their records from caplog.
    monkeypatch.setattr(logging.getLogger(load_depth_model.__module__), "propagate", True)
    with caplog.at_level(logging.WARNING):
        assert load_depth_model(None) is None
    assert DEFAULT_MODEL in caplog.text
    (tmp_path / "text.onnx").write_text("x"), write_depth_model(tmp_path / "tiny/a.onnx", "2, 3, 14, 14")
    for name, message in (
        (DEFAULT_MODEL, "cannot be downloaded"),
        (tmp_path / "no.onnx", "no depth model"),
        (tmp_path / "text.onnx", "not an ONNX model"),
        (tmp_path / "tiny", "one depth map"),
    ):
        with pytest.raises(TeleopError, match=message):
            load_depth_model(str(name))


def test_the_preview_shows_three_views(cup, tmp_path):
    motion = swaying(np.arange(4) / 25)
    write_preview(tmp_path / "preview.mp4", cup[1], motion, [np.full((240, 320, 3), (0, 200, 0), np.uint8)] * 4)
    *_, last = frames = list(Video(tmp_path / "preview.mp4"))
    assert len(frames) == 4
    assert last[:360, :480].mean((0, 1)) == pytest.approx(next(iter(cup[1].frames)).mean((0, 1)), abs=4)
    assert last[180, 720] == pytest.approx([0, 200, 0], abs=6)
    assert last[:360, 960:].std() > 15


@pytest.mark.slow
def test_memory_does_not_grow_with_the_episode(cup):
    def peak(repeats):
        short, rows = cup[1], np.tile(np.arange(24), repeats)
        frames, depths_m = list(short.frames) * repeats, list(short.depths_m) * repeats
        episode = replace(
            short,
            **{name: getattr(short, name)[rows] for name in ("camera_poses", "hands_m", "hand_confidence")},
            times_s=np.arange(len(rows)) / 5,
            frames=frames,
            depths_m=depths_m,
        )
        cameras = head_cameras(swaying(episode.times_s[::6]))
        tracemalloc.start()
        assert sum(1 for _ in scenes(episode, episode.times_s[::6], cameras, "none")) == 4 * repeats
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    peak(1)
    assert peak(8) < 1.2 * peak(2)


@pytest.mark.slow
def test_no_sleeve_or_finger_is_left_in_the_egodex_sample_and_the_cup_is(outside_data):
    episode = find_episodes(outside_data / "samples/egodex")[0].read()
    cameras = [Camera(pose, episode.intrinsics, episode.size).reduced(3) for pose in episode.camera_poses[::15]]
    cup_m = np.array([0.57, 0.0, 1.3])
    for view in scenes(episode, episode.times_s[::15], cameras, "none"):
        red, green, blue = view.rgb.transpose(2, 0, 1).astype(float)
        assert ((red > 130) & (red > 2 * green)).mean() < 0.001
        x, y = projected(view.camera.intrinsics, moved(np.linalg.inv(view.camera.pose), cup_m)).astype(int)
        assert ((red > 100) & (red > 1.7 * green) & (blue > 0.52 * green))[y:, x - 100 : x + 100].sum() < 10  # nails
        assert (blue > 0.55 * green)[y - 40 : y + 40, x - 40 : x + 40].sum() > 600
