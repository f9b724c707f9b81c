import io
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from teleop.errors import TeleopError
from teleop.nodes.cameras import SIMULATED, camera_settings
from teleop.robot.camera_frames import CaptureClock, compressed_to_jpeg, raw_to_jpeg
from teleop.robot.pictures import VIEWS

HEIGHT, WIDTH = 96, 94
RGB = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
RGB[:48, :48], RGB[:48, 48:], RGB[48:] = (200, 30, 30), (30, 200, 30), (30, 30, 200)
GREY = RGB[..., 0]
ALPHA = np.full((HEIGHT, WIDTH), 255, np.uint8)
# BT.601, in video range.
Y, U, V = (
    (RGB @ np.array([[65.5, 128.6, 25.0], [-37.8, -74.2, 112], [112, -93.8, -18.2]]).T / 255 + (16, 128, 128))
    .round()
    .astype(np.uint8)
    .transpose(2, 0, 1)
)


def bayer(order):
    mosaic = np.zeros_like(GREY)
    for place, letter in enumerate(order):
        mosaic[place // 2 :: 2, place % 2 :: 2] = RGB[place // 2 :: 2, place % 2 :: 2, "rgb".index(letter)]
    return mosaic


RAW = {
    "rgb8": RGB,
    "bgr8": RGB[..., ::-1],
    "8UC3": RGB[..., ::-1],
    "rgba8": np.dstack([RGB, ALPHA]),
    "bgra8": np.dstack([RGB[..., ::-1], ALPHA]),
    "rgb16": RGB.astype("<u2") << 8,
    "mono8": GREY,
    "mono16": GREY.astype("<u2") << 8,
    "yuv422": np.dstack([U[:, ::2], Y[:, ::2], V[:, ::2], Y[:, 1::2]]),
    "yuv422_yuy2": np.dstack([Y[:, ::2], U[:, ::2], Y[:, 1::2], V[:, ::2]]),
    "nv21": np.vstack([Y, np.dstack([V[::2, ::2], U[::2, ::2]]).reshape(-1, WIDTH)]),
    **{f"bayer_{order}8": bayer(order) for order in ("rggb", "bggr", "gbrg", "grbg")},
}


def assert_shows(jpeg, wanted):
    picture = Image.open(io.BytesIO(jpeg))
    assert (picture.format, picture.size) == ("JPEG", (WIDTH, HEIGHT))
    assert np.asarray(picture)[24::48, 24::48] == pytest.approx(wanted[24::48, 24::48].astype(float), abs=8)


@pytest.mark.parametrize("padding", [0, 6])
@pytest.mark.parametrize("encoding", RAW)
def test_raw_encodings_give_the_same_picture(encoding, padding):
    rows = np.ascontiguousarray(RAW[encoding]).view(np.uint8).reshape(len(RAW[encoding]), -1)
    rows = np.pad(rows, ((0, 0), (0, padding)))
    jpeg = raw_to_jpeg(rows.tobytes(), encoding, WIDTH, HEIGHT, rows.shape[1])
    assert_shows(jpeg, GREY if "mono" in encoding else RGB)


def test_compressed_images_become_jpeg_and_a_jpeg_is_untouched():
    for form in ("PNG", "JPEG"):
        Image.fromarray(RGB).save(file := io.BytesIO(), form)
        assert_shows(jpeg := compressed_to_jpeg(file.getvalue(), f"bgr8; {form.lower()} compressed bgr8"), RGB)
    assert jpeg == file.getvalue()


def test_what_is_no_colour_picture_is_named():
    with pytest.raises(TeleopError, match="Depth"):
        raw_to_jpeg(bytes(8), "16UC1", 2, 2, 4)
    with pytest.raises(TeleopError, match="Depth"):
        compressed_to_jpeg(b"", "16UC1; compressedDepth png")
    with pytest.raises(TeleopError, match="cannot be read as a JPEG"):
        compressed_to_jpeg(b"\0\0\0\1", "h264")


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.binary(max_size=200), st.sampled_from([*RAW, "x"]), *[st.integers(0, 9) | st.just(2**31)] * 3)
def test_any_image_gives_a_jpeg_or_a_reason(data, encoding, width, height, step):
    try:
        assert Image.open(io.BytesIO(raw_to_jpeg(data, encoding, width, height, step))).size == (width, height)
    except TeleopError as error:
        assert "cannot" in str(error)


@pytest.mark.parametrize(("offset_s", "unknown_s"), [(0, 0), (-3600, 0.05), (2, 0.05)])
def test_a_drivers_stamp_counts_if_its_clock_agrees_and_a_delay_always_shows(offset_s, unknown_s):
    clock = CaptureClock()
    for frame, delay_s in enumerate([0.05, 0.08, 0.05, 0.6, 1.5]):
        taken_s = 100 + frame
        capture_s = clock.capture_s(1e6 + taken_s + offset_s, 1e6 + taken_s + delay_s, taken_s + delay_s)
        assert capture_s == pytest.approx(taken_s + unknown_s, abs=1e-6)


def test_a_picture_with_no_stamp_counts_from_its_arrival():
    clock = CaptureClock()
    assert [clock.capture_s(0, 1e6 + now_s, now_s) for now_s in (1, 2, 3)] == [1, 2, 3]


def meaning(**given):
    found = camera_settings({"robot": "sim", "episodes": "", "camera": "", "cameras": "", "draw": ""} | given)
    return found["cameras"], found["draw"], json.loads(found["relayed"] or "{}")


def test_the_cameras_argument():
    assert set(SIMULATED) == set(VIEWS)
    assert meaning() == meaning(episodes="x", robot="g1") == meaning(episodes="x", cameras="None") == ("", "", {})
    assert meaning(episodes="x") == ("head", "head", {})
    for head in ({"camera": "/a/b"}, {"cameras": "/a/b"}, {"cameras": " Head = a/b/ ,"}, {"cameras": "head:=/a/b"}):
        assert meaning(episodes="x", **head) == ("head", "", {"head": "/a/b"})
    address = "http://127.0.0.1:1/stream?size=2"
    assert meaning(cameras=f"left_wrist {address}") == ("left_wrist head", "left_wrist", {"head": address})


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"cameras": "wrist"}, "choose from head, left_wrist"),
        ({"cameras": "head", "robot": "g1"}, "no simulated cameras"),
        ({"cameras": "/a,/b"}, "head twice"),
        ({"cameras": "head=/a", "camera": "/b"}, "both name"),
        ({"cameras": "left-wrist=/a"}, "letters, digits"),
        ({"cameras": "head="}, "must be a ROS topic"),
        ({"camera": "file:///a"}, "must be a ROS topic"),
        ({"camera": "/teleop/camera/head/compressed"}, "outside /teleop"),
        ({"cameras": ",".join(f"c{k}=/a" for k in range(9))}, "the most is 8"),
    ],
)
def test_a_bad_cameras_argument_is_explained(given, words):
    with pytest.raises(TeleopError, match=words):
        meaning(**given)
