"""`teleop demo`"""

import argparse
import json
import os
import secrets
import signal
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn

from teleop.errors import TeleopError
from teleop.nodes.portable import find_ros2
from teleop.paths import default_model
from teleop.robot.scenes import SEEDS
from teleop.sources.scripted import TASKS

_MOST_EPISODES = 1_000_000
_OPTION_FOR = {"scene": "--task", "attempts": "--episodes", "seed": "--seed", "results": "--json"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--duration", metavar="SECONDS", help="end by itself (default: run until Ctrl-C)")
    parser.add_argument("--video", metavar="FILE.mp4", help="save the robot beside its operator")
    parser.add_argument("--report", metavar="FILE.json", help="write the run report")
    parser.add_argument("--rig", choices=("full", "three"), help="the whole body, or head and wrists only")
    parser.add_argument("--model", metavar="FILE.onnx", help="the policy (default: the shipped one)")
    task = parser.add_argument_group("a task, by a scripted operator with head and wrists only")
    task.add_argument("--task", type=str.lower, choices=TASKS)
    task.add_argument("--episodes", type=int, metavar="N", help="how many layouts to try (default: 1)")
    task.add_argument("--seed", type=int, metavar="N", help="fixes the layouts (default: random)")
    task.add_argument("--save", metavar="DIR", help="keep each success as an episode in this folder")
    task.add_argument("--fast", action="store_true", help="only count the successes, with no ROS and no waiting")
    task.add_argument("--json", action="store_true", help="print the outcomes as JSON, and all else to stderr")
    parser.add_argument("more", nargs="*", metavar="NAME:=VALUE", help="other launch arguments")


def run(arguments: argparse.Namespace) -> int:
    return _run_task(arguments) if arguments.task else _run_clip(arguments)


def _run_clip(arguments: argparse.Namespace) -> NoReturn:
    for name in ("episodes", "seed", "save", "fast", "json"):
        if getattr(arguments, name) is not None and getattr(arguments, name) is not False:
            raise TeleopError(f"--{name} needs --task {' or --task '.join(TASKS)}.")
    command = _launch_command("demo", arguments, rig=arguments.rig)
    os.execv(command[0], command)


def _launch_command(name: str, arguments: argparse.Namespace, **given: str | None) -> list[str]:
    given |= {"duration": arguments.duration, "save_video": arguments.video}
    given |= {"report": arguments.report, "model": arguments.model}
    pairs = [f"{key}:={value}" for key, value in given.items() if value]
    return [find_ros2(), "launch", "teleop", f"{name}.launch.py", *pairs, *arguments.more]


def _run_task(arguments: argparse.Namespace) -> int:
    count = 1 if arguments.episodes is None else arguments.episodes
    seed = secrets.randbelow(SEEDS) if arguments.seed is None else arguments.seed
    if not (1 <= count <= _MOST_EPISODES and 0 <= seed < SEEDS):
        raise TeleopError(f"--episodes must be from 1 to {_MOST_EPISODES}, and --seed from 0 to {SEEDS - 1}.")
    if arguments.rig == "full":
        raise TeleopError("The scripted operator has only a head and wrists. Leave --rig out.")
    for word in arguments.more:  # it would win over the option, and the summary would name the wrong run
        if option := _OPTION_FOR.get(word.partition(":=")[0]):
            raise TeleopError(f"With --task, use {option} in place of {word}.")
    began_s = time.monotonic()
    status, results = (_without_ros if arguments.fast else _through_the_stack)(arguments, count, seed)
    if results is not None:
        results |= {"seed": seed, "wall_s": round(time.monotonic() - began_s, 1)}
        words = f"{results['successes']} of {results['episodes']} episodes succeeded."
        print(json.dumps(results, indent=2) if arguments.json else words)
    return status


def _through_the_stack(arguments: argparse.Namespace, count: int, seed: int) -> tuple[int, dict[str, Any] | None]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "results.json"
        given = {"scene": arguments.task, "attempts": str(count), "seed": str(seed), "results": str(path)}
        command = _launch_command("scripted", arguments, episodes=arguments.save, **given)
        launch = subprocess.Popen(command, stdout=sys.stderr if arguments.json else None)
        for number in (signal.SIGINT, signal.SIGTERM):  # the launch ends in order, and what was done is still told
            signal.signal(number, lambda *_: launch.send_signal(signal.SIGINT))
        return launch.wait(), json.loads(path.read_text()) if path.exists() else None


def _without_ros(arguments: argparse.Namespace, count: int, seed: int) -> tuple[int, dict[str, Any] | None]:
    from teleop.control.network import Network
    from teleop.evaluation.tasks import attempts
    from teleop.sources.scripted.attempt import tally

    if arguments.more or arguments.save or arguments.video or arguments.report or arguments.duration:
        raise TeleopError("--fast starts no launch, so it takes only --task, --episodes, --seed, --model and --json.")
    network, outcomes = Network(Path(arguments.model or default_model()).expanduser()), []
    for number, outcome in enumerate(islice(attempts(arguments.task, network, seed), count), 1):
        outcomes.append(outcome)
        print(f"Episode {number} of {count}: {outcome}.", file=sys.stderr if arguments.json else sys.stdout, flush=True)
    return 0, tally(arguments.task, outcomes)
