import json
import pickle
import shutil
from pathlib import Path

import av
import h5py
import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.spatial.transform import Rotation

from egocentric.people import left_hand_m
from egocentric.rendered import write_tables
from teleop.egocentric.episode import moved, projected
from teleop.egocentric.formats.conventions import CAMERA_AXES, convert
from teleop.egocentric.formats.finding import find_episodes
from teleop.egocentric.formats.settings import Settings
from teleop.errors import TeleopError

FRAMES, SIZE = 12, (32, 24)
TIMES_S = np.arange(FRAMES) / 30
STATED = {"version": 1, "instruction": "Stir.", "fx": 14, "fy": 14, "cx": 15.5, "cy": 11.5}
Y_UP = np.array([[0, -1, 0], [0, 0, 1], [-1, 0, 0]])


def four(matrix, shift=(0, 0, 0)):
    return np.block([[np.asarray(matrix, float), np.c_[list(shift)]], [np.eye(4)[3]]])


def person(pitch_rad=0.6, yaw_rad=0.3):
    cameras = [
        four(Rotation.from_euler("ZY", (0.2 * t, pitch_rad)).as_matrix() @ CAMERA_AXES["ros"], (0.1 * t, 0, 1.5))
        for t in TIMES_S
    ]
    hands_m = np.array([(left_hand_m() + np.array([0.3, 0.15, 1.1])) * (1, sign, 1) for sign in (1, -1)])
    world = four(Rotation.from_euler("z", yaw_rad).as_matrix(), (2, 1, 0))
    return world @ cameras, moved(world, hands_m + 0.1 * TIMES_S[:, None, None, None])


CAMERAS, HANDS_M = person()


def write_video(path, count=FRAMES):
    with av.open(str(path), "w") as video:
        stream = video.add_stream("h264", 30, width=SIZE[0], height=SIZE[1])
        for frame in range(count):
            picture = np.full((*SIZE[::-1], 3), 20 * frame, np.uint8)
            video.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        video.mux(stream.encode())


def state(folder, **changes):
    (folder / "episode.yaml").write_text(yaml.safe_dump(STATED | changes))


def write_depth(folder, per_m=1000, size=SIZE):
    shutil.rmtree(folder / "depth", ignore_errors=True)
    (folder / "depth").mkdir()
    for frame in range(FRAMES):
        Image.fromarray(np.full(size[::-1], 0.5 * per_m, np.uint16)).save(folder / f"depth/{frame}.png")


def edit(path, change):
    path.write_bytes(change(path.read_text()).encode())


def header(path, change):
    edit(path, lambda text: change(text.partition("\n")[0]) + "\n" + text.partition("\n")[2])


def read(path):
    (found,) = find_episodes(path)
    return found.read()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "stir/rgb").mkdir(parents=True)
    folder = tmp_path / "stir"
    for frame in range(FRAMES):
        Image.new("RGB", SIZE, (20 * frame,) * 3).save(folder / f"rgb/frame{frame}.png")
    state(folder), write_depth(folder), write_tables(folder, TIMES_S, CAMERAS, HANDS_M)
    return folder


def assert_same_person(cameras, hands_m, true_cameras=CAMERAS, true_hands_m=HANDS_M):
    """Up to a turn about the vertical."""
    world = cameras[0] @ np.linalg.inv(true_cameras[0])
    assert world[:3, 2] == pytest.approx([0, 0, 1], abs=1e-3)
    assert np.linalg.det(world) == pytest.approx(1, abs=1e-3)
    assert np.abs(world @ true_cameras - cameras).max() < 1e-3
    assert np.abs(moved(world, true_hands_m) - hands_m).max() < 1e-3


def as_video(folder):
    shutil.rmtree(folder / "rgb"), write_video(folder / "Video.MP4")


def as_arrays(folder):
    for name, values in (("camera", CAMERAS), ("hands", HANDS_M)):
        (folder / f"{name}.csv").unlink(), np.save(folder / f"{name}.npy", values)
    for path in list((folder / "depth").iterdir()):
        path.unlink(), np.save(path.with_suffix(".npy"), np.full((12, 16, 1), 0.5, np.float32))
    state(folder, fps=30)


def as_json(folder):
    (folder / "episode.yaml").unlink()
    stated = {"Instruction": "Stir.\n", "FX": 28, "FY": "28", "CX": 31.5, "CY": 23.5, "width": 64, "height": 48}
    (folder / "Episode.json").write_text(json.dumps(stated | {"operator": "A"}, indent="\t"), "utf-8-sig")


def from_a_spreadsheet(folder):
    for name in ("camera.csv", "hands.csv"):
        edit(
            folder / name,
            lambda t: "\ufeffTake 3\r\n" + t.upper().replace(",", ";").replace(".", ",").replace("\n", "\r\n\r\n"),
        )


def with_named_points(folder):
    joints = ["thumb_cmc", "thumb_mcp", "thumb_ip", "thumb_tip"]
    for finger in ("index_finger", "middle_finger", "ring_finger", "pinky"):
        joints += [f"{finger}_{joint}" for joint in ("mcp", "pip", "dip", "tip")]
    names = [f"{side}.{point}.{axis}" for side in "LR" for point in ("wrist", *joints) for axis in "xyz"]
    header(folder / "hands.csv", lambda _: ",".join(["timestamp", *names]))
    header(folder / "camera.csv", lambda _: "timestamp,tx,ty,tz,rot_w,rot_x,rot_y,rot_z")


def with_litter(folder):
    edit(folder / "camera.csv", lambda text: text + ",,,,,,,\n")
    (folder / "rgb/._frame0.png").write_text("x"), (folder / "rgb/Thumbs.db").write_text("x")


def named_by_time(folder):
    for frame in range(FRAMES):
        (folder / f"rgb/frame{frame}.png").rename(folder / f"rgb/{9 + frame / 8}.PNG")


def in_millimetres(folder):
    world = four(1000 * Y_UP)
    cameras = world @ CAMERAS @ four(np.diag([1, -1, -1]) / 1000)
    write_tables(folder, 1.7e12 + 1000 * TIMES_S, cameras, moved(world, HANDS_M))


def inverted(folder):
    write_tables(folder, TIMES_S, np.linalg.inv(CAMERAS), HANDS_M), state(folder, poses="world_to_camera")


def from_the_camera(folder):
    write_tables(folder, TIMES_S, CAMERAS, moved(np.linalg.inv(CAMERAS), HANDS_M)), state(folder, hands_frame="Camera")


def tilted(folder):
    world = np.linalg.inv(CAMERAS[0])
    write_tables(folder, TIMES_S, world @ CAMERAS, moved(world, HANDS_M)), state(folder, up=world[:3, 2].tolist())


def tenths_of_millimetres(folder):
    write_depth(folder, 10_000)


SAVINGS = (
    *(as_video, as_arrays, as_json, from_a_spreadsheet, with_named_points, with_litter, named_by_time),
    *(in_millimetres, inverted, from_the_camera, tilted, tenths_of_millimetres),
)


@pytest.mark.parametrize("save", SAVINGS)
def test_the_same_episode_however_it_is_saved(folder, save):
    save(folder)
    episode = pickle.loads(pickle.dumps(read(folder)))
    assert_same_person(episode.camera_poses, episode.hands_m)
    assert episode.instruction == "Stir."
    assert episode.times_s == pytest.approx(TIMES_S, abs=1e-4)
    assert episode.intrinsics == pytest.approx(np.array([[14, 0, 15.5], [0, 14, 11.5], [0, 0, 1]]))
    assert [frame.mean() for frame in episode.frames] == pytest.approx(20 * np.arange(FRAMES), abs=5)
    assert [depth_m.mean() for depth_m in episode.depths_m] == pytest.approx([0.5] * FRAMES)


@settings(max_examples=60)
@given(
    st.sampled_from(list(CAMERA_AXES)),
    st.sampled_from(Rotation.create_group("O").as_matrix().round().tolist()),
    st.sampled_from([1, 100, 1000, 39.37]),
    st.floats(0.05, 1.2),
    st.floats(-3, 3),
)
def test_units_and_axes_are_inferred(axes, turn, per_m, pitch_rad, yaw_rad):
    cameras, hands_m = person(pitch_rad, yaw_rad)
    world = four(per_m * np.array(turn) * np.linalg.det(CAMERA_AXES[axes]))
    saved = moved(world, hands_m)
    conversion = convert(world @ cameras @ four(CAMERA_AXES[axes].T / per_m), saved, Settings(**STATED))
    assert_same_person(conversion.camera_poses, moved(conversion.points_to_world, saved), cameras, hands_m)


def test_lost_hands_stay_lost(folder):
    hands_m = HANDS_M.copy()
    hands_m[2, 0], hands_m[3, 1] = np.nan, 0
    write_tables(folder, TIMES_S, CAMERAS, hands_m)
    edit(folder / "hands.csv", lambda text: "\n".join(np.delete(text.replace("nan", "").splitlines(), 7)))
    episode = read(folder)
    lost = [[2, 0], [3, 1], [6, 0], [6, 1]]
    assert np.argwhere(np.isnan(episode.hands_m).all((2, 3))).tolist() == lost
    assert np.argwhere(episode.hand_confidence.max(2) == 0).tolist() == lost


def test_one_hand_is_enough(folder):
    edit(folder / "hands.csv", lambda text: "\n".join(",".join(row.split(",")[:64]) for row in text.splitlines()))
    hands_m = read(folder).hands_m
    assert np.abs(hands_m[:, 0] - HANDS_M[:, 0]).max() < 1e-4
    assert np.isnan(hands_m[:, 1]).all()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: (f / "hands.csv").unlink(), "no hands.csv"),
        (lambda f: (f / "episode.yaml").unlink(), "no episode.yaml"),
        (lambda f: (f / "rgb/frame3.png").unlink(), "11 pictures for 12"),
        (lambda f: (f / "depth/3.png").unlink(), "11 depth maps for 12"),
        (lambda f: (f / "rgb/frame3.png").write_text("x"), "frame3.png cannot be read"),
        (lambda f: (shutil.rmtree(f / "rgb"), (f / "rgb.mp4").write_text("x")), "not a video"),
        (lambda f: Image.new("L", SIZE).save(f / "depth/0.png"), "16 bits"),
        (lambda f: write_depth(f, size=(32, 18)), "Register"),
        (lambda f: write_depth(f, 4000), "depth_units"),
        (lambda f: state(f, version=2), "newer"),
        (lambda f: state(f, instruction=" "), "instruction is empty"),
        (lambda f: state(f, unit="mm"), "Is it `units`"),
        (lambda f: state(f, units="mm"), "hand's size"),
        (lambda f: state(f, up="-z"), "upright"),
        (lambda f: state(f, cx=960, cy=540), "`width` and `height`"),
        (lambda f: state(f, distortion=[0.1, 0]), "Undistort"),
        (lambda f: (f / "episode.yaml").write_text("a: [1"), "episode.yaml"),
        (lambda f: (tilted(f), state(f)), "state `up`"),
        (lambda f: (as_arrays(f), state(f)), "frame rate"),
        (lambda f: header(f / "camera.csv", lambda line: line.replace("qw", "a")), "no column qw"),
        (lambda f: edit(f / "camera.csv", lambda text: text.replace("1.50000", "high", 1)), "line 2: z is 'high'"),
        (lambda f: write_tables(f, TIMES_S, CAMERAS, HANDS_M[:, ::-1]), "swapped"),
        (lambda f: write_tables(f, TIMES_S, CAMERAS, np.where(np.eye(21, 3, -20), np.nan, HANDS_M)), "for left_20"),
        (lambda f: write_tables(f, TIMES_S, CAMERAS, HANDS_M + 5), "within reach"),
        (lambda f: write_tables(f, TIMES_S, CAMERAS, HANDS_M * 0), "neither hand"),
        (lambda f: write_tables(f, TIMES_S[[0, 1, 3, 2, *range(4, FRAMES)]], CAMERAS, HANDS_M), "after frame 2"),
    ],
)
def test_a_bad_episode_is_refused_with_its_cause(folder, spoil, message):
    spoil(folder)
    with pytest.raises(TeleopError, match=message) as caught:
        list(read(folder).frames)
    assert "\n" not in str(caught.value)


def test_episodes_are_found_in_natural_order(folder, tmp_path):
    for name in ("b/take10", "b/take2", ".trash/take1"):
        shutil.copytree(folder, tmp_path / name)
    (tmp_path / "b/loop").symlink_to(tmp_path)
    (tmp_path / "b/3.hdf5").touch()
    found = find_episodes(tmp_path)
    assert [episode.name for episode in found] == ["b/3", "b/take2", "b/take10", "stir"]
    assert find_episodes(folder / "hands.csv")[0].path == folder
    with pytest.raises(TeleopError, match=r"no 3\.mp4"):
        found[0].read()
    with pytest.raises(TeleopError, match="no episodes"):
        find_episodes(folder / "rgb")


def test_a_file_and_a_folder_of_one_name_stay_apart(folder):
    for name in ("stir.hdf5", "other.hdf5"):
        folder.with_name(name).touch()
    assert [episode.name for episode in find_episodes(folder.parent)] == ["other", "stir", "stir.hdf5"]


def test_version_1_opens():
    episode = read(Path(__file__).parent / "version_1_episode")
    assert_same_person(episode.camera_poses, episode.hands_m, CAMERAS[:3], HANDS_M[:3])
    assert len(list(episode.frames)) == len(list(episode.depths_m)) == 3


def test_egodex_with_a_smaller_video_and_a_lost_hand(tmp_path):
    write_video(tmp_path / "0.mp4")
    fingers = ("Thumb", "IndexFinger", "MiddleFinger", "RingFinger", "LittleFinger")
    names = ["Hand", *(f + j for f in fingers for j in ("Knuckle", "IntermediateBase", "IntermediateTip", "Tip"))]
    with h5py.File(tmp_path / "0.hdf5", "w") as file:
        file["transforms/camera"], file["camera/intrinsic"] = (
            four(Y_UP) @ CAMERAS,
            [[56, 0, 64], [0, 56, 48], [0, 0, 1]],
        )
        for side, hand_m in zip(("left", "right"), HANDS_M.transpose(1, 2, 0, 3), strict=True):
            for name, track_m in zip(names, hand_m, strict=True):
                file[f"transforms/{side}{name}"] = [four(np.eye(3), Y_UP @ point_m) for point_m in track_m]
        file["confidences/leftHand"] = np.arange(FRAMES) != 4
        file.attrs.update(llm_description="Open it.", llm_description2="Close it.", which_llm_description=1)
    episode, hands_m = read(tmp_path), HANDS_M.copy()
    hands_m[4, 0] = np.nan
    assert episode.hands_m == pytest.approx(hands_m, nan_ok=True)
    assert episode.camera_poses == pytest.approx(CAMERAS)
    assert (episode.instruction, episode.intrinsics[0].tolist()) == ("Open it.", [14, 0, 15.5])


def test_the_egodex_sample(outside_data):
    episode = read(outside_data / "samples/egodex")
    assert episode.instruction.startswith("Remove the lid")
    # In frame 30 the right hand's knuckles are over the cup, which is at about (1170, 690).
    knuckle = projected(episode.intrinsics, moved(np.linalg.inv(episode.camera_poses[30]), episode.hands_m[30, 1, 5]))
    assert knuckle == pytest.approx([1170, 690], abs=90)
    inferred = convert(episode.camera_poses, episode.hands_m, Settings(**STATED))
    assert inferred.camera_poses == pytest.approx(episode.camera_poses)
