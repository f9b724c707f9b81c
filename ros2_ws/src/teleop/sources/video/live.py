"""A person in front of a camera, now. It never asks the robot to engage."""

import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from teleop.realtime import ticks
from teleop.sources.protocol import Stack
from teleop.sources.video.camera import Camera
from teleop.sources.video.estimator import Estimator
from teleop.sources.video.finder import Finder
from teleop.sources.video.pilot import OLDEST_S, Pilot

RATE_HZ = 50  # whatever the camera's, so that an uneven one does not look like a stalling link
_ADVICE_AFTER_S = 0.7
_FROZEN = "The camera's picture is frozen."
_LATE = "Pictures are too late to follow. Choose a smaller picture, a quicker link, or a less busy computer."


class CameraSource:
    def __init__(self, address: str, rig: str, say: Callable[[str], None]) -> None:
        self._camera, self._pilot = Camera(address, say), Pilot(rig)
        self._estimator = Estimator(say)
        self._advice = self._told = ""
        self._advice_s, self._watching = 0.0, True

    def run(self, stack: Stack) -> None:
        self._camera.start()
        with self._estimator, ThreadPoolExecutor(1) as pool:
            watching = pool.submit(self._watch, stack)
            try:
                for now_s in ticks(1 / RATE_HZ):
                    if not stack.running or watching.done():
                        break
                    if (sample := self._pilot.sample(now_s)) is not None:
                        stack.send(sample)
            finally:
                self._watching = False
                self._camera.close()
            watching.result()

    def _watch(self, stack: Stack) -> None:
        finder, last_s, last_picture = Finder(self._estimator), -math.inf, np.empty(0)
        while self._watching:
            if (taken := self._camera.take(0.1)) is None or taken[0] <= last_s:
                continue
            capture_s, picture = taken
            if np.array_equal(picture, last_picture):  # a sensor never repeats itself exactly
                self._advise(stack, _FROZEN)
                continue
            last_s, last_picture = taken
            found, moved = finder.find(capture_s, picture, may_change=not stack.status.following)
            self._pilot.see(capture_s, found, moved, finder.person)
            self._advise(stack, _LATE if time.monotonic() - capture_s > OLDEST_S else self._pilot.advice)

    def _advise(self, stack: Stack, advice: str) -> None:
        """Only what has lasted."""
        if advice != self._advice:
            self._advice, self._advice_s = advice, time.monotonic()
        elif advice != self._told and time.monotonic() - self._advice_s > _ADVICE_AFTER_S:
            self._told = advice
            stack.say(advice)
