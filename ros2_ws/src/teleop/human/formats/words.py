"""Names of bones and columns, split so that letter case and separators do not matter."""

import re

WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")


def words_of(name: str) -> list[str]:
    """`LeftUpLeg`, `left_up_leg` and `LEFT UP-LEG` all give left, up, leg."""
    return [word.lower() for word in WORD.findall(name)]
