"""A day's collecting in little: on Unitree's protocol, with two ROS cameras, a fault and a killed launch."""

import os
import signal
import time

import pytest

from episodes.collecting import CAMERAS, Drivers, Remote
from teleop.human.formats import write_clip
from teleop.human.procedural import Stand, compose
from teleop.recording.collector import FAULT
from teleop.recording.episode_folder import list_episodes
from teleop.recording.episode_reader import KILLED, Episode
from unitree_rig import Rehearsal

REAL_TIME = True  # see conftest.py
LENGTH_S = 0.5


def collect(hil, remote, kept, count):
    """Notes each kept episode's number, and a time on the robot's clock that it has to span."""
    while len(kept) < count:
        number = remote.start()
        time.sleep(LENGTH_S / 2)
        inside_s = time.monotonic()
        time.sleep(LENGTH_S / 2)
        assert remote.call("episode/keep").success, hil.status
        kept[number] = inside_s


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_200_episodes_survive_a_fault_and_a_restart(tmp_path):
    folder, kept, cut = tmp_path / "data", {}, {}
    write_clip(compose([Stand(240)]), tmp_path / "stand.npz")
    arguments = {"motion": tmp_path / "stand.npz", "episodes": folder, "task": "Stand.", "cameras": CAMERAS}
    with Rehearsal("file", **arguments) as hil, Drivers(hil.run.domain):
        remote = Remote(hil.engage().run)
        collect(hil, remote, kept, 60)

        hil.set(gantry="down")
        cut[remote.start()] = FAULT
        time.sleep(LENGTH_S)
        hil.set(state_loss=1)
        hil.run.until(lambda: remote.status.phase == "idle")
        hil.set(state_loss=0)
        collect(hil.engage(), remote, kept, 120)

        cut[remote.start()] = KILLED
        time.sleep(1.5)
        killed_s = time.monotonic()
        os.killpg(hil.run.process.pid, signal.SIGKILL)
    earlier = {file: file.read_bytes() for number in kept for file in (folder / f"episode_{number:06d}").iterdir()}

    with Rehearsal("file", **arguments) as hil, Drivers(hil.run.domain):
        remote = Remote(hil.engage().run)
        hil.run.says("Recovered episode 121")
        collect(hil, remote, kept, 200)
        hil.run.until(lambda: remote.status.kept == 200)

    listing = list_episodes(folder)
    assert not listing.problems and [info.number for _, info in listing.episodes] == list(range(202))
    assert {info.number: info.reason for _, info in listing.episodes if info.outcome != "kept"} == cut
    assert earlier == {file: file.read_bytes() for file in earlier}
    for path, info in listing.episodes:
        episode = Episode(path)
        times_s = [tick.state.time_s for tick in episode.ticks()]
        assert episode.info == info and len(times_s) == info.ticks
        if info.outcome == "kept":
            assert times_s[0] < kept[info.number] < times_s[-1]
            assert all(
                len(pictures) > 2 and pictures[-1].startswith(b"\xff\xd8") for pictures in episode.pictures.values()
            )
    assert list(Episode(folder / "episode_000121").ticks())[-1].state.time_s > killed_s - 1
    print(f"{sum(bool(info.gaps) for _, info in listing.episodes)} of 202 are flagged for gaps")
