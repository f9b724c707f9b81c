"""Writes a LeRobot v3.0 dataset an episode at a time. It takes its name only once it is whole."""

import json
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import numpy as np

from teleop.errors import TeleopError
from teleop.human.action import FPS
from teleop.record import Array
from teleop.recording.dataset import files
from teleop.recording.dataset.files import Tables, Videos, pa, pq
from teleop.recording.dataset.layout import ACTION, INDICES, STATE, Layout, video_key
from teleop.recording.dataset.parts import Part, Picture, write_part
from teleop.recording.dataset.statistics import Statistics

VERSION = 1  # of the meaning of our features, and of NOTES_PATH
NOTES_PATH = "meta/teleop.json"
_ROWS_A_WRITE = 100


class DatasetWriter:
    """A context manager. If it ends in an exception, or with no episode, nothing is left.

    The actions of its `layout` may be changed until the first episode is added.
    """

    def __init__(self, path: Path, layout: Layout) -> None:
        self.path, self.layout, self.frames = path.expanduser().resolve(), layout, 0
        self._refuse_existing()
        self._tasks: dict[str, int] = {}
        self._notes: list[Mapping[str, Any]] = []
        self._rows: list[dict[str, Any]] = []  # of episodes, not yet written
        self._totals: dict[str, Statistics] = {}

    def __enter__(self) -> Self:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.scratch = Path(tempfile.mkdtemp(prefix=f".{self.path.name}.unfinished-", dir=self.path.parent))
        except OSError as error:
            raise TeleopError(f"Cannot make a folder in {self.path.parent}: {error.strerror}.") from error
        self._root = self.scratch / "dataset"
        self._data = Tables(self._root, files.DATA_PATH, "data")
        self._episodes = Tables(self._root, files.EPISODES_PATH, "meta/episodes")
        self._videos = {camera: Videos(self._root, video_key(camera)) for camera in self.layout.cameras}
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            with ExitStack() as closing:
                for series in (self._data, self._episodes, *self._videos.values()):
                    closing.callback(series.close)
                if kind is not None or not self.frames:
                    return
                self._write_episode_rows()
                self._write_descriptions()
            self._refuse_existing()
            self._root.rename(self.path)
        finally:
            shutil.rmtree(self.scratch, ignore_errors=True)

    def add_episode(
        self, task: str, states: Array, actions: Array, pictures: Mapping[str, Iterable[Picture]], **notes: Any
    ) -> None:
        """If the episode is refused, the dataset is as it was. `notes` say where it came from."""
        self.add_parts(task, [write_part(self.scratch, self.layout, states, actions, pictures)], **notes)

    def add_parts(self, task: str, parts: Sequence[Part], **notes: Any) -> None:
        """One episode from its parts, in order. They are only read."""
        frames, first, statistics = sum(part.frames for part in parts), self.frames, self._new_statistics()
        self._totals = self._totals or self._new_statistics()
        row = {"episode_index": len(self._notes), "tasks": [task], "length": frames}
        row |= {"dataset_from_index": first, "dataset_to_index": first + frames}
        for series in (self._data, *self._videos.values()):
            row |= series.begin_episode(frames)
        for part in parts:
            columns = self._append(part, first, self._tasks.setdefault(task, len(self._tasks)))
            for key, rows in columns.items():
                statistics[key].add(rows, part.frames)
                self._totals[key].add(rows, part.frames)
        for key, each in statistics.items():
            row |= {f"stats/{key}/{name}": value for name, value in each.figures().items()}
        self._notes.append(notes)
        self._rows.append(row)
        if len(self._rows) == _ROWS_A_WRITE:
            self._write_episode_rows()

    def _append(self, part: Part, episode_start: int, task_index: int) -> dict[str, Array]:
        index, columns = self.frames + np.arange(part.frames), part.rows()
        columns |= {
            "timestamp": ((index - episode_start) / FPS).astype(np.float32),
            "frame_index": index - episode_start,
            "episode_index": np.full(part.frames, len(self._notes)),
            "index": index,
            "task_index": np.full(part.frames, task_index),
        }
        self._data.append(files.table_of({key: columns[key] for key in (STATE, ACTION, "timestamp", *INDICES)}))
        for camera, videos in self._videos.items():
            videos.append(part.video(camera))
        self.frames += part.frames
        return columns

    def _new_statistics(self) -> dict[str, Statistics]:
        return {
            key: Statistics((3, 1, 1) if feature["dtype"] == "video" else tuple(feature["shape"]))
            for key, feature in self.layout.features().items()
        }

    def _write_episode_rows(self) -> None:
        if self._rows:
            place = self._episodes.begin_episode(len(self._rows))
            self._episodes.append(pa.Table.from_pylist([row | place for row in self._rows]))
            self._rows = []

    def _write_descriptions(self) -> None:
        info = {
            "codebase_version": "v3.0",
            "robot_type": "unitree_g1",
            "fps": FPS,
            "total_episodes": len(self._notes),
            "total_frames": self.frames,
            "total_tasks": len(self._tasks),
            "chunks_size": files.FILES_A_CHUNK,
            "splits": {"train": f"0:{len(self._notes)}"},
            "data_path": files.DATA_PATH,
            "video_path": files.VIDEO_PATH if self._videos else None,
            "features": self.layout.features(),
        }
        for name, content in {
            "meta/info.json": info,
            "meta/stats.json": {key: each.figures() for key, each in self._totals.items()},
            NOTES_PATH: {"version": VERSION, "episodes": self._notes},
        }.items():
            (self._root / name).write_text(json.dumps(content, indent=2))
        # LeRobot reads the tasks with pandas, and wants their text as the index.
        columns = [{"name": "task", "field_name": "task", "pandas_type": "unicode", "numpy_type": "object"}]
        pandas = {"index_columns": ["task"], "columns": [each | {"metadata": None} for each in columns]}
        tasks = {"task_index": list(self._tasks.values()), "task": list(self._tasks)}
        pq.write_table(pa.table(tasks, metadata={"pandas": json.dumps(pandas)}), self._root / "meta/tasks.parquet")

    def _refuse_existing(self) -> None:
        if self.path.exists() and (not self.path.is_dir() or any(self.path.iterdir())):
            raise TeleopError(f"{self.path} exists, and is never overwritten. Choose another name.")
