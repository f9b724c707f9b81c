"""Clauses to procedural actions. A clause is done only if one verb accounts for every word of it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from teleop.errors import TeleopError
from teleop.human.procedural import Action, Kick, LiftFoot, LowerArms, Squat
from teleop.human.procedural.action import SIDES
from teleop.sources.text import gestures, stances, travel
from teleop.sources.text.clause import Clause, MisfitError, Step
from teleop.sources.text.together import BOTH, STEPS, opened, together

MOST_TIMES, _MOST_ACTIONS = 50, 1000
KNOWN = (
    "walk, sidestep, turn, march, squat, bow, lean, twist, look, lift a leg, kick, wave, raise or lower the arms, "
    "flex, circle the arms, point, clap, punch, salute, shake hands, high five and wait"
)
# A clause is offered to a verb only if it holds one of that verb's words.
_VERBS: dict[Callable[[Clause], Step], str] = {
    travel.walk: travel.WALK,
    travel.turn: "turn|rotate|pivot|spin|twirl|face|180|360",
    travel.lap: "circles?|semicircle|square",
    travel.march: "march|in place|on the spot",
    gestures.wave: "wave|greet|say",
    gestures.raise_arms: "arms?|hands?",
    gestures.bend_elbows: "flex|elbows?",
    gestures.circle_arms: "circles?",
    gestures.lower_arms: "lower|drop|relax|down",
    gestures.t_pose: "t ?pose",
    gestures.point: "point|reach",
    gestures.clap: "clap|applaud",
    gestures.punch: "punch|jab",
    gestures.shake_hands: "(?:hand)?shake",
    gestures.high_five: "high 5",
    gestures.salute: "salute",
    stances.squat: "squat|crouch|duck|knees?|low",
    stances.rise: stances.RISE,
    stances.stand_at_ease: stances.AT_EASE,
    stances.wait: "still|stand|stay|hold|wait|pause|rest|stop|halt|freeze",
    stances.bow: "bow|bend",
    stances.look: "look|glance",
    stances.twist: "twist|turn|rotate",
    stances.lean: "lean|sway|rock|tilt|bend",
    stances.lift_foot: "raise|lift|stand|balance",
    stances.kick: "kick",
}
_WAY = r"\b(?:left|right|forward|backward|back|clockwise|anticlockwise)\b"
_ONLY_A_WAY = re.compile(rf"(?:(?:to|with|on|the|your) )*({_WAY})(?: 1)?(?: again)?( \d+ times)?")
ALL_AGAIN = re.compile(r"(?:do (?:that|this|it)(?: all)?|repeat(?: that| this| it)?) (\d+) (more )?times")


class Planner:
    """Takes a prompt's clauses in order. `steps` stays as it was when one is refused."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self._last = ""

    @property
    def actions(self) -> list[Action]:
        return [action for step in self.steps for action in step.actions]

    def add(self, text: str, after: Sequence[str] = ()) -> None:
        if (again := ALL_AGAIN.fullmatch(text)) and self.steps and (again[2] or again[1] != "1"):
            self._repeat_last(len(self.steps), float(again[1]) + bool(again[2]))
        elif (short := _ONLY_A_WAY.fullmatch(text)) and (old := _way_to_change(self._last, short[1])):
            text = f"{self._last[: old.start()]}{short[1]}{self._last[old.end() :]}"  # "look left and right twice"
            self.steps.append(self._step(text, after))
            if short[2]:
                self._repeat_last(2, float(short[2].split()[0]))
        else:
            if self._last and re.search(_WAY, text) and re.match(r"[\d.]|(?:to|with|your|the|left|right)\b", text):
                text = self._with_last_verb(text, after)
            step = self._step(text, after)
            if self._crouched and any(isinstance(each, _ON_STRAIGHT_LEGS) for each in opened(step.actions)):
                self.steps.append(Step("stand up", [_RISE]))
            self.steps.append(step)
        self._last = text

    def finish(self) -> list[Action]:
        """All the actions, ending at ease."""
        actions = self.actions
        return [*actions, *[_RISE] * self._crouched, *[LowerArms()] * bool(gestures.raised_arms(opened(actions)))]

    @property
    def _crouched(self) -> bool:
        return next((action.depth_m > 0 for action in reversed(self.actions) if isinstance(action, Squat)), False)

    def _repeat_last(self, count: int, times: float) -> None:
        steps = self.steps[-count:]
        actions = self.finish()[sum(len(step.actions) for step in self.steps[:-count]) :]
        self.steps[-count:] = [_repeated(Step(f"({', '.join(step.words for step in steps)})", actions), times)]

    def _with_last_verb(self, text: str, after: Sequence[str]) -> str:
        """As in "walk 2 m forward and 1 m left"."""
        longer = f"{self._last.split()[0]} {text}"
        try:
            self._understand(longer, after)
        except TeleopError:
            return text
        return longer

    def _step(self, text: str, after: Sequence[str]) -> Step:
        try:
            return _repeated(*self._understand(text, after))
        except TeleopError:
            if not (both := BOTH.fullmatch(text)):
                raise
        return together(both, lambda part: _repeated(*self._understand(part, after)))

    def _understand(self, text: str, after: Sequence[str]) -> tuple[Step, float | None]:
        before, refusal, strange = opened(self.actions), "", text.split()
        for verb, cue in _VERBS.items():
            if not re.search(rf"\b(?:{cue})\b", text):
                continue
            clause = Clause(text, before, after)
            try:
                step = verb(clause)
            except MisfitError:
                continue
            except TeleopError as error:
                refusal = refusal or str(error)
                continue
            if not clause.left_over:
                pace = " slowly" if clause.slowness > 1 else " quickly" if clause.slowness < 1 else ""
                return replace(step, words=step.words + pace), clause.times
            strange = min(strange, clause.left_over, key=len)
        if len(strange) < len(text.split()):
            refusal = f"It cannot place “{' '.join(strange)}”."
        raise TeleopError(refusal or f"It knows {KNOWN}.")


_RISE = Squat(0.0, 1.4, stay=True)
_ON_STRAIGHT_LEGS = STEPS | Kick | LiftFoot


def _way_to_change(text: str, new: str) -> re.Match[str] | None:
    """After "reach forward with the left hand", "right" is the hand."""
    ways = list(re.finditer(_WAY, text))
    if len(ways) > 1:
        ways = [way for way in ways if (way[0] in SIDES) == (new in SIDES)]
    return ways[0] if len(ways) == 1 else None


def _repeated(step: Step, times: float | None) -> Step:
    if times is None:
        return step
    if times % 1 or not 1 <= times <= MOST_TIMES:
        raise TeleopError(f"It repeats 1 to {MOST_TIMES} whole times.")
    if len(step.actions) * times > _MOST_ACTIONS:
        raise TeleopError("That is too long for one prompt.")
    return Step(f"{step.words} ×{times:g}", [*step.actions] * int(times))
