"""Our own clips: an .npz with `pos` and `quat`, as `Clip` holds them."""

import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from teleop.errors import TeleopError
from teleop.human.clip import Clip, standing_head_height_m
from teleop.human.formats.options import ReadOptions
from teleop.human.formats.reading import Reading, checked_frames, choose_fps
from teleop.human.skeleton import JOINTS, SEGMENTS
from teleop.record import Array

VERSION = 1  # version 0 has only `pos` and `quat`, at 30 Hz


def read(arrays: Mapping[str, Array], options: ReadOptions) -> Reading:
    if (version := int(arrays.get("teleop_clip_version", 0))) > VERSION:
        raise TeleopError(f"it is a clip of version {version}, and this release reads up to {VERSION}. Update teleop.")
    positions_m = checked_frames(arrays["pos"], "pos", len(JOINTS), 3)
    orientations = checked_frames(arrays["quat"], "quat", len(SEGMENTS), 4)
    norms = np.sqrt(np.einsum("fsk,fsk->fs", orientations, orientations))[..., None]
    if len(orientations) != len(positions_m) or np.abs(norms - 1).max() > 0.1:
        raise TeleopError("`quat` must hold unit quaternions for each frame of `pos`.")
    head_height_m = options.head_height_m or float(arrays.get("head_height_m", 0))
    head_height_m = head_height_m or standing_head_height_m(positions_m)
    if not 0.3 < head_height_m < 3:
        raise TeleopError(f"its head is {head_height_m:.3g} m high. A clip's positions are in metres.")
    fps = choose_fps(float(arrays.get("fps", 30)), options)
    clip = Clip(positions_m, orientations / norms, fps, head_height_m, bool(arrays.get("has_body", True)))
    return Reading(clip, "teleop", "z", 1.0)


def write_clip(clip: Clip, path: Path) -> None:
    """The file appears whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            np.savez(
                file,
                teleop_clip_version=VERSION,
                pos=clip.positions_m.astype(np.float32),
                quat=clip.orientations_wxyz.astype(np.float32),
                fps=clip.fps,
                head_height_m=clip.head_height_m,
                has_body=clip.has_body,
                joint_names=JOINTS,
                segment_names=SEGMENTS,
            )
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
