"""The errors of the paper's Table 4. Each is a mean over time, and over both wrists."""

import numpy as np

from teleop.egocentric import poses
from teleop.egocentric.controllers import Goal
from teleop.egocentric.record import CanonicalRecord
from teleop.egocentric.rollouts import Trace
from teleop.record import Array

_NOT_ARMS = slice(0, -14)


def motion_errors(record: CanonicalRecord) -> dict[str, float]:
    """The canonical motion against the person's, in the world. A wrist counts while its hand works, if any does."""
    misses = poses.difference(record.reference, poses.end_poses(poses.link_poses(record.qpos)))
    wrists = misses[:, poses.WRISTS]
    return _both("wrist", wrists[record.working] if record.working.any() else wrists) | _both(
        "torso", misses[:, poses.HEAD]
    )


def rollout_errors(goal: Goal, trace: Trace) -> dict[str, float]:
    """A controller's rollout against the canonical motion: in the world, and then each in its own pelvis's frame."""
    assert goal.qpos is not None
    wanted_m, found_m = (poses.locate(links[:, :1], links[..., :3]) for links in (goal.links, trace.links))
    from_pelvis_m = np.linalg.norm(wanted_m - found_m, axis=-1)
    wrists = [poses.link_names().index(link) for link in poses.END_LINKS[poses.WRISTS]]
    return (
        _both("wrist", poses.difference(goal.ends, trace.ends)[:, poses.WRISTS])
        | _both("camera", poses.difference(poses.camera_poses(goal.links), poses.camera_poses(trace.links)))
        | {
            "wrist_from_pelvis_error_m": float(from_pelvis_m[:, wrists].mean()),
            "body_from_pelvis_error_m": float(from_pelvis_m[:, 1:][:, _NOT_ARMS].mean()),
            "body_joint_rmse_rad": float(np.sqrt(np.mean((goal.qpos - trace.frame_qpos)[:, 7:][:, _NOT_ARMS] ** 2))),
        }
    )


def _both(name: str, misses: Array) -> dict[str, float]:
    shift_m, turn_rad = np.linalg.norm(misses.reshape(-1, 2, 3), axis=-1).mean(0).tolist()
    return {f"{name}_error_m": shift_m, f"{name}_error_rad": turn_rad}
