import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from teleop.control.episodes import EpisodeButton, EpisodeRequest, EpisodeStatus
from teleop.control.modes import Request
from teleop.sources.buttons import ButtonMap, Buttons

UP, LOWER, UPPER = Buttons(), Buttons(lower=True), Buttons(upper=True)


def hand(curls=(0.1, 0.1, 0.1, 0.1), thumb_on=None):
    """25 joints, fingers along x. A curl is the bend at each of a finger's three joints, in radians."""
    joints = np.zeros((25, 3))
    for finger, curl in enumerate(curls):
        angles = curl * np.arange(4)
        bones = np.array([0.065, 0.042, 0.026, 0.023])[:, None] * np.c_[np.cos(angles), 0 * angles, -np.sin(angles)]
        joints[5 + 5 * finger : 10 + 5 * finger] = np.cumsum([[0.03, 0.03 - 0.02 * finger, 0], *bones], axis=0)
    joints[4] = (0.09, 0.09, -0.02) if thumb_on is None else joints[9 + 5 * thumb_on] - (0.008, 0, 0)
    return joints


def pinch(finger):
    return hand([0.7 if other == finger else 0.15 for other in range(4)], thumb_on=finger)


OPEN, INDEX, MIDDLE, RING = hand(), pinch(0), pinch(1), pinch(2)


class Player:
    def __init__(self):
        self.map, self.time_s = ButtonMap(), 100.0

    def hold(self, left, right, seconds=0.1, following=False, late_s=0.0, heading_rad=0.0):
        """The requests made meanwhile. The last frame's controls are in `last`."""
        requests = []
        for _ in range(round(seconds * 50)):
            self.time_s += 0.02
            self.last = self.map.update((left, right), heading_rad, following, self.time_s, self.time_s + late_s)
            requests += self.last.requests
        return requests


@pytest.fixture
def player():
    player = Player()
    player.hold(UP, UP)
    return player


def test_one_button_engages_pauses_and_resumes(player):
    assert player.hold(UP, LOWER) == [Request.ENGAGE]
    assert player.hold(UP, LOWER, 2, following=True) + player.hold(UP, UP, following=True) == []
    assert player.hold(UP, LOWER, following=True) == [Request.PAUSE]
    assert player.hold(UP, LOWER, 2) + player.hold(UP, UP) == []
    assert player.hold(UP, LOWER) == [Request.ENGAGE]


def test_a_pause_pressed_just_as_the_stack_paused_itself_does_not_engage(player):
    player.hold(UP, UP, following=True)
    player.hold(UP, UP, 0.4)
    assert player.hold(UP, LOWER, 2) == [Request.PAUSE]


@pytest.mark.parametrize(("rest", "press"), [(UP, LOWER), (OPEN, MIDDLE)], ids=["controller", "hand"])
@pytest.mark.parametrize("absence", ["link", "hand"])
def test_a_button_already_held_on_return_does_not_engage(player, rest, press, absence):
    player.hold(rest, rest)
    if absence == "link":
        player.time_s += 3
    else:
        player.hold(rest, None)
    assert player.hold(rest, press, 3) == []
    player.hold(rest, rest)
    assert player.hold(rest, press, 0.5) == [Request.ENGAGE]


def test_a_late_press_stops_but_never_engages(player):
    assert player.hold(UP, LOWER, late_s=0.8) == []
    assert player.hold(UPPER, UPPER, late_s=0.8) == [Request.EMERGENCY_STOP]


def test_one_upper_button_stops_and_both_are_the_emergency_stop(player):
    assert player.hold(UPPER, UP) == [Request.STOP]
    assert player.hold(UPPER, UPPER) == [Request.EMERGENCY_STOP]
    assert player.hold(UP, UPPER) + player.hold(UP, UP) == []
    assert player.hold(None, Buttons(lower=True, upper=True)) == [Request.STOP]


def test_sticks_walk_and_turn_past_a_dead_zone(player):
    player.hold(Buttons(stick=(0.1, -0.1)), Buttons(stick=(0.14, 1)))
    assert player.last.walk == (0, 0, 0)
    player.hold(Buttons(stick=(0, 1)), Buttons(stick=(1, 0)))
    assert player.last.walk == pytest.approx((1, 0, -1))
    player.hold(Buttons(stick=(-1, -1)), UP)
    assert player.last.walk == pytest.approx((-math.sqrt(0.5), math.sqrt(0.5), 0))


def test_a_lost_controller_keeps_grip_and_clutch_but_stops_walking(player):
    player.hold(Buttons(0.8, lower=True, stick=(0, 1)), Buttons(0.3))
    player.hold(None, None)
    assert (player.last.grip, player.last.clutch, player.last.walk) == ((0.8, 0.3), True, (0, 0, 0))


def test_pinches_are_the_face_buttons_after_a_short_hold(player):
    player.hold(OPEN, OPEN)
    assert player.hold(OPEN, MIDDLE, 0.2) + player.hold(OPEN, OPEN) + player.hold(RING, RING, 0.2) == []
    assert player.hold(OPEN, MIDDLE, 0.5) == [Request.ENGAGE]
    assert player.last.grip == (0, 0)
    assert player.hold(RING, OPEN, 0.5) == [Request.STOP]
    assert player.hold(RING, RING, 0.5) == [Request.EMERGENCY_STOP]


def test_an_index_pinch_or_a_fist_grips(player):
    assert player.hold(INDEX, hand([1.4] * 4, thumb_on=1), 1) == []
    assert player.last.grip == (1, 1)


@given(st.floats(0, 1.5), st.lists(st.floats(-0.1, 0.1), min_size=4, max_size=4), st.integers(0, 3), st.floats(-3, 3))
def test_no_grasp_fires_a_button_wherever_the_thumb_lands(curl, spread, finger, angle_rad):
    grasp = Rotation.from_rotvec([angle_rad, 1, 0]).apply(hand(np.add(spread, curl), thumb_on=finger))
    player = Player()
    player.hold(OPEN, OPEN)
    assert player.hold(grasp, grasp, 0.4) == []
    assert not player.last.clutch


def test_bare_hands_walk_by_dragging_a_pinch_while_clutched(player):
    facing_y = {"heading_rad": math.pi / 2, "following": True}
    player.hold(OPEN, INDEX + np.array([0, 0.3, 0]), **facing_y)
    player.hold(MIDDLE, OPEN, 0.5, **facing_y)
    player.hold(MIDDLE, INDEX, **facing_y)
    assert (player.last.clutch, player.last.walk) == (True, (0, 0, 0))
    player.hold(MIDDLE, INDEX + np.array([0, 0.2, 0]), **facing_y)
    assert player.last.walk == pytest.approx((1, 0, 0))
    assert player.last.grip == (0, 0)
    player.hold(MIDDLE, INDEX + np.array([-0.2, 0, 0]), **facing_y)
    assert player.last.walk == pytest.approx((0, 0, 1))
    player.hold(MIDDLE, OPEN + np.array([-0.2, 0, 0]), **facing_y)
    assert player.last.walk == (0, 0, 0)


CLICK, LITTLE = Buttons(click=True), pinch(3)
START_OR_KEEP, DISCARD_OR_RESET = EpisodeButton


@pytest.mark.parametrize(("rest", "press"), [(UP, CLICK), (OPEN, LITTLE)], ids=["controller", "hand"])
def test_the_right_click_starts_or_keeps_and_only_a_long_left_one_discards_or_resets(player, rest, press):
    player.hold(rest, rest)
    assert player.hold(rest, press, 0.4) + player.hold(rest, rest) == [START_OR_KEEP]
    assert player.hold(rest, press, 0.4) + player.hold(rest, rest) == []  # a bounce
    assert player.hold(press, rest, 1.3) + player.hold(rest, rest) + player.hold(press, rest, 1.3) == []
    assert player.hold(press, rest, 5) == [DISCARD_OR_RESET]  # once, so that a discard is never also a reset
    assert player.last.grip == (0, 0)


def test_a_slip_is_no_click(player):
    walking = Buttons(stick=(0, 0.9), click=True)
    for slip in ((walking, UP), (UP, walking), (CLICK, CLICK), (None, None)):
        first = [CLICK if side is not UP else UP for side in slip]
        assert player.hold(*first) + player.hold(*slip) + player.hold(*first, 3) + player.hold(UP, UP) == []
    player.hold(CLICK, UP)
    player.time_s += 3  # the link was lost
    assert player.hold(CLICK, UP, 3) == []


def test_what_a_click_means():
    phases = [EpisodeStatus(phase) for phase in ("idle", "waiting", "recording")]
    start, keep, discard = EpisodeRequest
    assert [START_OR_KEEP.meaning(status) for status in phases] == [start, start, keep]
    assert [DISCARD_OR_RESET.meaning(status) for status in phases] == [Request.RESET, discard, discard]


buttons = st.none() | st.builds(Buttons, lower=st.booleans(), upper=st.sampled_from([False, False, True]))


@given(st.lists(st.tuples(buttons, buttons, st.booleans(), st.sampled_from([0.02, 0.02, 0.3, 2.0])), max_size=40))
def test_engaging_always_takes_a_fresh_press_and_no_emergency_stop_is_lost(frames):
    button_map, time_s, followed_s, before = ButtonMap(), 0.0, -math.inf, (None, None)
    for left, right, following, step_s in frames:
        time_s += step_s
        followed_s = time_s if following else followed_s
        requests = button_map.update((left, right), 0.0, following, time_s, time_s).requests
        if Request.ENGAGE in requests:
            assert right.lower and not before[1].lower and step_s < 0.5 and time_s - followed_s >= 1
        both, both_before = (all(side and side.upper for side in sides) for sides in ((left, right), before))
        assert (Request.EMERGENCY_STOP in requests) == (both and not both_before)
        before = left, right
