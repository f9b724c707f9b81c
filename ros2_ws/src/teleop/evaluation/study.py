"""Which trials an evaluation runs. A report's are the paper's, each on top of the condition that was asked for."""

from dataclasses import dataclass, replace
from typing import Any

from teleop.evaluation.conditions import Condition
from teleop.evaluation.drivers import Contender
from teleop.evaluation.scoring import Trial
from teleop.human.skeleton import POINTS

Change = dict[str, Any]

TABLE_I: Change = {"noise": 0.1}
RIGS: list[Change] = [{"rig": rig, "points": len(POINTS)} for rig in ("full", "three")]
SHIFTS: dict[str, Change] = {
    "Dropout 0.5": {"dropout": 0.5},
    "Noise 0.3 m": {"noise": 0.3},
    "Height drift 0.2 m": {"drift": 0.2},
    "Initial bias 0.3": {"bias": 0.3},
}
HARDSHIPS: dict[str, Change] = {
    "Delay 40 ms": {"delay": 40},
    "Pushes 1 m/s": {"push": 1.0},
    "Payload 2 kg a hand": {"payload": 2.0},
}
NOISES: list[Change] = [{"noise": noise} for noise in (0.0, 0.1, 0.3, 0.5)]
POINT_COUNTS: list[Change] = [{"rig": "full", "points": points} for points in range(3, len(POINTS) + 1, 2)]
CODES: dict[str, Change] = {
    "Whole body, no noise": RIGS[0] | {"noise": 0.0},
    "Head and wrists, noise 0.1 m": RIGS[1] | {"noise": 0.1},
}


@dataclass(frozen=True)
class Study:
    model: Contender
    condition: Condition
    peer: Contender | None = None
    against: Contender | None = None  # another of our models
    whole: bool = False  # everything that a report shows
    seed: int = 0

    @property
    def rivals(self) -> list[Contender]:
        """Those that go through every shift."""
        return [self.model, *filter(None, [self.peer])]

    @property
    def contenders(self) -> list[Contender]:
        return [self.model, *filter(None, [self.against, self.peer])]

    def trial(self, contender: Contender, change: Change | None = None) -> Trial:
        return Trial.of(contender, replace(self.condition, **change or {}))

    def trials(self) -> list[Trial]:
        trials = [self.trial(contender) for contender in self.contenders]
        if self.whole:
            trials += [self.trial(contender, rig) for rig in RIGS for contender in self.contenders]
            changes = [TABLE_I, *SHIFTS.values(), *HARDSHIPS.values(), *NOISES]
            trials += [self.trial(contender, change) for change in changes for contender in self.rivals]
            trials += [self.trial(self.model, change) for change in (*POINT_COUNTS, *CODES.values())]
        return list(dict.fromkeys(trials))

    def coded_trials(self) -> dict[str, Trial]:
        return {name: self.trial(self.model, change) for name, change in CODES.items() if self.whole}
