"""A report: one folder, which opens with no network."""

import json
from pathlib import Path

from teleop.batch import Failure, run_all
from teleop.errors import TeleopError
from teleop.evaluation.bench import measure
from teleop.evaluation.films import Film, shoot
from teleop.evaluation.page import page
from teleop.evaluation.results import Results

PAGE, FIGURES = "index.html", "evaluation.json"
FILMS = 3


def claim(folder: Path) -> None:
    """Before the long run: the folder must be writable, and hold nothing or an earlier report."""
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()) and not (folder / FIGURES).is_file():
        raise TeleopError(f"{folder} holds files that are not a report's. Name an empty or new folder.")
    (folder / FIGURES).touch()


def write_report(results: Results, folder: Path, jobs: int | None = None) -> Path:
    """The page's path. Where this machine cannot draw, the page says so in place of the videos."""
    study = results.study
    _save(results, folder)  # at once, so that an interruption from here on keeps the scores
    results.timings_ms = measure(study.model.path, study.peer.path if study.peer else None)
    _save(results, folder)
    films = [
        Film(stretch, study.trial(study.model), study.seed, score.seconds_up, folder / f"worst-{rank}.mp4")
        for rank, (stretch, score) in enumerate(results.ranked()[:FILMS], 1)
    ]
    failures = [one.message for one in run_all(shoot, films, jobs=jobs, unit="video") if isinstance(one, Failure)]
    text = page(results, [], f"There are no videos. {failures[0]}") if failures else page(results, films)
    (folder / PAGE).write_text(text, encoding="utf-8", errors="replace")
    return folder / PAGE


def _save(results: Results, folder: Path) -> None:
    (folder / FIGURES).write_text(json.dumps(results.to_json(), indent=2) + "\n")
