"""`teleop train RECIPE -o DIR`: from motion files to DIR/student.onnx. The same command resumes it."""

import argparse
import json
from contextlib import closing
from pathlib import Path
from typing import Any

from teleop.errors import TeleopError, import_extra
from teleop.human.formats import ReadOptions, add_read_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recipe", help="default, paper, smoke or a YAML file")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="the run's folder")
    many: dict[str, Any] = {"type": Path, "nargs": "+", "action": "extend", "default": [], "metavar": "PATH"}
    parser.add_argument("--motions", **many, help="motion files and folders; without them, procedural motion only")
    parser.add_argument("--init", **many, help="checkpoints or runs to start from; later ones override earlier")
    parser.add_argument("--stages", nargs="+", metavar="STAGE", help="of teacher, prior, distil and student")
    parser.add_argument("--minutes", type=float, help="for all the stages, shared out in the recipe's proportions")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="change a recipe's setting")
    parser.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto")
    parser.add_argument("--only-library", action="store_true", help="stop after retargeting, which needs no GPU")
    parser.add_argument("--json", action="store_true", help="print each stage's last figures as JSON")
    add_read_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.minutes is not None and not 0 < arguments.minutes < 1e6:
        raise TeleopError(f"--minutes must be a positive number, not {arguments.minutes}.")
    training = import_extra("teleop.training.run", "train")
    from teleop.training.recipe_file import load_recipe
    from teleop.training.team import Team

    recipe, options = load_recipe(arguments.recipe, arguments.set), ReadOptions.from_arguments(arguments)
    job = training.Job(
        recipe, arguments.output, arguments.motions, options, arguments.init, arguments.stages, arguments.minutes
    )
    with closing(Team(arguments.device)) as team:
        run = training.Run(job, team)
        run.train(only_library=arguments.only_library)
    if arguments.json and team.leads:
        print(json.dumps(run.results, indent=2))
    return 0
