"""OptiTrack's Motive, through NatNet.

The `natnet` package decodes the server's answers and descriptions. Its own sockets would listen on every interface,
take any sender's frames and need to be told whether Motive multicasts, so the sockets are ours.
"""

import math
import socket
import struct
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from select import select
from typing import Any

import numpy as np

from teleop.errors import import_extra
from teleop.record import Array
from teleop.sources.devices.frame import SHORTEST_PERIOD_S, SILENT_S, WXYZ_FROM_XYZW, DeviceClock, Frame, People
from teleop.sources.devices.natnet_frame import decode

natnet = import_extra("natnet", "optitrack")
Message = natnet.NatNetClient
_ASK_S, _ASK_SOON_S = 1.0, 0.1  # for the names
_STREAM = struct.Struct("<H?4s")  # in the server's answer: its data port, whether it multicasts, and to which group
_STREAM_AT = 276
_UNDECODABLE = (struct.error, ValueError, OverflowError, natnet.NatNetError)
_LARGEST_PACKET, _MOST_PACKETS = 65535, 1024


class Reader:
    _asked_s: float

    def __init__(self, address: tuple[str, int], bone_map: Mapping[str, str], subject: str = "") -> None:
        self._address, self._people, self._subject = address, People(bone_map), subject
        self._server = f"Motive at {address[0]}:{address[1]}"
        self._version: Any = None
        self._forget_names()

    def frames(self) -> Iterator[list[Frame] | str]:
        try:
            with ExitStack() as sockets:
                yield from self._stream(self._connect(sockets))
        except OSError as error:
            if type(error) is ConnectionError:
                raise
            raise ConnectionError(
                f"{self._server} does not answer. Check server:=, and that streaming is on."
            ) from error

    def _connect(self, stack: ExitStack) -> list[socket.socket]:
        """The command socket, which unicast frames come to as well, then the multicast one if Motive uses it."""
        command = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        command.connect(self._address)
        command.settimeout(1.0)
        _send(command, Message.NAT_CONNECT, b"Ping\0")
        deadline_s = time.monotonic() + 1.0
        while _kind(answer := command.recv(_LARGEST_PACKET)) != Message.NAT_SERVERINFO:
            if time.monotonic() > deadline_s:
                raise TimeoutError
        self._version = self._decode(natnet.ServerInfo, answer).nat_net_protocol_version
        if len(answer) < _STREAM_AT + _STREAM.size:
            raise ConnectionError(f"{self._server} speaks NatNet {self._version}; 3.0 (Motive 2) is the oldest known.")
        command.setblocking(False)
        port, multicasts, group = _STREAM.unpack_from(answer, _STREAM_AT)
        if not multicasts:
            return [command]
        data = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM | socket.SOCK_NONBLOCK))
        data.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        data.bind((socket.inet_ntoa(group), port))
        data.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, group + socket.inet_aton(command.getsockname()[0]))
        return [command, data]

    def _stream(self, sockets: list[socket.socket]) -> Iterator[list[Frame] | str]:
        self._forget_names()
        clock, heard_s, host = DeviceClock(self._server), time.monotonic(), sockets[0].getpeername()[0]
        while (now_s := time.monotonic()) - heard_s < SILENT_S:
            if now_s - self._asked_s > (_ASK_S if self._descriptions else _ASK_SOON_S):
                self._asked_s = now_s
                _send(sockets[0], Message.NAT_KEEPALIVE)
                _send(sockets[0], Message.NAT_REQUEST_MODELDEF)
            time.sleep(max(0.0, heard_s + SHORTEST_PERIOD_S - now_s))
            packets, now_s = _newest_packets(sockets, host), time.monotonic()
            if packets.get(Message.NAT_MODELDEF, self._descriptions) != self._descriptions:
                self._describe(packets[Message.NAT_MODELDEF])
            if Message.NAT_FRAMEOFDATA in packets:
                with self._decoding():
                    server_s, skeletons = decode(packets[Message.NAT_FRAMEOFDATA], self._version.components[:2])
                if (capture_s := clock.capture_s(server_s, now_s)) is not None:
                    heard_s = now_s
                    yield self._read(skeletons, capture_s)
        raise ConnectionError(f"{self._server} sends no new frames. Check that it is live, and this host's firewall.")

    def _forget_names(self) -> None:
        self._descriptions, self._asked_s = b"", -math.inf
        self._skeletons: dict[int, tuple[str, Array]] = {}  # a person's name, and the ids of their bones
        self._streamed: list[int] | None = None

    def _describe(self, packet: bytes) -> None:
        skeletons = self._decode(natnet.DataDescriptions, packet).skeletons
        names = {s.name: [b.name.removeprefix(f"{s.name}_") for b in s.rigid_body_descriptions] for s in skeletons}
        people = self._people.among(names)
        self._descriptions, self._skeletons = packet, {}
        for each in skeletons:
            if each.name in people:
                ids = [bone.id_num & 0xFFFF for bone in each.rigid_body_descriptions]
                self._skeletons[each.id_num] = (
                    each.name,
                    np.array([-1 if b is None else ids[b] for b in people[each.name]]),
                )

    def _read(self, skeletons: dict[int, Array], capture_s: float) -> list[Frame] | str:
        streamed = list(skeletons)
        if self._streamed not in (None, streamed):  # an id may now be somebody else's
            self._forget_names()
        self._streamed = streamed
        frames = []
        for number, bones in skeletons.items():
            if number in self._skeletons:
                name, bone_ids = self._skeletons[number]
                poses = _poses(bones, bone_ids) if self._subject in ("", name) else None
                frames.append(Frame(name, capture_s, poses))
        return frames or (self._people.why_nobody if self._descriptions else "Motive has not named its skeletons.")

    def _decode(self, kind: Any, packet: bytes) -> Any:
        with self._decoding():
            return kind.read_from_buffer(natnet.PacketBuffer(packet[4:]), self._version)

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except _UNDECODABLE as error:
            raise ConnectionError(f"{self._server} sent a packet that cannot be decoded.") from error


def _poses(bones: Array, bone_ids: Array) -> Array:
    rows, tracked = np.nonzero((bone_ids[:, None] == bones["id"]) & (bones["flags"] & 1 > 0))
    poses = np.full((len(bone_ids), 7), np.nan)
    poses[rows] = bones["pose"][tracked][:, WXYZ_FROM_XYZW]
    return poses


def _newest_packets(sockets: list[socket.socket], host: str) -> dict[int, bytes]:
    """Of each kind. Every Motive of a building multicasts to the same group by default."""
    packets = {}
    for ready in select(sockets, [], [], _ASK_SOON_S)[0]:
        with suppress(BlockingIOError):
            for _ in range(_MOST_PACKETS):
                packet, (sender, _) = ready.recvfrom(_LARGEST_PACKET)
                if sender == host:
                    packets[_kind(packet)] = packet
    return packets


def _kind(packet: bytes) -> int:
    return int.from_bytes(packet[:2], "little")


def _send(command: socket.socket, kind: int, body: bytes = b"\0") -> None:
    command.send(struct.pack("<HH", kind, len(body)) + body)
