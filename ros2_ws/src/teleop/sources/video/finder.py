"""Keeps to one person, whoever else is in the picture."""

import math
from collections import deque
from dataclasses import replace

import numpy as np

from teleop.human.formats.geometry import length
from teleop.record import Array
from teleop.sources.video.estimator import Estimator
from teleop.sources.video.landmarks import FACE, HIPS, KNEES, SHOULDERS, TRUNK, Sighting
from teleop.sources.video.lifting import ramp

MOST_PEOPLE = 3
SMALLEST_SHARE = 0.25  # of the picture's shorter side that the operator, standing, must fill
_STATURE_M, _NEAR_SHARE = 1.7, 0.55  # nobody takes over from a person in view who fills more than this
_SEARCH_EVERY_S, _REVIEW_EVERY_S, _LEARN_EVERY_S = 0.3, 2.0, 0.3
_CLEAR_S = 0.2  # after somebody has come between, MediaPipe mixes the two up for a moment
_JUMP_M, _FASTEST_M_S, _JUMP_IN_SIZE, _GROWTH_A_SECOND = 0.25, 3.0, 0.25, 1.5
_SAME_COLOUR, _EXPOSURE = 0.3, 0.4  # in the logarithm of brightness
_RECOGNISED, _CERTAIN, _TRUSTED, _COMMON = 0.5, 0.65, (0.75, 0.93), 0.15  # shares of the spots


def _spots() -> Array:
    """Weights of shoulders, hips and knees that give spots on the trunk and thighs."""
    down = [
        np.kron([1 - share, share, 0], [1 - side, side]) for share in (0.2, 0.4, 0.6, 0.8) for side in (0.2, 0.5, 0.8)
    ]
    thighs = [np.kron([0, 1 - share, share], side) for share in (0.2, 0.45) for side in np.eye(2)]
    return np.array(down + thighs)


_SPOTS, _TRUNK_SPOTS = _spots(), 12


class Finder:
    """The operator is the nearest person at first. From then on they are known by their place and their clothes."""

    def __init__(self, estimator: Estimator) -> None:
        self.person = 0  # counts operators
        self._estimator = estimator
        self._last: Sighting | None = None
        self._clothes = deque[Array](maxlen=60)
        self._seen_s = self._searched_s = self._learnt_s = self._doubted_s = -math.inf

    def find(self, time_s: float, picture: Array, *, may_change: bool = False) -> tuple[Sighting | None, float]:
        """The operator, and the background's motion. With `may_change`, somebody in a T-pose takes over."""
        found, moved = self._estimator.look(picture)
        if found is None:
            return None, moved
        known = self._is_operator(found, time_s, picture)
        if not known and self._last is not None:
            self._doubted_s = time_s
        review = may_change and _share_of_picture(found) < _NEAR_SHARE  # a search costs several frames
        wait_s = _SEARCH_EVERY_S if not known else _REVIEW_EVERY_S if review else math.inf
        if time_s - self._searched_s >= wait_s and wait_s < math.inf:
            self._searched_s = time_s
            found = self._choose(found, time_s, picture, may_change)
        elif not known:
            found = None
        if found is not None:
            found = replace(found, trust=ramp(self._remember(found, time_s, picture), *_TRUSTED))
        return found if time_s - self._doubted_s >= _CLEAR_S else None, moved

    def _choose(self, first: Sighting, time_s: float, picture: Array, may_change: bool) -> Sighting | None:
        """MediaPipe finds one face at a time, so cover each and look again."""
        people = [first]
        while len(people) < MOST_PEOPLE and (another := self._look_past(people, picture)):
            if not all(_apart(another, each) for each in people):
                break
            people.append(another)
        chosen = next((each for each in people if self._is_operator(each, time_s, picture)), None)
        claiming = [each for each in people if self._last is None or (may_change and each.in_t_pose)]
        nearest = max(claiming, key=lambda each: each.px_per_m, default=None)
        if nearest and nearest is not chosen and _share_of_picture(nearest) > SMALLEST_SHARE:
            chosen, self.person = nearest, self.person + 1
            self._clothes.clear()
        if chosen is not None:  # so that MediaPipe follows this one
            self._look_past([each for each in people if each is not chosen], picture)
        return chosen

    def _look_past(self, people: list[Sighting], picture: Array) -> Sighting | None:
        picture = picture.copy()
        for each in people:
            head_px, margin_px = each.pixels[FACE + SHOULDERS], 0.15 * each.px_per_m
            (left, top), (right, bottom) = np.maximum([head_px.min(0) - margin_px, head_px.max(0) + margin_px], 0)
            picture[int(top) : int(bottom), int(left) : int(right)] = 127
        self._estimator.forget()
        return self._estimator.look(picture, again=True)[0]

    def _is_operator(self, found: Sighting, time_s: float, picture: Array) -> bool:
        if self._last is None:
            return False
        since_s = time_s - self._seen_s
        near = _distance_m(found, self._last) < _JUMP_M + _FASTEST_M_S * since_s
        as_large = abs(math.log(found.px_per_m / self._last.px_per_m)) < _JUMP_IN_SIZE + _GROWTH_A_SECOND * since_s
        return near and as_large and self._likeness(_colours(found, picture)) >= _RECOGNISED

    def _likeness(self, colours: Array) -> float:
        """The share of spots whose colour they have had lately. An open jacket's back has the colour of its sides."""
        clothes = np.array(self._clothes)
        matches = _alike(clothes, colours).sum(0) > 0
        trunk = clothes[::4, :_TRUNK_SPOTS].reshape(-1, 1, 3)
        matches[:_TRUNK_SPOTS] |= _alike(trunk, colours[:_TRUNK_SPOTS]).mean(0) > _COMMON
        matches = matches[np.isfinite(clothes + colours).any((0, 2))]
        return float(matches.mean()) if len(matches) else 0.0

    def _remember(self, found: Sighting, time_s: float, picture: Array) -> float:
        """Returns the likeness."""
        self._last, self._seen_s, colours = found, time_s, _colours(found, picture)
        likeness = self._likeness(colours) if self._clothes else 1.0
        if not self._clothes or (likeness >= _CERTAIN and time_s - self._learnt_s > _LEARN_EVERY_S):
            self._clothes.append(colours)
            self._learnt_s = time_s
        return likeness


def _share_of_picture(found: Sighting) -> float:
    return found.px_per_m * _STATURE_M / min(found.size_px)


def _distance_m(a: Sighting, b: Sighting) -> float:
    return float(np.linalg.norm((a.pixels[TRUNK] - b.pixels[TRUNK]).mean(0)) / b.px_per_m)


def _apart(a: Sighting, b: Sighting) -> bool:
    """A person whose face is covered may be found a second time, or a false one in their limbs."""
    return _distance_m(a, b) > _JUMP_M and length(b.pixels - a.pixels[FACE].mean(0)).min() > _JUMP_M * b.px_per_m


def _alike(a: Array, b: Array) -> Array:
    gaps = a - b
    return length(gaps - np.clip(gaps.mean(-1, keepdims=True), -_EXPOSURE, _EXPOSURE)) < _SAME_COLOUR


def _colours(found: Sighting, picture: Array) -> Array:
    """NaN for a spot outside the picture."""
    spots_px = (_SPOTS @ found.pixels[SHOULDERS + HIPS + KNEES]).astype(int)
    shown = ((spots_px >= 0) & (spots_px < found.size_px)).all(1)
    colours = np.full((len(_SPOTS), 3), np.nan)
    colours[shown] = np.log(picture[spots_px[shown, 1], spots_px[shown, 0]] + 30.0)
    return colours
