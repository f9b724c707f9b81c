"""The bag on disk: for other readers, after mishaps, and across releases."""

import resource
import shutil
import tracemalloc
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcap.reader import make_reader
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from recording.bag_rig import heard, made_up_run, write_bag
from teleop.cli.main import main
from teleop.control import topics
from teleop.errors import TeleopError
from teleop.evaluation.latency import measure_latency
from teleop.record import Record, Scalar, Vector
from teleop.recording import description, writer
from teleop.recording.reader import read_bag
from teleop.recording.writer import BagWriter
from teleop.robot.state import RobotState


@pytest.fixture(scope="module")
def run():
    return list(made_up_run(3, 0.04))


def ticks_in(path):
    bag = read_bag(path, {topics.STATE: ["tick"]})
    return bag.columns[topics.STATE]["tick"].tolist(), bag.notes


def count_by_others(folder):
    with AnyReader([folder]) as bag:
        count = sum(1 for _ in bag.messages())
        assert count == bag.message_count
    by_index = 0
    for path in folder.glob("*.mcap"):
        with path.open("rb") as file:
            by_index += sum(1 for _ in make_reader(file, validate_crcs=True).iter_messages())
    assert by_index == count
    return count


def test_other_readers_open_it_after_every_write_and_across_files(tmp_path, run, monkeypatch):
    monkeypatch.setattr(writer, "SEGMENT_S", 0.2)
    bag = BagWriter(tmp_path, "", "sim")
    for start in range(0, len(run), 70):
        bag.write(run[start : start + 70])
        assert count_by_others(tmp_path) == min(start + 70, len(run))
    bag.close()
    assert len(list(tmp_path.glob("*.mcap"))) > 10
    assert ticks_in(tmp_path) == (list(range(150)), [])
    next(tmp_path.glob("*_3.mcap")).unlink()
    assert "_3.mcap" in ticks_in(tmp_path)[1][0]


def test_its_definitions_are_the_standard_ones(tmp_path, run):
    jazzy = get_typestore(Stores.ROS2_JAZZY)
    with AnyReader([write_bag(tmp_path, run)]) as bag:
        for kind in {connection.msgtype for connection in bag.connections}:
            assert bag.typestore.hash_rihs01(kind) == jazzy.hash_rihs01(kind)
        connection, _, cdr = next(bag.messages(bag.topics[topics.STATE.name].connections))
        assert RobotState(bag.deserialize(cdr, connection.msgtype).data[3:]).orientation_wxyz[0] == 1


@contextmanager
def disk_with_room_for(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_failed_write_leaves_the_bag_as_it_was(tmp_path, run):
    bag = BagWriter(tmp_path, "", "sim")
    bag.write(run[:300])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(OSError, match="too large"), disk_with_room_for(max(map(len, before.values())) + 100):
        bag.write(run[300:])
    bag.close()
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_it_never_enters_a_folder_in_use(tmp_path, run):
    first = BagWriter(tmp_path / "starting", "", "sim")
    (tmp_path / "file").touch()
    for path in (tmp_path / "starting", write_bag(tmp_path / "done", run), tmp_path / "file", tmp_path):
        with pytest.raises(TeleopError, match="never overwritten"):
            BagWriter(path, "", "sim")
    first.close()
    assert count_by_others(tmp_path / "done") == len(run)


def test_memory_does_not_grow(tmp_path, run, monkeypatch):
    monkeypatch.setattr(writer, "SEGMENT_S", 25)
    bag, held = BagWriter(tmp_path, "", "sim"), []
    tracemalloc.start()
    for second in range(100):
        bag.write([(second + k / 1000, topic, cdr) for k, (_, topic, cdr) in enumerate(run[:20])])
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    bag.close()
    assert min(held[75:]) - min(held[25:50]) < 20_000


class OtherState(Record):
    joint_rad = Vector(29)
    since_removed = Vector(2, 2)
    tick = Scalar()


def test_fields_are_read_by_name(tmp_path, monkeypatch):
    older = topics.Topic(topics.STATE.name, OtherState)
    monkeypatch.setattr(description, "CONTROL_TOPICS", [older])
    write_bag(tmp_path, [heard(older, 7.0, OtherState(joint_rad=0.5, since_removed=9, tick=3))])
    columns = read_bag(tmp_path, {topics.STATE: RobotState.fields, topics.COMMAND: ["tick"]}).columns
    state = RobotState(**{name: columns[topics.STATE][name][0] for name in RobotState.fields})
    assert np.array_equal(state.data, RobotState(joint_rad=0.5, tick=3).data)
    assert columns[topics.STATE]["sent_s"] == [7.0]
    assert not len(columns[topics.COMMAND]["tick"])


def test_a_bag_of_version_1_opens():
    """The file is as that version wrote it: never write it again."""
    path = Path(__file__).with_name("version_1.mcap")
    bag = read_bag(path, {topic: topic.record.fields for topic in description.CONTROL_TOPICS})
    assert bag.columns[topics.OPERATOR]["seen"].all()
    assert measure_latency(path).summary()["sample_age_ms"]["max"] == pytest.approx(10.389)


@pytest.fixture(scope="module")
def mcap_bytes(tmp_path_factory, run):
    return next(write_bag(tmp_path_factory.mktemp("bag"), run).glob("*.mcap")).read_bytes()


@settings(max_examples=60)
@given(share=st.floats(0, 0.9), flip=st.booleans())
def test_a_cut_or_damaged_file_gives_what_came_before(tmp_path_factory, mcap_bytes, share, flip):
    path, at = tmp_path_factory.mktemp("cut") / "cut.mcap", int(share * len(mcap_bytes))
    path.write_bytes(mcap_bytes[:at] + (bytes([mcap_bytes[at] ^ 0x55]) + mcap_bytes[at + 1 :] if flip else b""))
    try:
        ticks, notes = ticks_in(path)
    except TeleopError:
        assert at < 2000  # in the description
        return
    assert ticks == list(range(len(ticks)))
    assert len(ticks) >= 150 * share - 40
    assert notes or (flip and len(ticks) == 150)


def foreign(path):
    with Writer(path, version=9, storage_plugin=StoragePlugin.MCAP) as bag:
        chatter = bag.add_connection("/chatter", "std_msgs/msg/String", typestore=get_typestore(Stores.ROS2_JAZZY))
        bag.write(chatter, 1, b"\0\1\0\0\1\0\0\0\0")


def newer(path):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(writer, "FORMAT_VERSION", 2)
        write_bag(path, made_up_run(0.1, 0))


def mixed(path):
    other = write_bag(path.with_name("other"), made_up_run(0.1, 0))
    shutil.copy(other / "other_0.mcap", write_bag(path, made_up_run(0.1, 0)))


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda path: None, "no such folder"),
        (lambda path: path.mkdir(), "no .mcap file"),
        (lambda path: path.touch(), "it is empty"),
        (lambda path: path.write_text("x,y,z\n" * 9), "not an MCAP file"),
        (lambda path: write_bag(path, made_up_run(0.02, 0)), "nothing to measure"),
        (foreign, "teleop did not record it"),
        (newer, "version 2"),
        (mixed, "another recording"),
    ],
)
def test_a_bad_bag_gives_one_line(tmp_path, capsys, make, words):
    make(tmp_path / "bag")
    assert main(["latency", str(tmp_path / "bag")]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line
