"""A live operator's samples: calibration, smoothing, and what to tell them. It takes the time as an argument."""

import math
from collections import deque

import numpy as np

from teleop.human.playback import RIGS
from teleop.human.sample import Sample
from teleop.human.skeleton import JOINT, POINTS, SEGMENT, TURNS
from teleop.record import Array
from teleop.sources.video.landmarks import TRUNK, Sighting
from teleop.sources.video.observer import GAP_S, LEG_RANGE_M, TYPICAL_LEG_M, Observer
from teleop.sources.video.posture import HEAD_HEIGHT_M, Posture, solve

NOBODY = "The operator is not in view. To become the operator, hold a T-pose."
STAND = "To calibrate, stand tall for one second with both arms straight out, and your feet in view if you can."
NO_FEET = "Your feet are out of view: arms and turns are followed, but not height or travel."
WHOLE = "You are in view from head to feet."
HOLD_S, OLDEST_S = 1.0, 0.25
_STILL_M = 0.06
_POINTS, _TURNS = [JOINT[name] for name in POINTS], [SEGMENT[name] for name in TURNS]
# Of each of two filters in a row. What moves the feet is smoothed the most.
_LAGS_S = Posture(place=0.08, hips_m=0.06, ankles_m=0.05, knees=0.08, trunk=0.07, shoulders=0.07, arms=0.04, seen=1e-9)


class Pilot:
    """`see` and `sample` may run in two threads, each at its own rate."""

    def __init__(self, rig: str = "full") -> None:
        self.advice = NOBODY
        self._rig, self._observer, self._person, self._calibrated = RIGS[rig], Observer(), 0, False
        self._held = deque[tuple[float, Array, float]]()  # time, the trunk's pixels, the leg's length
        self._latest: tuple[float, int, Array] | None = None  # capture time, person, posture
        self._smoothed = np.zeros((2, Posture.size))
        self._sampled_s, self._sampled_person = -math.inf, 0

    def see(self, capture_s: float, found: Sighting | None, moved: float, person: int) -> None:
        if person != self._person:
            self._observer, self._person, self._calibrated, self._latest = Observer(), person, False, None
            self._held.clear()
        if not self._observer.update(capture_s, found, moved) or found is None:
            self.advice = NOBODY
            self._latest = self._latest and (*self._latest[:2], self._observer.posture.data.copy())
        elif self._calibrated:
            self._latest = capture_s, person, self._observer.posture.data.copy()
            self.advice = NO_FEET if math.isnan(self._observer.measured_leg_m) else WHOLE
        else:
            self.advice = STAND
            self._calibrate(capture_s, found)

    def sample(self, now_s: float) -> Sample | None:
        """None unless a calibrated operator has just been seen, which the stack takes for a lost source."""
        if (latest := self._latest) is None or now_s - latest[0] > OLDEST_S:
            return None
        capture_s, person, target = latest
        since_s = now_s - self._sampled_s if person == self._sampled_person else math.inf
        self._sampled_s, self._sampled_person = now_s, person
        for stage in self._smoothed:
            stage += (1 - np.exp(-since_s / _LAGS_S.data)) * (target - stage)
            target = stage
        positions_m, orientations = solve(target[None])
        sample = Sample(capture_s=capture_s, motion_s=now_s, live=1, present=1, person=person)
        sample.head_height_m, sample.seen = HEAD_HEIGHT_M, (Posture(target).seen > 0.5) * self._rig
        sample.points_m, sample.turns_wxyz = positions_m[0, _POINTS], orientations[0, _TURNS]
        return sample

    def _calibrate(self, time_s: float, found: Sighting) -> None:
        """Measures the standing leg, from which a crouch is counted. Only a T-pose does: bystanders stand still too."""
        held, trunk_px, leg_m = self._held, found.pixels[TRUNK], self._observer.measured_leg_m
        moved = held and np.abs(trunk_px - held[0][1]).max() > _STILL_M * found.px_per_m
        if moved or leg_m < LEG_RANGE_M[0] or (held and time_s - held[-1][0] > GAP_S):
            held.clear()
        if not found.in_t_pose:
            return
        held.append((time_s, trunk_px, leg_m))
        if time_s - held[0][0] >= HOLD_S:
            legs_m = [leg_m for *_, leg_m in held if not math.isnan(leg_m)] or [TYPICAL_LEG_M]
            self._observer.leg_m, self._calibrated = float(np.clip(np.median(legs_m), *LEG_RANGE_M)), True
