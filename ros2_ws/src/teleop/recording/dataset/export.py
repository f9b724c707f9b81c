"""Recorded episodes to a dataset: first each episode's numbers, then its pictures a batch at a time, on every core."""

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from teleop.batch import Failure, run_all
from teleop.errors import TeleopError
from teleop.human.action import FPS, NAMES_OF_RIG, SEEN
from teleop.recording.dataset.choice import Choice
from teleop.recording.dataset.frames import frames_of, sound_stretches
from teleop.recording.dataset.layout import Layout
from teleop.recording.dataset.parts import Part, write_part
from teleop.recording.episode_folder import list_episodes
from teleop.recording.episode_info import EpisodeInfo
from teleop.recording.episode_reader import Episode

# Less than these is done before workers could start.
_NUMBERS_ALONE_S, _PICTURES_ALONE_S = 600, 30
_NOTED = ("number", "started", "robot", "hands", "model_sha256", "scene", "seed", "success")


@dataclass
class Report:
    layout: Layout = field(default_factory=Layout)
    episodes: list[dict[str, Any]] = field(default_factory=list)  # the notes of each in the dataset
    skipped: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)


class _Batch(NamedTuple):
    episode: Path
    stretch: int
    from_s: float
    frames: int
    has_body: bool
    numbers: Path


def export(
    sources: Sequence[Path], output: Path, report: Report, choice: Choice,
    size: tuple[int, int], rig: str | None = None, jobs: int | None = None,
) -> None:  # fmt: skip
    """Fills the report as it goes. With no `rig`, actions have the whole body if any episode does."""
    from teleop.recording.dataset.writer import DatasetWriter  # workers need no Parquet

    _open.cache_clear()
    episodes = _chosen(sources, choice, report)
    cameras = choice.common_cameras(list(episodes.items()))
    with DatasetWriter(output, Layout(cameras=cameras, size=size)) as dataset:
        batches = _cut_all(episodes, choice, cameras, dataset.scratch, report, jobs)
        rig = rig or ("full" if any(batch.has_body for batch in batches) else "three")
        dataset.layout = report.layout = Layout(NAMES_OF_RIG[rig], cameras, size)
        alone = sum(batch.frames for batch in batches) * len(cameras) < _PICTURES_ALONE_S * FPS
        parts = run_all(
            partial(_encode, layout=dataset.layout), batches, jobs=1 if alone and jobs is None else jobs, unit="batch"
        )
        _open.cache_clear()
        errors = {batch.episode: part for batch, part in zip(batches, parts, strict=True) if isinstance(part, Failure)}
        report.failed += [f"Cannot export {path}: {error.message}" for path, error in errors.items()]
        done = [(batch, part) for batch, part in zip(batches, parts, strict=True) if batch.episode not in errors]
        for (path, _), group in groupby(done, lambda pair: (pair[0].episode, pair[0].stretch)):
            own_batches, own_parts = zip(*group, strict=True)
            report.episodes.append(_notes(episodes[path], own_batches))
            dataset.add_parts(episodes[path].task, own_parts, **report.episodes[-1])
            for part in own_parts:
                shutil.rmtree(part.folder)
        if not report.episodes:
            raise TeleopError("No episode could be exported.")


def _chosen(sources: Sequence[Path], choice: Choice, report: Report) -> dict[Path, EpisodeInfo]:
    chosen = {}
    for source in sources:
        listing = list_episodes(source.expanduser().resolve())
        if not any(listing):
            raise TeleopError(f"{source} holds no episodes. Name a folder that episodes:= wrote.")
        report.failed += listing.problems
        for path, info in listing.episodes:
            if objection := choice.objection(info):
                report.skipped.append(f"Left out {path}: {objection}.")
            else:
                chosen[path] = info
    if not chosen:
        raise TeleopError("No episode could be exported.")
    return chosen


def _cut_all(
    episodes: dict[Path, EpisodeInfo], choice: Choice, cameras: tuple[str, ...],
    scratch: Path, report: Report, jobs: int | None,
) -> list[_Batch]:  # fmt: skip
    cut, batches = partial(_cut, choice=choice, cameras=cameras, scratch=scratch), []
    alone = sum(info.seconds for info in episodes.values()) < _NUMBERS_ALONE_S
    results = run_all(cut, list(episodes), jobs=1 if alone else jobs, unit="episode")
    for path, result in zip(episodes, results, strict=True):
        if isinstance(result, Failure):
            report.failed.append(f"Cannot export {path}: {result.message}")
        elif not result:
            report.skipped.append(f"Left out {path}: it has no sound stretch that is long enough.")
        else:
            batches += result
    return batches


def _cut(path: Path, choice: Choice, cameras: tuple[str, ...], scratch: Path) -> list[_Batch]:
    episode, folder, batches = _open(path), Path(tempfile.mkdtemp(dir=scratch)), list[_Batch]()
    if objection := choice.objection(episode.info):  # its files hold less than it says
        raise TeleopError(f"{objection}.")
    for frames in frames_of(episode, sound_stretches(episode, choice.gaps(episode.info), cameras)):
        numbers, has_body = folder / f"{len(batches)}.npz", bool(frames.actions[:, SEEN].any())
        np.savez(numbers, time_s=frames.time_s, states=frames.states, actions=frames.actions)
        batches.append(_Batch(path, frames.stretch, float(frames.time_s[0]), len(frames.time_s), has_body, numbers))
    return batches


def _encode(batch: _Batch, layout: Layout) -> Part:
    with np.load(batch.numbers) as numbers:
        time_s, states, actions = numbers["time_s"], numbers["states"], numbers["actions"]
    recorded = _open(batch.episode).pictures
    pictures = {name: map(recorded[name].__getitem__, recorded[name].index_at(time_s)) for name in layout.cameras}
    return write_part(batch.numbers.parent, layout, states, actions[:, : len(layout.action_names)], pictures)


_open = lru_cache(1)(Episode)  # the batches of a long episode come one after another


def _notes(info: EpisodeInfo, batches: Sequence[_Batch]) -> dict[str, Any]:
    notes = {"source": batches[0].episode.name, "from_s": round(batches[0].from_s * FPS) / FPS}
    notes |= {"frames": sum(batch.frames for batch in batches), "flags": info.flags}
    return notes | {name: getattr(info, name) for name in _NOTED}
