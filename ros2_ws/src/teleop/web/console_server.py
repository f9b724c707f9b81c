"""A viser server that only its own page, opened on this computer, can talk to.

Left alone, viser accepts a WebSocket from any web site, may be framed, lets a link aim its page at another server
(which can then run scripts in it), offers a public tunnel, and moves to another port without a word.
"""

import contextlib
import errno
import io
import re
import socket
from collections.abc import Awaitable, Callable, Mapping
from http import HTTPStatus
from types import MappingProxyType
from typing import Any
from unittest.mock import patch

import viser
import websockets.asyncio.server
from viser._messages import ShareUrlRequest
from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response

from teleop.errors import TeleopError

HOST = "127.0.0.1"
_USUAL_PORTS = range(8080, 8180)
# On any port, for SSH tunnels. A site whose name has been pointed at this computer still sends its own name.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")
_POLICY = "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'none'"
_LONGEST_MESSAGE_BYTES = 1 << 16

Answer = Callable[[ServerConnection, Request], Response | None]
Handler = Callable[[ServerConnection], Awaitable[None]]
Listeners = Mapping[str, Callable[[str], None]]


def start_server(port: int, listeners: Listeners = MappingProxyType({})) -> viser.ViserServer:
    """Port 0 is 8080 or the next free one. A listener gets the text that a WebSocket sends to its path."""
    bound, serve = _listen(port), websockets.asyncio.server.serve

    def serve_guarded(handler: Handler, _host: str, _port: int, *, process_request: Answer, **options: Any) -> Any:
        options.update(process_request=_guarded(process_request), max_size=_LONGEST_MESSAGE_BYTES)
        return serve(_routed(handler, listeners), sock=bound, **options)

    # viser has no hook for either the socket or the handshake.
    with patch.object(websockets.asyncio.server, "serve", serve_guarded), contextlib.redirect_stdout(io.StringIO()):
        server = viser.ViserServer(HOST, 0, label="teleop", verbose=False)
    if server.get_port() != bound.getsockname()[1]:
        stop_server(server)
        bound.close()
        raise TeleopError(f"The console cannot guard viser {viser.__version__}. Run: pip install viser==1.1.1")
    server._websock_server.unregister_handler(ShareUrlRequest)
    return server


def stop_server(server: viser.ViserServer) -> None:
    with contextlib.redirect_stdout(io.StringIO()):
        server.stop()


def _listen(port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise TeleopError(f"The console's port must be from 0 to 65535, not {port}.")
    for candidate in [port] if port else [*_USUAL_PORTS, 0]:
        try:
            return socket.create_server((HOST, candidate))
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise TeleopError(f"The console cannot use port {candidate}: {error.strerror}.") from error
    raise TeleopError(f"Port {port} is in use. Name another with console_port:=PORT, or leave it out for a free one.")


def _routed(viser_handler: Handler, listeners: Listeners) -> Handler:
    async def handle(connection: ServerConnection) -> None:
        assert connection.request is not None
        if (hear := listeners.get(connection.request.path)) is None:
            return await viser_handler(connection)
        with contextlib.suppress(ConnectionClosed):
            while True:
                hear(await connection.recv(decode=True))

    return handle


def _guarded(serve_file: Answer) -> Answer:
    def answer(connection: ServerConnection, request: Request) -> Response | None:
        host, origin = (", ".join(request.headers.get_all(name)) for name in ("Host", "Origin"))
        if _OWN_HOST.fullmatch(host):
            if (file := serve_file(connection, request)) is not None:
                file.headers["Content-Security-Policy"] = _POLICY
                return file
            if origin == f"http://{host}":
                return None  # go on to open the WebSocket
        return connection.respond(HTTPStatus.FORBIDDEN, f"The console answers only its own page, at {HOST}.\n")

    return answer
