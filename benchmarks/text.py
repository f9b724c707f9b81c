"""The built-in composer's score on tests/text/prompts.txt, and how long a prompt takes: `python benchmarks/text.py`."""

import os
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np

from teleop.errors import TeleopError
from teleop.sources.text.built_in import BuiltIn

TESTS = Path(__file__).parents[1] / "tests"
PROMPTS = {"short": "wave", "usual": "walk forward two metres, turn left, squat, then wave", "long": "walk 70 m"}


def score() -> None:
    counts = Counter[str]()
    for line in (TESTS / "text" / "prompts.txt").read_text("utf-8").splitlines()[1:]:
        prompt, wanted = line.split(" | ")
        try:
            plan = BuiltIn().generate(prompt).words
        except TeleopError:
            plan = "-"
        verdict = "refused" if plan == "-" else "right" if plan == wanted else "wrong"
        counts[verdict] += 1
        if verdict != "right":
            print(f"{verdict}: {prompt} -> {plan}")
    print(", ".join(f"{count} {verdict}" for verdict, count in counts.most_common()))


def time_making() -> None:
    from teleop.control.network import Network
    from teleop.evaluation.feasibility import check_clip
    from teleop.paths import default_model
    from teleop.robot.simulation import Simulation

    network, simulation = Network(default_model()), Simulation()
    for name, prompt in PROMPTS.items():
        times_s = []
        for _ in range(3):
            began_s = time.process_time()
            clip = BuiltIn().generate(prompt).clip
            made_s = time.process_time()
            check_clip(clip, network, simulation=simulation)
            times_s.append((made_s - began_s, time.process_time() - made_s))
        make_ms, check_ms = 1000 * np.min(times_s, axis=0)
        print(f"{name} ({clip.seconds:.0f} s of motion): composed in {make_ms:.0f} ms, checked in {check_ms:.0f} ms")


def time_launch() -> None:
    """From publishing a prompt to the simulated robot moving. The watcher looks every 20 ms."""
    sys.path.insert(0, os.fspath(TESTS))
    from std_msgs.msg import String

    from launching import Launch

    with Launch("text", generator="built-in") as run:
        prompts = run.watcher.node.create_publisher(String, "/teleop/prompt", 10)
        run.reaches("engaged")
        times_s = []
        for number in range(1, 8):
            run.runs_for(1.0)
            still_rad, began_s = run.watcher.state.joint_rad, time.monotonic()
            prompts.publish(String(data="wave"))
            run.until(lambda rest=still_rad: np.abs(run.watcher.state.joint_rad - rest).max() > np.radians(5))
            times_s.append(time.monotonic() - began_s)
            run.says(f"Prompt {number} done")
        memory_mb = sum(each.memory_full_info().pss for each in run.node("policy").parent().children(True)) / 1e6
        run.lines.clear()
    print(f"prompt to a joint moved by 5°: median {np.median(times_s):.2f} s, longest {max(times_s):.2f} s")
    print(f"the nodes and the check hold {memory_mb:.0f} MB")


if __name__ == "__main__":
    score()
    if "--score" not in sys.argv:
        time_making()
        time_launch()
