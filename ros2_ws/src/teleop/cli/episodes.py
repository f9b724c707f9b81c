"""`teleop episodes DIR`"""

import argparse
import json
import sys
from pathlib import Path

import msgspec

from teleop.errors import FAILURE_PREFIX
from teleop.recording.episode_folder import list_episodes
from teleop.recording.episode_info import EpisodeInfo


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a folder that episodes:= wrote, or one episode")
    parser.add_argument("--json", action="store_true", help="print all that is known of each episode as JSON")


def run(arguments: argparse.Namespace) -> int:
    episodes, problems = list_episodes(arguments.folder.expanduser())
    infos = [info for _, info in episodes]
    kept = [info for info in infos if info.outcome == "kept"]
    totals = {
        "kept": len(kept),
        "seconds": round(sum(info.seconds for info in kept), 2),
        "with_gaps": sum(bool(info.gaps) for info in kept),
        "successes": sum(bool(info.success) for info in kept),
        "interrupted": sum(info.outcome == "interrupted" for info in infos),
    }
    if arguments.json:
        listed = [{"path": str(path), **msgspec.to_builtins(info)} for path, info in episodes]
        print(json.dumps(totals | {"episodes": listed, "problems": problems}, indent=2))
    else:
        print("\n".join([f"{'Episode':>7} {'Seconds':>8}  {'Started':<16}  Done  Task", *map(_row, infos)]))
        print("{kept} kept ({seconds:.0f} s, {with_gaps} with gaps), {interrupted} interrupted.".format(**totals))
    for problem in problems:
        print(FAILURE_PREFIX + problem, file=sys.stderr)
    return 1 if problems else 0


def _row(info: EpisodeInfo) -> str:
    started, flags = info.started[:16].replace("T", " "), info.flags and f"  [{info.flags}]"
    row = f"{info.number:>7} {info.seconds:>8.1f}  {started:<16}  {info.verdict:<4}  {info.task}{flags}"
    return "".join(letter if letter.isprintable() else " " for letter in row)  # a terminal obeys control codes
