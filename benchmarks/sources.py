"""What each device's source adds to a frame, with its real client library and a loopback server.

    python benchmarks/sources.py vicon optitrack xrobotoolkit
    python tests/devices/monado.py python benchmarks/sources.py openxr    (as root)

"delay" runs from the server's send (for OpenXR, the reading of the clock) to the finished sample. "processor" is the
time that the reader's process, with its library's threads, and the source spend on a frame.
"""

import argparse
import contextlib
import os
import sys
import time
from pathlib import Path

import numpy as np
import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from devices.actors import Take, head_and_grips, t_pose_then
from devices.monado import monado
from devices.servers import SERVERS
from teleop.control.modes import Status
from teleop.sources.devices.process import DeviceProcess
from teleop.sources.devices.source import DeviceSource, Operator, mocap_source, openxr_source, xrobotoolkit_source

T_POSE_FRAME = 100


class Stack:
    status, sample = Status(), None

    def send(self, sample):
        self.sample = sample


def processor_s(process: psutil.Process) -> float:
    return (
        sum(int(Path(f"/proc/{process.pid}/task/{t.id}/schedstat").read_text().split()[0]) for t in process.threads())
        / 1e9
    )


def measure(name: str, source: DeviceSource, send, frames: int) -> None:
    """`send()` offers a frame, and returns when it did, or None if the source polls."""
    stack, delays_s, own_s = Stack(), [], 0.0
    operator = Operator(stack, source.body, source.subject)
    with contextlib.closing(DeviceProcess(source.kind, source.settings)) as device:

        def step() -> tuple[float, float]:
            stack.sample, sent_s, start_s = None, send(), time.thread_time()
            operator.hear(device.receive(0.1), time.monotonic())
            return stack.sample and time.monotonic() - (sent_s or stack.sample.capture_s), time.thread_time() - start_s

        while not (stack.sample and stack.sample.present and source.body.calibrated):
            step()
        stack.status, reader = Status(following=True), psutil.Process(device.process.pid)
        device.receive(0.1)
        reader_s = processor_s(reader)
        while len(delays_s) < frames:
            delay_s, spent_s = step()
            delays_s, own_s = delays_s + [delay_s] * bool(delay_s), own_s + spent_s
        reader_ms, own_ms = 1e3 * (processor_s(reader) - reader_s) / frames, 1e3 * own_s / frames
        p50, p99 = 1e3 * np.percentile(delays_s, (50, 99))
        print(
            f"{name:34} delay {p50:.2f} ms (p99 {p99:.2f})   processor {reader_ms + own_ms:.2f} ms "
            f"(reader {reader_ms:.2f}, source {own_ms:.2f})   reader {reader.memory_info().rss / 1e6:.0f} MB"
        )


def with_fingers(take: Take, extra: int = 51) -> Take:
    names, poses = [f"Finger{index}" for index in range(extra)], take.poses[:, [20] * extra]
    return Take(take.names + names, take.parents + [20] * extra, np.concatenate([take.poses, poses], 1), take.fps)


def streamed(system: str, frames: int) -> None:
    take = Take.of_clip(t_pose_then(), up=SERVERS[system].UP)
    scenes = {"one person": {"Ann": take}}
    if system != "xrobotoolkit":
        scenes["three of 73 bones"] = dict.fromkeys(("Ann", "Bob", "Cy"), with_fingers(take))
    for name, scene in scenes.items():
        with SERVERS[system]() as server:

            def send(scene=scene, server=server) -> float:
                time.sleep(0.008)
                server.send({subject: (each, each.at(T_POSE_FRAME)) for subject, each in scene.items()})
                return server.sent_s

            pico = system == "xrobotoolkit"
            source = xrobotoolkit_source(server.address) if pico else mocap_source(system, server.address, "Ann")
            measure(f"{system}, {name}", source, send, frames)


def openxr(frames: int) -> None:
    poses, random = np.array(head_and_grips(Take.of_clip(t_pose_then()).at(0))), np.random.default_rng(0)
    with monado(lambda: poses + random.uniform(-1e-5, 1e-5, poses.shape)) as service:
        os.environ.update(service.environment)
        service.start()
        measure("openxr, head and controllers", openxr_source(), lambda: None, frames)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("systems", nargs="+", choices=[*SERVERS, "openxr"])
    parser.add_argument("--frames", type=int, default=500)
    arguments = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as in a launch
    for each in arguments.systems:
        openxr(arguments.frames) if each == "openxr" else streamed(each, arguments.frames)
