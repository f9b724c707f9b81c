import json

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

from formats.performer import bvh_text
from teleop.cli.main import main
from teleop.errors import TeleopError
from teleop.human.formats import ReadOptions, find_motion_files, read_clip
from teleop.human.skeleton import JOINT, SEGMENT


def test_inspect_reports_and_draws(tmp_path, capsys):
    (path := tmp_path / "take.bvh").write_text(bvh_text(up="z"))
    assert main(["inspect", str(path), "--json", "--fps", "60", "--draw", str(tmp_path / "take.png")]) == 0
    summary = json.loads(capsys.readouterr().out)
    expected = {"format": "bvh", "frames": 40, "fps": 60, "seconds": 0.65, "up_axis": "z", "unit_m": 0.01}
    assert {key: summary[key] for key in expected} == expected
    assert summary["head_height_m"] == pytest.approx(1.58, abs=0.02)
    # Seen from the front, the orange left side is on the right of the picture.
    front = np.array(Image.open(tmp_path / "take.png"))[60:384, :260]
    left, right = (np.nonzero((front == colour).all(2))[1].mean() for colour in ((224, 138, 0), (138, 79, 208)))
    assert right < 130 < left


def test_a_bad_file_is_one_line(tmp_path, capsys):
    (path := tmp_path / "take.fbx").touch()
    assert main(["inspect", str(path)]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert str(path) in line and ".bvh" in line


def test_options_from_launch_arguments():
    assert ReadOptions.from_text({"fps": "60", "units": "", "up_axis": "z", "robot": "sim"}) == ReadOptions(60, "z")
    for texts, message in (({"fps": "fast"}, "a number"), ({"fps": "nan"}, "from 5"), ({"units": "yd"}, "cm, mm")):
        with pytest.raises(TeleopError, match=message):
            ReadOptions.from_text(texts)


def test_real_recordings_are_upright_and_the_right_way_round(outside_data):
    paths = find_motion_files([outside_data / "samples"])
    assert len(paths) >= 12
    for path in paths:
        clip = read_clip(path)
        assert 1.3 < clip.head_height_m < 1.75, path
        assert np.median(clip.positions_m[:, JOINT["head"], 2]) > 0.7 * clip.head_height_m, path
        if not clip.has_body:
            continue
        assert 0 < np.percentile(clip.positions_m[..., 2].min(1), 25) < 0.06, path  # a toe, or at most an ankle
        for segment, start, end, axis in (
            ("pelvis", "right_hip", "left_hip", (0, 1, 0)),
            ("chest", "right_shoulder", "left_shoulder", (0, 1, 0)),
            ("head", "spine3", "head", (0, 0, 1)),
            ("left_hand", "left_elbow", "left_wrist", (0, 1, 0)),
            ("right_hand", "right_elbow", "right_wrist", (0, -1, 0)),
            ("left_foot", "left_ankle", "left_toe", (1, 0, 0)),
            ("right_foot", "right_ankle", "right_knee", (0, 0, 1)),
        ):
            turn = Rotation.from_quat(clip.orientations_wxyz[:, SEGMENT[segment]], scalar_first=True)
            seen = turn.inv().apply(clip.positions_m[:, JOINT[end]] - clip.positions_m[:, JOINT[start]]).mean(0)
            assert seen @ axis > 0.6 * np.linalg.norm(seen), (path, segment)


def test_real_humanml3d_features_decode_to_their_joints(outside_data):
    folder = outside_data / "samples" / "text2motion"
    joints, features = (read_clip(folder / f"humanml3d_012314_{kind}.npy") for kind in ("joints", "vec263"))
    assert features.positions_m == pytest.approx(joints.positions_m, abs=1e-5)
