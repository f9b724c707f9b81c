"""Which pages are heard, and which one of them drives."""

import math
import secrets
from collections import deque

WRONG_CODES_A_MINUTE = 5  # from one address
WRONG_CODES_AN_HOUR = 100  # from all addresses together
MOST_PAGES = 64
SEAT_KEPT_S = 3.0


class Pairing:
    """Trades the code that the launch prints for a token. Both last as long as the launch."""

    def __init__(self) -> None:
        self.code = f"{secrets.randbelow(10**6):06d}"
        self._tokens: deque[str] = deque(maxlen=MOST_PAGES)
        self._wrong: deque[tuple[float, str]] = deque(maxlen=WRONG_CODES_AN_HOUR)

    def wait_s(self, address: str, now_s: float) -> float:
        """How long until this address may try a code."""
        own = [time_s for time_s, sender in self._wrong if sender == address]
        free_s = own[-WRONG_CODES_A_MINUTE] + 60 if len(own) >= WRONG_CODES_A_MINUTE else now_s
        if len(self._wrong) == WRONG_CODES_AN_HOUR:
            free_s = max(free_s, self._wrong[0][0] + 3600)
        return max(free_s - now_s, 0.0)

    def pair(self, code: bytes, address: str, now_s: float) -> str | None:
        """A new token. None for a wrong code, and for any code while the address has to wait."""
        if self.wait_s(address, now_s):
            return None
        if not secrets.compare_digest(code, self.code.encode()):
            self._wrong.append((now_s, address))
            return None
        self._tokens.append(secrets.token_urlsafe(24))
        return self._tokens[-1]

    def knows(self, token: str) -> bool:
        return token.isascii() and any(secrets.compare_digest(token, known) for known in self._tokens)


class Seat:
    """One operator at a time. The seat changes hands only while nobody is in it and the robot follows nobody."""

    def __init__(self) -> None:
        self.token: str | None = None
        self.occupants = 0  # so far
        self._present_s = -math.inf

    def taken_from(self, token: str, now_s: float) -> bool:
        return token != self.token and now_s - self._present_s < SEAT_KEPT_S

    def claim(self, token: str, present: bool, following: bool, now_s: float) -> bool:
        """Whether this page's frame counts."""
        if present and (token == self.token or not (following or self.taken_from(token, now_s))):
            self.occupants += token != self.token
            self.token, self._present_s = token, now_s
        return token == self.token
