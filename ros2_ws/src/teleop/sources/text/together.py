"""Two things at once, as in "walk while waving" and "squat with your arms out"."""

import re
from collections.abc import Callable, Sequence

from teleop.errors import TeleopError
from teleop.human.procedural import Action, Curve, LowerArms, March, Meanwhile, PoseArms, Turn, Walk, Wave
from teleop.sources.text.clause import Step
from teleop.sources.text.gestures import raised_arms
from teleop.sources.text.words import ARMS_HELD

STEPS = Walk | Turn | Curve | March
BOTH = re.compile(rf"(.+?) (?:(?<! a )while|(with)(?=.* {ARMS_HELD})) (.+)")


def together(both: re.Match[str], understand: Callable[[str], Step]) -> Step:
    """Arms are held through any other action, and make a gesture only along with steps."""
    texts = both[1], f"hold {both[3]}".replace(" raise", " up") if both[2] else both[3]
    (_, body), (text, arms) = sorted(((text, understand(text)) for text in texts), key=lambda part: _of_arms(part[1]))
    words = f"{body.words} and meanwhile {arms.words}"
    if _of_arms(arms) and not _of_arms(body):
        if re.search(r"\d|up_down|\b(?:second|minute)\b", text):
            raise TeleopError("The arms go on for as long as the rest does. Give that its length.")
        if side := raised_arms(arms.actions):
            return Step(words, [arms.actions[0], *body.actions, LowerArms(side)])
        if all(isinstance(action, STEPS) for action in body.actions):
            return Step(words, [Meanwhile(body.actions, arms.actions)])
    raise TeleopError("At once, it does only steps with a gesture, or any action with the arms held.")


def opened(actions: Sequence[Action]) -> list[Action]:
    """With what is done at once in a row."""
    parts = ([*each.steps, *each.gesture] if isinstance(each, Meanwhile) else [each] for each in actions)
    return [action for part in parts for action in part]


def _of_arms(step: Step) -> bool:
    return any(isinstance(action, PoseArms | LowerArms | Wave) for action in step.actions)
