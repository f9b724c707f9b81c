"""From landmarks, and what goes wrong with them, to a clip or to live samples."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teleop.errors import TeleopError
from teleop.human import skeleton
from teleop.human.playback import Playback
from teleop.human.procedural import LiftFoot, PoseArms, Reach, Squat, Stand, Turn, Walk, compose
from teleop.sources.video import landmarks, pilot
from teleop.sources.video.finder import Finder
from teleop.sources.video.footage import to_footage
from teleop.sources.video.pilot import Pilot
from video.measures import Measures
from video.sightings import front_for_back, hidden, legs_swapped, looks_at, sight

FPS = 15
STILL = compose([Stand(3)], fps=FPS)
POSE_M = STILL.positions_m[0]
ARMS_OUT = PoseArms("both", (0, 1, 0), 0.1)
CALIBRATING = compose([ARMS_OUT, Stand(3)], fps=FPS)
TOUR = compose([Stand(0.5), Squat(0.3, 2), Turn(math.pi / 2), Walk(0.8), Reach("left", (0.3, 0.4, 1.5), 1.5)], fps=FPS)


def changed(looks, start_s, end_s, change):
    return [(time_s, change(found) if start_s <= time_s < end_s else found, moved) for time_s, found, moved in looks]


def measured(looks):
    return Measures(to_footage(looks).clip)


@settings(max_examples=4)
@given(st.floats(0.3, 2.0), st.floats(-0.3, 0.3))
def test_height_turning_and_travel_are_recovered_however_the_camera_is_set_up(height_m, roll_rad):
    down_rad = math.atan2(height_m - 0.9, 3.5)
    ours = measured(looks_at(TOUR, camera_m=(3.5, 0, height_m), down_rad=down_rad, roll_rad=roll_rad))
    errors = ours.errors(Measures(TOUR, ours.times_s))
    assert ours.hips_m[0] - ours.hips_m.min() == pytest.approx(0.3, abs=0.04)
    assert ours.turn_deg[-1] == pytest.approx(90, abs=5)
    assert errors["travel_m"] < 0.1 and errors["wrist_m"] < 0.08 and errors["ankle_m"] < 0.06


def test_a_lifted_foot_is_lifted():
    ours = measured(looks_at(compose([LiftFoot("left")], fps=FPS)))
    assert np.ptp(ours.joint_m("left_ankle")[:, 2]) > 0.08
    assert np.ptp(ours.joint_m("right_ankle")[:, 2]) < 0.02


@pytest.mark.parametrize(("fault", "seconds"), [(front_for_back, 0.1), (front_for_back, 1), (legs_swapped, 0.2)])
def test_a_flip_turns_nobody(fault, seconds):
    ours = measured(changed(looks_at(STILL), 1, 1 + seconds, fault))
    ours.assert_stays(travel_m=0.02, turn_deg=2)
    assert ours.joint_m("left_ankle")[:, 1].min() > 0.05


def test_what_was_done_unseen_is_not_made_up_and_the_feet_wait_on_the_floor():
    clip = compose([Stand(0.5), Walk(0, 0.8), Turn(1.0), Stand(1.5)], fps=FPS)
    footage = to_footage(changed(looks_at(clip), 0.6, clip.seconds - 1.2, lambda _: None))
    Measures(footage.clip).assert_stays(travel_m=0.05, turn_deg=5)
    assert "not seen" in footage.notes[0]
    ours = measured(changed(looks_at(compose([LiftFoot("left", 4)], fps=FPS)), 2, 3.8, lambda _: None))
    assert np.interp([1.7, 3.5], ours.times_s, ours.joint_m("left_ankle")[:, 2]) == pytest.approx([0.2, 0.07], abs=0.07)


def test_hidden_limbs_are_masked_and_held():
    limbs = (landmarks.WRISTS[0], landmarks.ELBOWS[0], *landmarks.KNEES, *landmarks.ANKLES)
    clip = to_footage(changed(looks_at(STILL), 1, 2, lambda found: hidden(found, *limbs))).clip
    ours, playback = Measures(clip), Playback(clip)
    ours.assert_stays(travel_m=0.05)
    assert np.ptp(ours.joint_m("left_wrist"), axis=0).max() < 0.05
    unseen = {skeleton.POINTS[k] for k in np.flatnonzero(playback.sample(1.6).seen == 0)}
    assert unseen == {"left_elbow", "left_knee", "right_knee", "left_ankle", "right_ankle"}
    assert playback.sample(2.9).seen.all()


def test_a_camera_that_circles_turns_nobody_but_a_real_turn_still_counts():
    def circled(clip):
        for k, pose_m in enumerate(clip.positions_m):
            yaw_rad = 0.12 * k / FPS
            camera_m = (3 * math.cos(yaw_rad), 3 * math.sin(yaw_rad), 1)
            yield k / FPS, sight(pose_m, camera_m, yaw_rad), 0.12 * 0.5 / FPS

    measured(list(circled(STILL))).assert_stays(turn_deg=2)
    assert measured(list(circled(compose([Turn(math.pi)], fps=FPS)))).turn_deg[-1] > 120


def test_before_a_blank_wall_a_moving_camera_walks_nobody():
    measured([(k / FPS, sight(POSE_M, (4 - k / 30, k / 45, 1), k / 150), 0.0) for k in range(45)]).assert_stays(
        0.16, 30
    )


def test_an_empty_video_is_refused():
    with pytest.raises(TeleopError, match="nobody is in view"):
        to_footage(changed(looks_at(STILL), 0.2, 9, lambda _: None))


@settings(max_examples=10)
@given(st.integers(0, 2**32), st.sampled_from([0.02, 0.3, 3]))
def test_any_landmarks_give_a_whole_body(seed, wildness):
    random = np.random.default_rng(seed)

    def wild(found):
        pixels, body_m = found.pixels + random.normal(0, 100 * wildness, (33, 2)), random.normal(0, wildness, (33, 3))
        return replace(found, pixels=pixels, body_m=found.body_m + body_m, visibility=random.uniform(size=33))

    clip = to_footage(changed(looks_at(STILL)[:20], 0.1, 9, wild)).clip
    bones_m = np.linalg.norm(clip.positions_m - clip.positions_m[:, skeleton.PARENTS], axis=-1)[:, 1:]
    assert np.ptp(bones_m, axis=0).max() < 1e-6
    assert np.isfinite(clip.orientations_wxyz).all()


def flown(looks, person=lambda _: 1):
    """Samples at 45 Hz, as the source would ask for them."""
    live, samples = Pilot(), {}
    for time_s, found, moved in looks:
        live.see(time_s, found, moved, person(time_s))
        samples |= {now_s: live.sample(now_s) for now_s in time_s + np.arange(3) / FPS / 3}
    return live, {now_s: sample for now_s, sample in samples.items() if sample}


def test_a_live_operator_calibrates_by_a_t_pose_and_not_by_standing_or_crouching():
    live, samples = flown(looks_at(CALIBRATING))
    assert min(samples) == pytest.approx(1.2, abs=0.1) and live.advice == pilot.WHOLE
    assert all(each.live and 0 <= now_s - each.capture_s < 1 / FPS for now_s, each in samples.items())
    for other in (STILL, compose([Squat(0.3, 0.5, stay=True), ARMS_OUT, Stand(2)], fps=FPS)):
        live, samples = flown(looks_at(other))
        assert not samples and live.advice == pilot.STAND


class Crowd:
    """An Estimator that keeps to one of `people`, or else finds the first whose face is not covered."""

    people, _followed = (), None

    def look(self, picture, again=False):
        if not any(each is self._followed for each in self.people):
            shown = (each for each in self.people if picture[*each.pixels[0, ::-1].astype(int), 0] != 127)
            self._followed = next(shown, None)
        return self._followed, 0.0

    def forget(self):
        self._followed = None


def test_a_bystander_becomes_the_operator_only_by_a_t_pose_while_the_robot_does_not_follow():
    crowd, live, picture = Crowd(), Pilot(), np.zeros((480, 640, 3), np.uint8)
    finder, times_s, picture[:, 320:, 2] = Finder(crowd), itertools.count(0, 0.2), 255  # clothes differ by side
    t_pose_m, far_m, near_m = CALIBRATING.positions_m[-1], (-2, 1.2, 0), (0, -0.8, 0)

    def followed(*poses_m, following=False):
        crowd.people = [sight(pose_m) for pose_m in poses_m]
        for time_s in itertools.islice(times_s, 20):
            live.see(time_s, *finder.find(time_s, picture, may_change=not following), finder.person)
        return (sample := live.sample(time_s)) and sample.person

    assert followed(t_pose_m + far_m) == 1
    assert followed(POSE_M + near_m, POSE_M + far_m) == 1
    assert followed(POSE_M + near_m) is None
    assert followed(POSE_M + near_m, POSE_M + far_m) == 1
    assert followed(t_pose_m + near_m, POSE_M + far_m, following=True) == 1
    assert followed(t_pose_m + near_m, POSE_M + far_m) == 2


def test_a_lost_operator_is_silence_and_another_must_calibrate():
    _, samples = flown(changed(looks_at(CALIBRATING), 1.5, 2.5, lambda _: None))
    assert not [now_s for now_s in samples if 1.75 < now_s < 2.5] and max(samples) > 3
    _, samples = flown(looks_at(CALIBRATING), person=lambda time_s: 1 + (time_s > 1.5))
    assert not [now_s for now_s in samples if 1.6 < now_s < 2.5] and samples[max(samples)].person == 2


def test_the_last_glimpse_of_a_live_operator_leaves_no_turn():
    turned = sight(POSE_M, (3 * math.cos(0.6), 3 * math.sin(0.6), 1), 0.6)
    _, samples = flown(changed(changed(looks_at(CALIBRATING), 1.9, 2, lambda _: turned), 2, 2.5, lambda _: None))
    first, last = (samples[pick(samples)].turns_wxyz[0] for pick in (min, max))
    assert abs(first @ last) > math.cos(0.02)


def test_legs_that_could_not_carry_the_body_are_masked():
    def lunging(found):
        pose_m = POSE_M.copy()
        pose_m[[skeleton.JOINT[f"{side}_{part}"] for side in ("left", "right") for part in ("ankle", "toe")], 1] += 0.4
        return sight(pose_m)

    seen = to_footage(changed(looks_at(STILL), 1.5, 1.8, lunging)).clip.seen[:, skeleton.ANKLES]
    assert seen[[30, 50, 65, 88]].tolist() == [1, 0, 0, 1]
