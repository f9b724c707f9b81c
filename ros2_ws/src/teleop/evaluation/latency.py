"""A recorded run's delays."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from teleop.control import topics
from teleop.control.model_file import RATE_HZ
from teleop.errors import TeleopError
from teleop.evaluation.latency_hops import HOPS, Series, first_of_each_tick, measure_hops
from teleop.evaluation.latency_lag import Lag, Motion, find_lag, wrist_motion
from teleop.record import Array
from teleop.recording.reader import read_bag

_FIELDS: dict[topics.Topic, tuple[str, ...]] = {
    topics.OPERATOR: ("capture_s", "live", "origin", "points_m", "seen", "walk", "clutch"),
    topics.DESCRIPTOR: ("capture_s",),
    topics.STATE: ("tick", "orientation_wxyz", "joint_rad", "loop_s", "sample_age_s"),
    topics.COMMAND: ("tick", "capture_s", "mode", "heading_rad", "operator_points_m"),
}
_SLOW_FACTOR = 0.95


@dataclass(frozen=True)
class Latency:
    run: dict[str, Any]
    start_s: float
    hops: dict[str, Series]
    motion: Motion | None
    lag: Lag
    notes: list[str]

    def summary(self) -> dict[str, Any]:
        lag = self.lag
        return {
            **self.run,
            **{f"{name}_ms": _spread_ms(series.seconds) for name, series in self.hops.items()},
            "wrist_lag_ms": None if lag.seconds is None else round(1000 * lag.seconds, 1),
            "wrist_correlation": round(float(lag.correlations.max()), 3) if len(lag.correlations) else None,
            "seconds_moving": round(lag.moving_s, 2),
            "notes": self.notes + ([f"No wrist lag: {lag.doubt}."] if lag.doubt else []),
        }


def measure_latency(path: Path) -> Latency:
    bag = read_bag(path, _FIELDS)
    samples, descriptors, states, commands = (bag.columns[topic] for topic in _FIELDS)
    states, commands = first_of_each_tick(states), first_of_each_tick(commands)
    if min(len(states["tick"]), len(commands["tick"])) < 3:
        raise TeleopError(f"The bag {path} ends before the robot's first ticks, so it has nothing to measure.")
    ticks, sent_s = commands["tick"], commands["sent_s"]
    seconds, factor = sent_s[-1] - sent_s[0], (ticks[-1] - ticks[0]) / RATE_HZ / (sent_s[-1] - sent_s[0])
    run = {
        "robot": bag.description.robot,
        "model_sha256": bag.description.model_sha256,
        "seconds": round(seconds, 2),
        "realtime_factor": round(factor, 3),
        "ticks": len(ticks),
        "ticks_missing": int(ticks[-1] - ticks[0]) + 1 - len(ticks),
    }
    slow = [f"The robot ran at {factor:.0%} of real time, which stretches the lag."] if factor < _SLOW_FACTOR else []
    motion = wrist_motion(samples, states, commands)
    hops = measure_hops(samples, descriptors, states, commands)
    return Latency(run, sent_s[0], hops, motion, find_lag(motion), bag.notes + slow)


def as_text(summary: dict[str, Any]) -> str:
    lines = ["{seconds:.1f} s of robot:={robot}: {ticks} ticks, {ticks_missing} missing".format(**summary), ""]
    lines.append(f"{'ms':<12}{'p50':>8}{'p99':>8}{'max':>8}")
    for name, meaning in HOPS.items():
        figures = "".join(f"{'-':>8}" if ms is None else f"{ms:8.2f}" for ms in summary[f"{name}_ms"].values())
        lines.append(f"{name:<12}{figures}  {meaning}")
    lines.append("")
    if summary["wrist_lag_ms"] is not None:
        lag = "Wrist lag: {wrist_lag_ms} ms (correlation {wrist_correlation:.2f}, {seconds_moving:.0f} s of motion)"
        lines.append(lag.format(**summary))
    return "\n".join(lines + summary["notes"])


def _spread_ms(seconds: Array) -> dict[str, float | None]:
    values = np.round(1000 * np.percentile(seconds, (50, 99, 100)), 3).tolist() if len(seconds) else [None] * 3
    return dict(zip(("p50", "p99", "max"), values, strict=True))
