"""Episodes in real launches."""

import contextlib
import hashlib
import json
import os
import signal

import numpy as np
import pytest

from episode_rig import grey_of
from episodes.collecting import CAMERAS, Drivers, Remote
from launching import Launch
from teleop.cli.main import main
from teleop.paths import default_model
from teleop.recording.collector import ENDED, FAULT, RESET
from teleop.recording.episode_folder import list_episodes
from teleop.recording.episode_reader import KILLED, Episode

TASK = """Put "the" <b>cup</b>: $(env HOME) on the 桌子, y'know #1"""


@contextlib.contextmanager
def disk_that_hangs(run, episode):
    """The recorder's next write waits on a named pipe."""
    pipe = episode / ".metadata.partial"

    def made():
        with contextlib.suppress(FileExistsError):
            return os.mkfifo(pipe) is None

    run.until(made)
    yield
    pipe.read_bytes()


def test_collect_with_the_users_own_camera_drivers_until_a_kill(tmp_path, capsys):
    folder = tmp_path / "new" / "data"
    with Launch("demo", episodes=folder, task=TASK, cameras=CAMERAS) as run, Drivers(run.domain) as drivers:
        remote = Remote(run)
        assert not remote.call("episode/keep").success
        run.until(lambda: drivers.head.get_subscription_count() and drivers.wrist.get_subscription_count(), 120)
        assert remote.collect(1).message.startswith("Kept episode 0")
        remote.start()
        with disk_that_hangs(run, folder / "episode_000001"):
            sent = drivers.frames
            run.runs_for(2)  # control goes on
            run.until(lambda: drivers.frames > sent + 120)
        assert remote.call("episode/discard").success
        hung_frames = drivers.frames - sent

        remote.start()
        drivers.wrist_on = False
        run.says("No pictures from left_wrist")
        run.runs_for(0.5)
        assert "camera left_wrist" in remote.call("episode/keep").message
        run.until(lambda: remote.status.kept == 2)

        remote.start()
        run.runs_for(1.5)
        last_s = run.watcher.state.time_s
        os.killpg(run.process.pid, signal.SIGKILL)

    capsys.readouterr()
    assert main(["episodes", str(folder), "--json"]) == 0
    listed = json.loads(capsys.readouterr().out)["episodes"]
    assert [(each["number"], each["reason"]) for each in listed] == [(0, ""), (2, ""), (3, KILLED)]
    ((_, stalled),) = list_episodes(folder / "trash").episodes
    assert stalled.seconds >= 2 and "robot" not in stalled.flags and 0 < stalled.pictures["head"] < hung_frames
    assert list(Episode(folder / "episode_000003").ticks())[-1].state.time_s > last_s - 1

    episode = Episode(folder / "episode_000000")
    assert (episode.info.task, episode.info.robot) == (TASK, "sim")
    assert episode.info.model_sha256 == hashlib.sha256(default_model().read_bytes()).hexdigest()
    assert np.diff(episode.time_s) == pytest.approx(0.02)
    followed = [tick for tick in episode.ticks() if tick.command.capture_s]
    assert np.mean([tick.descriptor.capture_s == tick.command.capture_s for tick in followed]) > 0.9
    head, wrist = episode.pictures["head"], episode.pictures["left_wrist"]
    greys = [{grey_of(jpeg): time_s for jpeg, time_s in zip(each, each.time_s, strict=True)} for each in (head, wrist)]
    apart_s = [abs(greys[0][grey] - greys[1][grey]) for grey in greys[0].keys() & greys[1].keys()]
    assert len(apart_s) > 3 and np.median(apart_s) < 0.002  # pictures taken together are recorded together


@pytest.mark.slow
def test_a_scene_gives_task_seed_and_pictures_and_a_reset_a_fault_or_ctrl_c_interrupts(tmp_path):
    with Launch("demo", episodes=tmp_path, scene="box", seed=5) as run:
        remote = Remote(run)
        assert remote.collect(1).success
        for service in ("reset", "emergency_stop"):
            remote.start()
            run.runs_for(0.3)
            remote.call(service)
            run.until(lambda: remote.status.phase == "idle")
        remote.call("reset")
        remote.start()
        run.runs_for(0.3)
        run.ctrl_c()
        assert run.wait() == 0
    infos = [info for _, info in list_episodes(tmp_path).episodes]
    assert [info.reason for info in infos] == ["", RESET, FAULT, ENDED]
    assert [info.seed == 5 for info in infos] == [True, True, False, False]
    assert (infos[0].scene, infos[0].success) == ("box", False) and "box" in infos[0].task
    assert infos[0].pictures["head"] > 0
    assert {tick.scene.layout for tick in Episode(tmp_path / "episode_000001").ticks()} == {1}


@pytest.mark.slow
def test_a_driver_is_found_on_the_users_domain_when_the_launch_has_had_to_take_another(tmp_path):
    with Launch("demo") as first, Drivers(first.domain):
        first.reaches("engaged", 120)
        with Launch("demo", domain=first.domain, episodes=tmp_path, cameras=f"{CAMERAS},top=/camera/colour") as second:
            second.domain = int(second.says(r"this one uses ROS_DOMAIN_ID=(\d+)")[1])
            second.says("top camera, /camera/colour. Nothing publishes it .* These have images: /camera/color/", 120)
            Remote(second).collect(1)
            second.ctrl_c()
            assert second.wait() == 0
            second.until(lambda: not second.processes())
    pictures = Episode(tmp_path / "episode_000000").info.pictures
    assert pictures["head"] and pictures["left_wrist"] and not pictures["top"]
