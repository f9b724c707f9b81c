"""The control path's topics. Each is a std_msgs/Float64MultiArray with no layout: an envelope, then a record."""

import struct
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from teleop.control.command import Command
from teleop.human.descriptor_layout import Descriptor
from teleop.human.sample import Sample
from teleop.record import Record
from teleop.robot.scenes.state import SceneState
from teleop.robot.state import RobotState

R = TypeVar("R", bound=Record)


class Envelope(NamedTuple):
    run: float  # the key of the launch; messages of any other are refused
    writer: float  # the sender's process id; a reader keeps to the first that it hears
    sent_s: float  # on the host's monotonic clock


# Packing the little-endian CDR here spares building a Python message at each hop. It starts with an encapsulation
# header, the layout (no dimensions, no offset), the array's length and padding.
_HEAD = struct.Struct("<4s3I4x3d")
_CDR_LITTLE_ENDIAN = b"\0\1\0\0"


@dataclass(frozen=True)
class Topic(Generic[R]):
    name: str
    record: type[R]

    def pack(self, envelope: Envelope, record: R) -> bytes:
        return _HEAD.pack(_CDR_LITTLE_ENDIAN, 0, 0, len(envelope) + record.size, *envelope) + record.data.tobytes()

    def unpack(self, message: bytes) -> tuple[Envelope, R] | None:
        """None unless it has exactly this topic's size and only finite values."""
        if len(message) != _HEAD.size + 8 * self.record.size:
            return None
        encoding, dimensions, _, length, *envelope = _HEAD.unpack_from(message)
        data = np.frombuffer(message, float, offset=_HEAD.size).copy()
        fits = encoding[:2] == _CDR_LITTLE_ENDIAN[:2] and not dimensions and length == len(envelope) + len(data)
        return (Envelope(*envelope), self.record(data)) if fits and np.isfinite(data).all() else None


OPERATOR = Topic("/teleop/operator", Sample)
DESCRIPTOR = Topic("/teleop/descriptor", Descriptor)
STATE = Topic("/teleop/state", RobotState)
COMMAND = Topic("/teleop/command", Command)
SCENE = Topic("/teleop/scene", SceneState)  # only with scene:=

# std_msgs/String
REQUEST = "/teleop/request"
STATUS = "/teleop/status"


def camera(view: str) -> str:
    """A sensor_msgs/CompressedImage, stamped on the host's monotonic clock."""
    return f"/teleop/camera/{view}/compressed"
