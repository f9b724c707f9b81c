"""The link to a MuJoCo robot in this process, which waits for its commands."""

import numpy as np

from teleop.errors import TeleopError
from teleop.record import Array
from teleop.robot.assembly import assemble
from teleop.robot.g1 import JOINT_COUNT
from teleop.robot.hands import DEX3, Hands
from teleop.robot.link import DAMPING_NM_S_RAD, Health
from teleop.robot.scenes.scene import Scene
from teleop.robot.simulation import Simulation
from teleop.robot.state import RobotState


def simulated_dex3(hands: Hands | None) -> bool:
    if hands not in (None, DEX3):
        raise TeleopError("Only dex3 hands are simulated. Use hands:=dex3 or hands:=none.")
    return hands is DEX3


class SimulatedLink:
    """Its owner advances `simulation`."""

    def __init__(self, hands: Hands | None = None, scene: Scene | None = None) -> None:
        self._dex3 = simulated_dex3(hands)
        self.simulation = Simulation(assemble(scene, dex3=self._dex3).compile())
        self.health = Health()

    def poll(self, now_s: float) -> Health:
        return self.health

    def read(self) -> RobotState:
        state = self.simulation.read()
        if self._dex3:
            state.grip = DEX3.grip(self.simulation.finger_rad())
        return state

    def release(self) -> None:
        """It has no built-in controller."""

    def servo(self, target_rad: Array, kp_nm_rad: Array, kd_nm_s_rad: Array) -> None:
        self.simulation.set_gains(kp_nm_rad, kd_nm_s_rad)
        self.simulation.aim(target_rad)

    def damp(self) -> None:
        self.simulation.set_gains(np.zeros(JOINT_COUNT), np.full(JOINT_COUNT, DAMPING_NM_S_RAD))

    def grip(self, closed: Array) -> None:
        if self._dex3:
            self.simulation.data.ctrl[JOINT_COUNT : JOINT_COUNT + DEX3.opened.size] = DEX3.positions(closed).ravel()
