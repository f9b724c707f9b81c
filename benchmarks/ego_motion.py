"""The errors and costs of `teleop ego`'s motion and labels. docs/egocentric.md gives the method.

python benchmarks/ego_motion.py cup:101 box:101 EPISODE [--twist2 PATH]
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from egocentric.rendered import holding, perform, write_episode
from teleop.egocentric.formats.finding import find_episodes
from teleop.egocentric.labels import generate_labels
from teleop.egocentric.motion import generate_motion
from teleop.egocentric.own_controller import OwnController
from teleop.egocentric.twist2_controller import Twist2Controller
from teleop.paths import default_model


def timed(function, *arguments):
    start_s = time.process_time()
    return function(*arguments), time.process_time() - start_s


def measure(name, controllers, scratch):
    scene, _, seed = name.partition(":")
    if seed:
        write_episode(scratch / name, perform(scene, int(seed)))
    episode = find_episodes(scratch / name if seed else Path(name))[0].read()
    record, spent_s = timed(generate_motion, episode, default_model())
    print(f"{name}, motion: {spent_s / episode.duration_s:.1f} processor s a second", flush=True)
    if seed:
        held = holding(scene, record.times_s)
        print(f"  contact: {record.contact[held].mean():.0%} while holding, {record.contact[~held].mean():.0%} else")
    for title, controller in controllers.items():
        labels, spent_s = timed(generate_labels, record, controller)
        errors = (f"{key[:-8]} {100 * value:.2f}" for key, value in labels.errors.items() if key.endswith("_error_m"))
        print(f"{name}, {title}: {spent_s / episode.duration_s:.1f} s a second; cm: {', '.join(errors)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("episodes", nargs="+", help="SCENE:SEED to render one, or a path")
    parser.add_argument("--twist2", type=Path)
    arguments = parser.parse_args()
    controllers = {"teleop": OwnController(default_model())}
    if arguments.twist2:
        controllers["twist2"] = Twist2Controller(arguments.twist2)
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.episodes:
            measure(name, controllers, Path(scratch))


if __name__ == "__main__":
    main()
