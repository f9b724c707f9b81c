"""What a device gives, and what its readers share."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol
from urllib.parse import urlsplit

from teleop.errors import TeleopError
from teleop.human.live.bones import choose_bones
from teleop.record import Array
from teleop.sources.buttons import Input

SILENT_S = 2.0  # then the connection is made anew
SHORTEST_PERIOD_S = 0.006  # faster streams are thinned: the robot runs at 50 Hz
LATE_S = 0.1
_DRIFT = 2e-3  # more than a camera's rate differs from its nominal one
UNSEEN = (math.nan,) * 7
WXYZ_FROM_XYZW = [0, 1, 2, 6, 3, 4, 5]  # columns of a pose


@dataclass
class Frame:
    """One person at one instant."""

    subject: str
    capture_s: float  # on this host's monotonic clock
    poses: Array | None  # as teleop.human.live has them; None if nobody is there
    hands: tuple[Input, Input] | None = None
    origin: int = 0  # changes when the device re-centres
    note: str = ""  # why there are no poses


class Device(Protocol):
    def frames(self) -> Iterator[list[Frame] | str]:
        """One connection. At least once a second: what has come, or why nothing can. Ends in a ConnectionError."""


class DeviceClock:
    """Dates frames by the quickest delivery so far, so that those which waited in a queue show their age."""

    def __init__(self, device: str) -> None:
        self._device = device
        self._device_s, self._offset_s, self._now_s, self._late_since_s = -math.inf, math.inf, 0.0, math.inf

    def capture_s(self, device_s: float, now_s: float, latest_s: float = math.inf) -> float | None:
        """None for a frame that is no newer than the last. `latest_s` is what is known of its time by other means."""
        if not math.isfinite(device_s) or self._device_s - 1 < device_s <= self._device_s:
            return None
        if device_s < self._device_s:  # its clock has started again
            self._offset_s = math.inf
        self._offset_s = min(now_s - device_s, self._offset_s + _DRIFT * (now_s - self._now_s))
        self._device_s, self._now_s = device_s, now_s
        capture_s = min(device_s + self._offset_s, latest_s)
        self._late_since_s = math.inf if now_s - capture_s < LATE_S else min(self._late_since_s, now_s)
        if now_s - self._late_since_s > SILENT_S:
            raise ConnectionError(f"{self._device} is {now_s - capture_s:.1f} s behind.")
        return capture_s


class People:
    """Tells the people of a capture volume from its props, by their segments' names."""

    def __init__(self, bone_map: Mapping[str, str]) -> None:
        self._bone_map = bone_map
        self._choose = lru_cache(64)(self._choose_anew)
        self.why_nobody = ""

    def among(self, segments: Mapping[str, Sequence[str]]) -> dict[str, list[int | None]]:
        """From each subject's segments, each person's bones."""
        chosen = {subject: self._choose(tuple(names)) for subject, names in segments.items()}
        largest = max(segments, key=lambda subject: len(segments[subject]), default=None)
        self.why_nobody = "No skeleton is streamed." if largest is None else f"In {largest!r}, {chosen[largest]}"
        return {subject: bones for subject, bones in chosen.items() if isinstance(bones, list)}

    def _choose_anew(self, names: tuple[str, ...]) -> list[int | None] | str:
        try:
            return choose_bones(names, self._bone_map)
        except TeleopError as error:
            return str(error)


def host_and_port(address: str, default_port: int) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.netloc == address and parts.hostname.encode("idna"):
            return parts.hostname, parts.port or default_port
    except ValueError:
        pass
    raise TeleopError(f"{address!r} is not an address such as 192.168.1.20 or 192.168.1.20:{default_port}.")
