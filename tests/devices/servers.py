"""Loopback servers that speak the devices' protocols. A scene is {subject: (take, poses)}; a NaN row is occluded."""

import collections
import contextlib
import json
import queue
import socket
import struct
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy.spatial.transform import Rotation

HOST = "127.0.0.1"


def u32(*numbers):
    return struct.pack(f"<{len(numbers)}I", *numbers)


class Server:
    """`send` a scene at a time, or `stream` one. `close`, then a new server on the same port, is a restart."""

    port, sent_s = 0, 0.0

    def __init__(self):
        self.open, self.lag_s, self._threads, self._start_s = True, 0.0, [], time.monotonic()

    @property
    def address(self):
        return f"{HOST}:{self.port}"

    def clock_s(self):
        return time.monotonic() - self._start_s - self.lag_s + 1000

    def stream(self, scene, rate_hz=100):
        """`scene()` gives each frame, or None for silence."""

        def step():
            time.sleep(1 / rate_hz)
            if (now := scene()) is not None:
                self.send(now)

        self._repeat(step)
        return self

    def _repeat(self, step):
        def loop():
            while self.open:
                with contextlib.suppress(OSError):
                    step()

        self._threads.append(threading.Thread(target=loop))
        self._threads[-1].start()

    def close(self):
        self.open = False
        for thread in self._threads:
            thread.join()
        self._release()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class Vicon(Server):
    """The DataStream protocol, as the SDK's ViconCGStream headers define it."""

    UP, RATE_HZ = "z", 1000

    def __init__(self, port=0):
        super().__init__()
        self._listener, self._clients, self._number = socket.create_server((HOST, port)), [], 0
        self._listener.settimeout(0.05)
        self.port = self._listener.getsockname()[1]
        self._repeat(self._accept)

    def _accept(self):
        client = self._listener.accept()[0]
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.sendall(self._packet(self._block(100001, u32(4, 1, 2, 5, 9))))
        self._clients.append(client)

    def _block(self, kind, body):
        return u32(kind, len(body)) + body

    def _packet(self, *blocks):
        return self._block(0x1A2B0001, b"".join(blocks))

    def send(self, scene):
        def text(name):
            return u32(len(name.encode())) + name.encode()

        self._number = int(self.clock_s() * self.RATE_HZ)
        blocks = [self._block(1, struct.pack("<q", 135_000_000 // self.RATE_HZ)), self._block(5, u32(self._number))]
        for number, (subject, (take, poses)) in enumerate(scene.items(), 1):
            bones = enumerate(zip(take.names, take.parents, strict=True), 1)
            named = b"".join(u32(parent + 1, bone) + bytes(24) + text(name) for bone, (name, parent) in bones)
            blocks.append(self._block(2, u32(number) + text(subject) + u32(len(poses)) + named + u32(0, 0)))
            seen = np.flatnonzero(np.isfinite(poses).all(1))
            rows = np.zeros(len(seen), [("id", "<u4"), ("mm", "<f8", 3), ("turn", "<f8", (3, 3))])
            rows["id"], rows["mm"] = seen + 1, 1000 * poses[seen, :3]
            rows["turn"] = Rotation.from_quat(poses[seen, 3:], scalar_first=True).as_matrix()
            blocks.append(self._block(9, u32(number, len(seen)) + rows.tobytes()))
        self.sent_s = time.monotonic()
        for client in list(self._clients):
            try:
                client.sendall(self._packet(*blocks))
            except OSError:
                self._clients.remove(client)
                client.close()

    def _release(self):
        for each in (self._listener, *self._clients):
            each.close()


class Motive(Server):
    """NatNet 3.0 or 4.1, with as many markers as a suit has. `answers` replaces the packets that it answers with."""

    UP, GROUP, MARKERS = "y", "239.255.42.99", 41

    def __init__(self, port=0, *, version=(4, 1), multicast=False, answers=None, host=HOST, data_port=0):
        super().__init__()
        self._socket, self._version, self._answers = socket.socket(type=socket.SOCK_DGRAM), version, answers or {}
        self._socket.bind((host, port))
        self._socket.settimeout(0.05)
        self._socket.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, socket.inet_aton(HOST))
        self._socket.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_TTL, 0)
        self.port = self._socket.getsockname()[1]
        self._multicast, self._scene = multicast, {}
        self._reserved = socket.socket(type=socket.SOCK_DGRAM)  # so that no other program has the data port
        self._reserved.bind((HOST, 0))
        self.data_port = data_port or self._reserved.getsockname()[1]
        self._client = (self.GROUP, self.data_port) if multicast else None
        self._repeat(self._answer)

    def _answer(self):
        request, client = self._socket.recvfrom(1024)
        if not self._multicast:
            self._client = client
        if request[0] in self._answers:
            self._socket.sendto(self._answers[request[0]], client)
        elif request[0] == 0:
            stream = struct.pack("<QH?4s", 10**7, self.data_port, self._multicast, socket.inet_aton(self.GROUP))
            about = b"Motive".ljust(256, b"\0") + bytes((3, 1, 0, 0, *self._version, 0, 0)) + stream
            self._socket.sendto(self._packet(1, about), client)
        elif request[0] == 4:
            self._socket.sendto(self._packet(5, self._descriptions(self._scene)), client)

    def _packet(self, kind, body):
        return struct.pack("<HH", kind, len(body)) + body

    def _sized(self, first, body):
        return u32(first) + (u32(len(body)) if self._version >= (4, 1) else b"") + body

    def _descriptions(self, scene):
        body = u32(len(scene))
        for number, (subject, (take, _)) in enumerate(scene.items(), 1):
            bones = enumerate(zip(take.names, take.parents, strict=True), 1)
            named = b"".join(
                name.encode() + b"\0" + u32(bone, parent + 1) + bytes(16) for bone, (name, parent) in bones
            )
            body += self._sized(2, subject.encode() + b"\0" + u32(number, len(take.names)) + named)
        return body

    def send(self, scene):
        self._scene, markers, skeletons, sets = scene, self.MARKERS * len(scene), b"", b""
        for number, (subject, (_, poses)) in enumerate(scene.items(), 1):
            rows = np.zeros(len(poses), [("id", "<u4"), ("pose", "<f4", 7), ("error", "<f4"), ("valid", "<u2")])
            rows["id"], rows["valid"] = (number << 16) + 1 + np.arange(len(poses)), np.isfinite(poses).all(1)
            rows["pose"] = np.nan_to_num(poses[:, [0, 1, 2, 4, 5, 6, 3]], nan=0.5)  # only the flag tells
            skeletons += u32(number, len(poses)) + rows.tobytes()
            sets += subject.encode() + b"\0" + u32(self.MARKERS) + bytes(12 * self.MARKERS)
        none, new = self._sized(0, b""), self._version >= (4, 1)
        body = u32(int(self.clock_s() * 100)) + self._sized(
            len(scene) + 1, sets + b"all\0" + u32(markers) + bytes(12 * markers)
        )
        body += 2 * none + self._sized(len(scene), skeletons) + new * none + self._sized(markers, bytes(26 * markers))
        body += 2 * none + struct.pack("<IId", 0, 0, self.clock_s()) + bytes(24 + 8 * new + 6)
        self.send_packet(self._packet(7, body))

    def send_packet(self, packet):
        self.sent_s = time.monotonic()
        if self._client:
            self._socket.sendto(packet, self._client)

    def _release(self):
        self._socket.close()
        self._reserved.close()


class PicoService(Server):
    """XRoboToolkit's PC Service (PXREAService.proto), relaying what its headset application writes (TrackingData.cs).

    Takes are in SMPL's order.
    """

    UP = "y"

    def __init__(self, port=0):
        import grpc

        super().__init__()
        self.buttons, self.changes, self._watchers = {"left": {}, "right": {}}, {}, []
        calls = {
            name: grpc.unary_unary_rpc_method_handler(lambda *_: b"") for name in ("SendBeat", "CancelServerFeedback")
        }
        self._questions = collections.deque()
        calls["DeviceControlJson"] = grpc.unary_unary_rpc_method_handler(self._hear)
        calls["WatchServerFeedback"] = grpc.unary_stream_rpc_method_handler(self._watch)
        handler = grpc.method_handlers_generic_handler("PXREAService.EAService", calls)
        self._server = grpc.server(ThreadPoolExecutor(8), [handler])
        self.port = self._server.add_insecure_port(f"{HOST}:{port}")
        self._server.start()

    def _hear(self, request, _context):
        if b"timeTest" in request:
            self._questions.append((request[2 : 2 + request[1]].decode(), time.monotonic()))
        return b""

    def _watch(self, _request, context):
        self._watchers.append(messages := queue.SimpleQueue())
        while self.open and context.is_active():
            with contextlib.suppress(queue.Empty):
                yield messages.get(timeout=0.05)

    def send(self, scene):
        while self._questions and time.monotonic() > self._questions[0][1] + self.lag_s:  # as late as its frames
            self.relay(self._questions.popleft()[0], "timeTest")
        for headset, (_, poses) in scene.items():
            poses = poses[[*range(22), 20, 21]][:, [0, 1, 2, 4, 5, 6, 3]] - (0, 1.65, 0, 0, 0, 0, 0)
            texts = [",".join(f"{number:.9g}" for number in pose) for pose in poses]
            rates = ",".join(["0.123456789012345"] * 6)
            idle = dict.fromkeys(("axisX", "axisY", "grip", "trigger"), 0.0)
            idle |= dict.fromkeys(("axisClick", "primaryButton", "secondaryButton", "menuButton"), False)
            state = {
                "appState": {"focus": True},
                "Head": {"pose": texts[15], "status": 3},
                "Controller": {side: idle | held | {"pose": texts[20]} for side, held in self.buttons.items()},
                "Body": {"joints": [{"p": text, "t": 0, "va": rates, "wva": rates} for text in texts]},
                "timeStampNs": int(1.7e18) + int(1e9 * self.clock_s()),
                "Input": 1,
            } | self.changes
            state = {key: value for key, value in state.items() if value is not None}
            self.relay(headset, json.dumps({"functionName": "Tracking", "value": json.dumps(state)}))

    def relay(self, headset, text):
        def field(number, body):
            return bytes((number << 3 | 2, len(body) & 127 | 128, len(body) >> 7)) + body

        self.sent_s = time.monotonic()
        for messages in self._watchers:
            messages.put(field(1, b"deviceStateJson") + field(15, field(1, headset.encode()) + field(2, text.encode())))

    def _release(self):
        self._server.stop(0).wait()


SERVERS = {"vicon": Vicon, "optitrack": Motive, "xrobotoolkit": PicoService}
