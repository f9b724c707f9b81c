"""A video file as a clip."""

from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter

from teleop.errors import TeleopError
from teleop.human.clip import Clip
from teleop.human.formats.placement import continuous
from teleop.human.skeleton import WRISTS
from teleop.record import Array
from teleop.sources.video.estimator import Estimator
from teleop.sources.video.finder import Finder
from teleop.sources.video.frames import FPS
from teleop.sources.video.landmarks import Sighting
from teleop.sources.video.observer import FADING_S, GAP_S, LEG_RANGE_M, TYPICAL_LEG_M, Observer
from teleop.sources.video.posture import HEAD_HEIGHT_M, Posture, solve

SHORTEST_S = 0.5
_SMOOTHING_S, _TRAVEL_SMOOTHING_S = 0.05, 0.12
_WORTH_A_NOTE = 0.05  # of the frames

Look = tuple[float, Sighting | None, float]  # a frame's time, the operator, and how far the background moved


@dataclass(frozen=True)
class Footage:
    clip: Clip
    start_s: float  # of the clip, in the video
    notes: tuple[str, ...]


def watch(
    frames: Iterable[tuple[float, Array]], say: Callable[[str], None]
) -> Generator[tuple[Look, Array], None, None]:
    with Estimator(say) as estimator:
        finder = Finder(estimator)
        for time_s, picture in frames:
            yield (time_s, *finder.find(time_s, picture)), picture


def to_footage(looks: list[Look]) -> Footage:
    """From the first sight of the operator to the last."""
    sighted = [k for k, (_, found, _) in enumerate(looks) if found is not None]
    if not sighted or looks[sighted[-1]][0] - looks[sighted[0]][0] < SHORTEST_S:
        raise TeleopError("nobody is in view for half a second. The person must fill a quarter of the picture.")
    looks = _without_fading(looks[sighted[0] : sighted[-1] + 1])
    _, believed, legs_m, _ = _observe(looks, TYPICAL_LEG_M)
    legs_m = legs_m[believed & np.isfinite(legs_m)]
    leg_m = np.clip(np.percentile(legs_m, 70), *LEG_RANGE_M) if len(legs_m) else TYPICAL_LEG_M
    rows, believed, legs_m, camera_rad_s = _observe(looks, leg_m)
    if not believed.any():
        raise TeleopError("the person's head and shoulders are never in view.")
    rows[: believed.argmax()] = rows[believed.argmax()]
    troubles = {
        "The person is not seen in {:.0%} of it; the robot waits there.": ~believed,
        "Their feet are out of view in {:.0%} of it; height and place are held there.": believed & np.isnan(legs_m),
        "The camera moves in {:.0%} of it; travel and slow turns are left out there.": camera_rad_s > 0.03,
    }
    notes = tuple(note.format(where.mean()) for note, where in troubles.items() if where.mean() > _WORTH_A_NOTE)
    return Footage(_clip(np.array([look[0] for look in looks]), rows), looks[0][0], notes)


def _without_fading(looks: list[Look]) -> list[Look]:
    times_s = np.array([time_s for time_s, found, _ in looks if found is not None])
    losses_s = np.r_[times_s[:-1][np.diff(times_s) > GAP_S], np.inf]
    return [
        (time_s, found if losses_s[losses_s.searchsorted(time_s)] - time_s > FADING_S else None, moved)
        for time_s, found, moved in looks
    ]


def _observe(looks: list[Look], leg_m: float) -> list[Array]:
    observer, results = Observer(leg_m), []
    for look in looks:
        believed = observer.update(*look)
        results.append((observer.posture.data.copy(), believed, observer.measured_leg_m, observer.camera_rad_s))
    return [np.array(column) for column in zip(*results, strict=True)]


def _clip(times_s: Array, rows: Array) -> Clip:
    grid_s = np.arange(times_s[0], times_s[-1] + 1e-6, 1 / FPS)
    rows = median_filter(rows, (3, 1), mode="nearest")
    rows = np.column_stack([np.interp(grid_s, times_s, column) for column in rows.T])
    rows = gaussian_filter1d(rows, _SMOOTHING_S * FPS, axis=0, mode="nearest")
    place = Posture.column(rows, "place")
    place[:] = gaussian_filter1d(place, _TRAVEL_SMOOTHING_S * FPS, axis=0, mode="nearest")
    seen = (Posture.column(rows, "seen") > 0.5).astype(float)
    seen[:, 0] = seen[:, WRISTS:] = 1  # a hidden wrist is held already, and the robot engages only with both
    positions_m, orientations = solve(rows)
    return Clip(positions_m, continuous(orientations), FPS, HEAD_HEIGHT_M, seen=seen)
