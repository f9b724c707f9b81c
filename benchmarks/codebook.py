"""The codebook against a plain MLP of the same size, each trained from scratch on the same samples.

Each is then put before the same trained actor and written as a model, for `teleop eval --model … --against …`.

python benchmarks/codebook.py RUN/library.npz checkpoints/g1.npz OUT [--samples 400000]
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import torch

from teleop.training.checkpoint import Checkpoint
from teleop.training.export import export
from teleop.training.library import Library
from teleop.training.motions import Motions
from teleop.training.networks import Networks
from teleop.training.recipe_file import load_recipe
from teleop.training.stage import Workshop
from teleop.training.supervised import PriorStage
from teleop.training.team import Team

ROBOTS, HORIZON = 2048, 4


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("library", "checkpoint", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--samples", type=int, default=400_000)
    arguments = parser.parse_args()
    team, library = Team(), Library.load(arguments.library)
    motions, actor = (
        Motions(library.train, team.device),
        replace(Checkpoint.load(arguments.checkpoint), trained=["actor"]),
    )
    iterations = max(1, arguments.samples // (ROBOTS * HORIZON))
    for name, codebook in (("codebook", True), ("mlp", False)):
        sizes = [f"envs={ROBOTS}", f"cpu_envs={ROBOTS}", f"horizon={HORIZON}", "prior.minibatches=32"]
        recipe = load_recipe("default", [*sizes, f"networks.prior.codebook={codebook}"])
        torch.manual_seed(0)
        networks, started_s = Networks(recipe.networks), time.process_time()
        actor.give_to(networks, recipe.networks)
        stage = PriorStage(Workshop(recipe, networks.to(team.device), motions, team), recipe.prior)
        errors_m = [stage.iterate(k / iterations)["point_m"].item() for k in range(iterations)][-5:]
        seconds = time.process_time() - started_s
        print(f"{name}: key points {100 * sum(errors_m) / len(errors_m):.1f} cm off in training, after {seconds:.0f} s")
        recipe = load_recipe("default", ["cpu_envs=16", f"networks.prior.codebook={codebook}"])
        export(networks, recipe, library.train, arguments.out / f"{name}.onnx", quantised=False)


if __name__ == "__main__":
    main()
