import contextlib
import resource
import signal
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from episode_rig import HOST_START_S, tick_messages
from teleop.control import topics
from teleop.control.episodes import EpisodeRequest
from teleop.control.modes import Mode
from teleop.control.topics import Envelope
from teleop.errors import TeleopError
from teleop.recording.collector import FAULT, RESET, Collector
from teleop.recording.episode_folder import list_episodes
from teleop.recording.episode_info import EpisodeInfo
from teleop.recording.episode_reader import Episode
from teleop.robot.scenes.state import SceneState
from teleop.robot.state import RobotState

START, KEEP, DISCARD = EpisodeRequest


class Run:
    def __init__(self, folder):
        template = EpisodeInfo(task="Lift it.", model_sha256="ab", robot="sim", cameras=["head"], scene="box")
        self.folder, self.row, self.scene = folder, 0, SceneState(layout=1, seed=11)
        self.collector = Collector(folder, template, self.now_s)

    @property
    def now_s(self):
        return HOST_START_S + 0.02 * self.row

    @property
    def status(self):
        return self.collector.status(self.now_s)

    @property
    def infos(self):
        return [info for _, info in list_episodes(self.folder).episodes]

    def goes_on(self, seconds=0.5, mode=Mode.ENGAGED, cameras=("head",)):
        for _ in range(round(10 * seconds)):
            heard = []
            for _ in range(5):
                heard += [self._message(topics.SCENE, self.scene), *tick_messages(self.row, cameras, mode=mode)]
                self.row += 1
            self.collector.hear(heard, self.now_s)
        return self

    def fails(self):
        self.collector.hear([self._message(topics.STATE, RobotState())], self.now_s)

    def ask(self, request):
        return self.collector.request(request, self.now_s)

    def _message(self, topic, record):
        return self.now_s - 0.001, topic.name, topic.pack(Envelope(1, 2, self.now_s - 0.001), record)


@contextlib.contextmanager
def no_room_past(size):
    """Writes then fail part of the way, as they do on a full disk."""
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def test_a_start_waits_for_the_robot_and_the_cameras_so_that_the_episode_is_whole(tmp_path):
    run = Run(tmp_path)
    assert run.ask(START)
    assert run.goes_on(mode=Mode.ENGAGING, cameras=()).goes_on(cameras=()).status.phase == "waiting"
    assert run.goes_on(1.2).status.seconds == 1 and not run.ask(START)
    run.scene.success = 1
    run.collector.set_task("  Lift\nthe box. ")
    assert run.goes_on().ask(KEEP)
    (info,) = run.infos
    assert (info.task, info.seconds, info.flags, info.seed, info.success) == ("Lift the box.", 1.6, "", 11, True)
    assert (run.status.kept, run.status.message) == (1, "Kept episode 0: 1.6 s, task done.")
    first = next(Episode(tmp_path / "episode_000000").ticks())
    assert first.descriptor.capture_s == first.command.capture_s and first.scene.seed == 11


def test_a_new_layout_or_a_fault_ends_the_episode_just_before_it(tmp_path):
    run = Run(tmp_path).goes_on()
    run.ask(START)
    run.goes_on(1).scene = SceneState(layout=2, seed=12)
    run.goes_on().ask(START)
    run.goes_on().fails()
    assert not run.ask(KEEP) and run.status.kept == 0
    assert [(info.reason, info.seed, info.seconds) for info in run.infos] == [(RESET, 11, 1.0), (FAULT, 12, 0.5)]


def test_a_start_right_after_a_reset_waits_for_it(tmp_path):
    run = Run(tmp_path).goes_on()
    run.collector.expect_reset(run.now_s)
    run.ask(START)
    run.goes_on(0.1).scene = SceneState(layout=2, seed=12)
    assert run.goes_on(1).ask(KEEP) and [info.seed for info in run.infos] == [12]


def test_the_operator_is_told_at_once_of_a_dead_camera(tmp_path):
    run = Run(tmp_path).goes_on()
    run.ask(START)
    status = run.goes_on(1.1, cameras=()).status
    assert (status.message, status.trouble) == ("No pictures from head.", True)
    assert not run.goes_on().status.trouble
    assert run.ask(KEEP) and run.status.trouble and "gaps: camera head" in run.status.message


def test_a_full_disk_loses_under_a_second_and_no_earlier_episode(tmp_path):
    run = Run(tmp_path).goes_on()
    run.ask(START)
    run.goes_on().ask(KEEP)
    before = {file: file.read_bytes() for file in (tmp_path / "episode_000000").iterdir()}
    with no_room_past(40_000):
        run.ask(START)
        start_s = run.now_s
        while run.goes_on(0.1).status.phase == "recording":
            assert run.row < 5000
    assert run.status.trouble and "interrupted" in run.status.message and "too large" in run.status.message
    assert Episode(tmp_path / "episode_000001").info == run.infos[1]
    assert 1 < run.now_s - start_s - 0.5 < run.infos[1].seconds

    run.ask(START)
    with no_room_past(0):  # not even episode.json can be finished
        run.goes_on()
        assert not run.ask(START) and run.status.message.startswith("Not recording")
    assert run.ask(START) and run.goes_on().ask(KEEP)
    assert [info.outcome for info in run.infos] == ["kept", "interrupted", "interrupted", "kept"]
    assert before == {file: file.read_bytes() for file in (tmp_path / "episode_000000").iterdir()}


def test_a_discard_needs_no_room(tmp_path):
    run = Run(tmp_path).goes_on()
    run.ask(START)
    assert run.goes_on(1).status.phase == "recording" and (tmp_path / "trash").is_dir()
    with no_room_past(0):
        assert run.ask(DISCARD)
    assert (run.infos, run.status.message, run.status.trouble) == ([], "Discarded episode 0.", False)
    assert Episode(tmp_path / "trash" / "episode_000000").info.seconds > 0.5


def test_a_folder_that_cannot_be_used_is_refused_at_once(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(TeleopError, match="Cannot record episodes in"):
        Run(tmp_path / "file")


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([*EpisodeRequest, START, "run", "run", "fault", "restart"]), max_size=20))
def test_every_keep_that_succeeds_is_on_disk_and_nothing_else_counts(steps):
    with tempfile.TemporaryDirectory() as folder:
        run, kept = Run(Path(folder)).goes_on(0.1), []
        for step in steps:
            if step == "restart":
                run.collector.interrupt("ended")
                run = Run(run.folder)
            elif step in ("run", "fault"):
                run.goes_on(0.1) if step == "run" else run.fails()
            elif run.ask(step) and step is KEEP:
                kept.append(run.status.number)
        assert [info.number for info in run.infos if info.outcome == "kept" and info.ticks] == kept
        assert run.status.kept == len(kept)
        run.collector.interrupt("ended")
