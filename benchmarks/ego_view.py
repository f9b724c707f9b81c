"""The robot's view of rendered egocentric episodes, against the true one. docs/egocentric-view.md gives the method.

python benchmarks/ego_view.py [--seeds 101 102] [--depth-models none NAME] [--every 5]
python benchmarks/ego_view.py --time EPISODE [--depth-models none NAME]
"""

import argparse
import resource
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from egocentric.judging import image_error, simpler_views, true_views
from egocentric.rendered import perform, write_episode
from teleop.egocentric.formats.finding import find_episodes
from teleop.egocentric.motion import generate_motion
from teleop.egocentric.preview import write_preview
from teleop.egocentric.view import RobotMotion, robot_views
from teleop.paths import default_model

FPS = 10  # of the rendered episodes


def motion_of(episode, every_ticks):
    record = generate_motion(episode, default_model())
    rows = slice(0, record.ticks, every_ticks)
    return RobotMotion(record.times_s[rows], record.qpos[rows], record.finger_rad[rows], record.human_to_robot)


def errors(scene, seed, models, every, folder):
    performance = perform(scene, seed, FPS)
    write_episode(folder, performance)
    episode = find_episodes(folder)[0].read()
    motion = motion_of(episode, every * 50 // FPS)
    truths, simpler = list(true_views(performance, episode, motion)), list(simpler_views(episode, motion))
    found = {method: image_error([views[method] for views in simpler], truths) for method in simpler[0]}
    found["measured depth"] = image_error(robot_views(episode, motion), truths)
    for model in models:
        found[f"model {model}"] = image_error(robot_views(replace(episode, depths_m=None), motion, model), truths)
    return found


def costs(path, models, folder):
    """Processor seconds for a second of episode."""
    episode = find_episodes(path)[0].read()
    motion, found = motion_of(episode, 2), {}
    next(robot_views(episode, motion, "none"))  # loads the compiled code
    for model in models if episode.depths_m is None else ["measured"]:
        start_s = time.process_time()
        pictures = list(robot_views(episode, motion, model))
        found[f"view ({model})"] = (time.process_time() - start_s) / episode.duration_s
    start_s = time.process_time()
    write_preview(folder / "preview.mp4", episode, motion, pictures)
    found["preview"] = (time.process_time() - start_s) / episode.duration_s
    return found | {"peak MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}


def show(name, figures):
    print(f"{name}: " + ", ".join(f"{key} {value:.1f}" for key, value in figures.items()), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, nargs="+", default=[101, 102])
    parser.add_argument("--scenes", nargs="+", default=["cup", "box"])
    parser.add_argument("--depth-models", nargs="+", default=["none"])
    parser.add_argument("--every", type=int, default=5, help="score every so many frames")
    parser.add_argument("--time", type=Path, help="time this episode instead")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.time:
            show(arguments.time.name, costs(arguments.time, arguments.depth_models, Path(scratch)))
            return
        for seed in arguments.seeds:
            for scene in arguments.scenes:
                folder = Path(scratch) / f"{scene}{seed}"
                show(f"{scene} {seed}", errors(scene, seed, arguments.depth_models, arguments.every, folder))


if __name__ == "__main__":
    main()
