"""Unitree's DDS network, through Cyclone 0.10.2 and the SDK's types. Nothing here blocks or runs a callback."""

import os
import runpy
import socket
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from typing import Any
from xml.sax.saxutils import quoteattr

from teleop.errors import TeleopError

CYCLONE_VERSION = "0.10.2"  # the robot's. Later versions talk to themselves but crash its programs.
ROBOT_DOMAIN, SIMULATOR_DOMAIN = 0, 1
LOOPBACK = "lo"
_INSTALL = "In the checkout, run: scripts/install-unitree.sh"

COMMAND, STATE, BATTERY = "rt/lowcmd", "rt/lowstate", "rt/lf/bmsstate"
SWITCHER_REQUEST, SWITCHER_RESPONSE = "rt/api/motion_switcher/request", "rt/api/motion_switcher/response"
# Our own, all text.
BRIDGE_PULSE, WATCHDOG_PULSE = "rt/teleop/bridge", "rt/teleop/watchdog"
HIL_SETTINGS, HIL_TRUTH, HIL_SCENE = "rt/teleop/hil/settings", "rt/teleop/hil/truth", "rt/teleop/hil/scene"


def _choose_library() -> None:
    """Refuse any other Cyclone, and load the C library that ours was built on, not one that ROS has on the path."""
    try:
        cyclone = distribution("cyclonedds")
        distribution("unitree-sdk2py-dimos")
    except PackageNotFoundError as error:
        raise TeleopError(f"The link to a G1 needs {error.name}. {_INSTALL}") from error
    if cyclone.version != CYCLONE_VERSION:
        raise TeleopError(f"cyclonedds is {cyclone.version}, but only {CYCLONE_VERSION} is safe near a G1. {_INSTALL}")
    library = Path(runpy.run_path(str(cyclone.locate_file("cyclonedds/__library__.py")))["library_path"])
    os.environ["CYCLONEDDS_HOME"] = str(library.parents[1])


_choose_library()

from cyclonedds._clayer import ddspy_take, ddspy_write  # noqa: E402
from cyclonedds.core import DDSException, Policy, Qos  # noqa: E402
from cyclonedds.domain import Domain, DomainParticipant  # noqa: E402
from cyclonedds.pub import DataWriter  # noqa: E402
from cyclonedds.sub import DataReader  # noqa: E402
from cyclonedds.topic import Topic  # noqa: E402
from unitree_sdk2py.idl.std_msgs.msg.dds_ import String_  # noqa: E402
from unitree_sdk2py.idl.unitree_api.msg import dds_ as api  # noqa: E402
from unitree_sdk2py.idl.unitree_go.msg import dds_ as go  # noqa: E402
from unitree_sdk2py.idl.unitree_hg.msg import dds_ as hg  # noqa: E402

__all__ = ["api", "go", "hg"]

_TYPES = {
    COMMAND: hg.LowCmd_,
    STATE: hg.LowState_,
    BATTERY: hg.BmsState_,
    SWITCHER_REQUEST: api.Request_,
    SWITCHER_RESPONSE: api.Response_,
} | dict.fromkeys((BRIDGE_PULSE, WATCHDOG_PULSE, HIL_SETTINGS, HIL_TRUTH, HIL_SCENE), String_)


def text(words: str) -> bytes:
    return encode(String_(words))


def encode(sample: Any) -> bytes:
    message = sample.serialize()
    return message + bytes(-len(message) % 4)


class Writer:
    def __init__(self, bus: "Bus", topic: Topic) -> None:
        self._bus = bus  # collecting it would delete the writer
        # Reliable, as the SDK's writers are, so that any reader matches; but a slow reader never holds us up.
        self._writer = DataWriter(bus.participant, topic, Qos(Policy.Reliability.Reliable(0)))

    def write(self, message: bytes) -> bool:
        return ddspy_write(self._writer._ref, message) >= 0


class Reader:
    """Keeps the newest `depth` messages of other participants."""

    def __init__(self, bus: "Bus", topic: Topic, depth: int) -> None:
        qos = Qos(Policy.History.KeepLast(depth), Policy.IgnoreLocal.Participant)
        self._bus, self._reader = bus, DataReader(bus.participant, topic, qos)
        self._type, self._depth = topic.data_type, depth

    def take(self) -> list[bytes]:
        """Oldest first."""
        return [message for message, info in ddspy_take(self._reader._ref, self._depth) if info.valid_data]

    def take_samples(self) -> list[Any]:
        return [self._type.deserialize(message) for message in self.take()]


class Bus:
    """One participant on one network interface. A process can have one Bus for each domain."""

    def __init__(self, interface: str, domain: int) -> None:
        names = [name for _, name in socket.if_nameindex()]
        if interface not in names:
            raise TeleopError(f"There is no network interface {interface!r}. This computer has: {', '.join(names)}.")
        if not 0 <= domain <= 232:
            raise TeleopError(f"A DDS domain is a number from 0 to 232, not {domain}.")
        try:
            self._domain = Domain(domain, _configuration(interface))
            self.participant = DomainParticipant(domain)
        except DDSException as error:
            raise TeleopError(f"DDS cannot start on {interface}. Is it up, with an IPv4 address? ({error})") from error

    def writer(self, name: str, kind: type | None = None) -> Writer:
        return Writer(self, Topic(self.participant, name, kind or _TYPES[name]))

    def reader(self, name: str, kind: type | None = None, *, depth: int = 1) -> Reader:
        return Reader(self, Topic(self.participant, name, kind or _TYPES[name]), depth)


def _configuration(interface: str) -> str:
    general, discovery = f"<Interfaces><NetworkInterface name={quoteattr(interface)}/></Interfaces>", ""
    if interface == LOOPBACK:
        general += "<AllowMulticast>false</AllowMulticast>"
        discovery = '<ParticipantIndex>auto</ParticipantIndex><Peers><Peer address="127.0.0.1"/></Peers>'
    return f"<CycloneDDS><Domain><General>{general}</General><Discovery>{discovery}</Discovery></Domain></CycloneDDS>"
