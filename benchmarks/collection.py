"""What recording episodes costs: the control loop with and without it, and memory over one long episode.

python benchmarks/collection.py loop [--turns 30] [--cameras head] [--scene box]
python benchmarks/collection.py memory DIR [--minutes 30]

Two stand-in ROS drivers publish 30 pictures a second each, of 640x480: one raw, which the relay compresses, and one
JPEG. `--cameras head` records the simulated camera in their place.
"""

import argparse
import contextlib
import json
import os
import re
import signal
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from std_msgs.msg import Float64MultiArray

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from episodes.collecting import CAMERAS, Drivers, Remote
from launching import Launch
from teleop.control import topics
from teleop.nodes.base import Polled, newest
from teleop.recording.episode_folder import list_episodes

SETTLE_S, TURN_S = 0.5, 2.0


@contextlib.contextmanager
def engaged(**arguments):
    with contextlib.redirect_stdout(sys.stderr), Launch("demo", **arguments) as run:
        run.reaches("engaged", 900)
        yield run


@contextlib.contextmanager
def recording(folder, cameras, **more):
    with (
        engaged(episodes=folder, task="Walk, turn, squat, reach and wave.", cameras=cameras, **more) as run,
        Drivers(run.domain, (640, 480), noise=True) as drivers,
    ):
        remote = Remote(run)
        remote.start()
        yield run, remote, drivers


def by_name(run):
    return {re.search(r"teleop\.nodes\.(?!run)(\w+)", " ".join(each.cmdline()))[1]: each for each in run.processes()}


class Arm:
    """A launch that is frozen but for its turns. A simulation does not mind."""

    def __init__(self, run):
        self._group, self._processes = run.process.pid, by_name(run)
        self._inbox = run.watcher.node.create_subscription(
            Float64MultiArray, topics.STATE.name, print, newest(500), raw=True, callback_group=Polled()
        )
        self._loop_ms, self._cores = [], []
        os.killpg(self._group, signal.SIGSTOP)

    def take_turn(self):
        os.killpg(self._group, signal.SIGCONT)
        time.sleep(SETTLE_S)
        self._timings_ms()
        before_s = self._used_s()
        time.sleep(TURN_S)
        self._loop_ms += self._timings_ms()
        self._cores.append((self._used_s() - before_s) / TURN_S)
        os.killpg(self._group, signal.SIGSTOP)

    def figures(self):
        cores = dict(zip((*self._processes, "whole machine"), np.mean(self._cores, 0).round(2).tolist(), strict=True))
        return {"p50_p90_p99_ms": np.percentile(self._loop_ms, (50, 90, 99)).round(2).tolist(), "cores": cores}

    def _timings_ms(self):
        """From each state to its command, as the bridge timed it."""
        messages = iter(lambda: self._inbox.handle.take_message(Float64MultiArray, True), None)
        states = [topics.STATE.unpack(message)[1] for message, _ in messages]
        return list({state.tick: 1000 * state.loop_s for state in states}.values())

    def _used_s(self):
        machine = psutil.cpu_times()
        own_s = [sum(process.cpu_times()[:2]) for process in self._processes.values()]
        return np.array([*own_s, machine.user + machine.nice + machine.system + machine.softirq])


def loop(arguments):
    """The two launches take short turns, so that a busy spell hits both."""
    scene = {"scene": arguments.scene} if arguments.scene else {}
    with engaged(**scene) as plain, tempfile.TemporaryDirectory() as folder:
        arms = {"without": Arm(plain)}
        with recording(folder, arguments.cameras, **scene) as (run, remote, drivers):
            arms["with"] = Arm(run)
            for _ in range(arguments.turns):
                for name, arm in arms.items():
                    drivers.head_on = drivers.wrist_on = name == "with"
                    arm.take_turn()
            os.killpg(run.process.pid, signal.SIGCONT)
            assert remote.call("episode/keep").success
        ((_, info),) = list_episodes(Path(folder)).episodes
    fps = {name: round(count / info.seconds, 1) for name, count in info.pictures.items()}
    return {name: arm.figures() for name, arm in arms.items()} | {"fps": fps}


def memory(arguments):
    with recording(arguments.folder, arguments.cameras) as (run, remote, _):
        for minute in range(1, arguments.minutes + 1):
            while remote.status.seconds < 60 * minute:
                assert remote.status.under_way, remote.status.message
                time.sleep(1)
            megabytes = {name: round(each.memory_info().rss / 1e6, 1) for name, each in by_name(run).items()}
            print(json.dumps({"minute": minute, "mb": megabytes}), file=sys.__stdout__, flush=True)
        started_s = time.monotonic()
        return {"message": remote.call("episode/keep").message, "keep_s": round(time.monotonic() - started_s, 2)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    verbs = parser.add_subparsers(required=True)
    timed, long = verbs.add_parser("loop"), verbs.add_parser("memory")
    timed.add_argument("--turns", type=int, default=30)
    timed.add_argument("--scene", help="of both launches")
    long.add_argument("folder", type=Path)
    long.add_argument("--minutes", type=int, default=30, help="of the robot's clock")
    for verb, function in ((timed, loop), (long, memory)):
        verb.add_argument("--cameras", default=CAMERAS)
        verb.set_defaults(run=function)
    chosen = parser.parse_args()
    print(json.dumps(chosen.run(chosen)))
