"""The report's page: the paper's tables and figures from our own run. It has no script and loads nothing remote."""

from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

import numpy as np

from teleop.evaluation import study as plan
from teleop.evaluation.codes import health
from teleop.evaluation.films import Film
from teleop.evaluation.markup import heat_map, line_chart, table, tag
from teleop.evaluation.results import Results
from teleop.evaluation.scoring import Trial
from teleop.evaluation.wording import FELT, TRACKING, written

Section = Iterator[Element]
_PAPER = "The paper, on its own data"
_PAPER_TABLE_I = "0.959", "0.295", "1.170", "0.216", "0.590", "0.396", "0.372", "0.896", "–"
_PAPER_TABLE_III = "0.957", "0.937", "0.949", "0.857", "0.948", "0.607"
_LISTED = 10


def page(results: Results, films: Sequence[Film], no_films: str = "") -> str:
    parts = (_opening, _scores, _table_i, _table_ii, _table_iii, _hardships, _figure_3, _figure_4, _figure_9)
    sections = [tag("section", *part(results)) for part in parts] + [tag("section", *_worst(results, films, no_films))]
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", content="width=device-width", name="viewport"),
        tag("title", f"teleop eval: {results.study.model.name}"),
        tag("link", rel="icon", href="data:,"),
        tag("style", files("teleop.evaluation").joinpath("page.css").read_text()),
    )
    return "<!doctype html>\n" + tostring(
        tag("html", head, tag("body", *sections), lang="en"), "unicode", method="html"
    )


def _opening(results: Results) -> Section:
    study = results.study
    yield tag("h1", f"Evaluation of {study.model.name}")
    yield tag("p", f"{results.motions.size}, in MuJoCo. Condition: {study.condition}. Seed {study.seed}.")
    yield tag("p", "Tables and figures are numbered as in the paper Beyond Retargeting, whose data differ from these.")
    if study.peer:
        yield tag("p", "TWIST2 is handed the offline retargeting of the whole body, which is also the reference.")
    if results.skipped:
        yield tag("p", "Not scored:")
        yield tag("ul", *(tag("li", message) for message in results.skipped))


def _scores(results: Results) -> Section:
    study = results.study
    trials = dict.fromkeys(study.trial(contender, rig) for rig in plan.RIGS for contender in study.contenders)
    rows = {f"{trial.contender.name}, rig {trial.condition.rig}": trial for trial in trials}
    yield tag("h2", "Tracking")
    yield tag("p", "Against the retargeted reference. After a failure each tick counts as the paper's penalty.")
    yield _table(results, rows, TRACKING)
    yield tag("h2", "What an operator feels")
    yield tag("p", "Against the operator, scaled to the robot, until any failure.")
    yield _table(results, rows, FELT)


def _table_i(results: Results) -> Section:
    rows = {rival.name: results.study.trial(rival, plan.TABLE_I) for rival in results.study.rivals}
    yield tag("h2", "Table I. Tracking with 0.1 m of key-point noise")
    yield _table(results, rows, TRACKING, [(_PAPER, *_PAPER_TABLE_I)])


def _table_ii(results: Results) -> Section:
    def times(*keys: str) -> list[str]:
        return [f"{results.timings_ms[key]:.3f}" for key in keys]

    rows = [[results.study.model.name, "operator sample to joint targets", *times("step_ms", "paced_ms")]]
    if results.study.peer:
        rows.append([results.study.peer.name, "its network, with no retargeting", *times("peer_ms", "peer_paced_ms")])
    yield tag("h2", "Table II. Time for one command")
    yield tag("p", "Medians on one thread of this computer's CPU, with no look-ahead.")
    head = ("", "What is timed", "Back to back, ms", "At 50 Hz, ms")
    yield table(head, rows, [("The paper, on an RTX 4060", "its policy", "0.604", "–")])


def _table_iii(results: Results) -> Section:
    study, rows = results.study, {}
    for rival in study.rivals:
        shifted = [results.summary(study.trial(rival, change)) for change in ({}, *plan.SHIFTS.values())]
        rows[rival.name] = [*shifted, results.unseen_summary(study.trial(rival))]
    yield tag("h2", "Table III. Robustness")
    for key, context in (("success_rate", [(_PAPER, *_PAPER_TABLE_III)]), ("mpkpe", [])):
        cells = [[name, *(written(summary, key) for summary in row)] for name, row in rows.items()]
        yield table((TRACKING[key], "No shift", *plan.SHIFTS, "Unseen motion"), cells, context)
    unseen = results.unseen
    yield tag(
        "p", f"Unseen motion: {unseen.size}." if unseen.stretches else "For the last column, give --unseen PATHS."
    )


def _hardships(results: Results) -> Section:
    study = results.study
    rows = {
        f"{name}: {rival.name}": study.trial(rival, change)
        for name, change in plan.HARDSHIPS.items()
        for rival in study.rivals
    }
    keys = ("success_rate", "mpkpe", "root_pos", "wrist_from_head_m", "lag_ms", "jitter_mm")
    yield tag("h2", "Delay, pushes and payload")
    yield _table(results, rows, {key: (TRACKING | FELT)[key] for key in keys})


def _figure_3(results: Results) -> Section:
    study, noises_m, charts = results.study, [change["noise"] for change in plan.NOISES], []
    for key in ("success_rate", "mpkpe"):
        lines = {r.name: [results.summary(study.trial(r, noise))[key] for noise in plan.NOISES] for r in study.rivals}
        charts.append(line_chart(TRACKING[key], "Deviation of the noise, m", noises_m, lines))
    yield tag("h2", "Figure 3. Key-point noise")
    yield tag("div", *charts, class_="row")


def _figure_4(results: Results) -> Section:
    yield tag("h2", "Figure 4. Code usage")
    if not (codes := results.codes()):
        yield tag("p", results.no_codes)
        return
    maps, order = [], np.argsort(next(iter(codes.values())).argmax(1), kind="stable")
    for name, counts in codes.items():
        caption = "{}. A channel's commonest entry takes {top_1:.0%}; {dead:.1%} of entries are unused.".format(
            name, **health(counts)
        )
        maps.append(heat_map(counts[order] / counts[order].max(1, keepdims=True), caption))
    yield tag("p", "A row is a channel and a column an entry, darker for more use; rows are sorted by the first map.")
    yield tag("p", "The paper's first map is its encoder's. A model file has no encoder, so both are the estimator's.")
    yield tag("div", *maps, class_="row")


def _figure_9(results: Results) -> Section:
    study = results.study
    summaries = [results.summary(study.trial(study.model, change)) for change in plan.POINT_COUNTS]
    keys = [key for key in TRACKING if key != "palm" and summaries[0][key]]
    lines = {TRACKING[key].split(",")[0]: [one[key] / summaries[0][key] for one in summaries] for key in keys}
    yield tag("h2", "Figure 9. Number of key points")
    yield tag("p", "As in the paper, the pelvis's own pose is known throughout; with a headset it is not.")
    yield line_chart(
        "Each figure ÷ its value with 3 points", "Key points seen", [c["points"] for c in plan.POINT_COUNTS], lines
    )


def _worst(results: Results, films: Sequence[Film], no_films: str) -> Section:
    rows, keys = [], ("mpjpe", "mpkpe", "root_pos", "palm")
    for stretch, score in results.ranked()[:_LISTED]:
        ending = "finished" if score.succeeded else f"failed at {stretch.start_s + score.seconds_up:.1f} s"
        ending += ", paused" * score.paused
        name = f"{Path(stretch.file).name}, {stretch.start_s:.1f} to {stretch.start_s + stretch.clip.seconds:.1f} s"
        rows.append([name, ending, *(written(score.errors, key) for key in keys)])
    videos = []
    for film, row in zip(films, rows, strict=False):
        video = tag("video", src=film.path.name, poster=film.path.with_suffix(".jpg").name, controls="", loop="")
        videos.append(tag("figure", video, tag("figcaption", f"{row[0]}: {row[1]}")))
    yield tag("h2", "The worst stretches")
    yield tag("p", no_films or "Each video shows the last seconds, with the operator in orange.")
    yield tag("div", *videos, class_="row")
    yield table(("", "Outcome", *(TRACKING[key] for key in keys)), rows)


def _table(
    results: Results, rows: Mapping[str, Trial], columns: Mapping[str, str], context: Sequence[Sequence[str]] = ()
) -> Element:
    summaries = {name: results.summary(trial) for name, trial in rows.items()}
    cells = [[name, *(written(summary, key) for key in columns)] for name, summary in summaries.items()]
    return table(("", *columns.values()), cells, context)
