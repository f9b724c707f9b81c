"""The vendors' real libraries, each in its process, against loopback servers."""

import contextlib
import time

import numpy as np
import pytest

from devices.actors import Bench, Take, followable, t_pose_then, t_pose_then_stepping, wait_for
from devices.servers import SERVERS, Motive
from formats import performer
from teleop.errors import TeleopError
from teleop.human.descriptor_layout import HANDS, HEIGHT, POINTS_AT, VELOCITY, points_of
from teleop.human.formats import read_motion
from teleop.human.formats.bvh_text import parse
from teleop.human.live.bones import ROW
from teleop.human.playback import Playback
from teleop.human.skeleton import JOINT
from teleop.human.tracker import Tracker
from teleop.sources.buttons import Buttons
from teleop.sources.devices.process import DeviceProcess
from teleop.sources.devices.source import mocap_source, xrobotoolkit_source

SPINE = [1, 2]
VICON = pytest.param("vicon", marks=[pytest.mark.slow, pytest.mark.timeout(1200)])  # its client is compiled
mocap = pytest.mark.parametrize("system", [VICON, "optitrack"], indirect=True)


class Link:
    def __init__(self, system, server, subject=""):
        pico = system == "xrobotoolkit"
        self.source = xrobotoolkit_source(server.address) if pico else mocap_source(system, server.address, subject)
        self.server, self.device = server, DeviceProcess(self.source.kind, self.source.settings)

    def until(self, condition, send):
        """Sends again and again, until the frames that have come meet a condition."""

        def step():
            send()
            return condition(frames := self.device.receive(0.02)) and (frames or True)

        return wait_for(step)

    def deliver(self, scene):
        """The frames of this very scene."""
        sent_m, count = next(iter(scene.values()))[1][:, :3:2], len(scene)

        def is_this(frames):
            poses = frames[-count].poses if len(frames) >= count else None
            if poses is None:
                return False
            nearest_m = np.fmin.reduce(np.abs(poses[:, None, :3:2] - sent_m).sum(2), 1)
            return np.nanmax(nearest_m) < 2e-6  # every bone: one alone may tremble to the same place twice

        return self.until(is_this, lambda: self.server.send(scene))[-count:]

    def trouble(self, text, send=lambda: None):
        self.until(lambda _: text in self.device.trouble, send)


@contextlib.contextmanager
def linked(system, subject="", **options):
    with SERVERS[system](**options) as server:
        link = Link(system, server, subject)
        with contextlib.closing(link.device):
            yield link


def standing(up):
    return Take.of_clip(t_pose_then(), up=up)


def differences(system, path, unit_m, engaged_s):
    """Between a file's descriptors and those of the same file streamed: the largest in each part, once engaged."""
    playback, tracker = Playback(clip := read_motion(path).clip), Tracker()
    take, gaps, shapes = Take.of_bvh(path, unit_m, SERVERS[system].UP), [], []
    with linked(system) as link:
        bench = Bench(link.source.body)
        for frame in range(0, clip.frames, step := round(clip.fps / 30)):
            bench.follow(following := frame / clip.fps > engaged_s)
            streamed = bench.hear(link.deliver({"Ann": (take, take.at(frame))}), step / clip.fps)
            sample = playback.sample(frame / clip.fps)
            sample.capture_s = sample.motion_s = bench.time_s
            read = tracker.update(sample, bench.time_s, following=following)
            if following:
                assert followable(streamed)
                assert (streamed.mask == read.mask).all()
                gaps.append(np.abs(streamed.values - read.values))
                shapes.append(np.abs(_from_hips_m(streamed) - _from_hips_m(read)).max(1))
    largest = np.max(gaps, axis=0)
    parts = {"height": largest[HEIGHT], "points": largest[POINTS_AT:HANDS], "rates": largest[VELOCITY:POINTS_AT]}
    parts["rotations"] = np.r_[largest[:HEIGHT], largest[HANDS:]]
    parts |= {"limbs": np.delete(shapes, SPINE, 1), "spine": np.array(shapes)[:, SPINE]}
    parts |= {"size": np.abs([streamed.head_height_m / clip.head_height_m - 1])}
    print(system, path.name, result := {name: float(f"{part.max():.2g}") for name, part in parts.items()})
    return result


def _from_hips_m(descriptor):
    """At the performer's own size."""
    return (points_of(descriptor.values) - (0, 0, descriptor.values[HEIGHT])) * descriptor.head_height_m / 1.24


@mocap
def test_a_streamed_clip_gives_the_descriptors_of_its_file(system, tmp_path):
    path = tmp_path / "take.bvh"
    path.write_text(performer.bvh_text("motive" if system == "optitrack" else "mixamo", pose=t_pose_then_stepping()))
    assert max(differences(system, path, 0.01, engaged_s=1.15).values()) < 2e-3


@pytest.mark.slow
@mocap
@pytest.mark.parametrize("name", ["xsens_walk", "noitom_axis_neuron", "cmu_12_01_walk"])
def test_so_does_a_recording_that_starts_from_a_t_pose(system, name, outside_data, tmp_path):
    source = outside_data / "samples" / "bvh" / f"{name}.bvh"
    bvh, reading = parse(source), read_motion(source)
    fps, motion = reading.clip.fps, bvh.values[1 : round(4 * reading.clip.fps)]
    path = tmp_path / source.name
    path.write_text(_with_t_pose(source, bvh, motion, fps))
    gaps = differences(system, path, reading.unit_m, engaged_s=2.2)
    assert max(gaps["limbs"], gaps["rotations"], gaps["size"]) < 1e-3
    # A file's spine is placed by the whole clip, and its floor looks half a second ahead.
    assert gaps["spine"] < 0.008 and max(gaps["height"], gaps["points"]) < 0.015


def _with_t_pose(source, bvh, motion, fps):
    """These rigs' zero pose is a T-pose, or else their first frame is."""
    header = source.read_text(errors="replace").partition("MOTION")[0]
    turning = np.array(["rotation" in word for word in header.lower().split() if word[1:] in ("rotation", "position")])
    t_pose = bvh.values[0].copy() if "cmu" in source.name else np.where(turning, 0, motion[0])
    motion = np.where(turning, np.unwrap(np.vstack([t_pose, motion]), period=360, axis=0)[1:], motion)
    shares = np.r_[np.zeros(round(1.2 * fps)), np.linspace(0, 1, round(fps))][:, None]
    rows = np.vstack([t_pose + shares * (motion[0] - t_pose), motion])
    lines = "\n".join(" ".join(f"{value:.7g}" for value in row) for row in rows)
    return f"{header}MOTION\nFrames: {len(rows)}\nFrame Time: {1 / fps:.9f}\n{lines}\n"


@mocap
def test_people_are_told_from_props_and_occluded_segments_are_unseen(system):
    take = standing(SERVERS[system].UP)
    box, poses = Take(["Box"], [-1], take.poses[:, :1], 60), take.at(0)
    poses[JOINT["left_elbow"]] = np.nan
    with linked(system, subject="Ann") as link:
        link.trouble("In 'Box', no segment is named as the", lambda: link.server.send({"Box": (box, box.at(0))}))
        ann, bob = link.deliver({"Ann": (take, poses), "Bob": (take, take.at(0))})
        assert (ann.subject, bob.subject, bob.poses, link.device.trouble) == ("Ann", "Bob", None, "")
        assert np.flatnonzero(np.isnan(ann.poses).any(1)).tolist() == [ROW["left_elbow"]]


@pytest.mark.slow
@pytest.mark.parametrize("system", [VICON, "optitrack", "xrobotoolkit"], indirect=True)
def test_a_silent_or_late_server_gives_no_fresh_poses_and_a_crashed_library_is_restarted(system):
    take = standing(SERVERS[system].UP)
    with linked(system) as link:

        def send():
            link.server.send({"Ann": (take, take.at(0))})

        link.deliver({"Ann": (take, take.at(0))})
        silent_s, frames = time.monotonic(), []
        wait_for(lambda: frames.extend(link.device.receive(0.1)) or link.device.trouble)
        assert all(frame.capture_s < silent_s for frame in frames)

        link.until(lambda frames: frames and time.monotonic() - frames[-1].capture_s < 0.02, send)
        link.server.lag_s = 0.5  # as if the frames had queued
        link.until(lambda frames: frames and time.monotonic() - frames[-1].capture_s > 0.45, send)
        link.trouble("s behind", send)
        if system == "xrobotoolkit":  # the others connect anew, which empties the queue
            link.until(bool, send)
            assert link.until(bool, send)[-1].capture_s < link.server.sent_s - 0.4

        link.device.process.kill()
        link.trouble("crashed")
        link.until(bool, send)


def test_multicast_is_found_by_itself_and_another_motive_on_the_group_is_ignored():
    take = standing("y")
    with (
        linked("optitrack", version=(3, 0), multicast=True) as link,
        Motive(host="127.0.0.2", version=(3, 0), multicast=True, data_port=link.server.data_port) as other,
    ):
        other.lag_s = -50
        for frame in range(5):
            other.send({"Ann": (take, take.at(100))})
            assert link.deliver({"Ann": (take, take.at(frame))})[0].subject == "Ann"


def test_real_motive_packets_are_decoded_and_hold_no_person(outside_data):
    def packet(name):
        return (outside_data / "samples" / "natnet" / f"{name}_v3.bin").read_bytes()

    about = packet("serverinfo_packet")
    assert about[276:] == b"\xe7\x05\x01\xef\xff\x2a\x63"  # Motive's defaults, where the reader looks for them
    unicast = about[:278] + b"\0" + about[279:]
    with linked("optitrack", answers={0: unicast, 4: packet("modeldef_packet")}) as link:
        frames = [packet("mocapframe_packet"), packet("mocapframe_packet_occluded")]

        def send():
            frames.reverse()
            link.server.send_packet(frames[0])

        link.trouble("No skeleton is streamed.", send)
        link.trouble("cannot be decoded", lambda: link.server.send_packet(frames[0][:100]))


def test_a_pico_gives_its_body_and_buttons_and_says_why_it_cannot():
    take = standing("y")
    with linked("xrobotoolkit") as link:
        link.server.buttons["right"] = {"primaryButton": True, "trigger": 0.5, "axisX": 0.25, "axisClick": True}
        (frame,) = link.deliver({"PA01": (take, poses := take.at(0))})
        assert (frame.subject, frame.hands) == ("PA01", (Buttons(), Buttons(0.5, True, False, (0.25, 0), True)))
        assert frame.poses[ROW["left_wrist"]] == pytest.approx(poses[JOINT["left_wrist"]] - (0, 1.65, 0, 0, 0, 0, 0))

        junk = ("", "{", '{"value": 3}', '{"value": "[]"}', '{"value": "{\\"timeStampNs\\": null}"}')
        link.trouble("cannot be read", lambda: [link.server.relay("PA01", text) for text in junk])
        for changes, note in (({"appState": {"focus": False}}, "Put the headset on"), ({"Body": None}, "Full body")):
            link.server.changes = changes
            frames = link.until(
                lambda frames, note=note: frames and note in frames[-1].note,
                lambda: link.server.send({"PA01": (take, take.at(0))}),
            )
            assert frames[-1].poses is None
        assert frames[-1].hands[1].lower  # the buttons work without a body


def test_what_a_pico_sent_during_a_silence_keeps_its_age_so_that_an_old_press_cannot_engage():
    take = standing("y")
    with linked("xrobotoolkit") as link:
        link.deliver({"PA01": (take, take.at(0))})
        link.trouble("No headset is sending")
        link.server.lag_s, sent_s = 1.4, time.monotonic()
        link.server.send({"PA01": (take, take.at(0))})
        (frame,) = link.until(bool, lambda: None)
        assert frame.capture_s < sent_s


def test_a_pico_that_is_late_from_the_start_is_found_out_by_a_round_trip():
    take = standing("y")
    with linked("xrobotoolkit") as link:
        link.server.lag_s = 0.4
        link.server.stream(lambda: {"PA01": (take, take.at(0))})
        link.until(lambda frames: frames and frames[-1].capture_s < link.server.sent_s - 0.3, lambda: None)


@pytest.mark.parametrize(
    ("name", "module", "command"),
    [
        ("optitrack", "natnet", r"pip install '\.\[optitrack\]'"),
        ("vicon", "pyvicon_datastream", "scripts/install-vicon"),
    ],
)
def test_a_missing_library_names_the_command_that_installs_it(name, module, command, tmp_path, monkeypatch):
    (tmp_path / f"{module}.py").write_text(f"raise ModuleNotFoundError(name='{module}')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with linked(name) as link, pytest.raises(TeleopError, match=f"{module} is not installed.*run: {command}"):
        link.trouble("never")


@pytest.mark.parametrize("address", ["a b:c", "host:99999", "http://host", "host/path", ":801", "a..b"])
def test_a_bad_address_is_refused(address):
    with pytest.raises(TeleopError, match="is not an address"):
        mocap_source("vicon", address)
