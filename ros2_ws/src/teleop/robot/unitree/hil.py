"""A MuJoCo robot that behaves as a G1 does on the wire, on loopback only."""

import json
import math
from collections import deque
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np

from teleop.errors import TeleopError
from teleop.robot.scenes.scene import Scene
from teleop.robot.unitree import dds
from teleop.robot.unitree.hil_body import STEP_S, Body
from teleop.robot.unitree.hil_services import BuiltInController, Dex3Service, battery_message
from teleop.robot.unitree.hil_settings import Settings, Truth
from teleop.robot.unitree.wire import LowCommand, LowState

_SLOW_PERIOD_S = 0.02
_PRESS_S = _RETRY_S = 0.2
_MOST_STEPS = 10  # after a longer pause of this process, physics skips ahead; the clock never does
_KNEE = 3
_REMOTE_HEAD = (0x55, 0x51)
_NOISE = {"q": 0.001, "dq": 0.05, "gyroscope": 0.01, "quaternion": 0.0005}  # standard deviations


class Channel:
    """One direction of a bad network."""

    def __init__(self, random: np.random.Generator) -> None:
        self._random, self._queue = random, deque[tuple[float, bytes]]()

    def carry(self, now_s: float, messages: list[bytes], delay_s: float, loss: float) -> list[bytes]:
        self._queue.extend((now_s, message) for message in messages if self._random.random() >= loss)
        arrived = []
        while self._queue and now_s - self._queue[0][0] >= delay_s:
            arrived.append(self._queue.popleft()[1])
        return arrived


class SimulatedG1:
    """Call `tick` every STEP_S. It hangs limp from its gantry with the built-in controller in charge."""

    def __init__(
        self, bus: dds.Bus, now_s: float, *, dex3: bool = False, scene: Scene | None = None, seed: int = -1
    ) -> None:
        self.body, self.settings = Body(dex3=dex3, scene=scene, seed=seed), Settings()
        self._scenes, self._reset_due_s = bus.writer(dds.HIL_SCENE), math.inf
        self._states, self._commands = bus.writer(dds.STATE), bus.reader(dds.COMMAND, depth=8)
        self._changes, self._truths = bus.reader(dds.HIL_SETTINGS, depth=8), bus.writer(dds.HIL_TRUTH)
        self._battery, self._built_in = bus.writer(dds.BATTERY), BuiltInController(bus)
        self._hands = Dex3Service(bus, self.body.simulation) if dex3 else None
        self._state, self._command, self._random = LowState(), LowCommand(), np.random.default_rng(0)
        self._inward, self._outward = Channel(self._random), Channel(self._random)
        self._truth = Truth(now_s, 0, True, True, [], False, 0.0, 0.0, 0.0, 0, 0)
        self._booted_s = self._stepped_s = now_s
        self._slow_s = self._pressed_s = self._battery_s = self.commanded_s = -math.inf
        self._buttons = 0

    def tick(self, now_s: float) -> None:
        settings = self.settings
        arrived = self._inward.carry(now_s, self._commands.take(), settings.command_delay_s, settings.command_loss)
        if arrived:
            self.commanded_s = now_s
            self._truth.commands += self._obey(now_s, arrived[-1])
        steps = round((now_s - self._stepped_s) / STEP_S)
        if steps:
            self._stepped_s += steps * STEP_S
            self.body.step(min(steps, _MOST_STEPS))
        if now_s - self._slow_s >= _SLOW_PERIOD_S:
            self._slow_s = now_s
            self._slow_tick(now_s)
        for message in self._outward.carry(now_s, [self._sense(now_s)], settings.state_delay_s, settings.state_loss):
            self._states.write(message)

    def _obey(self, now_s: float, message: bytes) -> bool:
        truth, fields, motors = self._truth, self._command.fields, self._command.motors
        sound = self._command.decode(message) and math.isfinite(sum(motors[name].sum() for name in ("q", "kp", "kd")))
        if not sound or fields["mode_machine"] != self.settings.mode_machine or fields["mode_pr"]:
            truth.rejected += 1
            return False
        self.body.command(motors)
        stiff = bool(np.count_nonzero(motors["kp"]) or np.count_nonzero(motors["tau"]))
        if stiff != truth.stiff:
            setattr(truth, "stiffened_s" if stiff else "softened_s", now_s)
        truth.stiff = stiff
        return True

    def _sense(self, now_s: float) -> bytes:
        simulation, imu, motors = self.body.simulation, self._state.fields["imu"], self._state.motors
        data = simulation.data
        self._state.fields["tick"] = round((now_s - self._booted_s) * 1000) % 2**32
        imu["quaternion"], imu["gyroscope"], imu["accelerometer"] = (
            self.body.imu_wxyz,
            data.qvel[3:6],
            data.sensordata[:3],
        )
        motors["q"][:], motors["dq"][:] = data.qpos[simulation.qpos_index], data.qvel[simulation.qvel_index]
        motors["tau_est"][:] = data.actuator_force[: len(motors["q"])]
        if self.settings.noise:
            for name, deviation in _NOISE.items():
                values = motors[name] if name in motors else imu[name]
                values += self._random.normal(0, self.settings.noise * deviation, len(values))
        message = self._state.encode()
        if self._random.random() < self.settings.state_corruption:
            return message[:20] + bytes([message[20] ^ 0x40]) + message[21:]  # in the quaternion
        return message

    def _slow_tick(self, now_s: float) -> None:
        for sample in self._changes.take_samples():
            with suppress(TeleopError, ValueError, TypeError):  # `teleop hil` tells its user; this only carries on
                number, changes = json.loads(sample.data)
                if number > self._truth.last_change:
                    self._truth.last_change = number
                    self.change(now_s, changes)
        body, truth = self.body, self._truth
        body.wear(_SLOW_PERIOD_S)
        truth.gantry_settled = body.gantry.move(self.settings.gantry, _SLOW_PERIOD_S)
        for message in self._built_in.tick(self.settings.mode_machine):
            self._obey(now_s, message)
        if self._hands:
            self._hands.tick()
        self._tend_scene(now_s)
        if now_s - self._battery_s >= 0.2:
            self._battery_s = now_s
            self._battery.write(battery_message(body.battery_percent))
        self._report_health(now_s)
        truth.now_s, truth.built_in = now_s, self._built_in.in_charge
        truth.pelvis_m, truth.least_kd = body.simulation.data.qpos[:3].tolist(), float(self._command.motors["kd"].min())
        self._truths.write(dds.text(msgspec.json.encode(truth).decode()))

    def _tend_scene(self, now_s: float) -> None:
        if self.body.world is None:
            return
        if now_s >= self._reset_due_s:  # an outstretched arm may be where a table has to go
            self._reset_due_s = math.inf if self.body.reset_scene() else now_s + _RETRY_S
        self._scenes.write(dds.text(self.body.world.observe().data.tobytes().hex()))

    def change(self, now_s: float, changes: dict[str, Any]) -> None:
        self.settings = settings = self.settings.changed(changes)
        if settings.press:
            self._buttons, self._pressed_s = settings.buttons(), now_s
        if settings.reset:
            self._reset_due_s = now_s
        if settings.winding_c is not None:
            self.body.winding_c[_KNEE] = settings.winding_c
        if settings.battery_percent is not None:
            self.body.battery_percent = settings.battery_percent
        self.body.simulation.data.qvel[0] += settings.push_m_s

    def _report_health(self, now_s: float) -> None:
        fields, motors = self._state.fields, self._state.motors
        fields["mode_machine"], motors["mode"][:] = self.settings.mode_machine, 1
        motors["temperature"][:, 0], motors["temperature"][:, 1] = self.body.casing_c, self.body.winding_c
        motors["motorstate"][_KNEE] = self.settings.motor_error
        buttons = self._buttons if now_s - self._pressed_s < _PRESS_S else 0
        fields["remote"][:4] = (*_REMOTE_HEAD, buttons & 0xFF, buttons >> 8) if self.settings.remote else 0
