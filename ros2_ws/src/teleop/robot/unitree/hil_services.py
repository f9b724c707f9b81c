"""The programs that run on a G1 beside its motors, as far as a bridge can tell."""

import json

from teleop.robot.g1 import JOINT_COUNT
from teleop.robot.hands import SIDES
from teleop.robot.simulation import Simulation
from teleop.robot.unitree import dds, switcher
from teleop.robot.unitree.dds import api, hg
from teleop.robot.unitree.wire import LowCommand

_NOT_IMPLEMENTED = 3203


def battery_message(percent: float) -> bytes:
    state = hg.BmsState_(0, 0, 0, [0] * 40, [0] * 3, 0, round(percent), 100, [0] * 12, 0, 0, [0] * 5, [0] * 3)
    return dds.encode(state)


class BuiltInController:
    """The motion switcher, and a controller that only damps. While in charge it writes rt/lowcmd like anyone else."""

    def __init__(self, bus: dds.Bus) -> None:
        self._requests, self._responses = bus.reader(dds.SWITCHER_REQUEST, depth=8), bus.writer(dds.SWITCHER_RESPONSE)
        self._commands, self._command = bus.writer(dds.COMMAND), LowCommand()
        self.in_charge = True

    def tick(self, mode_machine: int) -> list[bytes]:
        """Returns what it has commanded."""
        for request in self._requests.take_samples():
            identity = request.header.identity
            self.in_charge = {switcher.SELECT: True, switcher.RELEASE: False}.get(identity.api_id, self.in_charge)
            status = api.ResponseStatus_(
                0 if switcher.CHECK <= identity.api_id <= switcher.RELEASE else _NOT_IMPLEMENTED
            )
            answer = json.dumps({"form": "0", "name": "ai" if self.in_charge else ""})
            self._responses.write(dds.encode(api.Response_(api.ResponseHeader_(identity, status), answer, [])))
        if not self.in_charge:
            return []
        message = self._command.damp(mode_machine)
        self._commands.write(message)
        return [message]


class Dex3Service:
    def __init__(self, bus: dds.Bus, simulation: Simulation) -> None:
        self._simulation = simulation
        self._commands = [bus.reader(f"rt/dex3/{side}/cmd", hg.HandCmd_) for side in SIDES]
        self._states = [bus.writer(f"rt/dex3/{side}/state", hg.HandState_) for side in SIDES]

    def tick(self) -> None:
        model, data = self._simulation.model, self._simulation.data
        for side, finger_rad in enumerate(self._simulation.finger_rad().tolist()):
            for command in self._commands[side].take_samples():
                for index, motor in enumerate(command.motor_cmd[:7], JOINT_COUNT + 7 * side):
                    data.ctrl[index], model.actuator_gainprm[index, 0] = motor.q, motor.kp
                    model.actuator_biasprm[index, 1:3] = -motor.kp, -motor.kd
            motors = [hg.MotorState_(1, q, 0, 0, 0, [30, 30], 0, [0] * 2, 0, [0] * 4) for q in finger_rad]
            imu = hg.IMUState_([1, 0, 0, 0], [0] * 3, [0] * 3, [0] * 3, 30)
            self._states[side].write(dds.encode(hg.HandState_(motors, [], imu, 0, 0, 0, 0, [0] * 2, [0] * 2)))
