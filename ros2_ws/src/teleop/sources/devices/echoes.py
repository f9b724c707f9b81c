"""Measures a steady delay, which frames alone cannot show, by asking a headset to answer among them."""

import math
from collections import deque

ASK_EVERY_S, UNANSWERED_S = 0.5, 10.0  # answers bear no number, so only one is awaited at a time
SLACK_S = 0.06  # for the question's own way, and the frames skipped
_QUEUED_FRAMES = 2  # an answer overtakes up to so many in the headset's application
_KEPT = 10


class Echoes:
    """A frame that follows an answer was captured after the question, which ties the headset's clock to ours."""

    def __init__(self) -> None:
        self._asked_s, self._awaited = -math.inf, False
        self._frames_since: float = math.inf
        self._offsets_s = deque[float](maxlen=_KEPT)  # each is at most our clock less the headset's

    def ask(self, now_s: float) -> bool:
        """Whether to send a question now."""
        if now_s - self._asked_s < (UNANSWERED_S if self._awaited else ASK_EVERY_S):
            return False
        self._asked_s, self._awaited, self._frames_since = now_s, True, math.inf
        return True

    def answered(self) -> None:
        if self._awaited:
            self._frames_since = 0

    def latest_s(self, device_s: float) -> float:
        """Call it for each frame: the latest time on our clock to date it by. Infinite until the first answer."""
        self._frames_since += 1
        if self._frames_since == _QUEUED_FRAMES + 1:
            self._offsets_s.append(self._asked_s - device_s)
            self._awaited = False
        return device_s + max(self._offsets_s, default=math.inf) + SLACK_S
