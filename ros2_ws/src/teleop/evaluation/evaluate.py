"""Runs a study on motion files, on every core."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from teleop.batch import Failure, cores, run_all
from teleop.errors import TeleopError
from teleop.evaluation.codes import estimator_of
from teleop.evaluation.drivers import driver_for
from teleop.evaluation.feel import still_stretches
from teleop.evaluation.results import Results, Scores
from teleop.evaluation.scoring import Job, Trial, score
from teleop.evaluation.stretches import Stretch, cut
from teleop.evaluation.study import Study
from teleop.human.formats import AUTOMATIC, ReadOptions, read_clip

# A worker takes about as long to start as this much takes to read, or to simulate.
_BYTES_A_WORKER, _SECONDS_A_WORKER = 30e6, 80
_SECONDS_A_JOB = 60  # of simulation: short enough to share evenly, long enough to outweigh the retargeting


def evaluate(
    study: Study,
    files: Sequence[Path],
    unseen: Sequence[Path] = (),
    options: ReadOptions = AUTOMATIC,
    jobs: int | None = None,
) -> Results:
    """A file that cannot be scored is named in `skipped`. It is an error only if none can be."""
    results = Results(study)
    for contender in study.contenders:
        driver_for(contender, study.condition)  # refuses an unfit model before any work
    coded = _coded_trials(results)
    motions, others = (_read(paths, options, jobs, results.skipped) for paths in (files, unseen))
    trials, asked = study.trials(), [study.trial(contender) for contender in study.contenders]
    work = [(results.motions, Job(stretch, tuple(trials), study.seed, coded)) for stretch in motions]
    if work:
        work += [(results.unseen, Job(stretch, tuple(asked), study.seed)) for stretch in others]
        work += [(results.stills, Job(still, tuple(trials), study.seed, still=True)) for still in still_stretches()]
        _score(work, jobs, results.skipped)
    if not results.motions.stretches:
        more = f" Nor could {len(results.skipped) - 1} more be scored." if len(results.skipped) > 1 else ""
        raise TeleopError(results.skipped[0] + more)
    return results


def _coded_trials(results: Results) -> frozenset[Trial]:
    trials = frozenset(results.study.coded_trials().values())
    try:
        if trials:
            estimator_of(results.study.model.path)
    except TeleopError as error:
        results.no_codes = str(error)
        return frozenset()
    return trials


def _read(files: Sequence[Path], options: ReadOptions, jobs: int | None, skipped: list[str]) -> list[Stretch]:
    workers = _workers(sum(file.stat().st_size for file in files) / _BYTES_A_WORKER)
    outcomes = run_all(partial(_cut_file, options), files, jobs=min(workers, jobs or workers), unit="file")
    stretches: list[Stretch] = []
    for file, outcome in zip(files, outcomes, strict=True):
        if isinstance(outcome, Failure):
            skipped.append(f"{file}: {outcome.message.removeprefix(f'{file}: ')}")
        else:
            stretches += outcome
    return stretches


def _cut_file(options: ReadOptions, file: Path) -> list[Stretch]:
    return cut(str(file), read_clip(file, options))


def _score(work: Sequence[tuple[Scores, Job]], jobs: int | None, skipped: list[str]) -> None:
    """A stretch counts for every trial or for none, so that all are scored on the same."""
    parts = [job.split(_SECONDS_A_JOB) for _, job in work]
    workers = _workers(sum(job.seconds for _, job in work) / _SECONDS_A_WORKER) if jobs is None else jobs
    outcomes = iter(run_all(score, [part for split in parts for part in split], jobs=workers, unit="batch"))
    for (scores, job), split in zip(work, parts, strict=True):
        found = [next(outcomes) for _ in split]
        if failure := next((one for one in found if isinstance(one, Failure)), None):
            skipped.append(f"{job.stretch.file}, from {job.stretch.start_s:g} s: {failure.message}")
        else:
            flat = [one for part in found if not isinstance(part, Failure) for one in part]
            scores.add(job.stretch, dict(zip(job.trials, flat, strict=True)))


def _workers(worth: float) -> int:
    return max(1, min(cores(), math.floor(worth)))
