"""A scene in a running simulation."""

import secrets

import mujoco
import numpy as np

from teleop.errors import TeleopError
from teleop.robot.scenes import SEEDS
from teleop.robot.scenes.judge import Judge
from teleop.robot.scenes.layout import Layout
from teleop.robot.scenes.poses import Poses
from teleop.robot.scenes.scene import Scene
from teleop.robot.scenes.state import SceneState
from teleop.robot.simulation import Simulation

FALLEN_PELVIS_M = 0.25
_MOST_SEEDS = 10


class World:
    """Lays the scene out and judges the task. `simulation` has the scene in its model; a seed of -1 is drawn."""

    def __init__(self, scene: Scene, simulation: Simulation, seed: int = -1) -> None:
        self.scene, self.simulation, self.layouts = scene, simulation, 0
        model = simulation.model
        self._poses, self._layout = Poses(model, scene), Layout(model, scene)
        self._judges = [Judge(model, simulation.data, goal) for goal in scene.goals]
        self._robot_index = np.r_[self._poses.robot, self._poses.fingers]
        self._scene_dofs = np.flatnonzero(model.body_rootid[model.dof_bodyid] != model.body("pelvis").id)
        self.seed = self._next_seed = secrets.randbelow(SEEDS) if seed < 0 else seed
        if obstacle := self._try_seeds():
            raise TeleopError(f"The scene {scene.name} cannot be laid out: {obstacle}. The robot starts at the origin.")

    def reset(self) -> None:
        """Stands the robot at its start, in the next layout."""
        self.simulation.stand()
        if self._try_seeds():
            self._next_seed, later = self.seed, self._next_seed
            self.lay_out()  # there was room the last time
            self._next_seed = later

    def _try_seeds(self) -> str:
        for _ in range(_MOST_SEEDS):
            if not (obstacle := self.lay_out()):
                break
        return obstacle

    def lay_out(self, robot_qpos: np.ndarray | None = None) -> str:
        """The next layout, around the robot as it is or put at `robot_qpos`. If there is no room, says why instead."""
        data, state = self.simulation.data, SceneState()
        robot = data.qpos[self._robot_index]
        if robot_qpos is not None:
            robot[: len(robot_qpos)] = robot_qpos
        seed, self._next_seed = self._next_seed, next_seed(self._next_seed)
        if obstacle := self._layout.draw(seed, self._robot_index, robot):
            return obstacle
        self._poses.read(self._layout.data, state)
        self._poses.write(state, data)
        data.qvel[self._scene_dofs] = data.qacc_warmstart[self._scene_dofs] = 0
        mujoco.mj_forward(self.simulation.model, data)
        self.seed, self.layouts = seed, self.layouts + 1
        for judge in self._judges:
            judge.restart()
        return ""

    def observe(self) -> SceneState:
        """Call it 50 times a second of the simulation's clock: this is when the task is judged."""
        data, judges = self.simulation.data, self._judges
        if data.warning[mujoco.mjtWarning.mjWARN_BADQACC].number:  # MuJoCo has started again, clock and all
            raise TeleopError(f"The physics of the scene {self.scene.name} blew up. Check its masses and springs.")
        for judge in judges:
            judge.update()
        state = SceneState(time_s=data.time, layout=self.layouts, seed=self.seed)
        state.success = bool(judges) and all(judge.done for judge in judges) and data.qpos[2] > FALLEN_PELVIS_M
        state.carrying = any(judge.carrying for judge in judges)
        self._poses.read(data, state)
        return state


def next_seed(seed: int) -> int:
    """Not the next number, or runs from neighbouring seeds would share most layouts."""
    return int(np.random.default_rng([seed, 1]).integers(SEEDS))
