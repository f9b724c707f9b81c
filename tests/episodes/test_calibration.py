import shutil
from pathlib import Path

import pytest

from teleop.errors import TeleopError
from teleop.human.calibration import Calibration
from teleop.human.playback import Playback
from teleop.human.procedural import Stand, TPose, compose
from teleop.human.saved_calibration import SavedCalibration
from teleop.human.tracker import Tracker
from teleop.nodes.arguments import declared, source_kind

SAVED = Calibration(1.6)


class Wearer:
    def __init__(self, saved=SAVED):
        self.tracker, self.time_s = Tracker(saved), 0.0

    def does(self, action, head_height_m, person=1, floor_m=0.0):
        clip = compose([action], head_height_m=head_height_m)
        playback = Playback(clip, "three")
        for frame in range(round(20 * clip.seconds)):
            sample, self.time_s = playback.sample(frame / 20), self.time_s + 0.05
            sample.capture_s = sample.motion_s = self.time_s
            sample.live, sample.person, sample.head_height_m = 1, person, 0
            sample.points_m[:, 2] += floor_m
            self.tracker.update(sample, self.time_s, following=False)
        return self.tracker.calibration


def test_a_saved_calibration_returns_to_somebody_of_its_height_on_the_same_floor():
    assert Wearer().does(Stand(0.5), 1.6) is None
    assert Wearer().does(Stand(1.5), 1.6) is SAVED
    assert Wearer().does(Stand(1.5), 1.53) is None
    assert Wearer().does(Stand(1.5), 1.6, floor_m=-0.1) is None


def test_it_never_goes_to_a_taller_person_who_bends_nor_to_a_second_operator():
    taller, second = Wearer(), Wearer()
    assert taller.does(Stand(1.5), 1.75) is taller.does(Stand(1.5), 1.6) is None
    assert second.does(Stand(0.2), 1.6) is second.does(Stand(1.5), 1.6, person=2) is None


def test_a_t_pose_replaces_it_for_good():
    wearer = Wearer()
    measured = wearer.does(TPose(3), 1.5)
    assert measured.head_height_m == pytest.approx(1.5, rel=0.03)
    assert wearer.does(Stand(1.5), 1.6) is measured


def test_it_is_kept_for_one_owner_and_one_kind_of_source():
    store = SavedCalibration("headset", "../ada")
    store.save(Calibration(1.71, -0.02))
    assert (store.load().head_height_m, store.load().floor_m) == (1.71, -0.02)
    assert SavedCalibration("headset", "bo").load() is SavedCalibration("mocap", "../ada").load() is None
    shutil.copy(Path(__file__).with_name("calibration_1.jsonl"), store.path)
    assert store.load().head_height_m == 1.62
    for text in ("", store.path.read_text().replace("1.62", "16.2")):
        store.path.write_text(text)
        assert store.load() is None


def test_a_guests_t_pose_is_not_saved_under_the_operators_name_and_no_t_pose_erases_another():
    ada = SavedCalibration("headset", "Ada", "data")
    ada.save(Calibration(1.6))
    first = ada.path.read_bytes()
    with pytest.raises(TeleopError, match=r"ada's is 1\.60 m high, and stays"):
        SavedCalibration("headset", "ada").save(Calibration(1.7))
    ada.path.write_bytes(first + b"\n" + first[:20])  # as after a full disk
    assert ada.load().head_height_m == 1.6
    ada.save(Calibration(1.61, floor_m=0.1))
    assert ada.load().floor_m == 0.1 and ada.path.read_bytes().startswith(first)


def test_a_folders_is_that_of_its_last_operator():
    for head_height_m in (1.6, 1.8):
        SavedCalibration("headset", "", "data").save(Calibration(head_height_m))
        assert SavedCalibration("headset", "", "data").load().head_height_m == head_height_m
    assert SavedCalibration("headset", "", "other").load() is None


def test_each_headset_runtime_has_its_own():
    (runtimes,) = (argument.choices for argument in declared("headset") if argument.name == "runtime")
    paths = {SavedCalibration(source_kind("headset", {"runtime": runtime}), "ada").path for runtime in runtimes}
    assert len(paths) == len(runtimes) > 1
