"""`teleop ego EPISODES -o DATASET`: a person's egocentric videos as G1 training episodes."""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from teleop.errors import FAILURE_PREFIX, TeleopError
from teleop.paths import default_model

WORK_NAME = "teleop-ego-work"
_DEPTHS = {"measured": "measured", "model": "from a model", "table": "guessed as a level table"}
_ROWS = {
    "motion_": "Canonical motion, from the person's",
    "direct_": "Direct commands, from the canonical",
    "": "Optimised commands",
    "unseen_": "... in physics not searched",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("episodes", type=Path, metavar="EPISODES", help="an episode, or a folder of them")
    add("-o", "--output", type=Path, required=True, metavar="DATASET", help="the LeRobot dataset to make")
    add("--controller", default="teleop", metavar="KIND[:PATH]", help="teleop (default), teleop:PATH or twist2:PATH")
    add("--model", type=Path, help="the policy that makes the motion, and the default controller (default: shipped)")
    add("--depth-model", metavar="NAME", help="for episodes without depth: a file, a folder, a hub name, or none")
    add("--work", type=Path, metavar="DIR", help=f"keeps finished stages (default: {WORK_NAME}, beside the dataset)")
    add("--overwrite", action="store_true", help="replace a dataset that this command made from other files or options")
    add("-j", "--jobs", type=int, help="stages to run at once (default: one a core)")
    add("--json", action="store_true", help="print JSON")


def run(arguments: argparse.Namespace) -> int:
    from teleop.egocentric.pipeline import convert  # needs the extra, which --help must not
    from teleop.egocentric.stages import Options

    dataset, tracker = _full(arguments.output), _full(arguments.model or default_model())
    work = _full(arguments.work or dataset.parent / WORK_NAME)
    options = Options(tracker, *_controller(arguments.controller, tracker), work, arguments.depth_model)
    report = convert(arguments.episodes, dataset, options, jobs=arguments.jobs, overwrite=arguments.overwrite)
    for failure in report["failed"]:
        print(f"{FAILURE_PREFIX}{failure['name']}: {failure['error']}", file=sys.stderr)
    if arguments.json:
        print(json.dumps(report, indent=2))
    elif report["episodes"]:
        print(_summary(report, work))
    return 1 if report["failed"] else 0


def _full(path: Path) -> Path:
    return path.expanduser().resolve()


def _controller(text: str, tracker: Path) -> tuple[str, Path]:
    kind, _, path = text.partition(":")
    if kind.lower() not in (("teleop", "twist2") if path else ("teleop",)):
        raise TeleopError(f"A controller is written teleop, teleop:PATH or twist2:PATH, not {text!r}.")
    return kind.lower(), _full(Path(path)) if path else tracker


def _summary(report: dict[str, Any], work: Path) -> str:
    count, lines = len(report["episodes"]), [f"{'Mean errors in the world':38}{'Wrists':>20}{'Camera':>20}"]
    for prefix, title in _ROWS.items():
        parts = (f"{prefix}{part}_error" for part in ("wrist", "torso" if prefix == "motion_" else "camera"))
        cells = (f"{100 * report[f'{part}_m']:.2f} cm {report[f'{part}_rad']:.3f} rad" for part in parts)
        lines.append(f"{title:38}" + "".join(f"{cell:>20}" for cell in cells))
    depths = Counter(episode["depth"] for episode in report["episodes"])
    return "\n".join(
        [
            f"{report['dataset']} holds {count} of {count + len(report['failed'])} episodes"
            f" ({report['episode_seconds']:.1f} s). This run took {report['seconds']:.0f} s.",
            f"Depth: {', '.join(f'{number} {_DEPTHS[depth]}' for depth, number in depths.items())}.",
            *lines,
            f"Watch {report['dataset']}/previews. Finished stages are kept in {work}, which may be deleted.",
        ]
    )
