"""A PICO's body tracking and controllers, through XRoboToolkit's PC Service.

This calls the C library that `xrobotoolkit-sdk` ships. That package's getters mix all headsets into one, keep the
last pose for ever, and leave out whether the application has the focus.
"""

import contextlib
import ctypes
import queue
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from teleop.errors import import_extra
from teleop.human.live.bones import ROWS
from teleop.human.skeleton import JOINT
from teleop.record import Array
from teleop.sources.buttons import Buttons
from teleop.sources.devices.echoes import Echoes
from teleop.sources.devices.frame import WXYZ_FROM_XYZW, DeviceClock, Frame

sdk = import_extra("xrobotoolkit_sdk", "pico")
_CONNECTED, _DISCONNECTED, _STATE = 1 << 2, 1 << 3, 1 << 25
_Callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int, ctypes.c_int, ctypes.c_void_p)
_JOINTS = [JOINT[joint] for joint in (*ROWS, "spine1", "spine2", "spine3")]  # PICO's order is SMPL's
_QUESTION, _ANSWER = b'{"functionName": "timeTest"}', b"timeTest"
_CONTROLLERS = 1  # the headset's input, as opposed to the head or bare hands


class _State(ctypes.Structure):
    _fields_ = (("headset", ctypes.c_char * 32), ("json", ctypes.c_char * 16352))


class Reader:
    def __init__(self, address: tuple[str, int]) -> None:
        self._service, self._connected = f"XRoboToolkit's PC Service at {address[0]}:{address[1]}", False
        self._states: queue.SimpleQueue[tuple[str, bytes, float]] = queue.SimpleQueue()
        self._callback = _Callback(self._on_event)
        self._echoes = defaultdict[str, Echoes](Echoes)
        self._library = ctypes.CDLL(str(Path(sdk.__path__[0], "libPXREARobotSDK.so")))
        # It takes its address only from a file in the working directory, and reconnects by itself.
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            Path("PXREASetting.ini").write_text(f"[Client]\nconnectAddr={address[0]}\nconnectPort={address[1]}\n")
            self._library.PXREAInit(None, self._callback, _CONNECTED | _DISCONNECTED | _STATE)

    def _on_event(self, _context: int, event: int, _status: int, data: int) -> None:
        """On the library's thread."""
        if event == _STATE:
            state = _State.from_address(data)
            self._states.put((state.headset.decode(errors="replace"), state.json, time.monotonic()))
        else:
            self._connected = event == _CONNECTED

    def frames(self) -> Iterator[list[Frame] | str]:
        # Kept through a silence, after which the backlog must show its age.
        clocks = defaultdict[str, DeviceClock](lambda: DeviceClock("The headset"))
        while True:
            try:
                headset, text, heard_s = self._states.get(timeout=1.5)
            except queue.Empty:
                if not self._connected:
                    raise ConnectionError(f"{self._service} does not answer. Start it.") from None
                yield "No headset is sending. In its XRoboToolkit application, connect to this computer and tick Send."
                continue
            echoes = self._echoes[headset]
            if text == _ANSWER:
                echoes.answered()
                continue
            try:
                state = msgspec.json.decode(msgspec.json.decode(text)["value"])
                device_s = state["timeStampNs"] / 1e9
                capture_s = clocks[headset].capture_s(device_s, heard_s, echoes.latest_s(device_s))
                yield [] if capture_s is None else [_frame(headset, state, capture_s)]
            except (LookupError, TypeError, ValueError, AttributeError, RecursionError, msgspec.DecodeError):
                yield "The headset's messages cannot be read as tracking data."
            if echoes.ask(time.monotonic()):
                self._library.PXREADeviceControlJson(headset.encode(), _QUESTION)


def _frame(headset: str, state: dict[str, Any], capture_s: float) -> Frame:
    if not state.get("appState", {}).get("focus", True):
        return Frame(headset, capture_s, None, (None, None), note="Put the headset on, and close its menu.")
    controllers = state.get("Controller", {}) if state.get("Input", _CONTROLLERS) == _CONTROLLERS else {}
    hands = _buttons(controllers.get("left")), _buttons(controllers.get("right"))
    if "Body" not in state:
        return Frame(headset, capture_s, None, hands, note="The headset sends no body. Choose its mode Full body.")
    if state.get("Head", {}).get("status") == 0:
        return Frame(headset, capture_s, None, hands, note="The headset has lost its position.")
    return Frame(headset, capture_s, _poses(state["Body"]["joints"]), hands)


def _poses(joints: list[dict[str, Any]]) -> Array:
    """The application turns Unity's left-handed poses back into OpenXR's axes before it sends them."""
    numbers = ",".join([joints[joint]["p"] for joint in _JOINTS]).split(",")
    return np.array(numbers, float).reshape(len(_JOINTS), 7)[:, WXYZ_FROM_XYZW]


def _buttons(controller: dict[str, Any] | None) -> Buttons | None:
    if not controller:
        return None
    trigger, x, y = (float(controller[name]) for name in ("trigger", "axisX", "axisY"))
    lower, upper, click = (bool(controller[name]) for name in ("primaryButton", "secondaryButton", "axisClick"))
    return Buttons(trigger, lower, upper, (x, y), click)
