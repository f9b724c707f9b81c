"""Frames a second on one core, from a video's bytes to samples, and optionally the error against GVHMR's result.

python benchmarks/video.py [VIDEO [hmr4d_results.pt]]

Without a video it draws a figure whose motion is known, at two sizes, and gives the error against that.
"""

import math
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from teleop.human.formats import read_clip
from teleop.human.procedural import Reach, Squat, Stand, Turn, Walk, compose
from teleop.sources.video.estimator import Estimator
from teleop.sources.video.finder import Finder
from teleop.sources.video.footage import to_footage
from teleop.sources.video.frames import read_frames
from teleop.sources.video.live import RATE_HZ
from teleop.sources.video.pilot import Pilot

sys.path.remove(str(Path(__file__).resolve().parent))  # or this file would be `video`
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from video.figure import BLUE, Studio, save
from video.measures import Measures

TOUR = (
    Stand(1.5), Squat(0.35, 3), Reach("left", (0.45, 0.3, 1.45), 2), Turn(math.pi / 2), Walk(1), Turn(math.pi / 2),
    Walk(1),
)  # fmt: skip


def measure(name, path, truth=None):
    """Costs are processor time, so that a busy machine changes them little."""
    with Estimator(print) as estimator:
        worker, finder, pilot, looks = psutil.Process(estimator.process.pid), Finder(estimator), Pilot(), []
        worker_s, own_s, wall_s, due_s = sum(worker.cpu_times()[:2]), time.process_time(), time.monotonic(), 0.0
        for time_s, picture in read_frames(path):
            looks.append((time_s, *finder.find(time_s, picture)))
            pilot.see(*looks[-1], finder.person)
            while due_s < time_s:
                pilot.sample(due_s := due_s + 1 / RATE_HZ)
        worker_ms = 1e3 * (sum(worker.cpu_times()[:2]) - worker_s) / len(looks)
        own_ms, wall_s = 1e3 * (time.process_time() - own_s) / len(looks), time.monotonic() - wall_s
        print(
            f"{name}: {1e3 / (worker_ms + own_ms):.0f} frames a second ({len(looks) / wall_s:.0f} by the clock); "
            f"MediaPipe {worker_ms:.1f} ms and {worker.memory_info().rss >> 20} MB, the rest {own_ms:.1f} ms"
        )
    if truth:
        footage = to_footage(looks)
        ours = Measures(footage.clip)
        known = Measures(truth, (ours.times_s + footage.start_s) * truth.seconds / looks[-1][0])
        print("  mean errors:", ", ".join(f"{key} {value:.3f}" for key, value in ours.errors(known).items()))
        for label, each in (("found", ours), ("known", known)):
            print(
                f"  {label}: lowest hips {each.hips_m[0] - each.hips_m.min():.2f} m down, "
                f"turn {each.turn_deg[-1]:.0f}°, travel {abs(each.travel_m[-1]):.2f} m"
            )


if __name__ == "__main__":
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    if paths := list(map(Path, sys.argv[1:])):
        measure(paths[0].name, paths[0], read_clip(paths[1]) if paths[1:] else None)
        sys.exit()
    for size, actions in (((640, 480), TOUR), ((1920, 1080), TOUR[:2])):
        clip, studio = compose(actions, fps=30), Studio(*size)
        pictures = (studio.draw([(*pose, BLUE)]) for pose in zip(clip.positions_m, clip.orientations_wxyz, strict=True))
        with tempfile.TemporaryDirectory() as folder:
            path = save(Path(folder) / "figure.mp4", pictures, np.arange(clip.frames) / 30)
            measure("{} × {}".format(*size), path, clip)
