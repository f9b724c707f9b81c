"""What an evaluation found, and its JSON."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from teleop.evaluation.codes import health
from teleop.evaluation.scoring import Score, Summary, Trial, summarise
from teleop.evaluation.stretches import Stretch
from teleop.evaluation.study import Study
from teleop.record import Array

FORMAT_VERSION = 1


@dataclass
class Scores:
    """For each trial, a score a stretch."""

    stretches: list[Stretch] = field(default_factory=list)
    by_trial: dict[Trial, list[Score]] = field(default_factory=dict)

    @property
    def seconds(self) -> float:
        return sum(stretch.clip.seconds for stretch in self.stretches)

    @property
    def size(self) -> str:
        return f"{len(self.stretches)} stretch{'es' * (len(self.stretches) != 1)}, {self.seconds:.0f} s"

    def add(self, stretch: Stretch, scores: dict[Trial, Score]) -> None:
        self.stretches.append(stretch)
        for trial, score in scores.items():
            self.by_trial.setdefault(trial, []).append(score)


@dataclass
class Results:
    study: Study
    motions: Scores = field(default_factory=Scores)
    unseen: Scores = field(default_factory=Scores)
    stills: Scores = field(default_factory=Scores)
    skipped: list[str] = field(default_factory=list)  # a message for each file or stretch that was not scored
    no_codes: str = ""  # why a report has no figure of code usage
    timings_ms: dict[str, Any] = field(default_factory=dict)

    def summary(self, trial: Trial) -> Summary:
        return summarise(self.motions.by_trial[trial], self.stills.by_trial.get(trial, ()))

    def unseen_summary(self, trial: Trial) -> Summary:
        return summarise(self.unseen.by_trial[trial]) if self.unseen.stretches else {}

    def codes(self) -> dict[str, Array]:
        """Channels × entries counts, for each input that was tried."""
        trials = {} if self.no_codes else self.study.coded_trials()
        counts = {name: [score.codes for score in self.motions.by_trial[trial]] for name, trial in trials.items()}
        return {name: np.array(each).sum(axis=0) for name, each in counts.items()}

    def ranked(self) -> list[tuple[Stretch, Score]]:
        """The model's stretches, worst first: failures, then pauses, then by MPKPE."""
        pairs = zip(self.motions.stretches, self.motions.by_trial[self.study.trial(self.study.model)], strict=True)
        return sorted(pairs, key=lambda pair: (pair[1].succeeded, not pair[1].paused, -(pair[1].errors["mpkpe"] or 0)))

    def to_json(self) -> dict[str, Any]:
        study = self.study
        found = {"format_version": FORMAT_VERSION, **self._trial_json(study.trial(study.model)), "seed": study.seed}
        found["files"] = len({stretch.file for stretch in self.motions.stretches})
        found["seconds"] = round(self.motions.seconds, 2)
        for key, contender in (("against", study.against), ("peer", study.peer)):
            if contender:
                found[key] = self._trial_json(study.trial(contender))
        found |= {"skipped": self.skipped, "stretches": [_stretch_json(*pair) for pair in self.ranked()]}
        if study.whole:
            found["trials"] = [self._trial_json(trial) for trial in self.motions.by_trial]
            found["codes"] = {name: health(counts) for name, counts in self.codes().items()}
            found["timings_ms"] = self.timings_ms
        return found

    def _trial_json(self, trial: Trial) -> dict[str, Any]:
        found = {"model": str(trial.contender.path), "condition": asdict(trial.condition), **self.summary(trial)}
        return found | ({"unseen": self.unseen_summary(trial)} if trial in self.unseen.by_trial else {})


def _stretch_json(stretch: Stretch, score: Score) -> dict[str, Any]:
    where = {"file": stretch.file, "start_s": stretch.start_s, "seconds": stretch.clip.seconds}
    return {
        **where,
        "succeeded": score.succeeded,
        "paused": score.paused,
        "seconds_up": score.seconds_up,
        **score.errors,
    }
