"""Trials on stretches: one job's work, and the summary of many."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean, median
from typing import Any

import numpy as np

from teleop.evaluation.codes import estimator_of
from teleop.evaluation.conditions import Condition
from teleop.evaluation.disturbances import Disturbances
from teleop.evaluation.drivers import Contender, OwnDriver, driver_for
from teleop.evaluation.feel import FEEL, felt_errors, jitter_mm
from teleop.evaluation.poses import Poses
from teleop.evaluation.rollout import roll_out
from teleop.evaluation.stretches import Stretch
from teleop.evaluation.tracking import PENALTIES, tracking_errors
from teleop.record import Array
from teleop.retarget import retarget

Summary = dict[str, Any]
_CODES_EVERY = 3  # ticks; neighbours pick much the same code


@dataclass(frozen=True)
class Trial:
    contender: Contender
    condition: Condition

    @classmethod
    def of(cls, contender: Contender, condition: Condition) -> "Trial":
        return cls(contender, contender.meets(condition))


@dataclass(frozen=True)
class Score:
    succeeded: bool
    paused: bool
    seconds_up: float
    errors: dict[str, float | None]
    codes: Array | None = field(default=None, compare=False)  # channels × entries: how often each was picked


@dataclass(frozen=True)
class Job:
    stretch: Stretch
    trials: tuple[Trial, ...]
    seed: int
    coded: frozenset[Trial] = frozenset()  # those whose codes are counted
    still: bool = False  # it measures jitter, and nothing else

    @property
    def seconds(self) -> float:
        return self.stretch.clip.seconds * len(self.trials)

    def split(self, seconds: float) -> list["Job"]:
        """The same trials in the same order, about so many simulated seconds at a time."""
        size = max(1, round(seconds / self.stretch.clip.seconds))
        return [replace(self, trials=self.trials[k : k + size]) for k in range(0, len(self.trials), size)]


def score(job: Job) -> list[Score]:
    reference = Poses(retarget(job.stretch.clip).qpos)
    return [_score(job, trial, reference) for trial in job.trials]


def _score(job: Job, trial: Trial, reference: Poses) -> Score:
    driver, clip, picks = driver_for(trial.contender, trial.condition), job.stretch.clip, []

    def count_codes(tick: int) -> None:
        if tick % _CODES_EVERY == 0 and isinstance(driver, OwnDriver):
            picks.append(estimator_of(trial.contender.path).pick(driver.loop.policy.network))

    disturbances = Disturbances(trial.condition, job.stretch, job.seed)
    run = roll_out(driver, clip, reference, disturbances, after_tick=count_codes if trial in job.coded else None)
    if job.still:
        errors = {"jitter_mm": jitter_mm(run.robot) if run.succeeded else None}
    else:
        errors = {**tracking_errors(run.robot, reference), **felt_errors(run.robot, clip)}
    codes = np.sum(picks, axis=0) if picks else None
    return Score(run.succeeded, run.paused, (len(run.robot) - 1) / clip.fps, errors, codes)


def summarise(scores: Sequence[Score], stills: Sequence[Score] = ()) -> Summary:
    """Every stretch counts the same, whatever its length."""
    summary: Summary = {
        "clips": len(scores),
        "success_rate": fmean(one.succeeded for one in scores),
        "paused": sum(one.paused for one in scores),
    }
    for name in (*PENALTIES, *FEEL):
        summary[name] = _middle(name, scores)
    return summary | {"jitter_mm": _middle("jitter_mm", stills)}


def _middle(name: str, scores: Iterable[Score]) -> float | None:
    values = [value for one in scores if (value := one.errors[name]) is not None]
    return (median if name == "lag_ms" else fmean)(values) if values else None
