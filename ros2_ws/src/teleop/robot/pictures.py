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
from teleop.robot.assembly import assemble
from teleop.robot.follower import FROM_AHEAD, FROM_BEHIND, Follower
from teleop.robot.mujoco_model import COLLISION_GROUP, robot_indices
from teleop.robot.scenes.poses import Poses
from teleop.robot.scenes.scene import Scene
from teleop.robot.scenes.state import SceneState

VIEWS = ("head", "outside", "left_wrist", "right_wrist")
WIDTH, HEIGHT = 640, 480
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

    def __init__(
        self, width: int = WIDTH, height: int = HEIGHT, scene: Scene | None = None, *, dex3: bool = False
    ) -> None:
        self._gl = _open_gl(width, height)
        spec = assemble(scene, dex3=dex3, meshes=True)
        spec.worldbody.add_camera(name="free")
        self._model = model = spec.compile()
        self._robot, self._fingers = robot_indices(model)
        self._groups, self._layout = model.geom_group.copy(), 0.0
        self._poses = Poses(model, scene) if scene else None
        model.vis.global_.offwidth, model.vis.global_.offheight = width, height
        model.vis.quality.offsamples = model.vis.quality.shadowsize = 0
        self._data, self._options = mujoco.MjData(model), mujoco.MjvOption()
        self._scene = mujoco.MjvScene(model, model.ngeom + model.nsite + model.nwrap + _MOST_FIGURE_SHAPES)
        flag = mujoco.mjtRndFlag
        self._scene.flags[flag.mjRND_SHADOW] = self._scene.flags[flag.mjRND_REFLECTION] = False
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._viewport = mujoco.MjrRect(0, 0, width, height)
        self._follower = Follower(*(FROM_BEHIND if scene else FROM_AHEAD))

    def place_objects(self, state: SceneState) -> None:
        """For the pictures that follow."""
        assert self._poses is not None
        self._poses.write_objects(state, self._data)
        if state.layout != self._layout:
            self._layout = state.layout
            self._follower.jump()

    def place_fingers(self, finger_rad: Array) -> None:
        """For the pictures that follow: a row for each Dex3 hand, if it has them."""
        self._data.qpos[self._fingers] = np.ravel(finger_rad)[: len(self._fingers)]

    def render(
        self, qpos: Array, view: str, time_s: float = 0.0, figures: Sequence[StickFigure] = (), beside_m: float = 0.0
    ) -> Array:
        """Height × width × RGB. The outside view follows in `time_s`, and shows figures `beside_m` to its left."""
        require_view(view)
        self._pose(qpos)
        if view != "outside":
            return self._draw(self._fixed(view), figures, np.zeros(3))
        camera, shift_m = self._follower.follow(qpos[:2], self._data.body("pelvis").xmat, time_s, beside_m)
        return self._draw(camera, figures, shift_m)

    def render_from(self, camera_to_world: Array, fovy_deg: float, qpos: Array | None = None) -> Array:
        """From any 4 × 4 pose with x right, y down and z forward. Without `qpos` the robot is out of sight."""
        camera = self._model.camera("free")
        camera.pos, camera.fovy = camera_to_world[:3, 3], fovy_deg
        mujoco.mju_mat2Quat(camera.quat, (camera_to_world[:3, :3] * (1, -1, -1)).ravel())
        self._pose(np.r_[0, 0, -1000, self._data.qpos[self._robot[3:]]] if qpos is None else qpos)
        return self._draw(self._fixed("free"), (), np.zeros(3))

    def depth_m(self) -> Array:
        """Of the last picture, along the camera's axis."""
        self._gl.make_current()
        buffer = np.empty((self._viewport.height, self._viewport.width), np.float32)
        mujoco.mjr_readPixels(None, buffer, self._viewport, self._context)
        near_m, far_m = self._scene.camera[0].frustum_near, self._scene.camera[0].frustum_far
        return near_m / (1 - buffer[::-1] * (1 - near_m / far_m))

    def _pose(self, qpos: Array) -> None:
        self._data.qpos[self._robot], self._model.geom_group[:] = qpos, self._groups
        mujoco.mj_kinematics(self._model, self._data)
        mujoco.mj_comPos(self._model, self._data)
        mujoco.mj_camlight(self._model, self._data)

    def _fixed(self, name: str) -> mujoco.MjvCamera:
        camera = mujoco.MjvCamera()
        camera.type, camera.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, self._model.camera(name).id
        self._hide_unseen(camera.fixedcamid)
        return camera

    def _hide_unseen(self, camera: int) -> None:
        """MuJoCo would send every mesh to be drawn, though a camera on the robot has most of them behind it."""
        model, data = self._model, self._data
        seen_m = (data.geom_xpos - data.cam_xpos[camera]) @ data.cam_xmat[camera].reshape(3, 3)
        slopes = math.tan(math.radians(model.cam_fovy[camera]) / 2) * np.array(
            [self._viewport.width / self._viewport.height, 1]
        )
        outside_m = ((abs(seen_m[:, :2]) + seen_m[:, 2:] * slopes) / np.hypot(1, slopes)).max(1)
        model.geom_group[(outside_m > model.geom_rbound) & (model.geom_rbound > 0)] = COLLISION_GROUP

    def _draw(self, camera: mujoco.MjvCamera, figures: Sequence[StickFigure], shift_m: Array) -> Array:
        self._gl.make_current()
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


def require_view(view: str) -> None:
    if view not in VIEWS:
        raise TeleopError(f"There is no camera view {view!r}. The views are {', '.join(VIEWS)}.")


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
