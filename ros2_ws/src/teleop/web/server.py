"""The headset page's HTTPS server."""

import asyncio
import math
import time
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from aiohttp import web
from aiohttp.typedefs import Handler

from teleop.control.episodes import EpisodeStatus
from teleop.control.modes import Request, Status
from teleop.web.link import Link
from teleop.web.messages import MOST_BYTES, Frame
from teleop.web.pairing import Pairing, Seat

STATIC = Path(__file__).parent / "static"
UNPAIRED, REPLACED = 4001, 4002  # close codes, which static/link.js knows too
PICTURE_WAIT_S = 0.5
MAIN_VIEWS = ("head", "outside")
MOST_SIDE_VIEWS = 3  # each view holds one of a browser's six connections, and the stop buttons need one
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Robot(Protocol):
    """What any paired page may see and do."""

    @property
    def status(self) -> Status: ...

    @property
    def episodes(self) -> EpisodeStatus: ...

    def request(self, request: Request) -> None: ...

    def picture(self, view: str) -> tuple[bytes, float] | None: ...


class Operator(Protocol):
    """Where the frames of the one page that drives go."""

    @property
    def notice(self) -> str:
        """A sentence to show in place of the status's hint, or nothing."""

    def hear(self, frame: Frame, person: int, capture_s: float, now_s: float) -> None:
        """Called for every frame. `person` changes when another page takes over."""

    def send_newest(self) -> None:
        """Called once no more frames are waiting."""


class HeadsetServer:
    def __init__(self, robot: Robot, operator: Operator, cameras: Sequence[str] = ()) -> None:
        self._side_views = [name for name in cameras if name not in MAIN_VIEWS][:MOST_SIDE_VIEWS]
        self.pairing = Pairing()
        self._robot, self._operator = robot, operator
        self._seat = Seat()
        self._links: dict[str, Link] = {}
        self._closing: set[asyncio.Task[bool]] = set()

    def application(self) -> web.Application:
        application = web.Application(middlewares=[_same_origin], client_max_size=MOST_BYTES)
        application.on_response_prepare.append(_add_headers)
        views = "|".join([*MAIN_VIEWS, *self._side_views])
        application.add_routes(
            [
                web.post("/pair", self._pair),
                web.get("/link", self._link),
                web.get(f"/picture/{{view:{views}}}", self._picture),
                web.post("/request/{request:stop|emergency_stop}", self._halt),
                web.get("/", partial(_file, STATIC / "index.html")),
                *(web.get(f"/static/{path.name}", partial(_file, path)) for path in STATIC.iterdir()),
            ]
        )
        return application

    async def _pair(self, request: web.Request) -> web.Response:
        code, address, now_s = await request.read(), request.remote or "", time.monotonic()
        if token := self.pairing.pair(code, address, now_s):
            return web.Response(text=token)
        if wait_s := math.ceil(self.pairing.wait_s(address, now_s)):
            raise web.HTTPTooManyRequests(text=f"Too many wrong codes. Try again in {wait_s} s.")
        raise web.HTTPForbidden(text="That is not the code. Each launch prints a new one.")

    def _require_pairing(self, request: web.Request) -> None:
        if not self.pairing.knows(request.query.get("token", "")):
            raise web.HTTPForbidden(text="This page is not paired.")

    async def _halt(self, request: web.Request) -> web.Response:
        self._require_pairing(request)
        self._robot.request(Request(request.match_info["request"]))
        return web.Response(status=204)

    async def _picture(self, request: web.Request) -> web.Response:
        """The next picture after the one that the page has. Pulled one at a time, they cannot pile up."""
        self._require_pairing(request)
        deadline_s = time.monotonic() + PICTURE_WAIT_S
        while time.monotonic() < deadline_s and (picture := self._robot.picture(request.match_info["view"])):
            jpeg, capture_s = picture[0], f"{picture[1]:.4f}"
            if capture_s != request.query.get("after"):
                return web.Response(body=jpeg, content_type="image/jpeg", headers={"Capture-Time": capture_s})
            await asyncio.sleep(0.02)
        return web.Response(status=204)

    async def _link(self, request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(timeout=1.0, max_msg_size=MOST_BYTES, compress=False)
        await socket.prepare(request)
        token = request.query.get("token", "")
        if not self.pairing.knows(token):
            await socket.close(code=UNPAIRED)  # a browser would hide an HTTP status from the page
            return socket
        if old := self._links.get(token):
            closing = asyncio.create_task(old.socket.close(code=REPLACED))  # it may be dead: do not wait for it
            self._closing.add(closing)
            closing.add_done_callback(self._closing.discard)
        link = self._links[token] = Link(socket, partial(self._hear, token, socket))
        try:
            await link.serve(partial(self._status, token))
        finally:
            if self._links.get(token) is link:
                del self._links[token]
        return socket

    def _hear(self, token: str, socket: web.WebSocketResponse, frame: Frame, capture_s: float) -> None:
        now_s, present = time.monotonic(), frame.head is not None
        if not socket.closed and self._seat.claim(token, present, self._robot.status.following, now_s):
            self._operator.hear(frame, self._seat.occupants, capture_s, now_s)
            # Reading a backlog never yields to the loop, so this runs only after its last frame.
            asyncio.get_running_loop().call_soon(self._operator.send_newest)

    def _status(self, token: str) -> dict[str, Any]:
        return asdict(self._robot.status) | {
            "notice": self._operator.notice if token == self._seat.token else "",
            "watching": self._seat.taken_from(token, time.monotonic()),
            "side_views": self._side_views,
            "episodes": asdict(self._robot.episodes),
        }


async def _file(path: Path, request: web.Request) -> web.FileResponse:
    return web.FileResponse(path)


@web.middleware
async def _same_origin(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Browsers name the origin of every POST and socket, so another site's page cannot even try a code."""
    own = f"https://{request.host}"
    if request.headers.get("Origin", own) != own:
        raise web.HTTPForbidden(text="Only the headset page itself may call this server.")
    return await handler(request)


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
