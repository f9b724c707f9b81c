"""Robot motions as files: our own, mjlab's and GMR's."""

import os
import pickle
from pathlib import Path
from typing import IO, Any

import mujoco
import numpy as np

from teleop.record import Array
from teleop.retarget.arrays import compose, continuous, turn, undo, unit
from teleop.retarget.motion import RobotMotion
from teleop.robot import g1
from teleop.robot.mujoco_model import build_model

VERSION_KEY, VERSION = "teleop_motion_version", 1
SUFFIXES = {"teleop": ".g1.npz", "mjlab": ".mjlab.npz", "gmr": ".gmr.pkl"}
MJLAB_FPS = 50  # mjlab plays one row a control step, whatever the file's rate


def write_motion(motion: RobotMotion, path: Path, file_format: str = "teleop", source_id: bytes = b"") -> None:
    """The file appears whole or not at all."""
    fields = {"teleop": _own_fields, "mjlab": _mjlab_fields, "gmr": _gmr_fields}[file_format](motion)
    fields |= {VERSION_KEY: VERSION, "joint_names": list(g1.JOINT_NAMES), "source_id": source_id}
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            _write_fields(fields, file, as_pickle=file_format == "gmr")
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _write_fields(fields: dict[str, Any], file: IO[bytes], *, as_pickle: bool) -> None:
    if as_pickle:
        _PortablePickler(file, protocol=4).dump(fields)
    else:
        np.savez(file, **fields)


class _PortablePickler(pickle.Pickler):
    """NumPy 2 pickles arrays in a way that the NumPy 1 of many GMR and Isaac Gym setups cannot load."""

    def reducer_override(self, value: Any) -> Any:
        return (np.array, (value.tolist(), value.dtype.name)) if isinstance(value, np.ndarray) else NotImplemented


def _own_fields(motion: RobotMotion) -> dict[str, Any]:
    return dict(vars(motion))


def _gmr_fields(motion: RobotMotion) -> dict[str, Any]:
    names, positions_m, _ = _link_poses(motion.qpos)
    return {
        "fps": float(motion.fps),
        "root_pos": motion.qpos[:, :3],
        "root_rot": motion.qpos[:, [4, 5, 6, 3]],
        "dof_pos": motion.qpos[:, 7:],
        "local_body_pos": turn(undo(motion.qpos[:, None, 3:7]), positions_m - positions_m[:, :1]).astype(np.float32),
        "link_body_list": names,
    }


def _mjlab_fields(motion: RobotMotion) -> dict[str, Any]:
    rows = np.arange(int((motion.frames - 1) / motion.fps * MJLAB_FPS + 1e-6) + 1) * motion.fps / MJLAB_FPS
    qpos = np.column_stack([np.interp(rows, np.arange(motion.frames), column) for column in motion.qpos.T])
    qpos[:, 3:7] = unit(qpos[:, 3:7])
    names, positions_m, turns = _link_poses(qpos)
    turns = continuous(turns)
    arrays = {
        "joint_pos": qpos[:, 7:],
        "joint_vel": _rate(qpos[:, 7:]),
        "body_pos_w": positions_m,
        "body_quat_w": turns,
        "body_lin_vel_w": _rate(positions_m),
        "body_ang_vel_w": 2 * compose(_rate(turns), undo(turns))[..., 1:],
    }
    return {"fps": [MJLAB_FPS], "body_names": names} | {name: rows.astype(np.float32) for name, rows in arrays.items()}


def _rate(values: Array) -> Array:
    return np.gradient(values, axis=0) * MJLAB_FPS if len(values) > 1 else np.zeros_like(values)


def _link_poses(qpos: Array) -> tuple[list[str], Array, Array]:
    """The pelvis and each joint's link, which are the bodies of mjlab's G1 in its order."""
    model = build_model()
    data, links = mujoco.MjData(model), model.jnt_bodyid
    positions_m, turns = np.zeros((len(qpos), len(links), 3)), np.zeros((len(qpos), len(links), 4))
    for frame, row in enumerate(qpos):
        data.qpos = row
        mujoco.mj_kinematics(model, data)
        positions_m[frame], turns[frame] = data.xpos[links], data.xquat[links]
    return [model.body(link).name for link in links], positions_m, turns
