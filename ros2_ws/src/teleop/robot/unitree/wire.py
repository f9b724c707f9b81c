"""`unitree_hg` LowCmd and LowState as NumPy views of their C structs, with Unitree's checksum."""

import zlib
from typing import ClassVar

import numpy as np

from teleop.record import Array
from teleop.robot.g1 import JOINT_COUNT
from teleop.robot.link import DAMPING_NM_S_RAD

_CDR_LITTLE_ENDIAN = b"\x00\x01\x00\x00"
_REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def _struct(**fields: object) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


_MOTOR_COMMAND = _struct(mode="u1", q="<f4", dq="<f4", tau="<f4", kp="<f4", kd="<f4", reserve="<u4")
_MOTOR_STATE = _struct(
    mode="u1",
    q="<f4",
    dq="<f4",
    ddq="<f4",
    tau_est="<f4",
    temperature="(2,)<i2",  # casing, winding
    vol="<f4",
    sensor="(2,)<u4",
    motorstate="<u4",  # fault bits
    reserve="(4,)<u4",
)
_IMU = _struct(quaternion="(4,)<f4", gyroscope="(3,)<f4", accelerometer="(3,)<f4", rpy="(3,)<f4", temperature="<i2")


def checksum(words: Array) -> int:
    """CRC-32 of each word from its top bit down, not inverted. zlib's is its mirror image."""
    mirrored = zlib.crc32(words.byteswap().tobytes().translate(_REVERSED_BITS)) ^ 0xFFFFFFFF
    return int.from_bytes(mirrored.to_bytes(4, "little").translate(_REVERSED_BITS), "big")


class Frame:
    """One message. `fields` and `motors` (the G1's 29 of 35) are views that stay valid."""

    layout: ClassVar[np.dtype]

    def __init__(self) -> None:
        self._bytes = np.zeros(self.layout.itemsize, np.uint8)
        self._words = self._bytes.view("<u4")
        self.fields: Array = self._bytes.view(self.layout).reshape(())
        self.motors = {
            name: self.fields["motors"][name][:JOINT_COUNT] for name in self.layout["motors"].base.names or ()
        }
        # C aligns the array of motors. CDR does not: the first mode byte moves up into the padding before it.
        self._motors_at = self._offset(self.fields["motors"])
        self._data_bits = np.zeros_like(self._bytes)
        self._mark_data(self.fields)

    def encode(self) -> bytes:
        self._words[-1] = checksum(self._words[:-1])
        struct, at = self._bytes.tobytes(), self._motors_at
        return b"".join((_CDR_LITTLE_ENDIAN, struct[: at - 2], struct[at : at + 2], struct[at + 4 :]))

    def decode(self, message: bytes) -> bool:
        """False, with nothing changed, if the message is damaged."""
        if len(message) != len(self._bytes) or message[:2] != _CDR_LITTLE_ENDIAN[:2]:
            return False
        at = self._motors_at + 2
        struct = b"".join((message[4:at], b"\0\0", message[at : at + 2], b"\0\0", message[at + 2 :]))
        words = (np.frombuffer(struct, np.uint8) & self._data_bits).view("<u4")  # CDR's padding may hold anything
        if checksum(words[:-1]) != words[-1]:
            return False
        self._words[:] = words
        return True

    def _offset(self, view: Array) -> int:
        return view.ctypes.data - self._bytes.ctypes.data

    def _mark_data(self, view: Array) -> None:
        for name in view.dtype.names or ():
            self._mark_data(view[name])
        if not view.dtype.names:
            np.ndarray(view.shape, f"i{view.itemsize}", self._data_bits, self._offset(view), view.strides)[...] = -1


class LowCommand(Frame):
    """rt/lowcmd. `mode_pr` stays 0: ankles and waist are addressed as pitch and roll."""

    layout = _struct(mode_pr="u1", mode_machine="u1", motors=(_MOTOR_COMMAND, 35), reserve="(4,)<u4", crc="<u4")

    def servo(self, mode_machine: int, target_rad: Array | float, kp: Array | float, kd: Array | float) -> bytes:
        self.fields["mode_machine"] = mode_machine
        motors = self.motors
        motors["mode"][:], motors["q"][:], motors["kp"][:], motors["kd"][:] = 1, target_rad, kp, kd
        return self.encode()

    def damp(self, mode_machine: int) -> bytes:
        return self.servo(mode_machine, 0.0, 0.0, DAMPING_NM_S_RAD)


class LowState(Frame):
    """rt/lowstate. `tick` is the robot's clock in milliseconds; the IMU is the pelvis's."""

    layout = _struct(
        version="(2,)<u4",
        mode_pr="u1",
        mode_machine="u1",
        tick="<u4",
        imu=_IMU,
        motors=(_MOTOR_STATE, 35),
        remote="(40,)u1",
        reserve="(4,)<u4",
        crc="<u4",
    )
