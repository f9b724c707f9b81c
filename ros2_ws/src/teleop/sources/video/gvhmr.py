"""Runs the user's own GVHMR on a video. Its licence and weights keep it out of this package."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import av

from teleop.errors import TeleopError
from teleop.paths import cache_dir
from teleop.record import Array
from teleop.sources.foreign import run_foreign
from teleop.sources.video.estimator import last_line
from teleop.sources.video.frames import FPS, read_frames

_SCRIPT = "tools/demo/demo.py"
_MOST_PIXELS = 1920 * 1080


@dataclass(frozen=True)
class Gvhmr:
    folder: Path  # its checkout
    python: str = ""  # of its environment; empty for the checkout's .venv, or conda's environment `gvhmr`
    still_camera: bool = False  # skips its visual odometry

    def run(self, video: Path, say: Callable[[str], None]) -> Path:
        """The result file, which is kept: the same video is not run twice."""
        command = [*self._interpreter(), _SCRIPT, *(["--static_cam"] if self.still_camera else [])]
        with video.open("rb") as file:
            name = hashlib.file_digest(file, "sha256").hexdigest()[:16] + ("-still" if self.still_camera else "")
        kept = cache_dir() / "gvhmr" / f"{name}.pt"
        if kept.is_file():
            return kept
        work, log = kept.with_name(f"{name}-{os.getpid()}"), kept.with_suffix(".log")
        work.mkdir(parents=True)
        try:
            write_steady(video, work / "input.mp4")  # a plain name: GVHMR puts it in a Hydra override
            say(f"Running GVHMR, which takes minutes. Its output is in {log}.")
            run_foreign([*command, f"--video={work / 'input.mp4'}", f"--output_root='{work}'"], self.folder, log)
            result = work / "input" / "hmr4d_results.pt"
            if not result.is_file():  # its exit status also covers the previews that it renders afterwards
                raise TeleopError(f"GVHMR gave no result: {last_line(log.read_text(errors='replace'))} See {log}.")
            return result.replace(kept)
        finally:
            shutil.rmtree(work)

    def _interpreter(self) -> list[str]:
        if not (self.folder / _SCRIPT).is_file():
            raise TeleopError(f"{self.folder} is not a checkout of GVHMR: it has no {_SCRIPT}.")
        if found := shutil.which(self.python or self.folder / ".venv" / "bin" / "python"):
            return [str(Path(found).absolute())]
        if not self.python and (conda := shutil.which(os.environ.get("CONDA_EXE", "conda"))):
            return [conda, "run", "--no-capture-output", "-n", "gvhmr", "python"]
        raise TeleopError("GVHMR's Python was not found. Name it with --gvhmr-python (gvhmr_python:= in a launch).")


def write_steady(video: Path, copy: Path) -> None:
    """GVHMR takes every video for 30 frames a second. The copy is also upright."""
    with av.open(str(copy), "w") as out:
        stream = out.add_stream("h264", FPS, {"crf": "17", "preset": "veryfast"})
        for count, picture in enumerate(_at_steady_rate(video)):
            if not count:
                stream.height, stream.width = picture.shape[:2]
            out.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        out.mux(stream.encode())


def _at_steady_rate(video: Path) -> Iterator[Array]:
    """The nearest picture to each tick."""
    count, last = 0, None
    for time_s, picture in read_frames(video, _MOST_PIXELS):
        while last and count / FPS < (last[0] + time_s) / 2:
            count += 1
            yield last[1]
        last = time_s, picture
    if last:
        yield last[1]
