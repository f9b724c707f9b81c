"""A video file, or a result of GVHMR's, as a clip."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from teleop.errors import TeleopError
from teleop.human.clip import Clip
from teleop.human.formats import READERS, ReadOptions, read_motion
from teleop.sources.video.footage import to_footage, watch
from teleop.sources.video.frames import read_frames
from teleop.sources.video.gvhmr import Gvhmr
from teleop.sources.video.overlay import Overlay

_PROGRESS_EVERY_S = 5.0


def read_video(
    path: Path,
    say: Callable[[str], None],
    gvhmr: Gvhmr | None = None,
    fps: float | None = None,
    overlay: Path | None = None,
) -> Clip:
    """`fps` is for a result file, which stores no rate. `overlay` is a video to draw MediaPipe's landmarks in."""
    is_video = path.suffix.lower() not in READERS
    if overlay and (gvhmr or not is_video):
        raise TeleopError("An overlay shows what MediaPipe saw in a video, so it does not go with GVHMR.")
    if not is_video:
        reading = read_motion(path, ReadOptions(fps=fps))
        for note in reading.notes:
            say(f"Note: {note}.")
        return reading.clip
    try:
        if not path.is_file():
            raise TeleopError("it is a folder, not a file." if path.is_dir() else "there is no such file.")
        if fps:
            raise TeleopError("a video has its own times. Leave fps out.")
        with closing(read_frames(path)) as frames:  # a bad file is refused before anything is installed or run
            if next(frames, None) is None:
                raise TeleopError("it holds no pictures.")
        return read_motion(gvhmr.run(path, say)).clip if gvhmr else _by_mediapipe(path, say, overlay)
    except TeleopError as error:
        raise TeleopError(f"{path}: {error}") from error


def _by_mediapipe(path: Path, say: Callable[[str], None], overlay: Path | None) -> Clip:
    looks, said_s = [], time.monotonic() - _PROGRESS_EVERY_S
    with ExitStack() as stack:
        drawing = stack.enter_context(closing(Overlay(overlay))) if overlay else None
        for look, picture in stack.enter_context(closing(watch(read_frames(path), say))):
            looks.append(look)
            if drawing:
                drawing.add(picture, *look[:2])
            if time.monotonic() - said_s > _PROGRESS_EVERY_S:
                said_s = time.monotonic()
                say(f"Finding the person in {path.name}: {look[0]:.0f} s done.")
    footage = to_footage(looks)
    say(f"Found {footage.clip.seconds:.1f} s of motion, from {footage.start_s:.1f} s on.")
    for note in footage.notes:
        say(note)
    return footage.clip
