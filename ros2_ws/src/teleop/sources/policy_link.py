"""Asks a policy's server for actions, over HTTP. We connect to it, so no port of ours is open."""

import http.client
import io
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any
from urllib.parse import urlsplit

import msgspec
import numpy as np

from teleop.control.prompts import one_line
from teleop.errors import TeleopError
from teleop.record import Array
from teleop.robot.observation import fitted

_TIMEOUT_S = 10.0  # a model's first answer may be slow
_LONGEST_ANSWER_BYTES = 1 << 21


class PolicyLink:
    """POSTs an observation as an .npz file, and reads a JSON list of actions."""

    def __init__(self, address: str, image_size: tuple[int, int]) -> None:
        try:
            parts = urlsplit(address)
            if parts.scheme != "http" or not parts.hostname:
                raise ValueError
            self._connection = http.client.HTTPConnection(parts.hostname, parts.port or 80, timeout=_TIMEOUT_S)
        except (ValueError, http.client.InvalidURL):
            raise TeleopError(f"policy:= must be an address like http://127.0.0.1:8000, not {address}") from None
        self.address, self._path, self._image_size = address, parts.path or "/", image_size
        self._thread = ThreadPoolExecutor(1)

    def ask(self, observation: Mapping[str, Any]) -> Future[Array]:
        """Pictures are JPEGs. The result raises ConnectionError for no answer, and TeleopError for an unfit one."""
        return self._thread.submit(self._exchange, observation)

    def _exchange(self, observation: Mapping[str, Any]) -> Array:
        body, size = io.BytesIO(), self._image_size
        try:
            arrays: dict[str, Any] = {k: fitted(v, size) if isinstance(v, bytes) else v for k, v in observation.items()}
            np.savez(body, **arrays)
            self._connection.request("POST", self._path, body.getvalue(), {"Content-Type": "application/x-npz"})
            response = self._connection.getresponse()
            answer = response.read(_LONGEST_ANSWER_BYTES)
        except (OSError, http.client.HTTPException) as error:
            self._connection.close()
            raise ConnectionError(getattr(error, "strerror", None) or str(error)) from error
        if not response.isclosed():
            self._connection.close()
        if response.status != http.client.OK:
            explains = response.getheader("Content-Type", "").startswith("text/plain")
            cause = f" ({one_line(answer.decode(errors='replace'), 300)})" if explains else ""
            raise TeleopError(f"its server gave status {response.status}{cause}")
        try:
            return np.array(msgspec.json.decode(answer, type=list[list[float]]), ndmin=2)
        except (msgspec.DecodeError, ValueError) as error:
            raise TeleopError("it is not a JSON list of equally long lists of finite numbers") from error
