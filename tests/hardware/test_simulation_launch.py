"""What robot:=sim gains from the hardware's side: the safety machine, hands, and a real camera."""

import http.server
import io
import threading
import time

import av
import numpy as np
import pytest
from PIL import Image
from sensor_msgs.msg import CompressedImage

from launching import Launch
from teleop.control import topics
from teleop.control.modes import Request
from teleop.errors import TeleopError
from teleop.nodes.base import newest
from teleop.nodes.hardware import link_settings
from teleop.robot.camera_stream import pictures, require_stream

RED = np.full((48, 64, 3), (200, 0, 0), np.uint8)


def stream_of(codec, container, pixels):
    file = io.BytesIO()
    with av.open(file, "w", container) as output:
        video = output.add_stream(codec, 30, width=64, height=48, pix_fmt=pixels, gop_size=5)
        for frame in [*(av.VideoFrame.from_ndarray(RED) for _ in range(20)), None]:
            output.mux(video.encode(frame))
    return file.getvalue()


@pytest.fixture
def camera():
    """Each connection gets twenty pictures and is then dropped."""
    streams = {"/mjpeg": stream_of("mjpeg", "mpjpeg", "yuvj420p"), "/ts": stream_of("mpeg2video", "mpegts", "yuv420p")}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(streams.get(self.path, b"not a video"))

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def is_red(jpeg):
    return np.abs(np.asarray(Image.open(io.BytesIO(jpeg)), float) - RED).max() < 12


@pytest.mark.parametrize("kind", ["mjpeg", "ts"])
def test_streams_give_jpegs(camera, kind):
    jpegs = list(pictures(f"{camera}/{kind}"))
    assert len(jpegs) >= 10 and all(map(is_red, jpegs))


def test_what_is_no_stream_gives_nothing(camera):
    assert not list(pictures(f"{camera}/text"))
    with pytest.raises(TeleopError, match="rtsp://"):
        require_stream("192.168.123.164")


@pytest.mark.slow
def test_a_damped_simulation_stays_down_until_armed_and_a_camera_reaches_the_topic(camera):
    with Launch("demo", hands="dex3", camera=f"{camera}/mjpeg") as run:
        images = []
        run.watcher.node.create_subscription(CompressedImage, topics.camera("head"), images.append, newest())
        run.reaches("engaged", 120)
        run.watcher.request(Request.EMERGENCY_STOP)
        run.until(lambda: run.watcher.state.pelvis_m[2] < 0.3)
        run.runs_for(1)
        assert run.watcher.status.mode == "damped" and "/teleop/arm" in run.watcher.status.hint
        run.watcher.request(Request.ARM)
        run.reaches("engaged")
        assert run.watcher.state.pelvis_m[2] > 0.6
        assert is_red(run.until(lambda: images)[-1].data)
        assert 0 < time.monotonic() - images[-1].header.stamp.sec < 30


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"robot": "hil", "interface": "eth0"}, "stays on this computer"),
        ({"robot": "hil", "unitree_domain": 7}, "cannot share"),
        ({"robot": "g1", "interface": "lo"}, "installed ROS"),
    ],
)
def test_launch_settings_that_are_refused(settings, words):
    with pytest.raises(TeleopError, match=words):
        link_settings({"interface": "", "unitree_domain": -1} | settings, ros_domain=7)
