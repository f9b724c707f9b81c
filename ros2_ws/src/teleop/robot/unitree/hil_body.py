"""The simulated G1's body: motors that weaken with speed and warm with torque, a battery, a gantry."""

import math

import mujoco
import numpy as np

from teleop.angles import heading_of, turn_xy
from teleop.record import Array
from teleop.robot import g1
from teleop.robot.assembly import assemble
from teleop.robot.scenes.scene import Scene
from teleop.robot.scenes.world import World
from teleop.robot.simulation import Simulation
from teleop.robot.unitree.gantry import Gantry, add_gantry

STEP_S = 0.002
AMBIENT_C = 30.0
# Plausible figures, not measured ones: Unitree publishes no thermal data.
_WINDING_TIME_S, _RISE_AT_FULL_TORQUE_C, _CASING_SHARE = 120.0, 800.0, 0.5
_BATTERY_J, _IDLE_W, _EFFICIENCY = 421 * 3600, 150.0, 0.5
_FULL_TORQUE_UP_TO = 0.7  # of the speed limit, at which no torque is left


class Body:
    def __init__(self, *, dex3: bool = False, scene: Scene | None = None, seed: int = -1) -> None:
        spec = assemble(dex3=dex3, touch=scene is not None)
        spec.option.timestep = STEP_S
        add_gantry(spec)
        spec.add_sensor(
            type=mujoco.mjtSensor.mjSENS_ACCELEROMETER,
            objtype=mujoco.mjtObj.mjOBJ_SITE,
            objname=spec.body("pelvis").add_site(name="imu").name,
        )
        self.simulation = Simulation((scene.add_to(spec) if scene else spec).compile())
        self.gantry = Gantry(self.simulation)
        self.world = World(scene, self.simulation, seed) if scene else None
        self._imu_yaw_rad = 0.0  # of the scene's frame in the IMU's
        self.winding_c, self.battery_percent = np.full(g1.JOINT_COUNT, AMBIENT_C), 95.0
        self._torque_range_nm = self.simulation.model.actuator_forcerange[: g1.JOINT_COUNT]
        self._droop = (g1.TORQUE_LIMIT_NM / (1 - _FULL_TORQUE_UP_TO) / g1.SPEED_LIMIT_RAD_S)[:, None]
        self._speed_range_rad_s = np.outer(g1.SPEED_LIMIT_RAD_S, (-1, 1))
        self._limit_nm = g1.TORQUE_LIMIT_NM[:, None]
        self.simulation.set_gains(np.zeros(g1.JOINT_COUNT), np.zeros(g1.JOINT_COUNT))

    @property
    def casing_c(self) -> Array:
        return AMBIENT_C + _CASING_SHARE * (self.winding_c - AMBIENT_C)

    @property
    def imu_wxyz(self) -> Array:
        wxyz = self.simulation.data.qpos[3:7]
        return _turned(wxyz, self._imu_yaw_rad) if self._imu_yaw_rad else wxyz

    def reset_scene(self) -> bool:
        """Moves the robot and its gantry to the start of a new layout, unknown to its sensors. False if no room."""
        assert self.world is not None
        data, hook_m = self.simulation.data, self.gantry.hook_m
        pelvis_m, yaw_rad = data.qpos[:3].copy(), -heading_of(data.qpos[3:7])
        if self.world.lay_out(np.array([0, 0, pelvis_m[2], *_turned(data.qpos[3:7], yaw_rad)])):
            return False
        hook_m[:2], data.qvel[:2] = turn_xy(yaw_rad, *(hook_m - pelvis_m)[:2]), turn_xy(yaw_rad, *data.qvel[:2])
        data.mocap_quat[0] = _turned(data.mocap_quat[0], yaw_rad)
        self._imu_yaw_rad -= yaw_rad
        mujoco.mj_forward(self.simulation.model, data)
        return True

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


def _turned(wxyz: Array, yaw_rad: float) -> Array:
    turned = np.empty(4)
    mujoco.mju_mulQuat(turned, np.array([math.cos(yaw_rad / 2), 0, 0, math.sin(yaw_rad / 2)]), wxyz)
    return turned
