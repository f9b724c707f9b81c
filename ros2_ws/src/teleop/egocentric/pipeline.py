"""From a folder of people's episodes to a dataset: every stage that is not done yet, on every core."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from teleop.batch import Failure, run_all
from teleop.control.network import Network
from teleop.egocentric.export import Existing, preview_path, write_dataset
from teleop.egocentric.formats.finding import find_episodes
from teleop.egocentric.labels import Labels
from teleop.egocentric.progress import shared_progress
from teleop.egocentric.stages import LABELS, MOTION, VIEW, Options, Plan, Progress, Stage, plans_for
from teleop.egocentric.survey import Surveyed, survey
from teleop.errors import TeleopError, import_extra
from teleop.human.action import FPS
from teleop.recording.dataset.layout import Layout

FORMAT_VERSION = 1
_SURVEYS_A_WORKER = 20  # fewer take less time than starting one


@dataclass
class _Log:
    """By episode name."""

    failed: dict[str, str] = field(default_factory=dict)
    stage_s: dict[str, dict[str, float]] = field(default_factory=dict)  # processor time of the stages that ran


def convert(
    root: Path, dataset: Path, options: Options, *, jobs: int | None = None, overwrite: bool = False
) -> dict[str, Any]:
    """The report, as `--json` prints it."""
    start_s, log, dataset = time.perf_counter(), _Log(), dataset.expanduser().resolve()
    layout, existing = _check(dataset, options, jobs), Existing.at(dataset)
    found = find_episodes(root)
    surveyed = run_all(survey, found, jobs=jobs if len(found) > _SURVEYS_A_WORKER else 1, unit="episode")
    log.failed |= {
        each.name: result.message for each, result in zip(found, surveyed, strict=True) if isinstance(result, Failure)
    }
    plans = plans_for([result for result in surveyed if isinstance(result, Surveyed)], options)
    existing.require_replaceable(plans, overwrite=overwrite)
    for stages in ((MOTION,), (VIEW, LABELS)):
        _run(stages, plans, jobs, log)
        plans = [plan for plan in plans if plan.found.name not in log.failed]
    if plans and not existing.holds_exactly(plans):
        write_dataset(dataset, plans, layout, overwrite=overwrite)
    return _report(dataset, plans, options, log) | {"seconds": time.perf_counter() - start_s}


def _check(dataset: Path, options: Options, jobs: int | None) -> Layout:
    """Whatever would fail every episode fails at once."""
    import_extra("mink", "ego")
    if options.work.is_relative_to(dataset):
        raise TeleopError(f"The work folder {options.work} must lie outside the dataset. Choose another with --work.")
    if jobs is not None and jobs < 1:
        raise TeleopError(f"The number of jobs must be at least 1, not {jobs}.")
    Network(options.tracker)
    return Layout(action_names=options.make_controller().action_names)


def _run(stages: Sequence[Stage], plans: Sequence[Plan], jobs: int | None, log: _Log) -> None:
    """Copies of one episode share their files, so they share the job."""
    longest_first = sorted(plans, key=lambda plan: -plan.seconds)
    pending = {stage.file(plan): (stage, plan) for plan in longest_first for stage in stages if not stage.is_done(plan)}
    if not pending:
        return
    title = " and ".join(dict.fromkeys(stage.name for stage, _ in pending.values())).capitalize()
    with shared_progress(title, sum(plan.seconds for _, plan in pending.values())) as progress:
        finished = run_all(partial(_make, progress), list(pending.values()), jobs=jobs, unit="job")
    results = dict(zip(pending, finished, strict=True))
    for stage in stages:
        for plan in plans:
            if isinstance(result := results.get(stage.file(plan)), Failure):
                log.failed[plan.found.name] = result.message
            elif result is not None:
                log.stage_s.setdefault(plan.found.name, {})[stage.name] = result


def _make(progress: Progress, job: tuple[Stage, Plan]) -> float:
    start_s, (stage, plan) = time.process_time(), job
    stage.make(plan, progress)
    return time.process_time() - start_s


def _report(dataset: Path, plans: Sequence[Plan], options: Options, log: _Log) -> dict[str, Any]:
    labels = [(len(each.actions), each.errors) for each in (Labels.load(plan.labels) for plan in plans)]
    frames = [count for count, _ in labels]
    means: dict[str, float | None] = dict.fromkeys(("wrist_error_m", "direct_wrist_error_m"))
    for name in labels[0][1] if labels else ():
        means[name] = float(np.average([errors[name] for _, errors in labels], weights=frames))
    episodes = [
        {
            "name": plan.found.name,
            "frames": count,
            "depth": plan.depth,
            "preview": str(preview_path(dataset, plan)),
            "stage_seconds": log.stage_s.get(plan.found.name, {}),
            **errors,
        }
        for plan, (count, errors) in zip(plans, labels, strict=True)
    ]
    return {
        "format_version": FORMAT_VERSION,
        "dataset": str(dataset) if plans else None,
        "controller": options.controller,
        "frames": sum(frames),
        "episode_seconds": sum(frames) / FPS,
        **means,
        "episodes": episodes,
        "failed": [{"name": name, "error": error} for name, error in log.failed.items()],
    }
