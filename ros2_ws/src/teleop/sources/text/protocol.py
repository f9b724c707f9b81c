"""The contract between the text source and what makes its motion."""

from dataclasses import dataclass
from threading import Event
from typing import Protocol

from teleop.human.clip import Clip


@dataclass(frozen=True)
class Motion:
    clip: Clip  # staged
    words: str  # what it is


class Generator(Protocol):
    name: str

    def generate(self, prompt: str, cancelled: Event) -> Motion:
        """Raises TeleopError if it cannot do the whole prompt."""
