"""Offscreen pictures of the robot, cheap enough to draw in software."""

import io
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np
from PIL import Image

from teleop.errors import TeleopError
from teleop.record import Array
from teleop.robot.mujoco_model import build_model

VIEWS = ("head", "outside")
WIDTH, HEIGHT = 640, 480
_FOLLOW_S, _CIRCLE_S = 0.4, 1.5  # how soon the outside view catches up with the robot's place, and with its heading
_MOST_BEHIND_M = 0.3  # or a running robot leaves the picture
_MOST_FIGURE_SHAPES = 200
_BONE_RADIUS_M, _POINT_RADIUS_M = 0.016, 0.03


class NoGraphicsError(TeleopError):
    """This machine cannot draw."""


@dataclass(frozen=True)
class StickFigure:
    points_m: Array  # n × 3, in the world: a ball each
    bones_m: Array  # m × 2 × 3: a stick each
    rgb: tuple[int, int, int]


class Renderer:
    """Use it from the thread that made it."""

    def __init__(self, width: int = WIDTH, height: int = HEIGHT) -> None:
        self._gl = _open_gl(width, height)
        self._model = model = build_model(meshes=True)
        model.vis.global_.offwidth, model.vis.global_.offheight = width, height
        model.vis.quality.offsamples = model.vis.quality.shadowsize = 0
        self._data, self._options = mujoco.MjData(model), mujoco.MjvOption()
        self._scene = mujoco.MjvScene(model, model.ngeom + _MOST_FIGURE_SHAPES)
        flag = mujoco.mjtRndFlag
        self._scene.flags[flag.mjRND_SHADOW] = self._scene.flags[flag.mjRND_REFLECTION] = False
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._viewport = mujoco.MjrRect(0, 0, width, height)
        self._head = mujoco.MjvCamera()
        self._head.type, self._head.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, model.camera("head").id
        self._follower = _Follower()

    def render(
        self, qpos: Array, view: str, time_s: float = 0.0, figures: Sequence[StickFigure] = (), beside_m: float = 0.0
    ) -> Array:
        """Height × width × RGB. The outside view follows in `time_s`, and shows figures `beside_m` to its left."""
        require_view(view)
        self._gl.make_current()
        self._data.qpos = qpos
        mujoco.mj_kinematics(self._model, self._data)
        mujoco.mj_comPos(self._model, self._data)
        mujoco.mj_camlight(self._model, self._data)
        camera, shift_m = self._head, np.zeros(3)
        if view == "outside":
            camera, shift_m = self._follower.follow(qpos[:2], self._data.body("pelvis").xmat, time_s, beside_m)
        mujoco.mjv_updateScene(
            self._model, self._data, self._options, None, camera, mujoco.mjtCatBit.mjCAT_ALL, self._scene
        )
        for figure in figures:
            self._add_figure(figure, shift_m)
        mujoco.mjr_render(self._viewport, self._scene, self._context)
        bottom_up = np.empty((self._viewport.height, self._viewport.width, 3), np.uint8)
        mujoco.mjr_readPixels(bottom_up, None, self._viewport, self._context)
        return bottom_up[::-1].copy()

    def close(self) -> None:
        self._gl.make_current()
        self._context.free()
        self._gl.free()

    def _add_figure(self, figure: StickFigure, shift_m: Array) -> None:
        def add(kind: mujoco.mjtGeom, position_m: Array) -> mujoco.MjvGeom:
            shape = self._scene.geoms[self._scene.ngeom]
            self._scene.ngeom += 1
            mujoco.mjv_initGeom(shape, kind, np.full(3, _POINT_RADIUS_M), position_m, np.eye(3).ravel(), rgba)
            shape.emission = 0.3
            return shape

        rgba = np.array([*figure.rgb, 255], np.float32) / 255
        for point_m in figure.points_m + shift_m:
            add(mujoco.mjtGeom.mjGEOM_SPHERE, point_m)
        for start_m, end_m in figure.bones_m + shift_m:
            capsule = mujoco.mjtGeom.mjGEOM_CAPSULE
            mujoco.mjv_connector(add(capsule, start_m), capsule, _BONE_RADIUS_M, start_m, end_m)


class _Follower:
    """A camera ahead of the robot and to its left, which glides after it."""

    def __init__(self) -> None:
        self._camera = mujoco.MjvCamera()
        self._camera.distance, self._camera.elevation = 2.1, -12
        self._place_m, self._heading_rad, self._time_s = np.zeros(2), 0.0, -math.inf

    def follow(self, place_m: Array, axes: Array, time_s: float, beside_m: float) -> tuple[mujoco.MjvCamera, Array]:
        """The camera, and the way to the figures' place."""
        elapsed_s, self._time_s = abs(time_s - self._time_s), time_s
        behind_m = (self._place_m - place_m) * math.exp(-elapsed_s / _FOLLOW_S)
        self._place_m = place_m + behind_m * _MOST_BEHIND_M / max(_MOST_BEHIND_M, math.hypot(*behind_m))
        # From the pelvis's left axis, which stays level in a bow.
        lag_rad = math.remainder(math.atan2(-axes[1], axes[4]) - self._heading_rad, math.tau)
        self._heading_rad += lag_rad * -math.expm1(-elapsed_s / _CIRCLE_S)
        azimuth_rad = self._heading_rad + math.radians(215)
        shift_m = beside_m * np.array([-math.sin(azimuth_rad), math.cos(azimuth_rad), 0])
        self._camera.azimuth = math.degrees(azimuth_rad)
        self._camera.lookat = np.array([*self._place_m, 0.68]) + shift_m / 2
        return self._camera, shift_m


def require_view(view: str) -> None:
    if view not in VIEWS:
        raise TeleopError(f"There is no camera view {view!r}. The views are {' and '.join(VIEWS)}.")


def jpeg(picture: Array, quality: int = 75) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(picture).save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def _open_gl(width: int, height: int) -> Any:
    """EGL is loaded here and not through MUJOCO_GL, which would make `import mujoco` depend on it."""
    os.environ.setdefault("LP_NUM_THREADS", "0")  # Mesa's software renderer would otherwise take every core
    os.environ.setdefault("LP_PERF", "no_mip_linear")  # and read the floor's texture twice a pixel
    try:
        from mujoco.egl import GLContext

        gl = GLContext(width, height)
        gl.make_current()
    except Exception as error:  # PyOpenGL fails in many ways, an AttributeError among them
        raise NoGraphicsError(
            "Pictures need OpenGL through EGL. On Debian or Ubuntu: sudo apt install libegl1 libgl1-mesa-dri"
        ) from error
    return gl
