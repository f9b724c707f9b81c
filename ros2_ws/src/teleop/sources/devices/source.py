"""The source for every device of this package."""

import math
import time
from contextlib import closing
from pathlib import Path
from typing import Any, Protocol

from teleop.angles import heading_of
from teleop.human.formats.names import read_bone_map
from teleop.human.live.suit import Suit
from teleop.human.live.worn import Worn
from teleop.human.sample import Sample
from teleop.human.skeleton import HEAD, HEAD_TURN
from teleop.record import Array
from teleop.sources.buttons import ButtonMap
from teleop.sources.devices.frame import Frame, host_and_port
from teleop.sources.devices.process import DeviceProcess
from teleop.sources.protocol import Stack

GONE_S = 1.0  # a subject that has not been heard of for this long has left
SETTLED_S = 0.5  # a notice is said once it has stood for this long
PORTS = {"vicon": 801, "optitrack": 1510, "xrobotoolkit": 60061}


class Body(Protocol):
    """A Suit or a Worn."""

    notice: str

    @property
    def calibrated(self) -> bool: ...

    def sample(self, poses: Array, time_s: float, *, following: bool) -> Sample | None: ...


class DeviceSource:
    def __init__(self, name: str, settings: dict[str, Any], body: Body, subject: str = "") -> None:
        self.kind, self.settings = f"{__package__}.{name}:Reader", settings
        self.body, self.subject = body, subject

    def run(self, stack: Stack) -> None:
        operator = Operator(stack, self.body, self.subject)
        said, notice, since_s = "", "", 0.0
        with closing(DeviceProcess(self.kind, self.settings)) as device:
            while stack.running:
                frames, now_s = device.receive(0.1), time.monotonic()
                operator.hear(frames, now_s)
                if notice != (notice := device.trouble or operator.notice):
                    since_s = now_s
                if notice != said and now_s - since_s > SETTLED_S and (said := notice):
                    stack.say(notice)


def mocap_source(system: str, server: str, subject: str = "", bone_map: Path | None = None) -> DeviceSource:
    settings = {"address": host_and_port(server, PORTS[system]), "bone_map": read_bone_map(bone_map)}
    return DeviceSource(system, settings | {"subject": subject}, Suit(floor_at_zero=True), subject)


def openxr_source(*, body: bool = True) -> DeviceSource:
    return DeviceSource("openxr", {"body": body}, Worn())


def xrobotoolkit_source(service: str, subject: str = "") -> DeviceSource:
    settings = {"address": host_and_port(service, PORTS["xrobotoolkit"])}
    return DeviceSource("xrobotoolkit", settings, Suit(floor_at_zero=False), subject)  # its origin is the head


class Operator:
    """Follows one subject for the whole launch: the one named, or else the first to calibrate while alone."""

    def __init__(self, stack: Stack, body: Body, subject: str = "") -> None:
        self._stack, self._body, self._subject = stack, body, subject
        self._buttons, self._heading_rad = ButtonMap(), 0.0
        self._note = ""
        self._heard_s: dict[str, float] = {}
        self._candidate, self._sent_s, self._person = subject, -math.inf, 0.0

    def hear(self, frames: list[Frame], now_s: float) -> None:
        """Every frame's buttons count, but only the newest pose."""
        self._heard_s |= {frame.subject: now_s for frame in frames}
        self._heard_s = {subject: heard_s for subject, heard_s in self._heard_s.items() if now_s - heard_s < GONE_S}
        self._candidate = self._subject or (next(iter(self._heard_s)) if len(self._heard_s) == 1 else "")
        following, newest, controls = self._stack.status.following, None, None
        for frame in frames:
            if frame.subject != self._candidate:
                continue
            newest = frame
            if frame.hands:
                controls = self._buttons.update(frame.hands, self._heading_rad, following, frame.capture_s, now_s)
                for request in controls.requests:
                    self._stack.request(request)
        if newest and newest.capture_s > self._sent_s and (sample := self._sample(newest, following)):
            if controls:
                sample.walk, sample.clutch, sample.grip = controls.walk, controls.clutch, controls.grip
            self._stack.send(sample)

    def _sample(self, frame: Frame, following: bool) -> Sample | None:
        self._sent_s, self._note = frame.capture_s, frame.note
        if frame.poses is None:
            sample: Sample | None = Sample(person=self._person)
        else:
            sample = self._body.sample(frame.poses, frame.capture_s, following=following)
        if sample is None:
            return None
        if self._body.calibrated:
            self._subject = frame.subject
        if sample.seen[HEAD]:
            self._heading_rad = heading_of(sample.turns_wxyz[HEAD_TURN])
        self._person = sample.person
        sample.capture_s = sample.motion_s = frame.capture_s
        sample.live, sample.origin = 1, frame.origin
        return sample

    @property
    def notice(self) -> str:
        others = ", ".join(map(repr, sorted(self._heard_s)))
        if self._candidate in self._heard_s:
            return self._note or self._body.notice or f"The operator is {self._candidate!r}."
        if self._subject:
            return f"Waiting for {self._subject!r}, and will not follow {others}." if others else ""
        return f"Several people are streamed: {others}. Choose one with subject:=NAME." if others else ""
