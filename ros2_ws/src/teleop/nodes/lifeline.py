"""Keeps the other nodes of a hardware run alive for as long as its bridge: a standing robot needs its policy."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress

from teleop.nodes.base import StackNode


def hold(run_key: float) -> socket.socket:
    """For the bridge. Closing the socket, or any death, lets the others go."""
    line = socket.socket(socket.AF_UNIX)
    line.bind(_name(run_key))
    line.listen(socket.SOMAXCONN)
    return line


def outlasting_the_bridge(kind: type[StackNode]) -> type[StackNode]:
    def interrupt(node: StackNode) -> None:
        _when_released(node.run_key, lambda: kind.interrupt(node))

    return type(kind.__name__, (kind,), {"interrupt": interrupt})


def _when_released(run_key: float, callback: Callable[[], None]) -> None:
    """At once if nobody holds the line, as in simulation; otherwise later, from another thread."""

    def wait() -> None:
        with line, suppress(ConnectionError):
            line.recv(1)
        callback()

    line = socket.socket(socket.AF_UNIX)
    if line.connect_ex(_name(run_key)) == 0:
        threading.Thread(target=wait, daemon=True).start()
    else:
        line.close()
        callback()


def _name(run_key: float) -> str:
    return f"\0teleop/bridge/{run_key:.0f}"
