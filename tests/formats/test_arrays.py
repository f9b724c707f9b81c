import io
import os
import pickle
import sys
import types
import zipfile
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from formats.performer import FILE_FROM_WORLD, errors, local_rotations, motion
from teleop.errors import TeleopError
from teleop.human.formats import ReadOptions, find_motion_files, read_clip, read_motion, write_clip
from teleop.human.formats.generated import KIMODO_JOINTS
from teleop.human.formats.reading import MAX_BYTES
from teleop.human.skeleton import JOINT

Y_UP = FILE_FROM_WORLD["y"]
POSITIONS, ROTATIONS = motion()


def smpl(up, width=156):
    """Axis-angle poses and translations; SMPL's own axes are y up whatever the world's are."""
    local = Y_UP @ local_rotations() @ Y_UP.T
    local[:, 0] = FILE_FROM_WORLD[up] @ Y_UP.T @ local[:, 0]
    poses = Rotation.from_matrix(local.reshape(-1, 3, 3)).as_rotvec().reshape(len(local), -1)
    return np.pad(poses, ((0, 0), (0, width - 66))), POSITIONS[:, 0] @ FILE_FROM_WORLD[up].T


def torch_file(path, content):
    """As torch.save lays it out, without torch."""
    torch, utils, storages = types.ModuleType("torch"), types.ModuleType("torch._utils"), []
    torch.FloatStorage = type("FloatStorage", (), {"__module__": "torch"})
    utils._rebuild_tensor_v2 = type("_rebuild_tensor_v2", (), {"__module__": "torch._utils"})

    class Pickler(pickle.Pickler):
        def persistent_id(self, value):
            if isinstance(value, memoryview):
                storages.append(value)
                return "storage", torch.FloatStorage, str(len(storages) - 1), "cuda:0", len(value) // 4
            return None

        def reducer_override(self, value):
            if not isinstance(value, np.ndarray):
                return NotImplemented
            data = memoryview(bytes(8) + value.astype("f4").tobytes("F"))  # a strided view, at an offset
            return utils._rebuild_tensor_v2, (data, 2, value.shape, (1, len(value)), False, {})

    with mock.patch.dict(sys.modules, {"torch": torch, "torch._utils": utils}):
        Pickler(index := io.BytesIO(), protocol=2).dump(content)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("results/data.pkl", index.getvalue())
        for key, data in enumerate(storages):
            archive.writestr(f"results/data/{key}", bytes(data))
    return path


def gvhmr_file(path, rise_m=0.0):
    poses, trans = smpl("y", 66)
    trans[:, 1] += rise_m
    return torch_file(
        path, {"smpl_params_global": {"global_orient": poses[:, :3], "body_pose": poses[:, 3:], "transl": trans}}
    )


def saved(path, content):
    np.savez(path, **content) if path.suffix == ".npz" else np.save(path, content)
    return path


def assert_stands_as_the_motion(clip):
    assert errors(clip)[1].max() < 0.1
    assert clip.positions_m[0, JOINT["head"], 2] == pytest.approx(clip.head_height_m, abs=0.03)
    assert clip.positions_m[0, JOINT["left_toe"], 2] == pytest.approx(0.015, abs=0.015)


@pytest.mark.parametrize(
    ("up", "width", "extra", "expected"),
    [
        ("z", 156, {"mocap_framerate": 120.0}, ("amass-smplh", 120)),
        ("z", 165, {"mocap_frame_rate": 60, "markers_latent": np.array({"pickled": 1})}, ("amass-smplx", 60)),
        ("y", 156, {"Rh": np.zeros((40, 3)), "gender": ["neutral"]}, ("hy-motion", 30)),
        ("y", 72, {"fps": 25}, ("amass-smplh", 25)),
    ],
)
def test_smpl_families(tmp_path, up, width, extra, expected):
    poses, trans = smpl(up, width)
    trans += np.array((0, 0.22, 0)) * (up == "y")
    reading = read_motion(saved(tmp_path / "a.npz", {"poses": poses, "trans": trans, **extra}))
    assert (reading.format, reading.clip.fps, reading.up_axis) == (*expected, up)
    assert_stands_as_the_motion(reading.clip)


def test_amass_without_a_rate_asks_for_one(tmp_path):
    path = saved(tmp_path / "a.npz", dict(zip(("poses", "trans"), smpl("z"), strict=True)))
    with pytest.raises(TeleopError, match="--fps"):
        read_clip(path)
    assert read_clip(path, ReadOptions(fps=100)).fps == 100


def test_a_tall_performers_planted_foot_does_not_slide(tmp_path):
    """The body rocks over one ankle, so the pelvis travels in proportion to the leg."""
    poses = np.zeros((60, 156))
    poses[:, 0] = 0.3 * np.sin(np.linspace(0, 4 * np.pi, 60))
    trans = Rotation.from_rotvec(poses[:, :3]).apply(1.1 * np.array((0, 0.865, 0.05)))
    clip = read_clip(saved(tmp_path / "a.npz", {"poses": poses, "trans": trans}))
    assert np.ptp(clip.positions_m[:, JOINT["left_ankle"], :2], axis=0).max() < 0.015


def test_gvhmr_needs_no_torch(tmp_path):
    reading = read_motion(gvhmr_file(tmp_path / "hmr4d_results.pt"))
    assert (reading.format, reading.clip.fps) == ("gvhmr", 30)
    assert_stands_as_the_motion(reading.clip)


def test_gvhmr_drift_is_removed_and_jumps_are_kept(tmp_path):
    times_s = np.arange(300) / 30
    jump_m = np.clip(0.3 - 4.9 * (times_s - 5) ** 2, 0, None)
    trans = np.outer(0.02 * times_s + jump_m, (0, 1, 0))
    world = {"world_global_orient": np.zeros((300, 3)), "world_body_pose": np.zeros((300, 63)), "world_transl": trans}
    clip = read_clip(saved(tmp_path / "a.npz", world))
    assert clip.positions_m[:, JOINT["left_toe"], 2] == pytest.approx(0.015 + jump_m, abs=0.02)


@pytest.mark.parametrize("count", KIMODO_JOINTS)
def test_kimodo(tmp_path, count):
    positions, rotations = np.zeros((40, count, 3)), np.zeros((40, count, 3, 3))
    positions[:, KIMODO_JOINTS[count]], rotations[:, KIMODO_JOINTS[count]] = (
        POSITIONS @ Y_UP.T,
        Y_UP @ ROTATIONS @ Y_UP.T,
    )
    clip = read_clip(saved(tmp_path / "a.npz", {"posed_joints": positions, "global_rot_mats": rotations}))
    assert errors(clip)[0] < 1e-6
    assert_stands_as_the_motion(clip)


@pytest.mark.parametrize(
    "layout",
    [
        lambda joints: joints,
        lambda joints: joints[None].astype("f4"),
        lambda joints: {
            "motion": np.pad(joints, ((0, 9), (0, 0), (0, 0))).transpose(1, 2, 0)[None],
            "text": ["a"],
            "lengths": np.array([40]),
        },
    ],
    ids=["dataset", "batch of one", "MDM"],
)
def test_humanml3d_joints(tmp_path, layout):
    body = read_clip(saved(tmp_path / "a.npz", dict(zip(("poses", "trans"), smpl("y"), strict=True))))
    clip = read_clip(saved(tmp_path / "a.npy", layout(body.positions_m @ Y_UP.T)))
    assert clip.fps == 20
    assert clip.positions_m == pytest.approx(body.positions_m, abs=1e-4)
    # The head's and the wrists' own turns, of up to 25°, leave no trace in positions.
    assert (errors(clip)[1] < (2, 2, 30, 30, 30, 5, 5)).all(), errors(clip)[1]


def test_humanml3d_features(tmp_path):
    """The root turns and travels; the features hold everything as the root sees it."""
    joints = (POSITIONS - POSITIONS[:, :1] * (1, 1, 0)) @ Y_UP.T
    yaw = Rotation.from_rotvec(np.outer(np.arange(40) * 0.05, (0, 1, 0)))
    root = np.outer(np.arange(40), (0.01, 0, 0.02))
    features = np.zeros((40, 263))
    features[:, 0], features[:, 3], features[:, 4:67] = -0.025, joints[:, 0, 1], joints[:, 1:].reshape(40, -1)
    features[:-1, 1:3] = yaw[1:].inv().apply(np.diff(root, axis=0))[:, ::2]
    expected = (joints @ yaw.as_matrix().swapaxes(1, 2) + root[:, None]) @ Y_UP
    assert read_clip(saved(tmp_path / "a.npy", features)).positions_m == pytest.approx(expected, abs=1e-6)


def test_our_clips_come_back_as_written(tmp_path):
    clip = read_clip(saved(tmp_path / "a.npy", POSITIONS @ Y_UP.T))
    write_clip(clip, path := tmp_path / "new" / "clip.npz")
    again = read_clip(path)
    assert (again.fps, again.head_height_m, again.has_body) == (20, clip.head_height_m, True)
    assert again.positions_m == pytest.approx(clip.positions_m, abs=1e-6)
    assert again.orientations_wxyz == pytest.approx(clip.orientations_wxyz, abs=1e-6)
    with mock.patch("numpy.savez", side_effect=OSError("disk full")), pytest.raises(OSError):
        write_clip(clip, path)
    assert list(path.parent.iterdir()) == [path] and read_clip(path).frames == 40


def test_clips_of_version_0_are_at_30_hz(tmp_path):
    assert read_clip(saved(tmp_path / "a.npz", {"pos": POSITIONS, "quat": np.tile([1, 0, 0, 0], (40, 7, 1))})).fps == 30


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.npz", {"pos": POSITIONS, "quat": POSITIONS, "teleop_clip_version": 99}, "version 99"),
        ("a.npz", {"betas": np.zeros(16)}, r"\['betas'\] are no motion"),
        ("a.npz", {"poses": np.full((5, 156), np.nan), "trans": np.zeros((5, 3))}, "NaN"),
        ("a.npz", {"poses": np.zeros((5, 156)), "trans": np.zeros((4, 3))}, "4 translations"),
        ("a.npz", {"posed_joints": np.zeros((5, 34, 3))}, "G1 robot"),
        ("a.npy", np.zeros((3, 40, 22, 3)), "batch of 3"),
        ("a.npy", np.random.default_rng(0).normal(size=(40, 263)), "normalised"),
        ("a.npy", np.zeros((40, 17, 3)), "22 × 3"),
    ],
)
def test_bad_arrays_name_the_cause(tmp_path, name, content, message):
    with pytest.raises(TeleopError, match=message):
        read_clip(saved(tmp_path / name, content))


@pytest.mark.parametrize("suffix", [".pt", ".npy", ".npz"])
def test_code_in_a_pickle_is_never_run(tmp_path, suffix):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    content = {"motion": MakesFolder()}
    with pytest.raises(TeleopError):
        read_clip((torch_file if suffix == ".pt" else saved)(tmp_path / f"a{suffix}", content))
    assert not (tmp_path / "ran").exists()


def test_oversized_files_are_refused_unread(tmp_path):
    with (path := tmp_path / "long.bvh").open("wb") as file:
        file.truncate(MAX_BYTES + 2**20)
    with pytest.raises(TeleopError, match="513 MiB; the limit is 512"):
        read_clip(path)
    with zipfile.ZipFile(path := tmp_path / "bomb.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("poses.npy", bytes(100))
        archive.infolist()[0].file_size = 2**30
    with pytest.raises(TeleopError, match="unpacked, it is 1024 MiB"):
        read_clip(path)


@pytest.fixture(scope="module")
def small_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    mdm = {"motion": (POSITIONS @ Y_UP.T)[:2].transpose(1, 2, 0)[None]}
    amass = {"poses": np.zeros((2, 66)), "trans": np.zeros((2, 3)), "fps": 30}
    return gvhmr_file(folder / "a.pt"), saved(folder / "a.npy", mdm), saved(folder / "a.npz", amass)


@settings(max_examples=150)
@given(which=st.integers(0, 2), at=st.integers(0, 500), byte=st.integers(0, 255), cut=st.booleans())
def test_damage_gives_an_error_or_a_finite_clip(small_files, which, at, byte, cut):
    data, path = small_files[which].read_bytes(), small_files[which].with_stem("damaged")
    path.write_bytes(data[: 3 * at] if cut else data[:at] + bytes([byte]) + data[at + 1 :])
    try:
        assert np.isfinite(read_clip(path).positions_m).all()
    except TeleopError as error:
        assert "\n" not in str(error)


def test_folders_are_searched_in_order(tmp_path):
    for name in ("b/WALK.BVH", "a.npz", "notes.txt", "b/._WALK.BVH", ".cache/c.npz"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert find_motion_files([tmp_path, tmp_path / "a.npz"]) == [tmp_path / "a.npz", tmp_path / "b/WALK.BVH"]
    with pytest.raises(TeleopError, match="no such file"):
        find_motion_files([tmp_path / "missing"])
