"""Files as users bring them, streams, and GVHMR's command line."""

import json
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from launching import free_port
from teleop.cli.main import main
from teleop.errors import TeleopError
from teleop.human.formats import read_clip
from teleop.sources.video import estimator, frames
from teleop.sources.video.camera import Camera, Pace, StreamClock, camera_address
from teleop.sources.video.frames import read_frames
from unitree_rig import wait_for
from video.figure import save
from video.webcam import Webcam

# Takes the arguments of GVHMR's tools/demo/demo.py, writes where that does, and reports the video that it was given.
STAND_IN = """
import argparse, json, pathlib, shutil, av
parser = argparse.ArgumentParser()
parser.add_argument("--video")
parser.add_argument("--output_root")
parser.add_argument("-s", "--static_cam", action="store_true")
arguments = parser.parse_args()
pictures = list(av.open(arguments.video).decode(video=0))
with open("calls", "a") as calls:
    print(json.dumps([len(pictures), pictures[0].height, pictures[0].rotation, arguments.static_cam]), file=calls)
folder = pathlib.Path(arguments.output_root.strip("'")) / pathlib.Path(arguments.video).stem
folder.mkdir()
shutil.copy("result.pt", folder / "hmr4d_results.pt")
raise SystemExit("The preview could not be rendered.")
"""


def grey(level):
    picture = np.full((64, 32, 3), level, np.uint8)
    picture[:16, :16] = (255, 0, 0)
    return picture


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.mark.parametrize("rotation_deg", [0, 90, -90, 180])
def test_pictures_come_upright_and_at_their_own_times(tmp_path, rotation_deg):
    times_s = [0, 0.04, 0.05, 0.2, 0.21, 0.7]
    read = list(read_frames(save(tmp_path / "a:b.MOV", map(grey, range(6)), times_s, rotation_deg)))
    assert [time_s for time_s, _ in read] == pytest.approx([0, 0.04, 0.2, 0.7], abs=0.002)
    assert read[0][1].shape == (64, 32, 3) and read[0][1][8, 8, 0] > 200


def test_bad_files_get_one_line_before_anything_is_installed(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(frames, "MAX_SECONDS", 60)
    whole = save(tmp_path / "long.mp4", map(grey, range(3)), [0, 1, 90])
    (tmp_path / "cut.mp4").write_bytes(whole.read_bytes()[:600])
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile long.mp4\n")
    causes = {"long": "longer than", "cut": "damaged", "empty": "damaged", "list": "damaged", "absent": "no such file"}
    for name, cause in causes.items():
        assert main(["video", str(tmp_path / f"{name}.mp4"), str(tmp_path / "clip.npz")]) == 1
        (line,) = capsys.readouterr().err.splitlines()
        assert f"{name}.mp4" in line and cause in line
    assert main(["video", str(whole), str(tmp_path / "clip.npz"), "--overlay", str(whole)]) == 1
    assert "is the input" in capsys.readouterr().err
    assert not (tmp_path / "cache").exists() and not (tmp_path / "clip.npz").exists()


@pytest.mark.slow
def test_a_failed_install_says_so_and_leaves_nothing_half_made(monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    with pytest.raises(TeleopError, match=r"Could not install MediaPipe.*mediapipe==0"):
        estimator.install(print)
    assert not estimator.packages_dir().exists()


def test_gvhmr_gets_an_upright_video_at_30_frames_a_second_and_runs_once(tmp_path, capsys):
    torch = pytest.importorskip("torch")
    checkout, clip = tmp_path / "GVHMR", tmp_path / "clip.npz"
    video = save(tmp_path / "my take (1).mp4", map(grey, range(49)), np.arange(49) / 24, -90)
    command = ["video", str(video), str(clip), f"--gvhmr={checkout}", f"--gvhmr-python={sys.executable}"]
    assert main(command) == 1
    assert "not a checkout of GVHMR" in capsys.readouterr().err
    (checkout / "tools/demo").mkdir(parents=True)
    (checkout / "tools/demo/demo.py").write_text(STAND_IN)
    assert main(command) == 1
    assert "GVHMR gave no result: FileNotFoundError" in capsys.readouterr().err

    body = {"global_orient": torch.zeros(61, 3), "body_pose": torch.zeros(61, 63), "transl": torch.ones(61, 3)}
    torch.save({"smpl_params_global": body}, checkout / "result.pt")
    assert main([*command, "--gvhmr-camera=still"]) == main([*command, "--gvhmr-camera=still"]) == 0
    calls = list(map(json.loads, (checkout / "calls").read_text().splitlines()))
    assert calls == [[61, 64, 0, False], [61, 64, 0, True]]
    assert read_clip(clip).seconds == pytest.approx(2)
    assert main(["video", str(checkout / "result.pt"), str(clip), "--fps=60"]) == 0
    assert read_clip(clip).seconds == pytest.approx(1)


def test_addresses():
    assert [camera_address(text) for text in ("Webcam", "2", "2.mp4")] == ["/dev/video0", "/dev/video2", None]
    assert camera_address("RTSP://127.0.0.1/Main") == "rtsp://127.0.0.1/Main"
    assert Camera("rtsp://me:secret@127.0.0.1/main?key=secret", print).name == "rtsp://127.0.0.1/main"
    with pytest.raises(TeleopError, match="must start with"):
        camera_address("ftp://127.0.0.1/a")
    with pytest.raises(TeleopError, match="no camera /dev/video999"):
        Camera("/dev/video999", print)


@pytest.mark.parametrize(
    ("name", "with_length", "cause"),
    [("dance.mkv", True, "a recording"), ("dance.ts", True, "a recording"), ("dance.ts", False, "No pictures")],
)
def test_a_recording_at_an_address_does_not_pass_for_a_live_operator(tmp_path, name, with_length, cause):
    class Files(SimpleHTTPRequestHandler):
        def send_header(self, keyword, value):
            if with_length or keyword != "Content-Length":
                super().send_header(keyword, value)

    save(tmp_path / name, map(grey, range(60)), np.arange(60) * 10)  # so long that no test machine keeps its pace
    with HTTPServer(("127.0.0.1", 0), partial(Files, directory=tmp_path)) as server:
        threading.Thread(target=server.handle_request).start()
        camera = Camera(f"http://127.0.0.1:{server.server_port}/{name}", (said := []).append)
        camera.start()
        wait_for(lambda: said)
        camera.close()
    assert cause in said[0] and camera.take(0) is None


@pytest.mark.parametrize("timed", [True, False])
def test_a_stream_is_used_only_at_the_pace_of_life(timed):
    def used(arrivals_s):
        pace = Pace()
        return [pace.is_lifelike(k / 30 if timed else None, now_s) for k, now_s in enumerate(arrivals_s)]

    after_a_burst = used(np.maximum(np.arange(300) / 30, 4 + np.arange(300) / 1000))
    assert not any(after_a_burst[:120]) and all(after_a_burst[145:])
    assert not any(used(np.arange(300) / 150))
    with pytest.raises(OSError, match="a recording"):
        used(np.arange(600) / 150)


def test_pictures_that_were_held_up_keep_their_age():
    clock = StreamClock()
    assert clock.capture_s(5.0, 100.0) == 100.0
    assert clock.capture_s(5.1, 101.1) == pytest.approx(100.1, abs=0.01)
    assert clock.capture_s(6.2, 101.2) == pytest.approx(101.2)
    assert clock.capture_s(0.0, 101.3) == pytest.approx(101.3)  # its timeline started again


@pytest.mark.parametrize("kind", ["mpjpeg", pytest.param("mpegts", marks=pytest.mark.slow)])
def test_a_stream_is_awaited_and_the_newest_picture_wins(kind):
    port, said = free_port(), []
    camera = Camera(f"http://127.0.0.1:{port}/", said.append)
    camera.start()
    wait_for(lambda: said)
    with Webcam([grey(0)], port, kind) as webcam:
        wait_for(lambda: camera.take(1))
        webcam.script, sent = [grey(level) for level in range(0, 201, 20)], webcam.sent
        wait_for(lambda: webcam.sent > sent + 15)
        levels = []
        while not levels or levels[-1] < 190:
            levels.append(camera.take(30)[1][40, 20, 0])
        camera.close()
    assert len(levels) < 6
    assert said[0].startswith("No pictures") and said[1].endswith("is open.")
