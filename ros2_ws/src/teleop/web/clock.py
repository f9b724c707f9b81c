"""A page's clock, read on this host's."""

import math

DRIFT = 2e-4  # more than two quartz clocks differ by


class PageClock:
    """Each echo bounds the offset from both sides. Keeping the tightest bounds makes slow echoes harmless."""

    def __init__(self) -> None:
        self._low_s, self._high_s, self._updated_s = -math.inf, math.inf, 0.0

    @property
    def offset_s(self) -> float | None:
        """Host time minus page time, once an echo has come."""
        return (self._low_s + self._high_s) / 2 if math.isfinite(self._low_s) else None

    def add_echo(self, sent_s: float, page_s: float, received_s: float) -> None:
        slack_s = DRIFT * abs(received_s - self._updated_s)
        low_s = max(sent_s - page_s, self._low_s - slack_s)
        high_s = min(received_s - page_s, self._high_s + slack_s)
        if low_s > high_s:  # the page's clock stood still while the headset slept
            low_s, high_s = sent_s - page_s, received_s - page_s
        self._low_s, self._high_s, self._updated_s = low_s, high_s, received_s

    def host_time_s(self, page_s: float, now_s: float) -> float | None:
        """When something that has arrived happened. None before the first echo, or if it claims to be yet to come."""
        offset_s = self.offset_s
        if offset_s is None or page_s + self._low_s > now_s + 0.05:
            return None
        return min(page_s + offset_s, now_s)
