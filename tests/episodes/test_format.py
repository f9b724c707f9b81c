import itertools
import json
import multiprocessing
import os
import shutil
import signal
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rosbags.highlevel import AnyReader

from episode_rig import grey_jpeg, grey_of, new_writer, tick_messages, write_episode
from teleop.cli.main import main
from teleop.control import topics
from teleop.control.modes import Mode
from teleop.errors import TeleopError
from teleop.recording import episode_timeline
from teleop.recording import writer as bag_writer
from teleop.recording.episode_folder import Catalogue, list_episodes, move_to_trash, open_folder
from teleop.recording.episode_info import Gap
from teleop.recording.episode_reader import KILLED, Episode
from teleop.recording.episode_ticks import Decoder
from teleop.recording.segment_reader import NUMBERS_AT

FORK = multiprocessing.get_context("fork")


def rows_of(episode, from_s=0.0):
    return [round(1000 * tick.state.joint_rad[0]) for tick in episode.ticks(from_s)]


def recorded(folder, batches):
    writer = new_writer(folder)
    for batch in batches:
        writer.write(batch)
    stated = writer.finish("kept")
    episode = Episode(writer.path)
    assert episode.info == stated
    return episode


@pytest.mark.parametrize("slowness", [1, 3.7, 20])
def test_all_is_on_the_robots_clock_however_slow_the_simulation(tmp_path, slowness):
    episode = Episode(write_episode(tmp_path, 2, ("head", "left_wrist"), slowness=slowness))
    assert (episode.info.seconds, episode.info.gaps, episode.info.pictures) == (2, [], {"head": 20, "left_wrist": 20})
    pictures = episode.pictures["left_wrist"]
    assert pictures.time_s == pytest.approx(np.arange(20) / 10)
    for row, (time_s, state, descriptor, command, _) in enumerate(episode.ticks()):
        assert time_s == pytest.approx(row / 50)
        assert state.joint_rad[3] == descriptor.values[9] == command.target_rad[5] == row / 1000
        assert grey_of(pictures[pictures.index_at(time_s)]) == row // 5 * 5
    assert row == 99


def test_a_long_episode_spans_files_and_is_read_from_any_time(tmp_path, monkeypatch):
    monkeypatch.setattr(bag_writer, "SEGMENT_S", 1.0)
    episode = Episode(write_episode(tmp_path, 5))
    assert len(list(episode.path.glob("*.mcap"))) > 3
    for first in (0, 1, 49, 50, 137, 249, 250):
        assert rows_of(episode, first / 50) == list(range(first, 250))
    assert [grey_of(episode.pictures["head"][index]) for index in (49, 0, 25)] == [245, 0, 125]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.sets(st.integers(0, 3 * 30 - 1), max_size=12), st.sets(st.integers(1, 3 * 30 - 1), max_size=5))
def test_a_tick_is_every_state_with_its_command_whatever_is_lost_and_however_it_is_batched(lost, cuts):
    messages = [each for row in range(30) for each in tick_messages(row)]
    bounds = [0, *sorted(cuts), len(messages)]
    batches = [[messages[k] for k in range(a, b) if k not in lost] for a, b in itertools.pairwise(bounds)]
    with tempfile.TemporaryDirectory() as folder:
        episode = recorded(Path(folder), batches)
        assert rows_of(episode) == [row for row in range(30) if not {3 * row + 1, 3 * row + 2} & lost]


def test_each_kind_of_gap_is_flagged_with_its_times(tmp_path):
    def messages(row):
        cameras, mode = [] if 100 < row < 150 else ["head"], Mode.STALLED if 60 <= row < 70 else Mode.ENGAGED
        return [] if 21 <= row < 25 else tick_messages(row, cameras, mode=mode)

    info = recorded(tmp_path, [[each for row in range(200) for each in messages(row)]]).info
    assert info.gaps == [Gap("robot", 0.4, 0.5), Gap("operator", 1.2, 1.4), Gap("camera head", 2.0, 3.0)]
    assert info.flags == "gaps: robot, operator, camera head"
    assert recorded(tmp_path, [tick_messages(0) + tick_messages(1)]).info.flags == "gaps: camera head"


@settings(max_examples=20)
@given(st.lists(st.tuples(st.sampled_from(["sound", "robot", "operator", "camera"]), st.integers(1, 40)), max_size=8))
def test_a_writer_that_forgets_the_past_finds_the_gaps_that_a_reader_does(stretches):
    faults = ["sound"] + [fault for fault, ticks in stretches for _ in range(ticks)]
    batches = [[] for _ in faults[::7]]
    for row, fault in enumerate(faults):
        mode = Mode.PAUSED if fault == "operator" else Mode.ENGAGED
        descriptor, state, command, *picture = tick_messages(row, ["head"] * (fault != "camera"), 1.5, mode)
        batches[row // 7] += [descriptor, state, *[command] * (fault != "robot")]
        batches[min(row // 7 + 1, len(batches) - 1)] += picture
    with tempfile.TemporaryDirectory() as folder, mock.patch.object(episode_timeline, "KEPT_TICKS", 16):
        assert recorded(Path(folder), batches).info.ticks == len(faults) - faults.count("robot")


def test_a_writers_memory_does_not_grow(tmp_path, monkeypatch):
    monkeypatch.setattr(episode_timeline, "KEPT_TICKS", 25)
    writer, sizes = new_writer(tmp_path), []
    for start in range(0, 500, 25):
        writer.write([each for row in range(start, start + 25) for each in tick_messages(row, ["head"])])
        sizes.append(len(writer._timeline.ticks()[0]) + len(writer._timeline.picture_times_s("head")))
    assert max(sizes) < 60 and writer.finish("kept").ticks == 500


def test_a_repeated_state_is_one_tick_and_late_pictures_keep_their_place(tmp_path):
    rows = [tick_messages(row, ["head"]) for row in range(50)]
    repeat = (rows[7][1][0] + 0.001, *rows[7][1][1:])
    episode = recorded(tmp_path, [[repeat, *(m for row in rows for m in row[:3])], [m for r in rows for m in r[3:]]])
    assert rows_of(episode) == list(range(50)) and not episode.info.gaps
    assert episode.pictures["head"].time_s == pytest.approx(np.arange(10) / 10)


def test_it_is_a_rosbag_that_another_library_reads(tmp_path):
    with AnyReader([write_episode(tmp_path, 0.2)]) as bag:
        read = [(link.topic, bag.deserialize(raw, link.msgtype)) for link, _, raw in bag.messages()]
    pictures = [message for topic, message in read if topic == topics.camera("head")]
    assert [(each.format, each.data.tobytes()) for each in pictures] == [("jpeg", grey_jpeg(0)), ("jpeg", grey_jpeg(5))]
    assert len(read) == 32


def test_version_1_opens():
    ((path, info),) = list_episodes(Path(__file__).with_name("version_1")).episodes
    episode = Episode(path)
    assert episode.info == info and (info.task, info.seed, info.success) == ("Pick up the box.", 3, True)
    assert rows_of(episode) == list(range(10)) and grey_of(episode.pictures["head"][1]) == 5


def die_while_recording(folder):
    writer = new_writer(folder)
    writer.write([each for row in range(50) for each in tick_messages(row, ["head"])])
    os.kill(os.getpid(), signal.SIGKILL)


def test_a_killed_episode_is_recovered_and_one_under_way_is_left_alone(tmp_path):
    earlier = write_episode(tmp_path)
    before = {file: file.read_bytes() for file in earlier.iterdir()}
    (process := FORK.Process(target=die_while_recording, args=(tmp_path,))).start()
    process.join()
    living = new_writer(tmp_path)
    for recovered in ([1], []):
        infos = [info for _, info in list_episodes(tmp_path).episodes]
        assert [info.outcome for info in infos] == ["kept", "interrupted", "recording"]
        assert (infos[1].reason, infos[1].seconds) == (KILLED, 1.0)
        assert [info.number for info in open_folder(tmp_path)] == recovered
    with pytest.raises(TeleopError, match="still being recorded"):
        move_to_trash(living.path)
    living.finish("discarded")
    assert before == {file: file.read_bytes() for file in earlier.iterdir()}


def test_a_file_cut_anywhere_gives_what_came_before_and_is_flagged(tmp_path):
    path = write_episode(tmp_path, 2)
    file = next(path.glob("*.mcap"))
    whole, counts = file.read_bytes(), []
    for size in range(0, len(whole), len(whole) // 23):
        file.write_bytes(whole[:size])
        episode = Episode(path)
        counts.append(episode.info.ticks)
        assert rows_of(episode) == list(range(counts[-1]))
        assert ("file" in episode.info.flags) == (counts[-1] < 100)
    assert counts == sorted(counts) and set(counts) == {0, 25, 50, 75, 100}


def write_many(folder, task):
    for count in range(12):
        write_episode(folder, 0.04, task=task, outcome="discarded" if count % 3 == 2 else "kept")


def test_launches_that_share_a_folder_never_share_a_number_and_no_number_returns(tmp_path):
    processes = [FORK.Process(target=write_many, args=(tmp_path, task)) for task in "abc"]
    for step in ("start", "join"):
        for process in processes:
            getattr(process, step)()
    infos = [info for folder in (tmp_path, tmp_path / "trash") for _, info in list_episodes(folder).episodes]
    assert sorted(info.number for info in infos) == list(range(36))
    assert sorted(info.task for info in infos) == sorted("abc" * 12)
    shutil.rmtree(tmp_path / "trash")
    assert write_episode(tmp_path).name == "episode_000036"


def test_the_catalogue_follows_the_folder(tmp_path):
    catalogue, writer = Catalogue(tmp_path), new_writer(tmp_path)
    assert catalogue.kept() == 0 and catalogue.listing() is catalogue.listing()
    writer.finish("kept")
    assert catalogue.kept() == 1
    move_to_trash(writer.path)
    assert catalogue.kept() == 0


def test_the_list_shows_text_as_text_and_names_what_it_cannot_read(tmp_path, capsys):
    paths = [write_episode(tmp_path, task=task) for task in ("Lift\x1b[2J the 箱.", "b", "c", "d", "e")]
    edited, newer, broken = (path / "episode.json" for path in paths[1:4])
    edited.write_text(edited.read_text().replace('"b"', '"Réglé"'), "utf-8-sig", newline="\r\n")
    newer.write_text(json.dumps({"format_version": 2}))
    broken.write_text("{")
    (tmp_path / "episode_000005").mkdir()  # its writer died before the first byte
    paths[4].rename(f"{paths[4]}_good")
    assert main(["episodes", str(tmp_path)]) == 1
    out, err = capsys.readouterr()
    assert "Lift [2J the 箱." in out and "Réglé" in out and "3 kept (3 s, 0 with gaps)" in out
    assert "episode_000002: its format is version 2" in err and "episode_000003: episode.json" in err
    assert len(err.splitlines()) == 2
    assert main(["episodes", str(paths[0]), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["episodes"][0]["task"] == "Lift\x1b[2J the 箱."
    assert main(["episodes", str(tmp_path / "none")]) == 1


def test_a_stored_record_is_read_by_the_names_of_its_fields():
    layouts = {topics.STATE.name: {"sent_s": (), "retired": (2,), "tick": (), "grip": (2,)}}
    stored = bytes(NUMBERS_AT) + np.array([9.0, 1, 2, 3, 4, 5]).tobytes()
    sent_s, state = Decoder(topics.STATE, layouts)(memoryview(stored))
    assert (sent_s, state.tick, state.grip.tolist(), np.count_nonzero(state.data)) == (9, 3, [4, 5], 3)


@pytest.mark.parametrize("camera", ["../../outside", "/tmp/outside", "head\n"])
def test_a_cameras_name_cannot_be_a_path(tmp_path, camera):
    info = write_episode(tmp_path, 0.1) / "episode.json"
    info.write_text(json.dumps(json.loads(info.read_text()) | {"cameras": [camera]}))
    listing = list_episodes(tmp_path)
    assert not listing.episodes and "cameras" in listing.problems[0]
