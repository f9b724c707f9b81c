"""A controller and a simulated G1 with Dex3 hands, which can be rewound and run again in other physics."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cache, cached_property
from typing import Any

import mujoco
import numpy as np

from teleop.egocentric import poses
from teleop.egocentric.controllers import TICKS_PER_FRAME, Controller
from teleop.evaluation.closed_loop import DelayedLink
from teleop.record import Array
from teleop.retarget.arrays import X, Y, Z, about, compose, heading, turn
from teleop.robot import g1
from teleop.robot.assembly import assemble
from teleop.robot.hands import DEX3
from teleop.robot.mujoco_model import robot_indices
from teleop.robot.simulation import COMMAND_DELAY_S, Simulation
from teleop.robot.state import RobotState

_WHOLE_STATE = mujoco.mjtState.mjSTATE_INTEGRATION


@dataclass(frozen=True)
class Physics:
    """The defaults are the runtime's simulation."""

    friction: float = 1.0  # of the soles, as a factor
    gains: float = 1.0  # of the servos, likewise
    torso_kg: float = 0.0  # added
    hand_kg: float = 0.0
    delay_s: float = COMMAND_DELAY_S

    @classmethod
    def drawn(cls, random: np.random.Generator) -> "Physics":
        friction, gains, torso_kg, hand_kg = random.uniform((0.7, 0.92, -1, 0), (1.3, 1.08, 1, 0.15))
        return cls(friction, gains, torso_kg, hand_kg, random.choice((0.005, 0.01)))


NOMINAL = Physics()


@dataclass(frozen=True)
class Trace:
    """A row at the end of each tick."""

    states: Array  # RobotState data, in the simulation's own world
    qpos: Array  # in the goal's
    target_rad: Array
    overlap_m: Array  # the deepest between two of the robot's own parts

    @classmethod
    def joined(cls, traces: Sequence["Trace"]) -> "Trace":
        return cls(*(np.concatenate([getattr(trace, field.name) for trace in traces]) for field in fields(cls)))

    @property
    def frame_qpos(self) -> Array:
        """At the end of each whole frame, the last tick being one."""
        return self.qpos[(len(self.qpos) - 1) % TICKS_PER_FRAME :: TICKS_PER_FRAME]

    @cached_property
    def links(self) -> Array:
        return poses.link_poses(self.frame_qpos)

    @cached_property
    def ends(self) -> Array:
        return poses.end_poses(self.links)


class Rig:
    """`begin`, then `play`. Both use the first physics unless told another."""

    def __init__(self, controller: Controller, scenarios: Sequence[Physics] = (NOMINAL,)) -> None:
        self.controller, self.scenarios = controller, len(scenarios)
        self._simulations = [_simulation(controller, physics) for physics in scenarios]
        self._delays_s = [physics.delay_s for physics in scenarios]
        model = self._simulations[0].model
        self._fingers, self._floor = robot_indices(model)[1], model.geom("floor").id
        self._origin = np.array([0.0, 0, 0, 1, 0, 0, 0])

    def begin(self, action: Array, head: Array) -> Trace:
        """Leads the robot into the first action's pose, and gives the last tick.

        The goal's world is then laid so that the robot's head has the place and heading of `head`.
        """
        simulation = self._simulations[0]
        simulation.reset()
        states, *rest = (rows[-1:] for rows in self._run(self.controller.begin(action), 0))
        now = poses.end_poses(poses.link_poses(_qpos(states)))[0, poses.HEAD]
        yaw = about(Z, np.diff(heading(np.array([now[3:], head[3:]])))[0])
        self._origin = np.r_[(head[:3] - turn(yaw, now[:3])) * (X + Y), yaw]
        return self._trace(states, *rest)

    def play(self, cues: Sequence[Any], scenario: int = 0) -> Trace:
        return self._trace(*self._run(cues, scenario))

    def save(self) -> Any:
        simulation = self._simulations[0]
        state = np.empty(mujoco.mj_stateSize(simulation.model, _WHOLE_STATE))
        mujoco.mj_getState(simulation.model, simulation.data, state, _WHOLE_STATE)
        return state, self.controller.save(), self._origin

    def restore(self, saved: Any, scenario: int = 0) -> None:
        state, memory, self._origin = saved
        mujoco.mj_setState(self._simulations[scenario].model, self._simulations[scenario].data, state, _WHOLE_STATE)
        self.controller.restore(memory)

    def _run(self, cues: Sequence[Any], scenario: int) -> tuple[Array, Array, Array]:
        simulation, count = self._simulations[scenario], len(cues)
        link, data, state = DelayedLink(simulation, self._delays_s[scenario]), simulation.data, simulation.read()
        states, target_rad = np.empty((count, RobotState.size)), np.empty((count, g1.JOINT_COUNT))
        overlap_m = np.zeros(count)
        for tick, cue in enumerate(cues):
            target_rad[tick], grip = self.controller.step(cue, state)
            data.ctrl[g1.JOINT_COUNT :] = DEX3.positions(grip).ravel()
            state = link.tick(target_rad[tick])
            if (count - tick) % TICKS_PER_FRAME == 1:  # the rest is looked at once a frame
                state.grip = DEX3.grip(data.qpos[self._fingers].reshape(2, -1))
                overlap_m[tick] = -data.contact.dist[data.contact.geom1 != self._floor].min(initial=0)
            states[tick] = state.data
        return states, target_rad, overlap_m

    def _trace(self, states: Array, target_rad: Array, overlap_m: Array) -> Trace:
        qpos = _qpos(states)
        qpos[:, :3], qpos[:, 3:7] = poses.place(self._origin, qpos[:, :3]), compose(self._origin[3:], qpos[:, 3:7])
        return Trace(states, qpos, target_rad, overlap_m)


def _qpos(states: Array) -> Array:
    return np.hstack([RobotState.column(states, name) for name in ("pelvis_m", "orientation_wxyz", "joint_rad")])


@cache
def _nominal_model() -> mujoco.MjModel:
    return assemble(None, dex3=True).compile()


def _simulation(controller: Controller, physics: Physics) -> Simulation:
    model = _nominal_model().__copy__()
    if physics != NOMINAL:
        model.geom_friction[:, 0] *= physics.friction
        for link, more_kg in zip(poses.END_LINKS, (physics.torso_kg, physics.hand_kg, physics.hand_kg), strict=True):
            model.body(link).mass += more_kg
        mujoco.mj_setConst(model, mujoco.MjData(model))
    simulation = Simulation(model)
    simulation.set_gains(physics.gains * controller.kp_nm_rad, physics.gains * controller.kd_nm_s_rad)
    return simulation
