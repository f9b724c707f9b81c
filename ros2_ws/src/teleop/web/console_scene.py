"""The console's 3D view: the robot, with its operator's points and the completed body laid over it."""

import mujoco
import numpy as np
import viser

from teleop.control import figure
from teleop.control.command import Command
from teleop.robot import g1
from teleop.robot.assembly import assemble
from teleop.robot.hands import DEX3, DEX3_JOINT_NAMES
from teleop.robot.mujoco_model import VISUAL_GROUP
from teleop.robot.scenes import scene as scenes
from teleop.robot.scenes.state import SceneState
from teleop.robot.state import RobotState
from teleop.web.console_objects import Objects, vertices_and_faces

_FOLLOW_SHARE = 0.12  # of the way to the robot, at each update
_UNSEEN_RAD = 0.002  # a joint that moved less is not sent


class Scene:
    """The links are nested as in the robot, so that a pose is one rotation for each joint that moved."""

    def __init__(self, server: viser.ViserServer, room: scenes.Scene | None = None, *, dex3: bool = False) -> None:
        scene = server.scene
        server.initial_camera.position, server.initial_camera.look_at = (1.3, 0.9, 1.05), (0.0, 0.0, 0.68)
        if room:  # from behind, to see what lies before the robot
            server.initial_camera.position, server.initial_camera.look_at = (-1.2, -1.9, 1.9), (0.4, 0.0, 0.6)
        server.initial_camera.fov = 0.95
        scene.configure_default_lights(cast_shadow=False)
        # The floor slides under the robot, so that the viewer's own camera is left alone.
        self._world, self._centre_m = scene.add_frame("/world", show_axes=False), np.zeros(3)
        self._floor = scene.add_grid("/world/floor", 24, 24, fade_distance=10, shadow_opacity=0)
        self._operator = scene.add_point_cloud(
            "/world/operator", np.empty((0, 3)), figure.OPERATOR_RGB,
            point_size=0.03, point_shape="circle", precision="float32",
        )  # fmt: skip
        self._completed = scene.add_line_segments(
            "/world/completed", np.zeros((len(figure.BONES), 2, 3)), figure.COMPLETED_RGB, thickness=0.014
        )
        model = assemble(room, dex3=dex3, meshes=True).compile()
        self._objects = Objects(scene, model, room) if room else None
        links = _add_links(scene, model)
        bodies = [model.joint(name).bodyid[0] for name in g1.JOINT_NAMES + (DEX3_JOINT_NAMES if dex3 else ())]
        self._pelvis, self._links = links[model.body("pelvis").id], [links[body] for body in bodies]
        self._pelvis.position = (0, 0, g1.STANDING_PELVIS_HEIGHT_M)
        self._rest_wxyz, self._axes = model.body_quat[bodies], model.jnt_axis[model.body_jntadr[bodies]]
        self._shown_rad = np.zeros(len(bodies))

    def show(self, state: RobotState, command: Command, scene: SceneState | None = None) -> None:
        finger_rad = DEX3.positions(state.grip)
        if self._objects and scene:
            self._objects.show(scene)
            (state, command), finger_rad = figure.in_scene(state, command, scene), scene.finger_rad
        joint_rad = np.append(state.joint_rad, finger_rad)[: len(self._links)]
        pelvis_m = figure.pelvis_m(state, command)
        self._centre_m += _FOLLOW_SHARE * (pelvis_m * (1, 1, 0) - self._centre_m)
        self._world.position, self._floor.position = -self._centre_m.round(3), self._centre_m.round()
        self._pelvis.position, self._pelvis.wxyz = pelvis_m, state.orientation_wxyz
        for joint in np.flatnonzero(abs(joint_rad - self._shown_rad) > _UNSEEN_RAD):
            self._shown_rad[joint] = angle_rad = joint_rad[joint]
            turned_wxyz = self._rest_wxyz[joint].copy()
            mujoco.mju_quatIntegrate(turned_wxyz, self._axes[joint], angle_rad)
            self._links[joint].wxyz = turned_wxyz
        figures = figure.place_figures(state, command)
        self._operator.points = figures.operator_points_m.astype(np.float32)
        self._completed.points = figures.completed_bones_m.astype(np.float32)


def _add_links(scene: viser.SceneApi, model: mujoco.MjModel) -> dict[int, viser.FrameHandle]:
    links: dict[int, viser.FrameHandle] = {}
    of_robot = model.body_rootid == model.body("pelvis").id
    for body in map(model.body, np.flatnonzero(of_robot)):
        parent = links[body.parentid[0]].name if body.parentid[0] else "/world"
        links[body.id] = scene.add_frame(f"{parent}/{body.id}", show_axes=False, wxyz=body.quat, position=body.pos)
    for geom in map(model.geom, np.flatnonzero((model.geom_group == VISUAL_GROUP) & of_robot[model.geom_bodyid])):
        scene.add_mesh_simple(
            f"{links[geom.bodyid[0]].name}/mesh{geom.id}",
            *vertices_and_faces(model, geom.dataid[0]),
            color=0.6 * geom.rgba[:3],
            opacity=0.6,  # the figures are inside it
            flat_shading=True,
            cast_shadow=False,
            receive_shadow=False,
            wxyz=geom.quat,
            position=geom.pos,
        )
    return links
