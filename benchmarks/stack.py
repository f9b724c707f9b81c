"""Times the whole stack as a headset user runs it: vr.launch.py, with the console open and both cameras streaming.

python benchmarks/stack.py [--seconds 120]

One script stands in for the headset and the console's browser, which draw on other processors in real use.
"""

import argparse
import asyncio
import json
import os
import re
import signal
import ssl
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import aiohttp
import msgspec
import numpy as np
import psutil
import viser
from scipy.spatial.transform import Rotation

from teleop.human.procedural import Stand, TPose, compose, demo_clip
from teleop.human.skeleton import JOINT, SEGMENT
from teleop.human.xr import GRIPS, HEADSET, WORLD_FROM_XR
from teleop.nodes.portable import find_ros2
from teleop.paths import state_dir

RATE_HZ, PORT = 90, 18443
DEVICES = (HEADSET, "head", "head"), (GRIPS[0], "left_wrist", "left_hand"), (GRIPS[1], "right_wrist", "right_hand")
# viser counts a browser as connected once it has said where its camera is.
CONSOLE_CAMERA = {"type": "ViewerCameraMessage", "wxyz": (1, 0, 0, 0), "position": (2, 2, 2), "look_at": (0, 0, 0)}
CONSOLE_CAMERA |= {
    "up_direction": (0, 0, 1),
    "fov": 1,
    "near": 0.1,
    "far": 99,
    "image_height": 720,
    "image_width": 1280,
}


def device_poses(clip):
    """For each frame at RATE_HZ, the poses that a headset and two controllers would report."""
    frames, tracks = (np.arange(0, clip.seconds, 1 / RATE_HZ) * clip.fps).astype(int), []
    for mount, joint, segment in DEVICES:
        device = (
            Rotation.from_quat(clip.orientations_wxyz[frames, SEGMENT[segment]], scalar_first=True) * mount.axes.inv()
        )
        position_m = WORLD_FROM_XR.inv().apply(clip.positions_m[frames, JOINT[joint]] - device.apply(mount.position_m))
        wxyz = (WORLD_FROM_XR.inv() * device).as_quat(scalar_first=True).clip(-1, 1)
        tracks.append([{"position_m": p, "wxyz": q} for p, q in zip(position_m.tolist(), wxyz.tolist(), strict=True)])
    return list(zip(*tracks, strict=True))


class Visitor:
    def __init__(self, session, token):
        self.session, self.token, self.status, self.counts = session, token, {}, Counter()

    async def operate(self):
        calibrating, moving = device_poses(compose([TPose(3.5), Stand(1)])), device_poses(demo_clip())
        async with self.session.ws_connect(f"/link?token={self.token}") as link:
            listener, start_s, step = asyncio.create_task(self._echo(link)), time.monotonic(), 0
            for tick in range(10**9):
                await asyncio.sleep(start_s + tick / RATE_HZ - time.monotonic())
                resting = tick % len(calibrating) > 3.5 * RATE_HZ
                ready = self.status.get("calibrated") and (step or resting)
                step += self.status.get("mode") == "engaged" or bool(ready and not step)
                head, *grips = moving[step % len(moving)] if ready else calibrating[tick % len(calibrating)]
                press = bool(ready) and not self.status["following"] and tick % RATE_HZ < 20
                buttons = {"type": "Controller", "trigger": 0, "upper": False, "stick": [0, 0]}
                hands = [buttons | {"pose": pose, "lower": press and side == 1} for side, pose in enumerate(grips)]
                await link.send_json(
                    {"type": "Frame", "page_s": time.monotonic(), "origin": 1, "head": head, "hands": hands}
                )
                assert not listener.done()

    async def _echo(self, link):
        async for message in link:
            self.status = message.json()
            await link.send_json({"type": "Echo", "sent_s": self.status["sent_s"], "page_s": time.monotonic()})

    async def watch(self, view):
        after = ""
        while True:
            async with self.session.get(f"/picture/{view}", params={"token": self.token, "after": after}) as picture:
                after = picture.headers.get("Capture-Time", after)
                self.counts[view] += bool(await picture.read())
            await asyncio.sleep(0.02)

    async def open_console(self, address):
        options = {"origin": address, "protocols": [f"viser-v{viser.__version__}"], "max_msg_size": 0}
        async with aiohttp.ClientSession() as browser, browser.ws_connect(address, **options) as console:
            await console.send_bytes(msgspec.msgpack.encode(CONSOLE_CAMERA))
            async for _ in console:
                self.counts["console"] += 1


def memory_mb(launch):
    """Proportional set size counts a library that several processes share once; resident size, once for each."""
    sizes = [process.memory_full_info() for process in [launch, *launch.children(recursive=True)]]
    return {"pss": round(sum(size.pss for size in sizes) / 1e6), "rss": round(sum(size.rss for size in sizes) / 1e6)}


def cpu_s(launch):
    return sum(sum(process.cpu_times()[:2]) for process in [launch, *launch.children(recursive=True)])


async def visit(launch, code, console, seconds):
    tls = ssl.create_default_context(cafile=state_dir() / "headset.pem")
    async with aiohttp.ClientSession(f"https://127.0.0.1:{PORT}", connector=aiohttp.TCPConnector(ssl=tls)) as session:
        visitor = Visitor(session, await (await session.post("/pair", data=code)).text())
        jobs = [visitor.operate(), visitor.watch("head"), visitor.watch("outside"), visitor.open_console(console)]
        tasks = [asyncio.create_task(job) for job in jobs]
        await asyncio.sleep(20)
        before, counts, used_s = memory_mb(launch), visitor.counts.copy(), cpu_s(launch)
        await asyncio.sleep(seconds)
        for task in tasks:
            assert task.cancel(), task.exception()
        return {
            "per_second": {name: round(count / seconds, 1) for name, count in (visitor.counts - counts).items()},
            "cores": round((cpu_s(launch) - used_s) / seconds, 2),
            "memory_mb": {"at_first": before, "at_last": memory_mb(launch)},
        }


async def main(seconds, report):
    settings = ["host:=127.0.0.1", f"port:={PORT}", f"report:={report}"]
    launch = await asyncio.create_subprocess_exec(
        find_ros2(), "launch", "teleop", "vr.launch.py", *settings, stdout=asyncio.subprocess.PIPE, process_group=0
    )
    try:
        said, patterns = "", (r"pairing code (\d+)", r"Console: (\S+)", r"\[(standing)\]")
        while not all(found := [re.search(pattern, said) for pattern in patterns]):
            said += (await launch.stdout.readline()).decode() or sys.exit(said)
        figures = await visit(psutil.Process(launch.pid), found[0][1], found[1][1], seconds)
    finally:
        os.killpg(launch.pid, signal.SIGINT)
        print((await launch.communicate())[0].decode(), file=sys.stderr)
    print(json.dumps(json.loads(report.read_text()) | figures, indent=2))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=120)
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(parser.parse_args().seconds, Path(folder) / "report.json"))
