"""The receding-horizon cross-entropy search over a controller's actions, for both motion and labels.

A few dozen rollouts cannot find their way through hundreds of dimensions by chance. So each generation is centred on
what the elites' own errors teach, as in iterative learning control, and draws how much of that lesson to take.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter1d

from teleop.egocentric import poses
from teleop.egocentric.controllers import TRAVEL, Goal
from teleop.egocentric.costs import Units, fallen, tracking_cost
from teleop.egocentric.rollouts import Rig, Trace
from teleop.errors import TeleopError
from teleop.human.action import FPS
from teleop.record import Array

KNOTS, HORIZON_FRAMES, KEPT_FRAMES = 10, round(0.8 * FPS), round(0.4 * FPS)
_KNOT_FRAMES = np.linspace(0, HORIZON_FRAMES, KNOTS + 1)  # the first is fixed by what was kept before
_BASIS = np.array([np.interp(np.arange(HORIZON_FRAMES), _KNOT_FRAMES, knot) for knot in np.eye(KNOTS + 1)]).T
_KEPT_KNOTS = KNOTS * KEPT_FRAMES // HORIZON_FRAMES
LAG_FRAMES, BLUR_FRAMES = 1.0, 1.0  # an action shows in the errors a little later, and spread out
TRAVEL_BLUR_FRAMES, TRAVEL_RAMP_FRAMES = 2.5, 6  # travel takes a step to show, and must not jump
TRAVEL_SHARE = 0.7  # of the generations; in the rest the gait is kept, so that the arms can converge on it
FIRST_SPREAD, SHARE_SPREAD = 0.05, 0.5
_SETTLING_TRIES = 5


@dataclass(frozen=True)
class Effort:
    generations: int
    population: int
    elites: int = 2


@dataclass
class _Candidate:
    knots: Array
    cues: list[Any]
    lesson: Array
    costs: list[float] = field(default_factory=list)  # in each physics tried so far


class Search:
    def __init__(self, rig: Rig, goal: Goal, units: Units, effort: Effort) -> None:
        self._rig, self._controller, self._goal, self._units, self._effort = rig, rig.controller, goal, units, effort
        self._random = np.random.default_rng(0)
        self._controller.aim_at(goal)

    def run(self, progress: Callable[[float], None] = lambda seconds: None) -> tuple[Array, Trace]:
        """The actions, and what they did from the episode's first instant on."""
        self._before, start = self._settle()
        knots, actions, traces = np.tile(self._before, (KNOTS + 1, 1)), [], [start]
        for first in range(0, self._goal.frames, KEPT_FRAMES):
            self._first, self._saved = first, self._rig.save()
            knots = self._optimise(knots)
            self._rig.restore(self._saved)
            actions.append(self._actions(knots)[:KEPT_FRAMES])
            traces.append(self._rig.play(self._controller.cues(actions[-1])))
            if fallen(self._goal.ends[first + 1 :][: len(actions[-1])], traces[-1].ends).any():
                raise TeleopError(f"the robot falls {first / FPS:.1f} s in, whatever is tried.")
            self._before = _BASIS[KEPT_FRAMES - 1] @ knots
            knots = np.pad(knots[_KEPT_KNOTS:], ((0, _KEPT_KNOTS), (0, 0)), "edge")
            progress(len(actions[-1]) / FPS)
        return np.concatenate(actions), Trace.joined(traces)

    def _settle(self) -> tuple[Array, Trace]:
        """The correction with which the robot comes to rest nearest to the first pose."""
        controller, tried = self._controller, []
        correction = np.zeros_like(controller.spread)
        for _ in range(_SETTLING_TRIES):
            action = controller.actions(0, np.array([correction, correction]))[0]
            trace = self._rig.begin(action, self._goal.ends[0, poses.HEAD])
            miss = poses.difference(self._goal.ends[0], trace.ends[0])[poses.WRISTS] / np.repeat(self._units.wrists, 3)
            tried.append((np.sum(miss**2), correction, trace, self._rig.save()))
            correction = self._bounded(correction + controller.lesson(-1, trace.frame_qpos, trace.ends)[0])
        _, correction, trace, saved = min(tried, key=lambda attempt: attempt[0])
        self._rig.restore(saved)
        return correction, trace

    def _optimise(self, knots: Array) -> Array:
        """Every candidate is run in the first physics, and the elites in the others too."""
        elites = self._evolve(knots)
        for elite in elites:
            elite.costs += [self._roll(elite.knots, elite.cues, k)[1] for k in range(1, self._rig.scenarios)]
        return min(elites, key=lambda elite: np.mean(elite.costs)).knots

    def _evolve(self, knots: Array) -> list[_Candidate]:
        effort, travel = self._effort, self._controller.group == TRAVEL
        elites, spread = [self._try(knots)], FIRST_SPREAD * self._controller.spread
        for generation in range(effort.generations):
            mean, lesson = (np.mean([getattr(elite, name) for elite in elites], 0) for name in ("knots", "lesson"))
            if len(elites) > 1:
                spread = (spread + np.minimum(np.std([elite.knots for elite in elites], 0), spread)) / 2
            if generation >= TRAVEL_SHARE * effort.generations:
                mean[:, travel], lesson[:, travel], spread[..., travel] = elites[0].knots[:, travel], 0, 0
            for rows in [mean + lesson] + [self._draw(mean, lesson, spread) for _ in range(effort.population - 1)]:
                with suppress(TeleopError):  # actions that the runtime refuses
                    elites.append(self._try(np.vstack([knots[:1], self._bounded(rows[1:])])))
            elites = sorted(elites, key=lambda candidate: candidate.costs[0])[: effort.elites]
        return elites

    def _draw(self, mean: Array, lesson: Array, spread: Array) -> Array:
        group = self._controller.group
        shares = self._random.normal(0.8, SHARE_SPREAD, group.max() + 1)[group]
        return mean + shares * lesson + 2 * spread * gaussian_filter1d(self._random.normal(size=mean.shape), 1.0, 0)

    def _try(self, knots: Array) -> _Candidate:
        self._rig.restore(self._saved)
        cues = self._controller.cues(self._actions(knots))
        trace, cost = self._roll(knots, cues, 0)
        errors = self._controller.lesson(self._first, trace.frame_qpos, trace.ends)
        travel = _at_knots(errors, self._controller.travel_lag_frames, TRAVEL_BLUR_FRAMES)
        travel *= np.minimum(_KNOT_FRAMES / TRAVEL_RAMP_FRAMES, 1)[:, None]
        lesson = np.where(self._controller.group == TRAVEL, travel, _at_knots(errors, LAG_FRAMES, BLUR_FRAMES))
        return _Candidate(knots, cues, lesson, [cost])

    def _roll(self, knots: Array, cues: list[Any], scenario: int) -> tuple[Trace, float]:
        self._rig.restore(self._saved, scenario)
        trace, controller = self._rig.play(cues, scenario), self._controller
        deformation = (knots - np.isinf(controller.largest) * knots[0]) / controller.spread
        return trace, tracking_cost(trace, self._goal, self._first, deformation, self._units)

    def _actions(self, knots: Array) -> Array:
        corrections = np.vstack([self._before, _BASIS[: self._goal.frames - self._first] @ knots])
        return self._controller.actions(self._first, corrections)

    def _bounded(self, corrections: Array) -> Array:
        return np.clip(corrections, -self._controller.largest, self._controller.largest)


def _at_knots(errors: Array, lag_frames: float, blur_frames: float) -> Array:
    """The errors that each knot answers for, from a row a frame."""
    late_frames = np.minimum(_KNOT_FRAMES + lag_frames, len(errors) - 1)[:, None] - np.arange(len(errors))
    weights = np.exp(-0.5 * (late_frames / blur_frames) ** 2)
    return np.asarray(weights @ errors / weights.sum(1, keepdims=True))
