"""The console and the camera in a real launch."""

import io
import time
import urllib.request

import av
import pytest
from PIL import Image

pytest.importorskip("rclpy")
from sensor_msgs.msg import CompressedImage

from launching import Launch, free_port
from teleop.control import topics


def headset_launch(**arguments):
    return Launch("vr", host="127.0.0.1", port=free_port(), **arguments)


@pytest.mark.usefixtures("renderer")
def test_a_launch_serves_the_console_streams_the_head_view_and_keeps_its_video_after_ctrl_c(tmp_path):
    port, video_path, images = free_port(), tmp_path / "run.mp4", []
    with headset_launch(console="on", console_port=port, save_video=video_path) as run:
        run.watcher.node.create_subscription(CompressedImage, topics.camera("head"), lambda m: images.append(m), 1)
        address = run.says(rf"Console: (http://127\.0\.0\.1:{port})\n", 120)[1]
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as page:
            assert b"<html" in page.read()
        run.until(lambda: len(images) >= 5, 120)
        assert min(run.node("console").nice(), run.node("camera").nice()) >= min(run.node("policy").nice() + 1, 19)
        run.ctrl_c()
        assert run.wait() == 0
    stamps_s = [image.header.stamp.sec + image.header.stamp.nanosec / 1e9 for image in images]
    assert stamps_s == sorted(set(stamps_s))
    assert 0 < time.monotonic() - stamps_s[-1] < 120
    assert Image.open(io.BytesIO(images[-1].data)).size == (640, 480)
    assert f"Video: {video_path}" in run.output
    with av.open(str(video_path)) as video:
        assert len(list(video.decode(video=0))) >= 4


@pytest.mark.slow
def test_without_gl_a_launch_carries_on(no_gl):
    with headset_launch(environment=no_gl) as run:
        run.says("Carrying on without a camera.*libegl1 libgl1-mesa-dri\n", 120)
        run.runs_for(0.2)
        assert run.node("camera").is_running()


@pytest.mark.slow
def test_without_gl_a_video_is_an_error(no_gl, tmp_path):
    with Launch("demo", environment=no_gl, save_video=tmp_path / "run.mp4") as run:
        assert run.wait(200) != 0
    assert run.output.count("libegl1") == 1
    assert "Traceback" not in run.output
