"""A training run in its folder: the library, the stages and the export, from the start or from where it was killed."""

import fcntl
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import torch

from teleop.errors import TeleopError
from teleop.human.formats import AUTOMATIC, ReadOptions, find_motion_files
from teleop.training import trials
from teleop.training.aiming import Aiming
from teleop.training.archive import write_whole
from teleop.training.checkpoint import Checkpoint
from teleop.training.coach import Coaching
from teleop.training.export import export
from teleop.training.library import Library, library_in
from teleop.training.motions import Motions
from teleop.training.networks import Networks
from teleop.training.plan import Progress, planned
from teleop.training.ppo import StudentPpo, TeacherPpo
from teleop.training.recipe import Recipe
from teleop.training.recipe_file import difference
from teleop.training.report import Report, as_words, say
from teleop.training.stage import Stage, Workshop, under
from teleop.training.supervised import Distillation, PriorStage
from teleop.training.team import Team

STAGES: dict[str, Callable[[Workshop, Any], Stage]] = {
    "teacher": TeacherPpo,
    "prior": PriorStage,
    "distil": Distillation,
    "student": StudentPpo,
    "coach": Coaching,
    "aim": Aiming,
}
_KEPT = {"teacher.npz": ("teacher",), "student.npz": ("prior", "actor", "aim", "critic")}


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    folder: Path
    motions: Sequence[Path] = ()
    options: ReadOptions = AUTOMATIC
    init: Sequence[Path] = ()
    stages: Sequence[str] | None = None
    minutes: float | None = None


class Run:
    """Making one checks the job, and changes nothing on disk."""

    def __init__(self, job: Job, team: Team) -> None:
        self._job, self._team, self._path = job, team, job.folder / "checkpoint.npz"
        self._files = find_motion_files(job.motions)
        torch.manual_seed(job.recipe.seed)  # so that the whole team starts with the same networks
        self.networks = Networks(job.recipe.networks)
        saved = Checkpoint.load(self._path) if self._path.exists() else None
        for path in () if saved else job.init:
            Checkpoint.load(path).give_to(self.networks, job.recipe.networks)
        self._brought = saved.run.get("brought", []) if saved else sorted(self.networks.trained)
        self.recipe = planned(job.recipe, self._brought, job.stages, job.minutes)
        self._progress, self._stage_state = Progress(), dict[str, torch.Tensor]()
        self.results: dict[str, dict[str, float]] = {}
        if saved:
            self._resume(saved)
        self.networks.to(team.device)

    def _resume(self, saved: Checkpoint) -> None:
        now = {"init": [path.name for path in self._job.init]} | msgspec.to_builtins(self.recipe)
        if changed := difference(_with_defaults(saved.run.get("job")), now):
            advice = f"Repeat its command, or go on from it in another folder with --init {self._job.folder}"
            raise TeleopError(f"{self._job.folder} holds another run: {changed}. {advice}")
        stored = {key: x for key, x in saved.tensors.items() if not key.startswith("stage.")}
        self.networks.load_state_dict(self.networks.state_dict() | stored)  # an older run has fewer
        self.networks.trained, self.results = set(saved.trained), saved.run["results"]
        self._progress, self._stage_state = (
            msgspec.convert(saved.run["progress"], Progress),
            under("stage", saved.tensors),
        )

    def train(self, *, only_library: bool = False) -> None:
        job, team = self._job, self._team
        with ExitStack() as stack:
            if team.leads:
                _lock(job.folder, stack)
                library = library_in(job.folder, self._files, self.recipe.library, self.recipe.seed, job.options)
                say(f"Library: {library.summary()}.")
            team.wait()
            if only_library:
                return
            library = library if team.leads else Library.load(job.folder / "library.npz")
            shop = Workshop(self.recipe, self.networks, Motions(library.train, team.device), team)
            for name in STAGES:
                if getattr(self.recipe, name) and name not in self._progress.finished:
                    self._run_stage(name, shop, library)
            if team.leads and {"prior", "actor"} <= self.networks.trained:
                self.results["export"] = export(self.networks, self.recipe, library.train, job.folder / "student.onnx")
                say(f"Wrote {job.folder / 'student.onnx'}.")

    def _run_stage(self, name: str, shop: Workshop, library: Library) -> None:
        progress, team = self._progress, self._team
        torch.manual_seed(hash((self.recipe.seed, team.rank, len(progress.finished), progress.iteration)))
        stage = STAGES[name](shop, getattr(self.recipe, name))
        if progress.iteration:
            stage.restore(self._stage_state)
        if team.leads:
            verb = "resumes" if progress.iteration else "starts"
            say(f"The {name} stage {verb} on {team.size} × {shop.batch.count} robots ({team.device.type}).")
        self._spend_budget(name, stage)
        self.networks.trained.update(stage.trains)
        self._progress = Progress((*progress.finished, name))
        if not team.leads:
            return
        for file, names in _KEPT.items():
            if self.networks.trained.intersection(names):
                Checkpoint.of(self.networks, self.recipe, names).save(self._job.folder / file, small=True)
        self._save()
        if library.held_out and name not in ("prior", "distil"):
            scores = trials.score(self.networks, library.held_out, self.recipe, team.device, student=name != "teacher")
            self.results[f"{name}_held_out"] = scores
            say(f"{name} on held-out performers: {as_words(scores)}")
            self._save()

    def _spend_budget(self, name: str, stage: Stage) -> None:
        progress, team, settings = self._progress, self._team, getattr(self.recipe, name)
        count, saved_at_s = stage.shop.batch.count * self.recipe.horizon * team.size, progress.seconds

        def done() -> float:
            return min(1, max(progress.seconds / 60 / settings.minutes, progress.samples / (settings.samples or 1e30)))

        with ExitStack() as stack:
            report = (
                stack.enter_context(closing(Report(self._job.folder, name, progress.samples))) if team.leads else None
            )
            while done() < 1:
                stage.iteration, started_s = progress.iteration, time.perf_counter()
                figures = stage.iterate(done())
                means = team.mean(torch.stack([value.float() for value in figures.values()])).tolist()
                # One clock for all, or they would stop at different iterations.
                seconds = team.mean(torch.tensor(time.perf_counter() - started_s, device=team.device)).item()
                progress.iteration, progress.samples = progress.iteration + 1, progress.samples + count
                progress.seconds += seconds
                self.results[name] = dict(zip(figures, means, strict=True)) | {"samples_a_second": count / seconds}
                if report:
                    report.add(done(), progress.samples, self.results[name])
                    if progress.seconds - saved_at_s >= self.recipe.checkpoint_seconds:
                        saved_at_s = progress.seconds
                        self._save(stage)

    def _save(self, stage: Stage | None = None) -> None:
        checkpoint, recipe = Checkpoint.of(self.networks, self.recipe), msgspec.to_builtins(self.recipe)
        state = {f"stage.{key}": value for key, value in stage.state().items()} if stage else {}
        run = {
            "job": {"init": [path.name for path in self._job.init]} | recipe,
            "brought": self._brought,
            "learning": stage.trains if stage else (),
            "progress": msgspec.to_builtins(self._progress),
            "results": self.results,
        }
        replace(checkpoint, tensors=checkpoint.tensors | state, run=run).save(self._path, small=False)
        write_whole(self._job.folder / "recipe.yaml", lambda file: file.write(msgspec.yaml.encode(self.recipe)))


def _with_defaults(job: dict[str, Any] | None) -> dict[str, Any] | None:
    """A run may have begun before a setting existed."""
    if job is None:
        return None
    settings = {name: value for name, value in job.items() if name != "init"}
    return job | msgspec.to_builtins(msgspec.convert(settings, Recipe))


def _lock(folder: Path, stack: ExitStack) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        fcntl.flock(stack.enter_context((folder / ".lock").open("w")), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError as error:
        raise TeleopError(f"Another `teleop train` is running in {folder}.") from error
