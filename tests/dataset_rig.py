"""Recorded episodes of an operator who walks, whose every picture and state says which tick it is from."""

import io
import json

import av
import numpy as np
import pyarrow.parquet as pq
from PIL import Image

from episode_rig import new_writer
from teleop.control import cues, topics
from teleop.control.command import Command
from teleop.control.modes import Mode
from teleop.control.topics import Envelope
from teleop.recording.pictures import picture_message
from teleop.robot.state import RobotState

SPEED_M_S, BITS = 0.5, 20
_NEUTRAL = cues.neutral(np.zeros(3))


def numbered_jpeg(number, size=(160, 120)):
    """The number in binary, as black and white columns."""
    file, bits = io.BytesIO(), (number >> np.arange(BITS) & 1).astype(np.uint8) * 255
    Image.fromarray(bits[None]).resize(size, Image.Resampling.NEAREST).convert("RGB").save(file, "JPEG")
    return file.getvalue()


def number_in(rgb):
    height, width, _ = rgb.shape
    return int((rgb[height // 2, ((np.arange(BITS) + 0.5) * width / BITS).astype(int), 0] > 127) @ 2 ** np.arange(BITS))


def picture_tick(tick):
    """The newest tick, up to this one, at which a camera of 30 frames a second took a picture."""
    return next(each for each in range(tick, -2, -1) if each * 3 // 5 != (each - 1) * 3 // 5)


def record(folder, seconds=1.0, *, first=0, missing=lambda what, time_s: False, outcome="kept", **options):
    """Joints are the tick's number, which counts from `first`; the operator's samples come 90 times a second."""
    jpeg, descriptor = options.pop("jpeg", numbered_jpeg), options.pop("pose", _NEUTRAL).copy()
    writer, cameras = new_writer(folder, **options), options.get("cameras", ["head"])
    heard, age_s = [], 0.0
    for row in range(round(50 * seconds)):
        at_s, tick = 1000 + row / 50, first + row
        descriptor.capture_s = np.floor((at_s - 0.03) * 90) / 90
        descriptor.anchor[0] = SPEED_M_S * descriptor.capture_s
        state = RobotState(time_s=7 + row / 50, tick=tick, joint_rad=tick, orientation_wxyz=(1, 0, 0, 0))
        state.sample_age_s, state.loop_s, age_s = age_s, 0.002, at_s + 0.002 - descriptor.capture_s
        command = Command(tick=tick, capture_s=descriptor.capture_s, grip=(row >= 25, 0))
        command.mode = Mode.PAUSED if missing("operator", row / 50) else Mode.ENGAGED
        for topic, each in ((topics.DESCRIPTOR, descriptor), (topics.STATE, state), (topics.COMMAND, command)):
            if not missing("robot", row / 50):
                heard.append((at_s, topic.name, topic.pack(Envelope(1, 2, at_s), each)))
        for name in cameras:
            if picture_tick(tick) == tick and not missing(name, row / 50):
                heard.append((at_s, topics.camera(name), picture_message(jpeg(tick), at_s)))
        if row % 25 == 24 or row == round(50 * seconds) - 1:
            writer.write(heard)
            heard = []
    writer.finish(outcome)
    return writer.path


def read_json(dataset, name):
    return json.loads((dataset / "meta" / f"{name}.json").read_text())


def read_column(dataset, name):
    return np.array(pq.read_table(dataset / "data", columns=[name])[name].to_pylist())


def read_pictures(dataset, camera="head"):
    for path in sorted(dataset.glob(f"videos/observation.images.{camera}/*/*.mp4")):
        with av.open(str(path)) as video:
            for frame in video.decode(video=0):
                yield frame.time, frame.to_ndarray(format="rgb24")
