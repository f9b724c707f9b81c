"""What the text source and those who prompt it share."""

from dataclasses import dataclass
from typing import Literal

PROMPT = "/teleop/prompt"  # std_msgs/String
PROMPT_STATUS = "/teleop/prompt_status"  # std_msgs/String, latched: a JSON list of Outcome, oldest first
LONGEST_PROMPT = 500  # characters

State = Literal["preparing", "queued", "playing", "done", "refused", "dropped"]


@dataclass(frozen=True)
class Outcome:
    number: int
    text: str
    state: State
    detail: str = ""  # what will be done, or why not


def one_line(text: str, longest: int = LONGEST_PROMPT) -> str:
    """Safe to print: no line breaks, and nothing that a terminal would obey."""
    line = " ".join(text[:longest].split()) + "…" * (len(text) > longest)
    return "".join(letter if letter.isprintable() else "\ufffd" for letter in line)
