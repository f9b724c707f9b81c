"""Vicon Shogun, Nexus or Tracker, through the DataStream SDK."""

import math
import socket
import time
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from teleop.errors import import_extra
from teleop.record import Array
from teleop.sources.devices.frame import SHORTEST_PERIOD_S, SILENT_S, UNSEEN, DeviceClock, Frame, People

sdk = import_extra("pyvicon_datastream", "vicon", "scripts/install-vicon.sh")
_SURVEY_S = 1.0  # how often segments' names are read again


class Reader:
    def __init__(self, address: tuple[str, int], bone_map: Mapping[str, str], subject: str = "") -> None:
        self._address, self._people, self._subject = address, People(bone_map), subject
        self._client: Any = sdk.PyViconDatastream()
        self._subjects: list[str] = []
        self._segments: dict[str, list[str | None]] = {}
        self._surveyed_s = -math.inf

    def frames(self) -> Iterator[list[Frame] | str]:
        client, address = self._client, f"{self._address[0]}:{self._address[1]}"
        server = f"Vicon at {address}"
        if not _answers(self._address) or client.connect(address) is not sdk.Result.Success:
            raise ConnectionError(f"{server} does not answer. Check server:=, and that DataStream is on.")
        try:
            client.enable_segment_data()
            client.set_stream_mode(sdk.StreamMode.ServerPush)
            client.set_buffer_size(1)
            client.set_axis_mapping(sdk.Direction.Forward, sdk.Direction.Left, sdk.Direction.Up)
            clock, heard_s, self._surveyed_s = DeviceClock(server), time.monotonic(), -math.inf
            while client.is_connected() and time.monotonic() - heard_s < SILENT_S:
                time.sleep(max(0.0, heard_s + SHORTEST_PERIOD_S - time.monotonic()))
                # Unless this succeeds, the getters give the last frame's poses.
                if client.get_frame() is sdk.Result.Success and (capture_s := self._capture_s(clock)) is not None:
                    heard_s = time.monotonic()
                    yield self._read(capture_s)
            raise ConnectionError(f"{server} sends no new frames. Check that it is live.")
        finally:
            client.disconnect()

    def _capture_s(self, clock: DeviceClock) -> float | None:
        now_s, rate_hz = time.monotonic(), self._client.get_frame_rate()
        return clock.capture_s(self._client.get_frame_number() / rate_hz if 0 < rate_hz < math.inf else now_s, now_s)

    def _read(self, capture_s: float) -> list[Frame] | str:
        subjects = [self._client.get_subject_name(index) for index in range(self._client.get_subject_count())]
        if subjects != self._subjects or capture_s - self._surveyed_s > _SURVEY_S:
            self._subjects, self._surveyed_s = subjects, capture_s
            self._survey()
        frames = [Frame(subject, capture_s, self._poses(subject)) for subject in self._segments]
        return frames or self._people.why_nobody

    def _survey(self) -> None:
        client = self._client
        names = {
            subject: [client.get_segment_name(subject, index) for index in range(client.get_segment_count(subject))]
            for subject in self._subjects
        }
        self._segments = {
            subject: [None if bone is None else names[subject][bone] for bone in bones]
            for subject, bones in self._people.among(names).items()
        }

    def _poses(self, subject: str) -> Array | None:
        if self._subject not in ("", subject):
            return None
        poses = np.full((len(self._segments[subject]), 7), UNSEEN)
        for row, segment in enumerate(self._segments[subject]):
            if segment and (position_mm := self._client.get_segment_global_translation(subject, segment)) is not None:
                poses[row, :3], poses[row, 3:] = (
                    position_mm,
                    self._client.get_segment_global_quaternion(subject, segment),
                )
        poses[:, :3] /= 1000
        return poses


def _answers(address: tuple[str, int]) -> bool:
    """The SDK would wait minutes for a computer that is off."""
    try:
        socket.create_connection(address, SILENT_S).close()
    except OSError:
        return False
    return True
