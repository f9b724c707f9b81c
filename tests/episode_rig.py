"""Synthetic episodes in which every value tells its own tick."""

import io

from PIL import Image

from teleop.control import topics
from teleop.control.command import Command
from teleop.control.modes import Mode
from teleop.control.topics import Envelope
from teleop.human.descriptor_layout import Descriptor
from teleop.recording.episode_info import EpisodeInfo
from teleop.recording.episode_writer import EpisodeWriter
from teleop.recording.pictures import picture_message
from teleop.robot.state import RobotState

HOST_START_S, ROBOT_START_S, FIRST_TICK = 1000.0, 7.0, 350


def grey_jpeg(level, size=(64, 48)):
    file = io.BytesIO()
    Image.new("RGB", size, (level,) * 3).save(file, "JPEG")
    return file.getvalue()


def grey_of(jpeg):
    return Image.open(io.BytesIO(jpeg)).convert("L").getpixel((0, 0))


def tick_messages(row, cameras=(), slowness=1.0, mode=Mode.ENGAGED, picture_every=5):
    """Joints, targets and the descriptor's values are `row / 1000`, and a picture's grey is `row % 256`."""
    at_s, tick, value = HOST_START_S + 0.02 * row * slowness, FIRST_TICK + row, row / 1000
    state = RobotState(time_s=ROBOT_START_S + 0.02 * row, tick=tick, joint_rad=value, balancing=1, grip=0.25)
    state.orientation_wxyz = 1, 0, 0, 0
    records = (
        (at_s - 0.004, topics.DESCRIPTOR, Descriptor(capture_s=at_s - 0.005, values=value, head_height_m=1.6)),
        (at_s, topics.STATE, state),
        (at_s + 0.002, topics.COMMAND, Command(tick=tick, capture_s=at_s - 0.005, target_rad=value, mode=mode)),
    )
    heard = [(sent_s, topic.name, topic.pack(Envelope(1, 2, sent_s), record)) for sent_s, topic, record in records]
    if row % picture_every == 0:
        heard += [(at_s, topics.camera(name), picture_message(grey_jpeg(row % 256), at_s)) for name in cameras]
    return heard


def new_writer(folder, cameras=("head",), task="Pick up the box.", **fields):
    info = EpisodeInfo(task=task, model_sha256="ab" * 32, robot="sim", cameras=list(cameras), **fields)
    return EpisodeWriter(folder, info)


def write_episode(folder, seconds=1.0, cameras=("head",), outcome="kept", slowness=1.0, **fields):
    writer, rows = new_writer(folder, cameras, **fields), range(round(50 * seconds))
    for start in rows[::25]:
        writer.write([each for row in rows[start : start + 25] for each in tick_messages(row, cameras, slowness)])
    writer.finish(outcome)
    return writer.path
