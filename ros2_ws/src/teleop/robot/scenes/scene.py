"""A scene: an MJCF file, with marks that say where things start and where they must end. docs/scenes.md has them."""

import math
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

import mujoco
import numpy as np

from teleop.errors import TeleopError
from teleop.robot import g1
from teleop.robot.scenes import scene_path
from teleop.robot.scenes.state import MOST_JOINT_VALUES, MOST_OBJECTS

PREFIX = "scene/"  # of every name, once the scene has joined the robot
_HIDDEN_GROUP = 5
_FLOOR_ERROR_M = 0.01
_SETTINGS = {"turn": (0.0, 0, 180), "hands": (1.0, 1, 2), "drop": (0.05, 0, 2)}  # default, least, most
_AREAS = (mujoco.mjtGeom.mjGEOM_BOX, mujoco.mjtGeom.mjGEOM_CYLINDER, mujoco.mjtGeom.mjGEOM_SPHERE)


@dataclass(frozen=True)
class Start:
    body: str
    sites: tuple[str, ...]  # one is drawn
    turn_rad: float


@dataclass(frozen=True)
class Goal:
    body: str
    sites: tuple[str, ...]  # any will do
    hands: int
    drop_m: float


class Scene:
    """`objects` are the bodies that are loose or placed at random, in the file's order."""

    def __init__(self, name: str) -> None:
        self.name, path = name, scene_path(name)
        as_xml = f"{path}.xml"  # MuJoCo chooses its reader by the name's end
        try:
            self._spec = mujoco.MjSpec.from_file(as_xml, {as_xml: path.read_bytes()})
            self._read(self._spec.compile())
        except (ValueError, TeleopError) as error:
            cause = " ".join(str(error).replace(as_xml, str(path)).split())
            raise TeleopError(f"The scene {path} cannot be used. {cause}") from error

    def add_to(self, robot: mujoco.MjSpec) -> mujoco.MjSpec:
        """Add it last, so that the robot's joints, motors and sensors keep their places."""
        spec = self._spec.copy()
        # With MuJoCo's default friction a held object creeps out of any grip.
        robot.option.cone, robot.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 10
        spec.option = robot.option  # the file's own could topple the robot
        for key in list(spec.keys):
            spec.delete(key)
        for start in self.starts:
            spec.body(start.body).mocap = not spec.body(start.body).joints
            for site in start.sites:
                spec.site(site).group = _HIDDEN_GROUP
        for floor in (spec.geoms[index] for index in self._floors):  # it gives its looks to the one that is there
            ours = robot.geom("floor")
            ours.material, ours.rgba = floor.material and PREFIX + floor.material, floor.rgba
            floor.contype, floor.conaffinity, floor.group = 0, 0, _HIDDEN_GROUP
        robot.attach(spec, prefix=PREFIX, frame=robot.worldbody.add_frame())
        return robot

    def _read(self, model: mujoco.MjModel) -> None:
        _require_no_robot(model)
        self._floors = _floors(model)
        starts, goals, settings = _marked_sites(model, "start"), _marked_sites(model, "goal"), _settings(model)
        loose = model.jnt_bodyid[model.jnt_type == mujoco.mjtJoint.mjJNT_FREE].tolist()
        for body in goals:
            if model.body(body).id not in loose:
                raise TeleopError(f"{body} has a goal, so it needs a <freejoint/>.")
        for body in map(model.body, starts):
            if body.parentid[0] or not body.id or (body.jntnum[0] and body.id not in loose):
                raise TeleopError(f"{body.name} has a start, so it must be in <worldbody>, loose or with no joint.")
        for kind, body in settings:
            if body not in (marked := starts if kind == "turn" else goals):
                raise TeleopError(f"{kind}:{body} needs a site named {'start' if marked is starts else 'goal'}:{body}.")

        def setting(kind: str, body: str) -> float:
            return settings.get((kind, body), _SETTINGS[kind][0])

        self.starts = [Start(b, starts[b], math.radians(setting("turn", b))) for b in _carriers_first(model, starts)]
        self.goals = [Goal(b, sites, round(setting("hands", b)), setting("drop", b)) for b, sites in goals.items()]
        self.objects = self._name_objects(model, sorted({*loose, *(model.body(body).id for body in starts)}))
        self.task = next((text.data for text in self._spec.texts if text.name == "task"), "")
        if model.nq - 7 * len(loose) > MOST_JOINT_VALUES:
            raise TeleopError(f"It has more than {MOST_JOINT_VALUES} hinges and slides.")

    def _name_objects(self, model: mujoco.MjModel, ids: list[int]) -> list[str]:
        if len(ids) > MOST_OBJECTS:
            raise TeleopError(f"It has {len(ids)} loose or placed bodies; the most is {MOST_OBJECTS}.")
        for body in self._spec.bodies:
            if body.id in ids and not body.name:
                body.name = f"body {body.id}"
        return [model.body(body).name or f"body {body}" for body in ids]


def load_scene(name: str) -> Scene | None:
    """None for an empty name."""
    return Scene(name) if name else None


def _floors(model: mujoco.MjModel) -> list[int]:
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    floors = np.flatnonzero((model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE) & (data.geom_xmat[:, 8] > 0.999))
    for height_m in data.geom_xpos[floors, 2]:
        if abs(height_m) > _FLOOR_ERROR_M:
            raise TeleopError(f"Its floor is at z = {height_m:g}. Put it at z = 0, where the robot stands.")
    return floors.tolist()


def _require_no_robot(model: mujoco.MjModel) -> None:
    if any(model.joint(joint).name in g1.JOINT_NAMES for joint in range(model.njnt)):
        raise TeleopError("It has a G1 in it. Take that out: the launch adds its own, at the origin.")


def _split(name: str) -> tuple[str, str]:
    """KIND:BODY, or KIND:BODY:LABEL."""
    kind, body, *_ = (*name.split(":"), "")
    return (kind.strip().lower(), body.strip()) if body else ("", "")


def _marked_sites(model: mujoco.MjModel, wanted: str) -> dict[str, tuple[str, ...]]:
    bodies = [model.body(body).name for body in range(1, model.nbody)]
    found: dict[str, tuple[str, ...]] = {}
    for name in (model.geom(geom).name for geom in range(model.ngeom)):
        if _split(name)[0] == wanted:
            raise TeleopError(f"{name} must be a <site>, not a <geom>.")
    for site in map(model.site, range(model.nsite)):
        kind, body = _split(site.name)
        if kind != wanted:
            continue
        if body not in bodies:
            raise TeleopError(f"The site {site.name} names no body. The bodies are: {', '.join(filter(None, bodies))}.")
        if mujoco.mjtGeom(site.type[0]) not in _AREAS:
            raise TeleopError(f"The site {site.name} must be a box, a cylinder or a sphere.")
        if model.body_rootid[site.bodyid[0]] == model.body(body).id:
            raise TeleopError(f"The site {site.name} must not be on {body} itself.")
        found[body] = (*found.get(body, ()), site.name)
    return found


def _settings(model: mujoco.MjModel) -> dict[tuple[str, str], float]:
    found = {}
    for numeric in map(model.numeric, range(model.nnumeric)):
        kind, body = _split(numeric.name)
        if kind in _SETTINGS:
            _, least, most = _SETTINGS[kind]
            if len(numeric.data) != 1 or not least <= numeric.data[0] <= most:
                raise TeleopError(f"{numeric.name} must be one number from {least} to {most}.")
            found[kind, body] = float(numeric.data[0])
    return found


def _carriers_first(model: mujoco.MjModel, starts: dict[str, tuple[str, ...]]) -> list[str]:
    """A table is placed before what starts on it."""

    def carrier(site: str) -> str:
        return model.body(model.body_rootid[model.site(site).bodyid[0]]).name

    try:
        order = TopologicalSorter({body: [*map(carrier, sites)] for body, sites in starts.items()}).static_order()
        return [body for body in order if body in starts]
    except CycleError as error:
        raise TeleopError(f"{' and '.join(error.args[1][1:])} start on each other.") from error
