"""A day's collecting in little: on Unitree's protocol, with two ROS cameras, a fault and a killed launch."""

import os
import signal
import time

import pytest

from episodes.collecting import CAMERAS, Drivers, Remote
from teleop.control import topics
from teleop.human.formats import write_clip
from teleop.human.procedural import Stand, compose
from teleop.recording.collector import FAULT
from teleop.recording.episode_folder import list_episodes
from teleop.recording.episode_reader import KILLED, Episode
from teleop.recording.reader import read_bag
from unitree_rig import Rehearsal

LENGTH_S = 0.3


class Shift:
    """A busy computer can stall for 100 ms, which rightly damps the robot: one more fault to carry on from."""

    def __init__(self, hil, kept, cut):
        self.hil, self.kept, self.cut, self.remote = hil, kept, cut, Remote(hil.run)
        hil.ready()
        hil.set(gantry="down")

    def start(self):
        before = self.remote.status.number
        assert self.remote.call("episode/start").success
        self.hil.run.until(lambda: self.remote.status.number != before or self._press_on(), 120)
        return self.remote.status.number

    def _press_on(self):
        buttons = {
            "disarmed": "start",
            "damped": "start",
            "holding": "a",
            "standing": "x",
            "paused": "x",
            "stopped": "x",
        }
        if button := buttons.get(self.hil.status.mode):
            self.hil.set(press=button)
            time.sleep(0.3)

    def collect(self, count):
        """Notes each kept episode's number, and a time on the host's clock that it has to span."""
        while len(self.kept) < count:
            number = self.start()
            time.sleep(LENGTH_S / 2)
            inside_s = time.monotonic()
            time.sleep(LENGTH_S / 2)
            if self.remote.call("episode/keep").success:
                self.kept[number] = inside_s
            else:
                self.cut[number] = FAULT

    def record_for(self, seconds):
        while True:
            number = self.start()
            time.sleep(seconds)
            if self.remote.status.under_way:
                return number
            self.cut[number] = FAULT


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_200_episodes_survive_a_fault_and_a_restart(tmp_path):
    folder, kept, cut = tmp_path / "data", {}, {}
    write_clip(compose([Stand(110)]), tmp_path / "stand.npz")
    arguments = {"motion": tmp_path / "stand.npz", "episodes": folder, "task": "Stand.", "cameras": CAMERAS}
    with Rehearsal("file", **arguments) as hil, Drivers(hil.run.domain):
        shift = Shift(hil, kept, cut)
        shift.collect(50)
        cut[shift.record_for(LENGTH_S)] = FAULT
        hil.set(state_loss=1)
        hil.run.until(lambda: shift.remote.status.phase == "idle")
        hil.set(state_loss=0)
        shift.collect(100)
        killed = shift.record_for(1.5)
        cut[killed], killed_s = KILLED, time.monotonic()
        os.killpg(hil.run.process.pid, signal.SIGKILL)
    earlier = {file: file.read_bytes() for number in kept for file in (folder / f"episode_{number:06d}").iterdir()}

    with Rehearsal("file", **arguments) as hil, Drivers(hil.run.domain):
        shift = Shift(hil, kept, cut)
        hil.run.says(f"Recovered episode {killed}")
        shift.collect(200)
        hil.run.until(lambda: shift.remote.status.kept == 200)

    episodes, problems = list_episodes(folder)
    assert not problems and [info.number for _, info in episodes] == list(range(200 + len(cut)))
    assert {info.number: info.reason for _, info in episodes if info.outcome != "kept"} == cut
    assert earlier == {file: file.read_bytes() for file in earlier}
    for path, info in episodes:
        episode = Episode(path)
        assert episode.info == info and len(list(episode.ticks())) == info.ticks
        times_s = read_bag(path, {topics.STATE: []}).columns[topics.STATE]["sent_s"] if info.ticks else []
        if info.outcome == "kept":
            assert times_s[0] < kept[info.number] < times_s[-1]
            for name, pictures in episode.pictures.items():
                assert pictures[-1].startswith(b"\xff\xd8") if len(pictures) else name in info.flags
        elif info.number == killed:
            assert times_s[-1] > killed_s - 1
    flagged = [info.flags for _, info in episodes if info.outcome == "kept" and info.gaps]
    print(f"{len(cut)} interrupted, {len(flagged)} flagged: {set(flagged)}")
    assert sum("camera" in flags for flags in flagged) < 100
