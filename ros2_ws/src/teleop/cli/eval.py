"""`teleop eval PATHS`: score a policy on motion files, in MuJoCo."""

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from teleop.errors import FAILURE_PREFIX, TeleopError
from teleop.evaluation.conditions import Condition, add_condition_arguments
from teleop.human.formats import ReadOptions, add_read_arguments, find_motion_files
from teleop.paths import default_model

if TYPE_CHECKING:  # the rest is imported once the arguments are known to be good: physics is slow to load
    from teleop.evaluation.study import Study


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATHS", help="motion files, or folders of them")
    parser.add_argument("--model", type=Path, help="the policy's ONNX file (default: the shipped one)")
    parser.add_argument("--against", type=Path, metavar="MODEL", help="also score this model, and compare the two")
    parser.add_argument("--peer", metavar="twist2:PATH", help="also score TWIST2's released policy")
    parser.add_argument("--unseen", nargs="+", type=Path, default=[], metavar="PATHS", help="motions to score apart")
    parser.add_argument("--report", type=Path, metavar="DIR", help="run the paper's whole study, and write it as HTML")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--seed", type=int, default=0, help="of every random draw (default 0)")
    parser.add_argument("--jobs", type=int, metavar="N", help="processes (default: every core that the work can use)")
    add_condition_arguments(parser)
    add_read_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    condition, options = Condition.from_arguments(arguments), ReadOptions.from_arguments(arguments)
    for name, least in (("seed", 0), ("jobs", 1)):
        if (value := getattr(arguments, name)) is not None and value < least:
            raise TeleopError(f"--{name} is {value}. It must be at least {least}.")
    files, unseen = find_motion_files(arguments.paths), find_motion_files(arguments.unseen)
    from teleop.evaluation.evaluate import evaluate
    from teleop.evaluation.wording import as_text

    study = _study(arguments, condition)
    if study.whole:
        from teleop.evaluation.report import claim, write_report

        claim(arguments.report)
    results = evaluate(study, files, unseen, options, arguments.jobs)
    if study.whole:
        print(f"Report: {write_report(results, arguments.report, arguments.jobs)}", file=sys.stderr)
    print(json.dumps(results.to_json(), indent=2) if arguments.json else as_text(results))
    for message in results.skipped:
        print(f"{FAILURE_PREFIX}Not scored: {message}", file=sys.stderr)
    return 1 if results.skipped else 0


def _study(arguments: argparse.Namespace, condition: Condition) -> "Study":
    from teleop.evaluation.drivers import Contender
    from teleop.evaluation.study import Study
    from teleop.evaluation.twist2 import parse_peer

    model, other = arguments.model or default_model(), arguments.against
    against = other and Contender(f"{other.name} (--against)" if other.name == model.name else other.name, other)
    peer = None if arguments.peer is None else Contender("TWIST2", parse_peer(arguments.peer), is_peer=True)
    return Study(Contender(model.name, model), condition, peer, against, bool(arguments.report), arguments.seed)
