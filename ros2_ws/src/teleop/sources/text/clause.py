"""One clause, from which a verb takes the words that it understands. Any word left over refuses it."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from teleop.errors import TeleopError
from teleop.human.procedural import Action

T = TypeVar("T")
NUMBER = r"\d+(?:\.\d+)?|\.\d+"
METRES = {
    "m|met(?:er|re)s?": 1.0,
    "cm|centimet(?:er|re)s?": 0.01,
    "ft|foot|feet": 0.3048,
    "inch|inches": 0.0254,
    "yards?": 0.9144,
}
RADIANS = {"deg|degrees?": math.pi / 180, "rad|radians?": 1.0}
_SECONDS = {"s|secs?|seconds?": 1.0, "mins?|minutes?": 60.0}
_SLOWNESS = {
    "(?:very )?(?:slow|slowly|gently|carefully)": 1.5,
    "(?:very )?(?:fast|quick|quickly|briskly|rapidly)": 0.75,
}
_FILLERS = {"_", "a", "an", "the", "your", "for", "by", "please", "again", "do", "perform", "make", "take", "give"}


class MisfitError(Exception):
    """The clause is not this verb's."""


@dataclass(frozen=True)
class Step:
    words: str  # what will be done, with every default spelt out
    actions: Sequence[Action]


class Clause:
    def __init__(self, text: str, before: Sequence[Action] = (), after: Sequence[str] = ()) -> None:
        """`before` is what has been planned, and `after` the clauses to come."""
        self._rest, self.before, self.after = text, before, after
        self.slowness = self.choose(_SLOWNESS, 1.0)
        self.times: float | None = None
        if found := self.take(rf"({NUMBER}) (?:times?|reps?|x)|x ({NUMBER})"):
            self.times = float(found[1] or found[2])

    @property
    def left_over(self) -> list[str]:
        return [word for word in self._rest.split() if word not in _FILLERS]

    def take(self, pattern: str) -> re.Match[str] | None:
        """Removes the first whole words that match."""
        found = re.search(rf"(?<!\S)(?:{pattern})(?!\S)", self._rest)
        if found:
            self._rest = f"{self._rest[: found.start()]}_{self._rest[found.end() :]}"
        return found

    def need(self, pattern: str) -> re.Match[str]:
        if not (found := self.take(pattern)):
            raise MisfitError
        return found

    def choose(self, meanings: Mapping[str, T], default: T) -> T:
        """Only one: a second, as in "left right", is left over."""
        return next((meaning for pattern, meaning in meanings.items() if self.take(pattern)), default)

    def amount(self, units: Mapping[str, float]) -> float | None:
        for unit, size in units.items():
            if found := self.take(rf"(?:about |roughly |approximately )?({NUMBER}|an?) (?:_ )?(?:{unit})"):
                if not (amount := size * (1.0 if found[1] in ("a", "an") else float(found[1]))):
                    raise TeleopError("An amount must be more than zero.")
                return amount
        return None

    def seconds(self, default: float) -> float:
        given = self.amount(_SECONDS)
        return self.choose({"briefly|a moment|a while": default}, default) if given is None else given

    def count(self) -> None:
        """A bare number before the verb, as in "3 squats", is how many times."""
        if self.times is None and (found := self.take(rf"({NUMBER})(?= _)")):
            self.times = float(found[1])

    def limb(self, one: str, both: str = "") -> str | None:
        """Its side, or "both"; "" for a limb of no side, and None if none is named."""
        owner = "(?:with |using )?(?:your |the |an? )?"
        if both and self.take(rf"{owner}(?:(?:both (?:of )?(?:your )?|2 )?(?:{both})|both)"):
            return "both"
        if found := self.take(rf"{owner}(?:(left|right) |1 )?(?:{one})"):
            return found[1] or ""
        return None


def opposite(side: str) -> str:
    return "left" if side == "right" else "right"
