"""From motion files to the library that training plays: split by performer, varied and retargeted."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from teleop.batch import Failure, cores, run_all
from teleop.errors import TeleopError
from teleop.human.clip import Clip
from teleop.human.formats import AUTOMATIC, ReadOptions, read_clip
from teleop.human.skeleton import JOINT
from teleop.record import Array
from teleop.retarget.arrays import norm
from teleop.retarget.whole_body import pair
from teleop.training import recipe
from teleop.training.archive import read_archive, write_archive
from teleop.training.invention import borrowed_arms, procedural_clip, reaching_arms
from teleop.training.stretches import SHORTEST_FRAMES, Frame, stretches_of
from teleop.training.variation import FPS, another_body, frames_of, robot_sized

_PIECE_FRAMES = 20 * FPS  # a long recording changes body this often
_REVERSIBLE_M_S = 1.2
_JOBS_A_WORKER = 200  # fewer are done before a new process has started


@dataclass(frozen=True)
class Library:
    train: list[Array]  # stretches, as rows of Frame
    held_out: list[Array]  # as recorded; they are only ever scored
    origin: dict[str, Any]  # the files' names and sizes, and the settings that it was built with

    def summary(self) -> str:
        train, held_out = (sum(map(len, side)) / FPS / 60 for side in (self.train, self.held_out))
        return f"{train:.1f} minutes to train on and {held_out:.1f} held out, from {len(self.origin['files'])} files"

    def save(self, path: Path) -> None:
        stretches = self.train + self.held_out
        arrays = {"rows": np.concatenate(stretches), "lengths": np.array([len(rows) for rows in stretches])}
        write_archive(path, "motion library", {"train": len(self.train), "origin": self.origin}, arrays, small=False)

    @classmethod
    def load(cls, path: Path) -> "Library":
        header, arrays = read_archive(path, "motion library")
        stretches = np.split(arrays["rows"].reshape(-1, Frame.size), arrays["lengths"].cumsum()[:-1])
        return cls(stretches[: header["train"]], stretches[header["train"] :], header["origin"])


def library_in(
    folder: Path, files: Sequence[Path], settings: recipe.Library, seed: int, options: ReadOptions
) -> Library:
    """Built once. With no files, one that is already there is taken to be the one meant."""
    path = folder / "library.npz"
    if not path.exists():
        library = build_library(files, settings, seed, options)
        library.save(path)
        return library
    library, wanted = Library.load(path), _origin(files, settings, seed, options)
    for key in wanted if files else ("settings",):
        if library.origin[key] != wanted[key]:
            raise TeleopError(f"{path} was built with other {key}. Use another folder.")
    return library


def _origin(files: Sequence[Path], settings: recipe.Library, seed: int, options: ReadOptions) -> dict[str, Any]:
    built_with = msgspec.json.encode(msgspec.structs.replace(settings, adaptive=0.0)).decode()
    names = sorted(f"{file.name} {file.stat().st_size}" for file in files)
    reading = {name: str(value) for name, value in vars(options).items() if value is not None}
    return {"files": names, "settings": f"{built_with} {seed}", "reading options": reading}


def is_held_out(file: Path, patterns: Sequence[str]) -> bool:
    names = {*file.parts, *file.resolve().parts}
    return any(fnmatchcase(name.lower(), pattern.lower()) for name in names for pattern in patterns)


def build_library(
    files: Sequence[Path], settings: recipe.Library, seed: int = 0, options: ReadOptions = AUTOMATIC
) -> Library:
    train_files = [file for file in files if not is_held_out(file, settings.held_out)]
    if files and not train_files:
        raise TeleopError("Every motion file is held out: see library.held_out in the recipe.")
    if not (files or settings.procedural):
        raise TeleopError("The library is empty: give --motions, or set library.procedural.")
    recordings = _read_pieces(train_files, options)
    held_out = _read_pieces(sorted(set(files) - set(train_files)), options)
    if files and not recordings:
        raise TeleopError(f"No training file has the {SHORTEST_FRAMES / FPS:.1f} s of motion that an episode needs.")

    rng = np.random.default_rng(seed)
    pieces = [*recordings, *[None] * settings.procedural] * settings.passes
    donors = [recordings[rng.integers(len(recordings))] if recordings else None for _ in pieces]
    results = _in_parallel([*zip(pieces, donors, [settings] * len(pieces), rng.spawn(len(pieces)), strict=True)])
    if not any(found for piece, found in zip(pieces, results, strict=True) if piece or not recordings):
        raise TeleopError("The library is empty: the robot can follow no part of these motions.")
    train = [rows for found in results for rows in found]
    kept_back = [rows for piece in held_out for rows in stretches_of(piece)]
    return Library(train, kept_back, _origin(files, settings, seed, options))


def _read_pieces(files: Sequence[Path], options: ReadOptions) -> list[Clip]:
    pieces = []
    for file in tqdm(files, "reading", unit="file", disable=None, leave=False):
        clip = read_clip(file, options)
        if not clip.has_body:
            raise TeleopError(f"{file}: it has only a head and wrists, and training needs the whole body.")
        clip = robot_sized(clip)
        parts = np.array_split(np.arange(clip.frames), -(-clip.frames // _PIECE_FRAMES))
        pieces += [frames_of(clip, part) for part in parts if len(part) >= SHORTEST_FRAMES]
    return pieces


_Job = tuple[Clip | None, Clip | None, recipe.Library, Generator]


def _in_parallel(jobs: list[_Job]) -> list[list[Array]]:
    results = run_all(_vary, jobs, jobs=max(1, min(cores(), len(jobs) // _JOBS_A_WORKER)), unit="clip")
    if failure := next((result for result in results if isinstance(result, Failure)), None):
        raise TeleopError(f"A clip could not be retargeted: {failure.message}")
    return [result for result in results if not isinstance(result, Failure)]


def _vary(job: _Job) -> list[Array]:
    recording, donor, settings, rng = job
    clip = recording or procedural_clip(rng, settings.procedural_seconds)
    if recording and rng.random() < settings.reversed and _is_slow(clip):
        clip = frames_of(clip, slice(None, None, -1))
    if rng.random() < (settings.new_arms if recording else 0.85):
        clip = borrowed_arms(rng, clip, donor) if donor and rng.random() < 0.35 else reaching_arms(rng, clip)
    return stretches_of(another_body(rng, clip) if settings.other_bodies else clip)


def _is_slow(clip: Clip) -> bool:
    steps_m = norm(np.diff(pair(clip.positions_m, JOINT, "hip").mean(1), axis=0))
    return bool(np.percentile(steps_m, 95) * FPS < _REVERSIBLE_M_S)
