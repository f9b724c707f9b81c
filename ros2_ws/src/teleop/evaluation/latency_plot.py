"""A recorded run's delays as one picture."""

from pathlib import Path
from typing import Any

import numpy as np

from teleop.errors import import_extra
from teleop.evaluation.latency import Latency
from teleop.evaluation.latency_lag import SHIFTS, STEP_S, Lag

_OVER_TIME = ("link", "sample_age", "loop", "tick_jitter")
_BINS = 200
_SHOWN_STEPS = 300


def plot_latency(latency: Latency, path: Path) -> None:
    figure = import_extra("matplotlib.figure", "plots").Figure(figsize=(12, 7.5), layout="constrained")
    (hops, over_time), (wrist, correlation) = figure.subplots(2, 2)
    _draw_hops(hops, latency)
    _draw_over_time(over_time, latency)
    _draw_wrist(wrist, latency)
    _draw_correlation(correlation, latency.lag)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=100)


def _draw_hops(axes: Any, latency: Latency) -> None:
    summary = latency.summary()
    spreads = {name: summary[f"{name}_ms"] for name, series in latency.hops.items() if len(series.seconds)}
    values = {key: np.maximum([spread[key] for spread in spreads.values()], 0.01) for key in ("p50", "p99", "max")}
    axes.hlines(list(spreads), values["p50"], values["max"], color="0.8", zorder=0)
    for (key, ms), marker in zip(values.items(), "oD|", strict=True):
        axes.plot(ms, list(spreads), marker, color="0.15", fillstyle="full" if key == "p50" else "none", label=key)
    axes.set(title="Each hop", xlabel="ms", xscale="log")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.invert_yaxis()
    _legend(axes)


def _draw_over_time(axes: Any, latency: Latency) -> None:
    for name in _OVER_TIME:
        at_s, seconds = latency.hops[name]
        if len(seconds):
            starts = np.arange(0, len(seconds), -(-len(seconds) // _BINS))
            axes.plot(at_s[starts] - latency.start_s, 1000 * np.maximum.reduceat(seconds, starts), lw=1, label=name)
    axes.set(title=f"The worst in each 1/{_BINS} of the run", xlabel="s", ylabel="ms", ylim=(0, None))
    _legend(axes)


def _draw_wrist(axes: Any, latency: Latency) -> None:
    """The liveliest seconds of the liveliest coordinate."""
    motion = latency.motion
    if motion is None or len(motion.times_s) < 2:
        axes.set_axis_off()
        return
    travel_m = np.cumsum(np.abs(np.diff(motion.operator_m, axis=0)) * motion.followed[1:, None, None], axis=0)
    steps = min(_SHOWN_STEPS, len(travel_m) - 1)
    gains_m = travel_m[steps:] - travel_m[: len(travel_m) - steps]
    start, hand, axis = np.unravel_index(gains_m.argmax(), gains_m.shape)
    shown = slice(start, start + steps + 1)
    for name, wrists_m in (("operator, at capture", motion.operator_m), ("robot", motion.robot_m)):
        axes.plot(motion.times_s[shown] - latency.start_s, 100 * wrists_m[shown, hand, axis], label=name)
    axes.set(title=f"{('Left', 'Right')[hand]} wrist from the head", xlabel="s", ylabel=f"{'xyz'[axis]}, cm")
    _legend(axes)


def _draw_correlation(axes: Any, lag: Lag) -> None:
    if lag.seconds is None:
        axes.set_title(f"No wrist lag: {lag.doubt}", fontsize="medium")
    else:
        axes.set_title(f"Wrist lag: {1000 * lag.seconds:.1f} ms")
        axes.axvline(1000 * lag.seconds, color="0.6", ls="--")
    if len(lag.correlations):
        axes.plot(1000 * STEP_S * SHIFTS, lag.correlations, color="0.15")
        axes.set(xlabel="lag, ms", ylabel="correlation of the velocities")
    else:
        axes.set_axis_off()


def _legend(axes: Any) -> None:
    if axes.lines:
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.13), ncols=4, frameon=False)
