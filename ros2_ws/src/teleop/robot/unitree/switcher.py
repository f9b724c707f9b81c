"""Unitree's motion switcher, which says whether the built-in controller is in charge and can release it."""

import json
import math
import time

from teleop.robot.unitree.dds import SWITCHER_REQUEST, SWITCHER_RESPONSE, Bus, api, encode

CHECK, SELECT, RELEASE = 1001, 1002, 1003
_CALL_PERIOD_S = 0.25


class MotionSwitcher:
    """Asks over and over without waiting, so a lost call needs no care."""

    def __init__(self, bus: Bus) -> None:
        self._requests, self._responses = bus.writer(SWITCHER_REQUEST), bus.reader(SWITCHER_RESPONSE, depth=4)
        self._called_s, self._called, self._release = -math.inf, CHECK, False
        self.built_in: bool | None = None

    def release(self) -> None:
        """Call this until `built_in` is false."""
        self._release = True

    def poll(self, now_s: float) -> None:
        for response in self._responses.take_samples():
            if response.header.identity.api_id == CHECK and response.header.status.code == 0:
                self.built_in = _names_a_controller(response.data)
        if now_s - self._called_s >= _CALL_PERIOD_S:
            self._called_s, self._called = now_s, RELEASE if self._release and self._called == CHECK else CHECK
            identity = api.RequestIdentity_(time.monotonic_ns(), self._called)
            header = api.RequestHeader_(identity, api.RequestLease_(0), api.RequestPolicy_(0, False))
            self._requests.write(encode(api.Request_(header, "{}", [])))
        self._release = False


def _names_a_controller(answer: str) -> bool | None:
    try:
        return bool(json.loads(answer)["name"])
    except (ValueError, KeyError, TypeError):
        return None
