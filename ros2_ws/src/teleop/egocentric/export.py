"""The dataset, with each episode's preview and canonical record; and whether one that exists may be replaced."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from teleop.egocentric.formats.video import Video
from teleop.egocentric.labels import Labels
from teleop.egocentric.record import CanonicalRecord
from teleop.egocentric.stages import Plan
from teleop.egocentric.storage import file_digest, scratch_beside
from teleop.errors import TeleopError
from teleop.recording.dataset.layout import Layout
from teleop.recording.dataset.writer import DatasetWriter

VERSION, MANIFEST = 1, "meta/ego.json"


@dataclass(frozen=True)
class Existing:
    """What is at the dataset's path already."""

    path: Path
    episodes: list[list[str]]  # each one's name and key
    untouched: bool

    @classmethod
    def at(cls, path: Path) -> "Existing":
        if not path.exists() or (path.is_dir() and not any(path.iterdir())):
            return cls(path, [], True)
        try:
            manifest = json.loads((path / MANIFEST).read_bytes())
            return cls(path, manifest["episodes"], manifest["version"] <= VERSION and manifest["files"] == _files(path))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise TeleopError(f"{path} exists and was not made by `teleop ego`. Choose another name.") from error

    def holds_exactly(self, plans: Sequence[Plan]) -> bool:
        return self.untouched and self.episodes == _entries(plans)

    def require_replaceable(self, plans: Sequence[Plan], *, overwrite: bool) -> None:
        """A dataset may grow. It loses or changes an episode only by `overwrite`, and nothing that others put there."""
        if not self.untouched:
            raise TeleopError(f"{self.path} has been changed since it was made. Choose another name.")
        keys = {plan.key for plan in plans}
        if not overwrite and (lost := [name for name, key in self.episodes if key not in keys]):
            raise TeleopError(
                f"{self.path} holds {lost[0]} from other files, options or models. Choose another name, which reuses"
                " the finished stages, or pass --overwrite."
            )


def preview_path(dataset: Path, plan: Plan) -> Path:
    return dataset / "previews" / f"{plan.found.name}.mp4"


def write_dataset(path: Path, plans: Sequence[Plan], layout: Layout, *, overwrite: bool) -> None:
    with scratch_beside(path) as scratch:
        root = scratch / "new"
        with DatasetWriter(root, layout) as dataset:
            for plan in plans:
                labels, task = Labels.load(plan.labels), CanonicalRecord.load(plan.motion).instruction
                notes = {"source": plan.found.name, "egocentric": True, "controller": plan.options.controller}
                notes["depth"] = plan.depth
                dataset.add_episode(
                    task, labels.states, labels.actions, {"head": Video(plan.view)}, **notes, errors=labels.errors
                )
        for plan in plans:
            _copy(plan.preview, preview_path(root, plan))
            _copy(plan.motion, root / "canonical" / f"{plan.found.name}.npz")
        manifest = {"version": VERSION, "episodes": _entries(plans), "files": _files(root)}
        (root / MANIFEST).write_text(json.dumps(manifest, indent=2))
        Existing.at(path).require_replaceable(plans, overwrite=overwrite)  # hours may have passed
        if path.exists():
            path.rename(scratch / "old")
        root.rename(path)


def _entries(plans: Sequence[Plan]) -> list[list[str]]:
    return [[plan.found.name, plan.key] for plan in plans]


def _files(root: Path) -> dict[str, str]:
    files = sorted(path for path in root.rglob("*") if path.is_file() and path != root / MANIFEST)
    return {path.relative_to(root).as_posix(): file_digest(path) for path in files}


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
