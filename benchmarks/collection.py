"""What recording episodes costs: the control loop with and without it, and memory over one long episode.

python benchmarks/collection.py loop [--rounds 3] [--seconds 20] [--robot sim]
python benchmarks/collection.py memory DIR [--minutes 30]
python benchmarks/collection.py recorder DIR EPISODE [--minutes 30]

Two stand-in ROS drivers publish 30 pictures a second each: one raw, which the relay compresses, and one JPEG.
`recorder` is `memory` for a busy computer: the episodes node alone, fed a short EPISODE over and over.
"""

import argparse
import contextlib
import itertools
import json
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import rclpy
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import Float64MultiArray, String

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from episodes.collecting import CAMERAS, Drivers, Remote
from launching import Launch
from teleop.control import topics
from teleop.control.episodes import EPISODE_REQUEST
from teleop.control.modes import Mode
from teleop.human.sample import Sample
from teleop.nodes.base import Polled, newest
from teleop.nodes.isolation import claim_domain
from teleop.paths import default_model
from teleop.realtime import ticks
from teleop.recording.description import CONTROL_TOPICS
from teleop.recording.episode_folder import list_episodes
from teleop.recording.episode_reader import Episode
from teleop.recording.pictures import picture_message


@contextlib.contextmanager
def engaged(robot, **arguments):
    with contextlib.redirect_stdout(sys.stderr):
        if robot == "sim":
            with Launch("demo", **arguments) as run:
                run.reaches("engaged", 900)
                yield run
        else:
            from unitree_rig import Rehearsal

            with Rehearsal(**arguments) as rehearsal:
                yield rehearsal.engage().run


def loop_times_ms(run, seconds):
    """From each state to its command, as the bridge timed it."""
    inbox = run.watcher.node.create_subscription(
        Float64MultiArray, topics.STATE.name, print, newest(60 * seconds), raw=True, callback_group=Polled()
    )
    time.sleep(seconds)
    messages = iter(lambda: inbox.handle.take_message(Float64MultiArray, True), None)
    states = [topics.STATE.unpack(message)[1] for message, _ in messages]
    return list({state.tick: 1000 * state.loop_s for state in states}.values())


def cpu_s(run):
    names = ("episodes", "relay", "camera_listener")
    found = {name: [p for p in run.processes() if f"teleop.nodes.{name}" in " ".join(p.cmdline())] for name in names}
    return {name: sum(sum(process.cpu_times()[:2]) for process in each) for name, each in found.items()}


def loop(arguments):
    """The drivers run in both arms, and the arms take turns, so that a busy spell hits both."""
    times_ms, cores, episodes = {"without": [], "with": []}, [], []
    for _ in range(arguments.rounds):
        with engaged(arguments.robot) as run, Drivers(run.domain, (640, 480), noise=True):
            time.sleep(2)
            times_ms["without"].append(loop_times_ms(run, arguments.seconds))
        with (
            tempfile.TemporaryDirectory() as folder,
            engaged(arguments.robot, episodes=folder, cameras=CAMERAS) as run,
            Drivers(run.domain, (640, 480), noise=True),
        ):
            remote = Remote(run)
            remote.start()
            before = cpu_s(run)
            times_ms["with"].append(loop_times_ms(run, arguments.seconds))
            cores.append(
                {name: round((used - before[name]) / arguments.seconds, 3) for name, used in cpu_s(run).items()}
            )
            remote.call("episode/keep")
            ((path, info),) = list_episodes(Path(folder)).episodes
            megabytes = sum(file.stat().st_size for file in path.iterdir()) / 1e6
            rates = {name: round(count / info.seconds, 1) for name, count in info.pictures.items()}
            episodes.append({"fps": rates, "mb_a_second": round(megabytes / info.seconds, 2), "flags": info.flags})
    figures = {
        arm: {
            "p50_p99_ms": np.percentile(np.concatenate(rounds), (50, 99)).round(2).tolist(),
            "p99_ms_by_round": [round(np.percentile(each, 99), 2) for each in rounds],
        }
        for arm, rounds in times_ms.items()
    }
    added_ms = round(figures["with"]["p50_p99_ms"][1] - figures["without"]["p50_p99_ms"][1], 2)
    return figures | {"added_p99_ms": added_ms, "cores": cores, "episodes": episodes}


def memory(arguments):
    task = "Walk, turn, squat, reach and wave."
    with engaged("sim", episodes=arguments.folder, task=task, cameras=CAMERAS) as run, Drivers(run.domain, fps=15):
        remote, rows = Remote(run), []
        remote.start()
        while remote.status.seconds < 60 * arguments.minutes and len(rows) < arguments.most_minutes:
            time.sleep(60)
            assert remote.status.under_way, remote.status.message
            node_mb = round(run.node("episodes").memory_info().rss / 1e6, 1)
            whole_mb = round(sum(process.memory_info().rss for process in run.processes()) / 1e6)
            rows.append((remote.status.seconds, node_mb, whole_mb))
            print(*rows[-1], flush=True)
        started_s = time.monotonic()
        message = remote.call("episode/keep").message
        keep_s = round(time.monotonic() - started_s, 2)
    return {"each_minute_robot_s_node_mb_launch_mb": rows, "keep_s": keep_s, "message": message}


def feed(node, episode, speed):
    """Publishes the episode without end, with a picture every third tick, and yields the count of ticks."""
    outlets = [node.create_publisher(Float64MultiArray, topic.name, newest()) for topic in CONTROL_TOPICS]
    cameras = [
        (node.create_publisher(CompressedImage, topics.camera(name), 1), itertools.cycle(pictures))
        for name, pictures in episode.pictures.items()
    ]
    for count, (now_s, tick) in enumerate(zip(ticks(0.02 / speed), itertools.cycle(episode.ticks()))):
        _, state, descriptor, command, _ = tick
        state.time_s, state.tick, command.tick, command.mode = 0.02 * count, count, count, Mode.ENGAGED
        descriptor.capture_s = command.capture_s = now_s
        for outlet, topic, record in zip(outlets, CONTROL_TOPICS, (Sample(), descriptor, state, command), strict=True):
            outlet.publish(topic.pack(topics.Envelope(1, 1, time.monotonic()), record))
        for outlet, pictures in cameras if count % 3 == 0 else ():
            outlet.publish(picture_message(next(pictures), time.monotonic()))
        yield count


def recorder(arguments):
    os.environ.setdefault("ROS_DOMAIN_ID", "17")
    episode, (domain, claim), rows = Episode(arguments.episode), claim_domain(), []
    settings = {"run_key": 1.0, "episodes": arguments.folder, "model": default_model(), "task": "Loop.", "robot": "sim"}
    settings |= {"cameras": repr(" ".join(episode.pictures)), "scene": "''", "operator": "''", "hands": "none"}
    command = [sys.executable, "-m", "teleop.nodes.run", "teleop.nodes.episodes:EpisodesNode", "--ros-args"]
    command += [word for name, value in settings.items() for word in ("-p", f"{name}:={value}")]
    process = psutil.Popen(command, env=os.environ | {"ROS_DOMAIN_ID": str(domain)}, stdout=sys.stderr)
    rclpy.init(args=[], domain_id=domain)
    with claim:
        node = rclpy.create_node("feed")
        requests = node.create_publisher(String, EPISODE_REQUEST, 10)
        while not requests.get_subscription_count():
            time.sleep(0.5)
        for count in itertools.islice(feed(node, episode, arguments.speed), 3000 * arguments.minutes + 201):
            if count == 150:
                requests.publish(String(data="start"))
            if count % 3000 == 200:
                rows.append((round(process.memory_info().rss / 1e6, 1), round(sum(process.cpu_times()[:2]), 1)))
                print(*rows[-1], file=sys.stderr, flush=True)
        requests.publish(String(data="keep"))
        time.sleep(5)
    process.terminate()
    process.wait()
    return {"each_minute_node_mb_cpu_s": rows}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    verbs = parser.add_subparsers(required=True)
    verb = verbs.add_parser("loop")
    verb.add_argument("--rounds", type=int, default=3)
    verb.add_argument("--seconds", type=int, default=20)
    verb.add_argument("--robot", choices=("sim", "hil"), default="sim")
    verb.set_defaults(run=loop)
    verb = verbs.add_parser("memory")
    verb.add_argument("folder", type=Path)
    verb.add_argument("--minutes", type=int, default=30, help="of the robot's clock")
    verb.add_argument("--most-minutes", type=int, default=600, help="of the wall's, for a slow simulation")
    verb.set_defaults(run=memory)
    verb = verbs.add_parser("recorder")
    verb.add_argument("folder", type=Path)
    verb.add_argument("episode", type=Path)
    verb.add_argument("--minutes", type=int, default=30)
    verb.add_argument("--speed", type=float, default=1, help="the robot's clock over the wall's")
    verb.set_defaults(run=recorder)
    chosen = parser.parse_args()
    print(json.dumps(chosen.run(chosen)))
