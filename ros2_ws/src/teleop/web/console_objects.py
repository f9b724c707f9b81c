"""A scene's objects in the console's 3D view."""

from typing import Any

import mujoco
import numpy as np
import viser

from teleop.record import Array
from teleop.robot.mujoco_model import COLLISION_GROUP
from teleop.robot.scenes.poses import Poses
from teleop.robot.scenes.scene import Scene
from teleop.robot.scenes.state import SceneState

_UNSEEN = 0.001  # a body that moved less, in metres or in its quaternion, is not sent
_KIND = mujoco.mjtGeom


class Objects:
    """Shapes and colours, without textures."""

    def __init__(self, view: viser.SceneApi, model: mujoco.MjModel, scene: Scene) -> None:
        self._model, self._data, self._poses = model, mujoco.MjData(model), Poses(model, scene)
        shown = (model.body_rootid[model.geom_bodyid] != model.body("pelvis").id) & (model.geom_group < COLLISION_GROUP)
        self._bodies = np.unique(model.geom_bodyid[shown])
        self._frames = [view.add_frame(f"/world/object{body}", show_axes=False) for body in self._bodies]
        self._shown = np.zeros((len(self._bodies), 7))
        for geom in map(model.geom, np.flatnonzero(shown)):
            _add_shape(view, f"/world/object{geom.bodyid[0]}/{geom.id}", model, geom.id)

    def show(self, state: SceneState) -> None:
        self._poses.write_objects(state, self._data)
        mujoco.mj_kinematics(self._model, self._data)
        poses = np.hstack([self._data.xpos[self._bodies], self._data.xquat[self._bodies]])
        for row in np.flatnonzero(abs(poses - self._shown).max(1) > _UNSEEN):
            self._shown[row] = poses[row]
            self._frames[row].position, self._frames[row].wxyz = poses[row, :3], poses[row, 3:]


def vertices_and_faces(model: mujoco.MjModel, mesh: int) -> tuple[Array, Array]:
    vertices_m = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
    return vertices_m.copy(), model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]].copy()


def _add_shape(view: viser.SceneApi, name: str, model: mujoco.MjModel, index: int) -> None:
    geom = model.geom(index)
    kind, (x, y, z) = _KIND(geom.type[0]), geom.size.tolist()
    *rgb, alpha = (geom.rgba if geom.matid[0] < 0 else model.mat_rgba[geom.matid[0]]).tolist()
    look: dict[str, Any] = {"color": tuple(rgb), "opacity": alpha if alpha < 1 else None, "cast_shadow": False}
    view.add_frame(name, show_axes=False, wxyz=geom.quat, position=geom.pos)
    if kind == _KIND.mjGEOM_MESH:
        view.add_mesh_simple(f"{name}/mesh", *vertices_and_faces(model, geom.dataid[0]), flat_shading=True, **look)
    if kind == _KIND.mjGEOM_BOX:
        view.add_box(f"{name}/box", dimensions=(2 * x, 2 * y, 2 * z), **look)
    if kind in (_KIND.mjGEOM_CYLINDER, _KIND.mjGEOM_CAPSULE):
        view.add_cylinder(f"{name}/cylinder", radius=x, height=2 * y, **look)
    if kind == _KIND.mjGEOM_ELLIPSOID:
        view.add_icosphere(f"{name}/ellipsoid", radius=1.0, scale=(x, y, z), **look)
    for end_m in {_KIND.mjGEOM_SPHERE: (0.0,), _KIND.mjGEOM_CAPSULE: (-y, y)}.get(kind, ()):
        view.add_icosphere(f"{name}/ball{end_m > 0}", radius=x, position=(0, 0, end_m), **look)
