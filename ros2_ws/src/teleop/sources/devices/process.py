"""Reads a device in a process of its own. Vendors' libraries hold the GIL, block, print and crash."""

import os
import pkgutil
import signal
import subprocess
import sys
import time
from multiprocessing.connection import Connection, Pipe
from select import select
from typing import Any

from teleop.errors import TeleopError
from teleop.sources.devices.frame import Device, Frame

RETRY_S = 1.0
STARTING_S, HUNG_S = 60.0, 15.0
_MOST_MESSAGES = 256  # a call, so that a flood cannot hold the source


class DeviceProcess:
    """`kind` is the MODULE:CLASS of a Device. `trouble` says why no frames come, if that is known."""

    def __init__(self, kind: str, settings: dict[str, Any]) -> None:
        self._kind, self._settings, self.trouble = kind, settings, ""
        self._start()

    def _start(self) -> None:
        self._pipe, theirs = Pipe()
        self._pipe.send((self._kind, self._settings))
        with theirs:
            command = [sys.executable, "-m", __name__, str(theirs.fileno())]
            quiet = subprocess.DEVNULL
            self.process = subprocess.Popen(
                command, pass_fds=[theirs.fileno()], stdin=quiet, stdout=quiet, stderr=quiet
            )
        self._due_s = time.monotonic() + STARTING_S

    def receive(self, timeout_s: float) -> list[Frame]:
        """All that has come, oldest first. Raises TeleopError if the device can never work."""
        frames: list[Frame] = []
        try:
            for count in range(_MOST_MESSAGES):
                if not select([self._pipe], [], [], 0 if count else timeout_s)[0]:
                    break
                frames += self._read()
        except (EOFError, OSError):
            self._restart("crashed")
        if time.monotonic() > self._due_s:
            self._restart("hung")
        return frames

    def _read(self) -> list[Frame]:
        message, self._due_s = self._pipe.recv(), time.monotonic() + HUNG_S
        if isinstance(message, TeleopError):
            raise message
        if isinstance(message, str):
            self.trouble = message
            return []
        if message:
            self.trouble = ""
        return message

    def _restart(self, what: str) -> None:
        self.trouble = f"The device's library {what}. Starting it again."
        self.close()
        time.sleep(RETRY_S)
        self._start()

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self._pipe.close()


def _serve(pipe: Connection) -> None:
    """Ends when the source does, as the next message then finds no reader."""
    kind, settings = pipe.recv()
    try:
        device: Device = pkgutil.resolve_name(kind)(**settings)
    except Exception as error:
        pipe.send(error if isinstance(error, TeleopError) else TeleopError(f"Cannot load {kind}: {error}"))
        return
    while True:
        try:
            for message in device.frames():
                pipe.send(message)
        except Exception as error:  # whatever it was, the robot must get its operator back
            pipe.send(f"{error if type(error) is ConnectionError else repr(error)} Trying again.")
        time.sleep(RETRY_S)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on hardware the first Ctrl-C only stops the robot
    try:
        _serve(Connection(int(sys.argv[1])))
    finally:
        os._exit(0)  # a library's threads would keep it alive
