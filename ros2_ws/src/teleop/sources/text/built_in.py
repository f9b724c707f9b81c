"""The generator that needs no installing. No neural model: it composes set actions, and finds the user's clips."""

import re
from threading import Event
from typing import TYPE_CHECKING

from teleop.errors import TeleopError
from teleop.sources.text import staging, words
from teleop.sources.text.grammar import ALL_AGAIN, Planner
from teleop.sources.text.protocol import Motion
from teleop.sources.text.travel import HOME

if TYPE_CHECKING:
    from teleop.sources.text.library import Library


class BuiltIn:
    def __init__(self, library: "Library | None" = None) -> None:
        self._library = library
        own = f" and your {len(library)} clips" if library else ""
        self.name = f"the built-in composer of set phrases{own} (no neural motion model)"

    def generate(self, prompt: str, cancelled: Event | None = None) -> Motion:
        if self._library and (named := self._library.named(prompt)):
            return named
        if word := words.negation(prompt):
            raise TeleopError(f"The built-in composer cannot do “{word}”. Say what the robot is to do.")
        if not (clauses := words.clauses(prompt)):
            raise TeleopError("It names no motion.")
        try:
            parts = self._parts(clauses)
        except TeleopError:
            if self._library and len(clauses) > 1 and (whole := self._library.nearest(prompt)):
                return whole
            raise
        return Motion(staging.joined([part.clip for part in parts]), ", ".join(part.words for part in parts))

    def _parts(self, clauses: list[str]) -> list[Motion]:
        """For each clause: a clip of that very name, or else set actions, or else the nearest clip."""
        parts, planner, library = list[Motion](), Planner(), self._library
        for index, clause in enumerate(clauses):
            found = library and library.named(clause)
            if parts and re.search(HOME, clause):
                raise TeleopError("The built-in composer cannot find its way back after one of your clips.")
            if parts and ALL_AGAIN.fullmatch(clause):
                raise TeleopError("The built-in composer cannot repeat your clips. Name the clip again.")
            if not found:
                try:
                    planner.add(clause, clauses[index + 1 :])
                    continue
                except TeleopError as error:
                    if not (found := library and library.nearest(clause)):
                        also = " None of your clips matches it." if library else ""
                        raise TeleopError(f"The built-in composer cannot do “{clause}”. {error}{also}") from error
            parts += [*_composed(planner), found]
            planner = Planner()
            staging.require_short(sum(part.clip.seconds for part in parts))
        return parts + _composed(planner)


def _composed(planner: Planner) -> list[Motion]:
    if not planner.steps:
        return []
    return [Motion(staging.performed(planner.finish()), ", ".join(step.words for step in planner.steps))]
