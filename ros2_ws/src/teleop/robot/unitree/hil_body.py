"""The simulated G1's body: motors that weaken with speed and warm with torque, a battery, a gantry."""

import mujoco
import numpy as np

from teleop.record import Array
from teleop.robot import g1
from teleop.robot.dex3_model import add_dex3
from teleop.robot.mujoco_model import build_spec
from teleop.robot.simulation import Simulation
from teleop.robot.unitree.gantry import Gantry, add_gantry

STEP_S = 0.002
AMBIENT_C = 30.0
# Plausible figures, not measured ones: Unitree publishes no thermal data.
_WINDING_TIME_S, _RISE_AT_FULL_TORQUE_C, _CASING_SHARE = 120.0, 800.0, 0.5
_BATTERY_J, _IDLE_W, _EFFICIENCY = 421 * 3600, 150.0, 0.5
_FULL_TORQUE_UP_TO = 0.7  # of the speed limit, at which no torque is left


class Body:
    def __init__(self, *, dex3: bool = False) -> None:
        spec = add_dex3(build_spec()) if dex3 else build_spec()
        spec.option.timestep = STEP_S
        add_gantry(spec)
        spec.add_sensor(
            type=mujoco.mjtSensor.mjSENS_ACCELEROMETER,
            objtype=mujoco.mjtObj.mjOBJ_SITE,
            objname=spec.body("pelvis").add_site(name="imu").name,
        )
        self.simulation = Simulation(spec.compile())
        self.gantry = Gantry(self.simulation)
        self.winding_c, self.battery_percent = np.full(g1.JOINT_COUNT, AMBIENT_C), 95.0
        self._torque_range_nm = self.simulation.model.actuator_forcerange[: g1.JOINT_COUNT]
        self._droop = (g1.TORQUE_LIMIT_NM / (1 - _FULL_TORQUE_UP_TO) / g1.SPEED_LIMIT_RAD_S)[:, None]
        self._speed_range_rad_s = np.outer(g1.SPEED_LIMIT_RAD_S, (-1, 1))
        self._limit_nm = g1.TORQUE_LIMIT_NM[:, None]
        self.simulation.set_gains(np.zeros(g1.JOINT_COUNT), np.zeros(g1.JOINT_COUNT))

    @property
    def casing_c(self) -> Array:
        return AMBIENT_C + _CASING_SHARE * (self.winding_c - AMBIENT_C)

    def command(self, motors: dict[str, Array]) -> None:
        """Each motor's driver holds this until the next: kp (q − angle) + kd (dq − speed) + tau."""
        on = motors["mode"] == 1
        self.simulation.aim(motors["q"])
        self.simulation.set_gains(motors["kp"] * on, motors["kd"] * on)
        self.simulation.model.actuator_biasprm[: g1.JOINT_COUNT, 0] = (motors["tau"] + motors["kd"] * motors["dq"]) * on

    def step(self, steps: int) -> None:
        speed_rad_s = self.simulation.data.qvel[self.simulation.qvel_index, None]
        available_nm = (self._speed_range_rad_s - speed_rad_s) * self._droop
        np.minimum(np.maximum(available_nm, -self._limit_nm), self._limit_nm, out=self._torque_range_nm)
        self.simulation.advance(steps * STEP_S)

    def wear(self, seconds: float) -> None:
        state = self.simulation.read()
        settles_at_c = AMBIENT_C + _RISE_AT_FULL_TORQUE_C * (state.torque_nm / g1.TORQUE_LIMIT_NM) ** 2
        self.winding_c += (settles_at_c - self.winding_c) * seconds / _WINDING_TIME_S
        power_w = _IDLE_W + np.abs(state.torque_nm * state.joint_rad_s).sum() / _EFFICIENCY
        self.battery_percent = max(0.0, self.battery_percent - 100 * power_w * seconds / _BATTERY_J)
