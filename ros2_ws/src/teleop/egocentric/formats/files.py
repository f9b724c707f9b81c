"""Files by name, whatever their letter case, and folders of pictures."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from teleop.errors import TeleopError
from teleop.record import Array

VIDEO_SUFFIXES = (".mp4", ".mov", ".m4v", ".mkv", ".avi", ".webm")
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".webp", ".tif", ".tiff")
DEPTH_SUFFIXES = (".png", ".npy", ".tif", ".tiff", ".pgm")
FOLDER = ("",)
_MOST_PIXELS = 8192 * 8192


def in_natural_order(folder: Path) -> list[Path]:
    """2 before 10, and 1.25 before 1.5 where names are times. Without what archivers and desktops leave behind."""

    def key(path: Path) -> tuple[float, list[str | int]]:
        parts = re.split(r"([0-9]+)", path.name.lower())
        time_s = float(path.stem) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", path.stem) else np.inf
        return time_s, [int(part) if index % 2 else part for index, part in enumerate(parts)]

    return sorted((path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX"))), key=key)


def entry(folder: Path, stems: Sequence[str], suffixes: Sequence[str]) -> Path | None:
    """The file or folder with the first of the stems that there is."""
    present = {path.name.lower(): path for path in folder.iterdir()}
    names = (stem.lower() + suffix for stem in stems for suffix in suffixes)
    return next((present[name] for name in names if name in present), None)


class _Folder:
    def __init__(self, folder: Path, suffixes: Sequence[str]) -> None:
        self.paths = [path for path in in_natural_order(folder) if path.suffix.lower() in suffixes]
        if not self.paths:
            raise TeleopError(f"{folder.name}/ holds no {', '.join(suffixes)} files.")
        self.size: tuple[int, int] = self.picture(0).shape[1::-1]

    def __len__(self) -> int:
        return len(self.paths)

    def __iter__(self) -> Iterator[Array]:
        for index, path in enumerate(self.paths):
            if (picture := self.picture(index)).shape[1::-1] != self.size:
                raise TeleopError(f"{path.parent.name}/{path.name} differs in size from {self.paths[0].name}.")
            yield picture

    def picture(self, index: int) -> Array:
        path = self.paths[index]
        try:
            return self._load(path)
        except (OSError, ValueError, EOFError, Image.DecompressionBombError) as error:
            raise TeleopError(f"{path.parent.name}/{path.name} cannot be read: {error}") from error

    def _load(self, path: Path) -> Array:
        raise NotImplementedError


class PictureFolder(_Folder):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder, PICTURE_SUFFIXES)

    def _load(self, path: Path) -> Array:
        with Image.open(path) as image:
            return np.array(ImageOps.exif_transpose(image).convert("RGB"))


class DepthFolder(_Folder):
    """Metres, with NaN where the sensor gave nothing."""

    def __init__(self, folder: Path) -> None:
        self.unit_m = 1.0
        super().__init__(folder, DEPTH_SUFFIXES)

    def _load(self, path: Path) -> Array:
        if path.suffix.lower() == ".npy":
            stored = np.load(path, mmap_mode="r").squeeze()
        else:
            with Image.open(path) as image:
                stored = np.array(image)
        if stored.ndim != 2 or stored.itemsize < 2 or stored.dtype.kind not in "fiu" or stored.size > _MOST_PIXELS:
            raise ValueError("depth must be one channel of 16 bits or more, not a picture made for viewing.")
        known = np.isfinite(stored) & (stored > 0) & (stored != np.iinfo(np.uint16).max)
        return np.where(known, stored.astype(np.float32) * np.float32(self.unit_m), np.float32(np.nan))
