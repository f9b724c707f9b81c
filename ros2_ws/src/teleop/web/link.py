"""One page's socket: frames come in, and the status goes out."""

import asyncio
import contextlib
import math
import time
from collections.abc import Callable
from typing import Any

from aiohttp import WSCloseCode, WSMsgType, web
from msgspec import DecodeError

from teleop.web.clock import PageClock
from teleop.web.messages import Echo, Frame, decode

STATUS_PERIOD_S = 0.1
SILENCE_S = 5.0  # a live page echoes every status
MOST_MESSAGES_A_SECOND = 2000  # 120 frames a second, with room for a backlog


class Link:
    def __init__(self, socket: web.WebSocketResponse, hear: Callable[[Frame, float], None]) -> None:
        """`hear` gets each frame, in order, with its capture time on this host's clock."""
        self.socket = socket
        self._hear = hear
        self._clock = PageClock()
        self._capture_s = -math.inf
        self._delay_s = 0.0

    async def serve(self, status: Callable[[], dict[str, Any]]) -> None:
        teller = asyncio.create_task(self._tell(status))
        try:
            with contextlib.suppress(TimeoutError):
                await self._listen()
        finally:
            teller.cancel()

    async def _listen(self) -> None:
        second, count = 0, 0
        while (message := await self.socket.receive(SILENCE_S)).type in (WSMsgType.TEXT, WSMsgType.BINARY):
            now_s = time.monotonic()
            second, count = int(now_s), count + 1 if int(now_s) == second else 1
            if count > MOST_MESSAGES_A_SECOND:
                await self.socket.close(code=WSCloseCode.POLICY_VIOLATION, message=b"too many messages")
                return
            try:
                decoded = decode(message.data)
            except (DecodeError, UnicodeDecodeError, RecursionError):
                continue
            self._take(decoded, now_s)

    def _take(self, message: Frame | Echo, now_s: float) -> None:
        if isinstance(message, Echo):
            if message.sent_s <= now_s:
                self._clock.add_echo(message.sent_s, message.page_s, now_s)
                self._delay_s = (now_s - message.sent_s) / 2
        elif (capture_s := self._clock.host_time_s(message.page_s, now_s)) is not None:
            self._capture_s = capture_s
            self._hear(message, capture_s)

    async def _tell(self, status: Callable[[], dict[str, Any]]) -> None:
        with contextlib.suppress(ConnectionError):
            while True:
                now_s = time.monotonic()
                timing = {
                    "sent_s": now_s,
                    "offset_s": self._clock.offset_s,
                    "delay_s": self._delay_s,
                    "frame_age_s": now_s - self._capture_s if math.isfinite(self._capture_s) else None,
                }
                await self.socket.send_json(status() | timing)
                await asyncio.sleep(STATUS_PERIOD_S)
