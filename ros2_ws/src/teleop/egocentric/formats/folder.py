"""An episode as a folder of plain files. docs/egocentric-view.md describes it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from teleop.egocentric.episode import KNUCKLES, Episode, moved, projected, resized_intrinsics
from teleop.egocentric.formats.conventions import convert
from teleop.egocentric.formats.files import FOLDER, VIDEO_SUFFIXES, DepthFolder, PictureFolder, entry
from teleop.egocentric.formats.settings import UNITS_M, Settings, read_settings
from teleop.egocentric.formats.tables import Track, read_camera, read_hands
from teleop.egocentric.formats.video import Video
from teleop.errors import TeleopError
from teleop.record import Array

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".npy")
_PARTS = {  # the first name is the documented one
    "episode.yaml": (["episode"], (".yaml", ".yml", ".json")),
    "camera.csv": (["camera", "camera_poses", "poses"], _TABLE_SUFFIXES),
    "hands.csv": (["hands", "hand_keypoints", "keypoints"], _TABLE_SUFFIXES),
    "rgb.mp4 or rgb/": (["rgb", "video", "color", "images", "frames"], VIDEO_SUFFIXES + FOLDER),
}
_FRAME_S = (1 / 250, 1 / 2)
_DEPTH_UNITS_M = (1.0, 0.01, 0.001, 0.0001)


def is_episode(folder: Path) -> bool:
    """Also one that lacks a part, so that it is reported and not passed over."""
    present = [entry(folder, *names) is not None for names in _PARTS.values()]
    return present[0] or sum(present) > 1


def read_folder(folder: Path, name: str) -> Episode:
    paths = {part: entry(folder, *names) for part, names in _PARTS.items()}
    if missing := [part for part, path in paths.items() if not path]:
        raise TeleopError(f"it has no {' and no '.join(missing)}.")
    settings_path, camera_path, hands_path, rgb_path = files = [path for path in paths.values() if path]
    settings, camera = read_settings(settings_path), read_camera(camera_path)
    frames = PictureFolder(rgb_path) if rgb_path.is_dir() else Video(rgb_path)
    hands = _at_frames(read_hands(hands_path), camera, hands_path)
    points, confidence = _tracked(hands.values)
    conversion = convert(camera.values, points, settings)
    hands_m, intrinsics = moved(conversion.points_to_world, points), settings.intrinsics(frames.size)
    depths = _depths(folder, frames.size)
    if depths and len(depths) == len(hands_m):
        seen_m = moved(np.linalg.inv(conversion.camera_poses), hands_m[:, :, KNUCKLES])
        depths.unit_m = _depth_unit_m(
            depths, seen_m, resized_intrinsics(intrinsics, frames.size, depths.size), settings
        )
    pictures = frames.paths if isinstance(frames, PictureFolder) else [rgb_path]
    return Episode(
        name=name,
        instruction=settings.instruction,
        times_s=_times_s(camera, frames, settings),
        camera_poses=conversion.camera_poses,
        intrinsics=intrinsics,
        size=frames.size,
        hands_m=hands_m,
        hand_confidence=confidence,
        frames=frames,
        depths_m=depths,
        body_m={point: moved(conversion.points_to_world, values) for point, values in hands.body.items()},
        files=(*files[:3], *pictures, *(depths.paths if depths else ())),
    )


def _times_s(camera: Track, frames: Video | PictureFolder, settings: Settings) -> Array:
    if (times := camera.clocks.get("time")) is not None and len(times) > 1:
        step = np.nanmedian(np.diff(times))
        for unit_s in (1, 1e-3, 1e-6, 1e-9):
            if _FRAME_S[0] < step * unit_s < _FRAME_S[1]:
                return (times - times[0]) * unit_s
        raise TeleopError(f"the camera's time rises by {step:g} a frame, which is no frame rate in s, ms, µs or ns.")
    if settings.fps:
        return np.arange(len(camera.values)) / settings.fps
    if isinstance(frames, Video) and len(frames) == len(camera.values):
        return frames.times_s
    if len(frames) != len(camera.values):
        raise TeleopError(f"it has {len(frames)} pictures for {len(camera.values)} camera poses.")
    raise TeleopError("its frame rate is unknown. Give the camera's table a time column, or state `fps`.")


def _at_frames(hands: Track, camera: Track, path: Path) -> Track:
    """A row for each camera pose. With a shared clock the hands may have their own rate, and gaps."""
    clock = next((name for name in hands.clocks if name in camera.clocks), None)
    if clock is None or len(camera.values) < 2:
        if len(hands.values) != len(camera.values):
            raise TeleopError(
                f"{path.name} has {len(hands.values)} rows for {len(camera.values)} camera poses. "
                "Give both a time or frame column."
            )
        return hands
    wanted, order = camera.clocks[clock], np.argsort(hands.clocks[clock])
    order = order[np.isfinite(hands.clocks[clock][order])]
    given = hands.clocks[clock][order]
    if len(given) < 2 or given[0] > np.nanmax(wanted) or given[-1] < np.nanmin(wanted):
        raise TeleopError(f"the {clock} in {path.name} does not overlap the camera's. They must share a clock.")
    nearest = np.searchsorted((given[1:] + given[:-1]) / 2, wanted)
    near = np.abs(given[nearest] - wanted) <= 0.6 * max(np.nanmedian(np.diff(wanted)), np.median(np.diff(given)))

    def picked(values: Array) -> Array:
        values = values[order[nearest]]
        values[~near] = np.nan
        return values

    return Track(picked(hands.values), body={point: picked(values) for point, values in hands.body.items()})


def _tracked(values: Array) -> tuple[Array, Array]:
    """Trackers mark a lost hand with blanks, with one number throughout, or with no confidence."""
    points, confidence = values[..., :3].copy(), np.nan_to_num(values[..., 3])
    confidence = (confidence / (100 if confidence.max() > 1.5 else 1)).clip(0, 1)
    lost = ~np.isfinite(points).all((2, 3)) | ~np.ptp(points, axis=2).any(2) | ~confidence.any(2)
    if lost.all():
        raise TeleopError("neither hand is tracked in any frame.")
    points[lost], confidence[lost] = np.nan, 0
    return points, confidence


def _depths(folder: Path, size: tuple[int, int]) -> DepthFolder | None:
    if not (path := entry(folder, ["depth", "depths"], FOLDER + VIDEO_SUFFIXES + (".npy", ".npz"))):
        return None
    if not path.is_dir():
        raise TeleopError(f"depth must be a folder with a file for each frame, not {path.name}.")
    depths = DepthFolder(path)
    if not np.isclose(depths.size[0] / depths.size[1], size[0] / size[1], rtol=0.02):
        raise TeleopError(
            f"depth is {depths.size[0]} × {depths.size[1]} and colour {size[0]} × {size[1]}. "
            "Register the depth to the colour camera."
        )
    return depths


def _depth_unit_m(depths: DepthFolder, seen_m: Array, intrinsics: Array, settings: Settings) -> float:
    """The unit in which the depth at the hands is the hands' distance."""
    stated = UNITS_M[settings.depth_units] if isinstance(settings.depth_units, str) else settings.depth_units
    pixels = projected(intrinsics, seen_m).round()
    inside = np.asarray(((pixels >= 0) & (pixels < depths.size)).all(-1))
    ratios: list[float] = []
    for frame in _spread(np.flatnonzero(inside.any((1, 2))).tolist()):
        x, y = pixels[frame][inside[frame]].astype(int).T
        ratios += [r for r in seen_m[frame][inside[frame]][:, 2] / depths.picture(frame)[y, x] if np.isfinite(r)]
    if not ratios:
        if stated:
            return stated
        raise TeleopError("its depth never shows a hand, so its unit is unknown. State `depth_units`.")
    found_m = float(np.percentile(ratios, 70))  # a key point that misses its finger reads the background
    for unit_m in [stated] if stated else _DEPTH_UNITS_M:
        if 0.6 < found_m / unit_m < 1.6:
            return unit_m
    raise TeleopError(
        f"at the hands, one unit of depth comes to {found_m:.2g} m. State `depth_units` as m, mm or a number of metres."
    )


def _spread(frames: Sequence[int]) -> Sequence[int]:
    return frames[:: len(frames) // 8 + 1]
