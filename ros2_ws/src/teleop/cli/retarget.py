"""`teleop retarget FILES -o DIR`: people's motions as G1 joint angles."""

import argparse
import json
import sys
import time
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from teleop.batch import Failure, run_all
from teleop.errors import TeleopError
from teleop.human.formats import ReadOptions, add_read_arguments
from teleop.retarget.convert import Converted, Job, convert, plan
from teleop.retarget.files import SUFFIXES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="FILE", help="motion files, or folders of them")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="the folder for the results")
    parser.add_argument("--format", choices=SUFFIXES, default="teleop", help="whose files to write (default: teleop)")
    parser.add_argument("--video", action="store_true", help="also film the robot beside the person")
    parser.add_argument("--overwrite", action="store_true", help="replace results that were made from other files")
    parser.add_argument("-j", "--jobs", type=int, help="files to convert at once (default: one a core)")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_read_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    start_s = time.perf_counter()
    if arguments.output.exists() and not arguments.output.is_dir():
        raise TeleopError(f"-o takes a folder, and {arguments.output} is a file.")
    work = partial(
        convert,
        options=ReadOptions.from_arguments(arguments),
        file_format=arguments.format,
        video=arguments.video,
        overwrite=arguments.overwrite,
    )
    jobs = plan(arguments.paths, arguments.output, arguments.format)
    results = list(zip(jobs, run_all(work, jobs, jobs=arguments.jobs, unit="file"), strict=True))
    summary = _summarise(results, time.perf_counter() - start_s)
    for failure in summary["failed"]:
        print(f"teleop: {failure['input']}: {failure['error']}", file=sys.stderr)
    if arguments.json:
        print(json.dumps(summary, indent=2))
    elif summary["files"]:
        print(
            f"Wrote {len(summary['files'])} of {len(jobs)} motions ({summary['frames']:,} frames) to {arguments.output}"
            f" in {summary['seconds']:.1f} s.\n{summary['exact_share']:.0%} of the palms are exact. With those out of"
            f" the robot's reach or inside its body, the mean error is {summary['palm_error_mm']:.1f} mm."
        )
    return 1 if summary["failed"] else 0


def _summarise(results: list[tuple[Job, Converted | Failure]], seconds: float) -> dict[str, Any]:
    files: list[dict[str, Any]] = [
        {"input": str(job.source), "output": str(job.output), **asdict(result)}
        for job, result in results
        if isinstance(result, Converted)
    ]
    failed = [
        {"input": str(job.source), "error": result.message.removeprefix(f"{job.source}: ")}
        for job, result in results
        if isinstance(result, Failure)
    ]
    frames = sum(file["frames"] for file in files)

    def mean(name: str) -> float | None:
        return sum(file[name] * file["frames"] for file in files) / frames if files else None

    return {
        "frames": frames,
        "seconds": seconds,
        "frames_per_second": frames / sum(file["solving_s"] for file in files) if files else None,
        "palm_error_mm": mean("palm_error_mm"),
        "exact_share": mean("exact_share"),
        "files": files,
        "failed": failed,
    }
