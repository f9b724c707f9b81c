"""A VR headset, through the page that its own browser opens."""

import asyncio
import errno
import math
from collections.abc import Sequence

import numpy as np
from aiohttp import web
from scipy.spatial.transform import Rotation

from teleop.angles import heading_of
from teleop.control.modes import Request
from teleop.errors import TeleopError
from teleop.human.sample import Sample
from teleop.human.skeleton import HAND_TURNS, HEAD, HEAD_TURN, HIPS, PELVIS_TURN, POINTS, WRISTS
from teleop.human.xr import GRIPS, HANDS, HEADSET, ROWS_TO_WORLD, Mount
from teleop.record import Array
from teleop.sources.buttons import ButtonMap, Buttons, Controls, Input
from teleop.sources.protocol import Stack
from teleop.web.certificate import network_addresses, server_context
from teleop.web.messages import Controller, Frame, Hand, Pose
from teleop.web.server import HeadsetServer

FROZEN_S = 1.0
FROZEN_NOTICE = "The picture has frozen, so the robot may not follow you. Engage once it moves again."
THAWED_NOTICE = "The picture froze, so the robot paused."
SPINE = POINTS.index("spine1")


class WebXrSource:
    def __init__(self, host: str = "0.0.0.0", port: int = 8443, cameras: Sequence[str] = ()) -> None:
        self.host, self.port, self._cameras = host, port, cameras

    def run(self, stack: Stack) -> None:
        asyncio.run(self._serve(stack))

    async def _serve(self, stack: Stack) -> None:
        context, fingerprint = server_context()
        server = HeadsetServer(stack, PageOperator(stack), self._cameras)
        runner = web.AppRunner(server.application(), access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        try:
            await self._listen(web.TCPSite(runner, self.host, self.port, ssl_context=context))
            stack.say(f"In the headset's browser, open {' or '.join(self._urls(runner.addresses[0][1]))}")
            stack.say(f"Go past the warning about its certificate, whose SHA-256 begins {fingerprint[:16]}.")
            stack.say(f"Then enter the pairing code {server.pairing.code}")
            while stack.running:
                await asyncio.sleep(0.05)
        finally:
            await runner.cleanup()

    async def _listen(self, site: web.TCPSite) -> None:
        try:
            await site.start()
        except (OSError, OverflowError) as error:
            if isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
                raise TeleopError(f"Port {self.port} is in use. End the other launch, or pass port:=N.") from error
            raise TeleopError(f"Cannot serve the headset page on {self.host}:{self.port}: {error}") from error

    def _urls(self, port: int) -> list[str]:
        hosts = (network_addresses() or ["localhost"]) if self.host == "0.0.0.0" else [self.host]
        return [f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}" for host in hosts]


class PageOperator:
    """Turns the page's frames into requests, and the newest of them into a sample."""

    def __init__(self, stack: Stack) -> None:
        self._blind = self._paused_blind = False
        self._stack = stack
        self._buttons = ButtonMap()
        self._newest: tuple[Frame, Controls, float] | None = None
        self._heading_rad, self._person = 0.0, 0
        self._sent_s = self._paused_s = -math.inf

    @property
    def notice(self) -> str:
        if self._blind:
            return FROZEN_NOTICE
        return f"{THAWED_NOTICE} {self._stack.status.hint}" if self._paused_blind else ""

    def hear(self, frame: Frame, person: int, capture_s: float, now_s: float) -> None:
        self._person = person
        following = self._stack.status.following
        hands = _input(frame.hands[0]), _input(frame.hands[1])
        controls = self._buttons.update(hands, self._heading_rad, following, capture_s, now_s)
        self._watch_picture(frame, following, capture_s, now_s)
        for request in controls.requests:
            if not (self._blind and request is Request.ENGAGE):
                self._stack.request(request)
        if capture_s > self._sent_s:
            self._newest, self._sent_s = (frame, controls, capture_s), capture_s

    def _watch_picture(self, frame: Frame, following: bool, capture_s: float, now_s: float) -> None:
        self._blind = not frame.passthrough and frame.picture_s is not None and capture_s - frame.picture_s > FROZEN_S
        if following and now_s - self._paused_s > 0.5:  # the status takes a moment to show a pause
            self._paused_blind = self._blind
            if self._blind:
                self._paused_s = now_s
                self._stack.request(Request.PAUSE)
                self._stack.say("The operator's picture has frozen: pausing.")

    def send_newest(self) -> None:
        if self._newest:
            sample, self._newest = to_sample(*self._newest), None
            self._heading_rad = heading_of(sample.turns_wxyz[HEAD_TURN])
            sample.person = self._person
            self._stack.send(sample)


def to_sample(frame: Frame, controls: Controls, capture_s: float) -> Sample:
    sample = Sample(capture_s=capture_s, motion_s=capture_s, live=1, origin=frame.origin, turns_wxyz=(1, 0, 0, 0))
    sample.walk, sample.clutch, sample.grip = controls.walk, controls.clutch, controls.grip
    _place(sample, HEAD, HEAD_TURN, HEADSET, frame.head)
    sample.present = sample.seen[HEAD]
    for side, hand in enumerate(frame.hands):
        if hand:
            mounts = HANDS if isinstance(hand, Hand) else GRIPS
            _place(sample, WRISTS + side, HAND_TURNS + side, mounts[side], hand.pose)
    if frame.body_m:
        sample.points_m[SPINE:WRISTS] = np.array(frame.body_m) @ ROWS_TO_WORLD
        if (pelvis_wxyz := _pelvis_turn(sample.points_m)) is not None:
            sample.turns_wxyz[PELVIS_TURN], sample.seen[SPINE:WRISTS] = pelvis_wxyz, 1
    return sample


def _place(sample: Sample, point: int, turn: int, mount: Mount, pose: Pose | None) -> None:
    # Some runtimes report a lost device at the origin, or with no rotation at all.
    if pose and any(pose.position_m) and abs(math.hypot(*pose.wxyz) - 1) < 0.01:
        sample.points_m[point], sample.turns_wxyz[turn] = mount.joint_pose(
            np.array(pose.position_m), np.array(pose.wxyz)
        )
        sample.seen[point] = 1


def _pelvis_turn(points_m: Array) -> Array | None:
    """From positions, since runtimes disagree on a body joint's axes. None if hips and spine span no plane."""
    left = points_m[HIPS] - points_m[HIPS + 1]
    forward = np.cross(left, points_m[SPINE] - (points_m[HIPS] + points_m[HIPS + 1]) / 2)
    if np.linalg.norm(forward) < 1e-3:
        return None
    axes = np.column_stack([forward, left, np.cross(forward, left)])
    return Rotation.from_matrix(axes / np.linalg.norm(axes, axis=0)).as_quat(scalar_first=True)


def _input(hand: Controller | Hand | None) -> Input:
    if isinstance(hand, Controller):
        return Buttons(hand.trigger, hand.lower, hand.upper, hand.stick, hand.click)
    return np.array(hand.joints_m) @ ROWS_TO_WORLD if hand else None
