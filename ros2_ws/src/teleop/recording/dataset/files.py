"""A dataset's series of Parquet and MP4 files. Each file holds whole episodes."""

from fractions import Fraction
from pathlib import Path
from typing import Any

import av

from teleop.errors import import_extra
from teleop.human.action import FPS
from teleop.record import Array

pa, pq = import_extra("pyarrow", "dataset"), import_extra("pyarrow.parquet", "dataset")

FILES_A_CHUNK = 1000
_NAME = "chunk-{chunk_index:03d}/file-{file_index:03d}"
DATA_PATH, EPISODES_PATH = f"data/{_NAME}.parquet", f"meta/episodes/{_NAME}.parquet"
VIDEO_PATH = f"videos/{{video_key}}/{_NAME}.mp4"
# LeRobot finds a picture by a 32-bit time, to 0.1 ms. From 1,024 s on, only a file's first episode rounds so well.
_FULL_FRAMES = 1000 * FPS


class _Series:
    def __init__(self, root: Path, template: str, prefix: str) -> None:
        self._root, self._template, self._prefix = root, template, prefix
        self._file: Any = None
        self._number, self._frames = -1, 0

    def begin_episode(self, frames: int) -> dict[str, Any]:
        """Where the episode will lie, as columns of its row."""
        if self._file is None or self._frames + frames > _FULL_FRAMES:
            self.close()
            self._number, self._frames = self._number + 1, 0
        return {f"{self._prefix}/{name}": index for name, index in self._indices().items()}

    def close(self) -> None:
        file, self._file = self._file, None
        if file is not None:
            file.close()

    def _indices(self) -> dict[str, int]:
        return dict(zip(("chunk_index", "file_index"), divmod(self._number, FILES_A_CHUNK), strict=True))

    def _new_path(self) -> Path:
        path = self._root / self._template.format(**self._indices())
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


class Tables(_Series):
    def append(self, table: Any) -> None:
        self._file = self._file or pq.ParquetWriter(self._new_path(), table.schema, use_dictionary=False)
        self._file.write_table(table)
        self._frames += len(table)


class Videos(_Series):
    def __init__(self, root: Path, key: str) -> None:
        super().__init__(root, VIDEO_PATH.replace("{video_key}", key), f"videos/{key}")

    def begin_episode(self, frames: int) -> dict[str, Any]:
        return super().begin_episode(frames) | {
            f"{self._prefix}/from_timestamp": self._frames / FPS,
            f"{self._prefix}/to_timestamp": (self._frames + frames) / FPS,
        }

    def append(self, path: Path) -> None:
        """Copies a part's pictures without decoding them."""
        with av.open(str(path)) as source:
            if self._file is None:
                self._file = av.open(str(self._new_path()), "w", "mp4", container_options={"movflags": "faststart"})
                self._file.add_stream_from_template(source.streams.video[0])
            stream, period_s = self._file.streams[0], Fraction(1, FPS)
            for packet in source.demux(video=0):
                if packet.size:
                    packet.stream, packet.time_base, packet.duration = stream, period_s, 1
                    packet.pts = packet.dts = self._frames
                    self._file.mux_one(packet)
                    self._frames += 1


def table_of(columns: dict[str, Array]) -> Any:
    def arrow(rows: Array) -> Any:
        return pa.array(rows) if rows.ndim == 1 else pa.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1])

    return pa.table({name: arrow(rows) for name, rows in columns.items()})
