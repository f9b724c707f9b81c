"""Stand-ins for Kimodo and HY-Motion: their command lines and files, with a procedural walk for every prompt."""

import sys

import numpy as np
from scipy.spatial.transform import Rotation

from teleop.human.formats.smpl import SEGMENT_JOINTS, T_POSE_AXES
from teleop.human.procedural import Stand, Walk, compose

_KIMODO = """
import argparse, json, os, shutil, sys, time
from pathlib import Path
parser = argparse.ArgumentParser()
parser.add_argument("prompt", nargs="?")
parser.add_argument("--input_folder")
parser.add_argument("--output")
arguments, here = parser.parse_args(), Path(__file__).parent
meta = json.loads(Path(arguments.input_folder, "meta.json").read_text())
(here / "heard").write_text(json.dumps([meta["text"], meta["duration"]]))
if (here / "broken").exists():
    sys.exit("torch.OutOfMemoryError: CUDA out of memory")
if (here / "slow").exists():
    (here / "pid").write_text(str(os.getpid()))
    time.sleep(600)
Path(arguments.output).parent.mkdir()
shutil.copy(here / "motion.npz", arguments.output + ".npz")
"""
_HY_MOTION = """
import argparse, json, shutil
from pathlib import Path
parser = argparse.ArgumentParser()
for name in ("model_path", "input_text_dir", "output_dir", "num_seeds"):
    parser.add_argument("--" + name, required=True)
for name in ("disable_rewrite", "disable_duration_est"):
    parser.add_argument("--" + name, action="store_true", required=True)
arguments = parser.parse_args()
assert Path(arguments.model_path, "latest.ckpt").exists()
(file,) = Path(arguments.input_text_dir).glob("*.txt")
(line,) = file.read_text("utf-8").splitlines()
text, frames, number = line.split("#")
Path("heard").write_text(json.dumps([text, int(frames) / 30]))
Path(arguments.output_dir).mkdir()
if Path("broken").exists():
    print(">>> Processing task failed, CUDA out of memory\\n>>> Batch processing completed!")
else:
    shutil.copy("motion.npz", f"{arguments.output_dir}/{int(number):08d}_000.npz")
"""


def install_kimodo(folder):
    """Returns its kimodo_gen. A file `broken` beside it makes it fail, and `slow` makes it hang."""
    clip = compose([Walk(0.75), Stand(0.1)], fps=30)
    y_up = np.array([[0, 1, 0], [0, 0, 1], [1, 0, 0]])
    turns = Rotation.from_quat(clip.orientations_wxyz.reshape(-1, 4), scalar_first=True).as_matrix()
    rotations = np.tile(np.eye(3), (clip.frames, 22, 1, 1))
    rotations[:, SEGMENT_JOINTS] = y_up @ turns.reshape(clip.frames, -1, 3, 3) @ T_POSE_AXES.swapaxes(-1, -2)
    np.savez(folder / "motion.npz", posed_joints=clip.positions_m @ y_up.T, global_rot_mats=rotations)
    program = folder / "kimodo_gen"
    program.write_text(f"#!{sys.executable} -S{_KIMODO}")
    program.chmod(0o755)
    return program


def install_hy_motion(folder):
    """Its performer stands in a T-pose."""
    (folder / "local_infer.py").write_text(_HY_MOTION)
    (weights := folder / "ckpts/tencent/HY-Motion-1.0-Lite").mkdir(parents=True)
    (weights / "latest.ckpt").touch()
    np.savez(
        folder / "motion.npz", poses=np.zeros((60, 156)), trans=np.tile([0, 1.15, 0], (60, 1)), Rh=np.zeros((60, 3))
    )
