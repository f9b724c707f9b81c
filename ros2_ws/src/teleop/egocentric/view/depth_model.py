"""Depth from a pretrained model, which gives it only up to a scale and a shift of its inverse."""

import logging
import math
from functools import cache
from pathlib import Path, PurePosixPath

import cv2
import numpy as np
import onnxruntime

from teleop.egocentric.storage import weight_files
from teleop.egocentric.view.footage import Shot
from teleop.egocentric.view.masks import Masks
from teleop.egocentric.view.tabletop import Tabletop
from teleop.egocentric.view.warping import Camera, filled_depth, grown, reprojected
from teleop.errors import TeleopError, import_extra
from teleop.record import Array

DEFAULT_MODEL, NO_MODEL = "onnx-community/depth-anything-v2-small", "none"
_MODEL_FILES = ("onnx/model.onnx", "model.onnx")
_PATCH, _PATCHES = 14, 450
_MEAN, _DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32) * 255  # ImageNet's
_INTERVAL_S = 0.1
_STEADY_S = 1.0  # how slowly the scale follows the hands
_FARTHEST_M = 20.0
_LEAST_PIXELS = 50


class DepthModel:
    """An ONNX model from a normalised picture (1 × 3 × height × width) to inverse depth, such as Depth Anything."""

    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        self.path = path
        try:
            self._session = onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise TeleopError(f"{path} is not an ONNX model that can be loaded.") from error
        self.inverse_depth(np.zeros((48, 64, 3), np.uint8))

    def inverse_depth(self, rgb: Array) -> Array:
        height, width = rgb.shape[:2]
        scale = math.sqrt(_PATCHES / (height * width))
        try:
            (given,) = self._session.get_inputs()
            high, wide = (
                fixed if isinstance(fixed, int) else round(side * scale) * _PATCH
                for fixed, side in zip(given.shape[2:], (height, width), strict=True)
            )
            pixels = (cv2.resize(rgb, (wide, high), interpolation=cv2.INTER_AREA) - _MEAN) / _DEVIATION
            output = self._session.run(None, {given.name: pixels.transpose(2, 0, 1)[None]})[0]
            return cv2.resize(np.nan_to_num(output).reshape(output.shape[-2:]).astype(np.float32), (width, height))
        except Exception as error:
            raise TeleopError(f"{self.path} does not turn one 1 × 3 × H × W picture into one depth map.") from error


@cache
def load_depth_model(name: str | None = None) -> DepthModel | None:
    """From a file, a folder or the Hugging Face hub. Only the default may be missing, which is logged."""
    if name is None:
        try:
            return load_depth_model(DEFAULT_MODEL)
        except TeleopError as error:
            logging.getLogger(__name__).warning("%s Episodes without depth are taken to be at a table.", error)
            return None
    if name.lower() == NO_MODEL:
        return None
    path = Path(name).expanduser()
    if path.is_dir():
        files = [path / file for file in _MODEL_FILES if (path / file).is_file()][:1] or list(path.glob("*.onnx"))
        if len(files) != 1:
            raise TeleopError(f"{path} holds {len(files)} .onnx files. Name the depth model's file.")
        return DepthModel(files[0])
    if path.is_file():
        return DepthModel(path)
    if path.suffix.lower() == ".onnx" or name.startswith((".", "/", "~")):
        raise TeleopError(f"There is no depth model at {path}.")
    path = _from_hub(name, _MODEL_FILES[0])
    for file in weight_files(path):
        _from_hub(name, str(PurePosixPath(_MODEL_FILES[0]).parent / file))
    return DepthModel(path)


def _from_hub(name: str, file: str) -> Path:
    hub = import_extra("huggingface_hub", "ego")
    try:
        cached = hub.try_to_load_from_cache(name, file)  # also without a network
        return Path(cached if isinstance(cached, str) else hub.hf_hub_download(name, file))
    except Exception as error:  # of the hub's client, its HTTP library or the disk
        raise TeleopError(f"The depth model {name} cannot be downloaded ({type(error).__name__}).") from error


class ScaledDepth:
    """Metres for shots in their order. Between runs of the model the last depth moves with the camera."""

    def __init__(self, model: DepthModel, tabletop: Tabletop) -> None:
        self._model, self._tabletop = model, tabletop
        self._last: tuple[float, Camera, Array] | None = None
        self._scaled = False

    def depth_m(self, shot: Shot, masks: Masks) -> Array:
        before_m, elapsed_s = None, math.inf
        if self._last:
            time_s, camera, depth_m = self._last
            before_m, elapsed_s = reprojected(camera, depth_m, shot.camera, 2)[0], shot.time_s - time_s
            if elapsed_s < _INTERVAL_S - 1e-3:
                return filled_depth(before_m)
        inverse = self._model.inverse_depth(shot.rgb)
        clear = ~grown(masks.hidden, shot.camera.size[0] / 100)  # the model smears arms into their surroundings
        inverse = np.maximum(inverse - _shift(inverse, shot, clear), 1e-6)
        on_arms = masks.arms & (shot.limbs.closeness >= 1) & (shot.limbs.slack_m < 0.05)
        by_hands = _scale(shot.limbs.depth_m, inverse, on_arms)
        by_before = None if before_m is None else _scale(before_m, inverse, clear & (before_m < 2))
        if by_hands and by_before and self._scaled:
            scale = by_hands * (by_before / by_hands) ** math.exp(-elapsed_s / _STEADY_S)
        else:
            scale = by_hands or (self._scaled and by_before) or self._by_table(shot, masks, inverse, clear)
        self._scaled |= bool(by_hands)
        depth_m = np.where(clear, np.minimum(scale / inverse, _FARTHEST_M), np.nan).astype(np.float32)
        self._last = shot.time_s, shot.camera, depth_m
        return filled_depth(depth_m)

    def _by_table(self, shot: Shot, masks: Masks, inverse: Array, clear: Array) -> float:
        """Until hands have been seen, the nearest part of the picture is taken to be at their working height."""
        nearest = clear & (inverse >= np.percentile(inverse[::4, ::4], 80))
        return _scale(self._tabletop.depth_m(shot, masks), inverse, nearest) or float(np.median(inverse))


def _scale(depth_m: Array, inverse: Array, where: Array) -> float | None:
    return float(np.median((depth_m * inverse)[where][::3])) if where.sum() >= _LEAST_PIXELS else None


def _shift(inverse: Array, shot: Shot, clear: Array) -> float:
    """The model's value at infinity. The hands span too little depth to show it, but gravity does.

    On a level surface, inverse depth is proportional to how steeply the ray falls, and so reaches 0 at the horizon.
    """
    steepness = -shot.camera.rays()[..., 2]
    usable = clear & (steepness > 0.2)
    if usable.sum() < _LEAST_PIXELS:
        return 0.0
    random = np.random.default_rng(0)
    picked = random.choice(np.flatnonzero(usable), 1500)
    x, y = steepness.ravel()[picked], inverse.ravel()[picked]
    tolerance = 0.02 * np.ptp(np.percentile(y, (5, 95)))
    first, second = np.arange(300), np.arange(300, 600)
    slopes = (y[first] - y[second]) / np.where(np.abs(x[first] - x[second]) > 0.1, x[first] - x[second], np.nan)
    shifts = y[first] - slopes * x[first]
    fits = np.abs(slopes[:, None] * x + shifts[:, None] - y) < tolerance
    fits &= ((slopes > 0) & (shifts < np.percentile(y, 2)))[:, None]
    level = fits[fits.sum(1).argmax()]
    return float(np.polyfit(x[level], y[level], 1)[1]) if level.mean() > 0.25 else 0.0
