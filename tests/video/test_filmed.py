"""The real MediaPipe on drawn scenes, whose truth is known."""

import math

import numpy as np
import pytest

from teleop.evaluation.feasibility import check_clip
from teleop.human.formats import read_clip
from teleop.human.procedural import Reach, Squat, Stand, TPose, Turn, Walk, Wave, compose
from teleop.human.skeleton import ANKLES, KNEES
from teleop.sources.video.estimator import Estimator
from teleop.sources.video.files import read_video
from teleop.sources.video.finder import Finder
from teleop.sources.video.footage import to_footage, watch
from video.figure import BLUE, RED, View, save
from video.measures import Measures

FPS = 20
pytestmark = pytest.mark.slow


def seen(pictures):
    return to_footage([look for look, _ in watch(((k / FPS, each) for k, each in enumerate(pictures)), print)])


def pose(clip, frame, clothes=BLUE, shift_m=(0, 0, 0)):
    frame = min(frame, clip.frames - 1)
    return clip.positions_m[frame] + shift_m, clip.orientations_wxyz[frame], clothes


def test_a_squat_a_turn_and_a_walk_are_recovered_from_a_phone_with_an_uneven_rate(studio, tmp_path, network):
    truth = compose([Stand(1), Squat(0.3, 2.5), Turn(math.pi / 2), Walk(1.0), Turn(math.pi / 2), Walk(1.0)], fps=30)
    kept = np.flatnonzero([k % 3 == 0 or 60 < k < 200 for k in range(truth.frames)])
    path = save(tmp_path / "IMG 1.MOV", (studio.draw([pose(truth, k)]) for k in kept), kept / 30, rotation_deg=-90)
    clip = read_video(path, print)
    ours = Measures(clip)
    assert clip.seconds == pytest.approx(truth.seconds, abs=0.15)
    assert ours.hips_m[0] - ours.hips_m.min() == pytest.approx(0.3, abs=0.06)
    assert ours.turn_deg[-1] == pytest.approx(180, abs=20)
    assert abs(ours.travel_m[-1] - (-1 + 1j)) < 0.25
    assert check_clip(clip, network) is None


@pytest.mark.parametrize(
    "view",
    [
        lambda s: View(at_m=(0, 0.9 * math.sin(s), 0.9)),
        lambda s: View(around_rad=0.3 * s),
        lambda s: View(distance_m=4.5 - 0.5 * s),
        lambda s: View(at_m=(0, 0, 0.9 + 0.2 * math.sin(s)), down_rad=0.1 * s),
        lambda s: View(at_m=(0, 0.04 * math.sin(9 * s), 0.9 + 0.03 * math.sin(13 * s))),
    ],
    ids=["sideways", "orbit", "closer", "rising", "shaking"],
)
def test_a_moving_camera_moves_nobody(studio, view):
    still = compose([Stand()])
    footage = seen(studio.draw([pose(still, 0)], view(max(0, k / FPS - 0.5))) for k in range(4 * FPS))
    Measures(footage.clip).assert_stays(travel_m=0.16)
    assert "camera moves" in " ".join(footage.notes) or view(1).distance_m > 3  # the far wall hardly shows that


def test_somebody_who_walks_past_in_front_is_not_followed(studio):
    still, passer = compose([Stand()]), compose([Turn(math.pi / 2), Walk(3.6, speed_m_s=0.9)], fps=FPS)
    pictures = (studio.draw([pose(still, 0), pose(passer, k, RED, (0.7, -2, 0))]) for k in range(passer.frames + 10))
    footage = seen(pictures)
    assert footage.clip.seconds > passer.seconds
    Measures(footage.clip).assert_stays(travel_m=0.16, turn_deg=20, height_m=0.05)


def test_a_bystander_does_not_take_over_when_the_operator_is_gone(studio):
    still, waving = compose([Stand()]), compose([Wave("left", 4)], fps=FPS)

    def people(k):
        return [pose(waving, k, RED, (-1, 0.9, 0)), *([] if FPS < k < 3 * FPS else [pose(still, 0)])]

    footage = seen(studio.draw(people(k)) for k in range(4 * FPS))
    ours = Measures(footage.clip)
    ours.assert_stays()
    assert footage.clip.seconds > 3.8
    assert ours.joint_m("left_wrist")[:, 2].max() < 1.0
    assert "not seen" in footage.notes[0]


def test_without_legs_the_arms_are_followed_and_the_height_is_held(studio, network):
    truth = compose([Stand(0.5), Reach("left", (0.2, 0.45, 1.55), 2), Squat(0.15, 2)], fps=FPS)
    footage = seen(studio.film(truth, View(at_m=(0, 0, 1.25), distance_m=1.35)))
    ours = Measures(footage.clip)
    ours.assert_stays(travel_m=0.16, turn_deg=20)
    assert ours.joint_m("left_wrist")[:, 2].max() > 1.4
    assert not footage.clip.seen[:, KNEES : ANKLES + 2].any()
    assert check_clip(footage.clip, network) is None


def test_the_tennis_video_agrees_with_gvhmr(outside_data):
    ours = Measures(read_video(outside_data / "samples/video/tennis.mp4", print))
    theirs = read_clip(outside_data / "samples/gvhmr/tennis_hmr4d_results.pt")
    errors = ours.errors(Measures(theirs, ours.times_s * theirs.seconds / ours.times_s[-1]))
    assert errors["heading_deg"] < 10 and errors["hip_height_m"] < 0.05 and errors["travel_m"] < 0.25
    assert errors["wrist_m"] < 0.25 and errors["ankle_m"] < 0.16


def test_only_a_t_pose_takes_over_and_only_while_the_robot_does_not_follow(studio):
    still, t_pose = compose([Stand()]), compose([TPose(2)], fps=FPS)
    far, near_m = pose(still, 0, RED, (-1.5, 1.0, 0)), (0, -0.6, 0)
    standing, claiming = pose(still, 0, shift_m=near_m), pose(t_pose, FPS, shift_m=near_m)
    with Estimator(print) as estimator:
        finder = Finder(estimator)

        def followed(time_s, people, may_change=True):
            finder.find(time_s, picture := studio.draw(people), may_change=may_change)
            found, _ = finder.find(time_s + 0.25, picture)
            return found and (finder.person, "left" if found.pixels[0, 0] < 320 else "right")

        assert followed(0, [far]) == followed(3, [far, standing]) == (1, "right")
        assert followed(6, [standing]) is None
        assert followed(9, [far, claiming], may_change=False) == (1, "right")
        assert followed(12, [far, claiming]) == (2, "left")
