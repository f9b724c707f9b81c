"""Grips to and from the hands' own topics."""

import math
from typing import Any

import numpy as np

from teleop.record import Array
from teleop.robot.hands import BRAINCO, DEX3, DEX3_KD_NM_S_RAD, DEX3_KP_NM_RAD, INSPIRE, Hands
from teleop.robot.unitree.dds import Bus, encode, go, hg

_DEX3_ON, _DEX3_TIMEOUT = 0x10, 0x80  # in the mode byte, above the motor's number
_FIRST_POSITION_AT = 12  # after CDR's header, the list's length and a mode byte


class HandLink:
    def __init__(self, bus: Bus, hands: Hands) -> None:
        self._hands = hands
        # Each topic, and the sides that it carries. Inspire's carries both, the right first.
        root = f"rt/{hands.name}"
        self._sides = {root: [1, 0]} if hands is INSPIRE else {f"{root}/left": [0], f"{root}/right": [1]}
        command, state = (hg.HandCmd_, hg.HandState_) if hands is DEX3 else (go.MotorCmds_, go.MotorStates_)
        self._motor_state_bytes = 56 if hands is DEX3 else 48
        self._writers = {topic: bus.writer(f"{topic}/cmd", command) for topic in self._sides}
        self._readers = {topic: bus.reader(f"{topic}/state", state) for topic in self._sides}
        self._positions = hands.opened.copy()
        self._gripping = False
        self.heard_s = np.full(2, -math.inf)

    def read_grip(self, now_s: float) -> Array:
        for topic, sides in self._sides.items():
            count, step = self._positions[sides].size, self._motor_state_bytes
            for message in self._readers[topic].take():
                if int.from_bytes(message[4:8], "little") >= count:
                    positions = np.ndarray(count, "<f4", message, _FIRST_POSITION_AT, (step,))
                    self._positions[sides], self.heard_s[sides] = positions.reshape(len(sides), -1), now_s
        return np.nan_to_num(self._hands.grip(self._positions))

    def grip(self, closed: Array) -> None:
        self._gripping = True
        self._send(self._hands.positions(closed))

    def relax(self) -> None:
        """A Dex3 that keeps gripping overheats. The other hands lock without power, and keep their grip."""
        if self._gripping and self._hands is DEX3:
            self._gripping = False
            self._send(self._hands.opened)

    def _send(self, positions: Array) -> None:
        for topic, sides in self._sides.items():
            self._writers[topic].write(encode(self._command(positions[sides].ravel().tolist())))

    def _command(self, positions: list[float]) -> Any:
        if self._hands is not DEX3:
            speed = float(self._hands is BRAINCO)
            return go.MotorCmds_([go.MotorCmd_(0, q, speed, 0, 0, 0, [0] * 3) for q in positions])
        mode, kp, kd = (0, DEX3_KP_NM_RAD, DEX3_KD_NM_S_RAD) if self._gripping else (_DEX3_TIMEOUT, 0, 0)
        motors = [hg.MotorCmd_(number | _DEX3_ON | mode, q, 0, 0, kp, kd, 0) for number, q in enumerate(positions)]
        return hg.HandCmd_(motors, [0] * 4)
