"""How each figure is named and written, in the terminal and in the report."""

from teleop.evaluation.results import Results
from teleop.evaluation.scoring import Summary

TRACKING = {
    "success_rate": "Success rate",
    "mpjpe": "MPJPE, rad",
    "mpjve": "MPJVE, rad/s",
    "mpkpe": "MPKPE, m",
    "root_pos": "Root position, m",
    "root_vel": "Root velocity, m/s",
    "yaw": "Yaw, rad",
    "yaw_rate": "Yaw rate, rad/s",
    "palm": "Palm, m",
}
FELT = {
    "wrist_from_head_m": "Wrist from head, m",
    "wrist_world_m": "Wrist in world, m",
    "wrist_rad": "Wrist angle, rad",
    "head_m": "Head in world, m",
    "lag_ms": "Lag, ms",
    "foot_slide_m_s": "Foot slide, m/s",
    "jitter_mm": "Jitter when still, mm",
    "paused": "Clips paused",
}
_DECIMALS = {"lag_ms": 0, "jitter_mm": 2, "paused": 0}


def written(summary: Summary, key: str) -> str:
    return "–" if summary.get(key) is None else f"{summary[key]:.{_DECIMALS.get(key, 3)}f}"


def as_text(results: Results) -> str:
    """A row a figure and a column a policy; with `against`, the model's change from it."""
    study = results.study
    trials = {contender.name: study.trial(contender) for contender in study.contenders}
    summaries = {name: results.summary(trial) for name, trial in trials.items()}
    rows = [["", *trials, *["Change"] * bool(study.against)]]
    for key, label in (TRACKING | FELT).items():
        rows.append([label, *(written(summary, key) for summary in summaries.values())])
        if study.against:
            ours, theirs = summaries[study.model.name][key], summaries[study.against.name][key]
            rows[-1].append(f"{ours / theirs - 1:+.1%}" if ours is not None and theirs else "–")
    for key in ("success_rate", "mpkpe") if results.unseen.stretches else ():
        unseen = [written(results.unseen_summary(trial), key) for trial in trials.values()]
        rows.append([f"Unseen: {TRACKING[key]}", *unseen])
    widths = [max(8, len(name)) + 2 for name in rows[0][1:]]
    lines = [f"{label:<22}" + "".join(map(str.rjust, cells, widths)) for label, *cells in rows]
    notes = [f"{name} has the whole body." for name, trial in trials.items() if trial.condition != study.condition]
    return "\n".join([f"{results.motions.size}. Condition: {study.condition}. Seed {study.seed}.", *notes, *lines])
