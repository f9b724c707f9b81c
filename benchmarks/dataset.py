"""Times `teleop export` against LeRobot's own writer on the same frames, and watches its memory.

python benchmarks/dataset.py [EPISODES] [--episodes 10] [--seconds 20] [--lerobot PYTHON] [--size 320x240]

Without EPISODES, it records synthetic ones: the head camera's view of the box scene, 640x480 at 30 frames a second.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

# LeRobot's default; its way for recording; and that with our codec and settings.
WAYS = ("default", "streaming", "streaming_h264")


def synthesise(folder, count, seconds):
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    from dataset_rig import record
    from teleop.robot import g1
    from teleop.robot.pictures import Renderer, jpeg
    from teleop.robot.scenes.scene import Scene

    renderer, views = Renderer(scene=Scene("box")), []
    for phase in np.linspace(0, 2 * np.pi, 200, endpoint=False):
        turn = 0.2 * np.sin(phase)
        pelvis = 0.3 * np.cos(phase), 0, g1.STANDING_PELVIS_HEIGHT_M, np.cos(turn), 0, 0, np.sin(turn)
        views.append(jpeg(renderer.render(np.r_[pelvis, g1.DEFAULT_POSE_RAD], "head")))
    renderer.close()
    for _ in range(count):
        record(folder, seconds, jpeg=lambda tick: views[tick % len(views)])


def measure(command):
    """With the memory of all its processes together, at most in each quarter of the run."""
    import psutil

    before, start_s, memory_mb = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter(), []
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        watched = psutil.Process(process.pid)
        while process.poll() is None:
            with suppress(psutil.Error):
                memory_mb.append(sum(each.memory_info().rss for each in (watched, *watched.children())) >> 20)
            time.sleep(0.1)
        if process.returncode:
            sys.exit(f"Failed: {' '.join(map(str, command))}")
        said = json.loads(process.stdout.read())
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return {
        "frames": said["frames"],
        "seconds": round(time.perf_counter() - start_s, 1),
        "processor_s": round(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, 1),
        "memory_mb": [int(quarter.max()) for quarter in np.array_split(memory_mb, 4)],
    } | {name: said[name] for name in ("writing_s", "writing_processor_s") if name in said}


def write_with_lerobot(ours, output, way):
    """Runs in LeRobot's environment. It is handed decoded frames, and only its writer's calls are timed."""
    import av
    import pyarrow.parquet as pq
    from lerobot.configs.video import RGBEncoderConfig
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    def pictures(key):
        for path in sorted(ours.glob(f"videos/{key}/*/*.mp4")):
            with av.open(str(path)) as video:
                yield from (frame.to_ndarray(format="rgb24") for frame in video.decode(video=0))

    def clocks():
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return np.array([time.perf_counter(), time.process_time() + children.ru_utime + children.ru_stime])

    info, rows = json.loads((ours / "meta/info.json").read_text()), pq.read_table(ours / "data").to_pandas()
    features = {key: each for key, each in info["features"].items() if each["names"]}
    features = {key: {**each, "shape": tuple(each["shape"]), "info": None} for key, each in features.items()}
    videos = {key: list(pictures(key)) for key, each in features.items() if each["dtype"] == "video"}
    options = {"streaming_encoding": True, "encoder_queue_maxsize": len(rows)}  # else it drops frames
    if way == "default":
        options = {"image_writer_threads": 4}
    elif way == "streaming_h264":
        options["rgb_encoder"] = RGBEncoderConfig("h264", crf=23, preset="superfast")
    start = clocks()
    dataset = LeRobotDataset.create("bench/bench", info["fps"], features, output, **options)
    for _, episode in rows.groupby("episode_index"):
        for index, state, action in episode[["index", "observation.state", "action"]].itertuples(index=False):
            seen = {key: frames[index] for key, frames in videos.items()}
            dataset.add_frame({"observation.state": state, "action": action, "task": "Lift.", **seen})
        dataset.save_episode()
    dataset.finalize()
    writing_s, processor_s = (clocks() - start).round(1)
    print(json.dumps({"frames": len(rows), "writing_s": writing_s, "writing_processor_s": processor_s}))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", nargs="?", type=Path, metavar="EPISODES")
    parser.add_argument("--episodes", type=int, default=10)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--size", default="320x240")
    parser.add_argument("--lerobot", metavar="PYTHON", help="one that has lerobot[dataset]; it holds every frame")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if not arguments.source:
            synthesise(folder / "episodes", arguments.episodes, arguments.seconds)
        export = ["-m", "teleop", "export", arguments.source or folder / "episodes", "-o", folder / "teleop"]
        commands = {"teleop": [sys.executable, *export, "--json", "--flagged", "--size", arguments.size]}
        for way in WAYS if arguments.lerobot else ():
            commands[way] = [arguments.lerobot, __file__, "--write", folder / "teleop", folder / way, way]
        for way, command in commands.items():
            figures = measure(command)
            figures["dataset_mb"] = round(sum(path.stat().st_size for path in (folder / way).rglob("*")) / 1e6, 1)
            print(way, json.dumps(figures), flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--write"]:
        write_with_lerobot(Path(sys.argv[2]), Path(sys.argv[3]), sys.argv[4])
    else:
        main()
