"""The policies that can be scored, each with a simulated robot of its own."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Protocol

import numpy as np

from teleop.control.modes import Mode
from teleop.control.network import Network
from teleop.evaluation import twist2
from teleop.evaluation.closed_loop import ClosedLoop, DelayedLink
from teleop.evaluation.conditions import Condition
from teleop.evaluation.disturbances import Disturbances
from teleop.evaluation.poses import Poses
from teleop.human.clip import Clip
from teleop.human.playback import Playback
from teleop.human.skeleton import JOINT, POINTS
from teleop.retarget import retarget
from teleop.robot import g1
from teleop.robot.dex3_model import add_dex3
from teleop.robot.mujoco_model import build_spec
from teleop.robot.revisions import fit_motors
from teleop.robot.simulation import Simulation

_PAYLOAD_RADIUS_M = 0.04


@dataclass(frozen=True)
class Contender:
    name: str
    path: Path
    is_peer: bool = False

    def meets(self, condition: Condition) -> Condition:
        """The peer follows a retargeting, which needs the whole body."""
        return replace(condition, rig="full", points=len(POINTS)) if self.is_peer else condition


class Driver(Protocol):
    simulation: Simulation
    paused: bool  # the runtime has stopped following

    def start(self, clip: Clip, reference: Poses, disturbances: Disturbances) -> None:
        """The robot is already in its first pose."""

    def tick(self, tick: int) -> None:
        """Answer that frame of the clip, and simulate until the next."""


class OwnDriver:
    """The tracker and policy that the nodes run."""

    def __init__(self, network: Network, simulation: Simulation) -> None:
        self.simulation, self.loop, self.paused = simulation, ClosedLoop(network, simulation), False

    def start(self, clip: Clip, reference: Poses, disturbances: Disturbances) -> None:
        condition, self._tick = disturbances.condition, 0
        self._playback = Playback(clip, condition.rig)
        self.loop.corrupt = (lambda cue: disturbances.corrupt(cue, self._tick)) if disturbances.corrupts else None
        self.loop.policy.aided = not condition.unaided
        self.loop.start_engaged(self._playback.sample(0.0), condition.delay / 1000)

    def tick(self, tick: int) -> None:
        if tick:
            self._tick = tick
            self.loop.send(self._playback.sample(tick / self._playback.clip.fps))
        self.loop.tick()
        self.paused = self.loop.mode is Mode.PAUSED


class PeerDriver:
    """TWIST2 with its own gains. Key-point noise reaches it through the retargeting; dropout and drift, directly."""

    def __init__(self, policy: twist2.Twist2, simulation: Simulation) -> None:
        self.simulation, self._policy, self.paused = simulation, policy, False
        simulation.set_gains(twist2.KP_NM_RAD, twist2.KD_NM_S_RAD)

    def start(self, clip: Clip, reference: Poses, disturbances: Disturbances) -> None:
        qpos = reference.qpos
        if disturbances.condition.noise:
            positions_m = clip.positions_m.copy()
            positions_m[:, [JOINT[name] for name in POINTS]] += disturbances.noise_m / clip.scale_to_robot
            qpos = retarget(replace(clip, positions_m=positions_m)).qpos
        self._commands = twist2.commands_for(qpos)
        self._commands[:, twist2.COMMAND_HEIGHT] += disturbances.drift_m
        self._commands *= disturbances.kept[:, : twist2.COMMAND_SIZE]
        self._link = DelayedLink(self.simulation, disturbances.condition.delay / 1000)
        self._state = self.simulation.read()
        self._policy.reset()

    def tick(self, tick: int) -> None:
        self._state = self._link.tick(self._policy.step(self._commands[tick], self._state))


def driver_for(contender: Contender, condition: Condition) -> Driver:
    return _driver(contender, condition.payload, condition.revision, condition.hands)


@lru_cache(maxsize=8)
def _driver(contender: Contender, payload_kg: float, revision: int, hands: str) -> Driver:
    """Kept for the process's next stretch, since building one takes as long as a short rollout."""
    simulation = _simulation(payload_kg, revision, hands)
    if contender.is_peer:
        return PeerDriver(twist2.Twist2(contender.path), simulation)
    return OwnDriver(Network(contender.path), simulation)


def _simulation(payload_kg: float, revision: int, hands: str) -> Simulation:
    spec = add_dex3(build_spec()) if hands == "dex3" else build_spec()
    fit_motors(spec, revision)
    for link, palm_m in (g1.LANDMARKS_M[name] for name in ("left_palm", "right_palm") if payload_kg):
        inertia_kg_m2 = np.full(3, 0.4 * payload_kg * _PAYLOAD_RADIUS_M**2)
        spec.body(link).add_body(pos=palm_m, mass=payload_kg, ipos=(0, 0, 0), inertia=inertia_kg_m2, explicitinertial=1)
    return Simulation(spec.compile())
