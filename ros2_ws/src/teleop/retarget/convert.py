"""Motion files to robot files: which name each result gets, and what it may replace."""

import hashlib
import os
import time
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from teleop.errors import TeleopError
from teleop.human.formats import ReadOptions, find_motion_files, read_clip
from teleop.retarget.files import SUFFIXES, VERSION_KEY, write_motion
from teleop.retarget.motion import retarget, warm_up

EXACT_M = 1e-6


@dataclass(frozen=True)
class Job:
    source: Path
    output: Path
    video: Path
    replaces_input: bool


@dataclass(frozen=True)
class Converted:
    frames: int
    solving_s: float
    palm_error_mm: float
    exact_share: float


def plan(paths: Sequence[Path], folder: Path, file_format: str) -> list[Job]:
    """A folder's tree is kept. Files that would share a name keep their extensions and the folders that differ."""
    names: dict[Path, Path] = {}
    for path in paths:
        for file in find_motion_files([path]):
            if not (path.is_dir() and _is_result(file)):
                names.setdefault(file.resolve(), (file.relative_to(path) if path.is_dir() else Path(file.name)))
    if not names:
        raise TeleopError("These folders hold only retargeted motions. Give the recordings of people.")
    sharing = defaultdict(list)
    for source, name in names.items():
        sharing[str(name.with_suffix("")).casefold()].append(source)
    inputs, jobs = {_identity(source) for source in names}, []
    for sources in sharing.values():
        common = os.path.commonpath([source.parent for source in sources])
        for source in sources:
            name = names[source]
            stem = folder / (name.with_suffix("") if len(sources) == 1 else name.parent / source.relative_to(common))
            output, video = Path(f"{stem}{SUFFIXES[file_format]}"), Path(f"{stem}.g1.mp4")
            replaces_input = any(_identity(path) in inputs for path in (output, video) if path.exists())
            jobs.append(Job(source, output, video, replaces_input))
    return jobs


def convert(job: Job, *, options: ReadOptions, file_format: str, video: bool, overwrite: bool) -> Converted:
    source_id = hashlib.sha256(os.fsencode(job.source)).hexdigest().encode()
    if job.replaces_input:
        raise TeleopError(f"its result would replace the input {job.output}. Choose another folder.")
    # Searching the bytes works for every format, and loads no pickle.
    if not overwrite and job.output.exists() and source_id not in job.output.read_bytes():
        raise TeleopError(f"{job.output} was not made from this file. Choose another folder, or pass --overwrite.")
    clip = read_clip(job.source, options)
    warm_up()
    start_s = time.thread_time()
    motion = retarget(clip)
    solving_s = time.thread_time() - start_s
    write_motion(motion, job.output, file_format, source_id)
    if video:
        from teleop.retarget.video import write_video  # FFmpeg is slow to load

        write_video(clip, motion, job.video)
    errors_m = motion.palm_error_m
    return Converted(motion.frames, solving_s, 1000 * float(errors_m.mean()), float((errors_m < EXACT_M).mean()))


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _is_result(file: Path) -> bool:
    if not file.name.endswith(tuple(SUFFIXES.values())):
        return False
    try:
        with zipfile.ZipFile(file) as archive:
            return f"{VERSION_KEY}.npy" in archive.namelist()
    except (zipfile.BadZipFile, OSError):
        return False
