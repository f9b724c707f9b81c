"""The one button map, for controllers and bare hands. It knows no device and no clock."""

import math
from dataclasses import dataclass, field

import numpy as np

from teleop.angles import turn_xy
from teleop.control.episodes import AnyRequest, EpisodeButton
from teleop.control.modes import Request
from teleop.record import Array

DEAD_ZONE = 0.15
REACTION_S = 1.0  # a press this soon after the robot stopped following was meant to pause it
LATE_S = 0.5  # a press that is older than this, or follows a longer gap, never engages
CENTRED = 0.5  # a stick that is pushed further is walking, and pressing it in is a slip
DISCARD_HOLD_S = 1.5
BOUNCE_S = 1.0  # a second click this soon would end the episode that the first began

# A hand's 25 joints in WebXR's order (OpenXR's without the palm).
WRIST, THUMB_TIP = 0, 4
FINGERS = np.arange(5, 25).reshape(4, 5)  # each from metacarpal to tip
INDEX, MIDDLE, RING, LITTLE = 0, 1, 2, 3
TOUCH_M, APART_M, WIDE_M = 0.02, 0.035, 0.055  # from the thumb's tip
STRAIGHT, CURLED = 0.8, 0.5  # a finger's reach as a share of its length
HOLD_S = 0.3
FULL_DRAG_M = 0.15


@dataclass(frozen=True)
class Buttons:
    """A controller's state."""

    trigger: float = 0.0
    lower: bool = False  # X on the left, A on the right
    upper: bool = False  # Y, B
    stick: tuple[float, float] = (0.0, 0.0)  # right, forward
    click: bool = False  # the stick, pressed in


@dataclass(frozen=True)
class Controls:
    """What the buttons ask for: requests once a press, and the Sample's fields of the same names."""

    requests: list[AnyRequest] = field(default_factory=list)
    walk: tuple[float, float, float] = (0.0, 0.0, 0.0)
    clutch: bool = False
    grip: tuple[float, float] = (0.0, 0.0)


Input = Buttons | Array | None  # a controller, a bare hand's joints in the world, or neither


class BareHand:
    """Reads a hand as a controller. A button is the thumb held to one finger with the other three open."""

    def __init__(self) -> None:
        self.finger: int | None = None  # that the thumb is on, perhaps not yet for long enough
        self._since_s = 0.0

    def read(self, joints_m: Array, time_s: float) -> Buttons:
        fingers_m = joints_m[FINGERS]
        length_m = np.linalg.norm(np.diff(fingers_m, axis=1), axis=2).sum(axis=1)
        reach = (np.linalg.norm(fingers_m[:, -1] - fingers_m[:, 0], axis=1) / np.maximum(length_m, 1e-6)).tolist()
        gap_m = np.linalg.norm(fingers_m[:, -1] - joints_m[THUMB_TIP], axis=1).tolist()

        pressed = self.finger is not None and time_s - self._since_s >= HOLD_S
        if not (pressed and self.finger is not None and gap_m[self.finger] < APART_M):
            finger = _finger_alone_on_thumb(gap_m, reach)
            if finger != self.finger:
                self.finger, self._since_s, pressed = finger, time_s, False
        trigger = max(_ramp(gap_m[INDEX], WIDE_M, TOUCH_M), _ramp(max(reach[MIDDLE:]), STRAIGHT, CURLED))
        lower, upper, click = (pressed and self.finger == finger for finger in (MIDDLE, RING, LITTLE))
        return Buttons(trigger, lower, upper, click=click)


class StickClicks:
    """The right click acts when it is let go, the left when it has been held. Either must be meant: seen from its
    start, with its stick centred throughout and the other stick not pressed."""

    def __init__(self) -> None:
        self._clicked_s = -math.inf
        self.forget()

    def forget(self) -> None:
        self._was_up = [False, False]
        self._since_s: list[float | None] = [None, None]

    def update(self, left: Buttons | None, right: Buttons | None, time_s: float) -> list[EpisodeButton]:
        let_go = self._since_s[1] is not None and right is not None and not right.click
        for side, (own, other) in enumerate(((left, right), (right, left))):
            if not own or not own.click or math.hypot(*own.stick) > CENTRED or (other and other.click):
                self._since_s[side] = None
            elif self._was_up[side]:
                self._since_s[side] = time_s
            self._was_up[side] = own is not None and not own.click
        if let_go and time_s - self._clicked_s >= BOUNCE_S:
            self._clicked_s = time_s
            return [EpisodeButton.START_OR_KEEP]
        if self._since_s[0] is not None and time_s - self._since_s[0] >= DISCARD_HOLD_S:
            self._since_s[0] = None
            return [EpisodeButton.DISCARD_OR_RESET]
        return []


class ButtonMap:
    def __init__(self) -> None:
        self._bare, self._clicks = (BareHand(), BareHand()), StickClicks()
        self._time_s = self._followed_s = -math.inf
        self._uppers, self._lower = 0, False
        self._released = False  # whether the right lower button has been seen up since the right hand appeared
        self._clutch = False
        self._grip = [0.0, 0.0]
        self._drag_from_m: Array | None = None

    def update(
        self, hands: tuple[Input, Input], heading_rad: float, following: bool, capture_s: float, now_s: float
    ) -> Controls:
        """Call it for every frame, also those whose poses are skipped, so that no press is lost."""
        if capture_s - self._time_s > LATE_S:
            self._released, self._drag_from_m = False, None
            self._bare[0].finger = self._bare[1].finger = None
            self._clicks.forget()
            if self._time_s > -math.inf and self._followed_s >= self._time_s:
                self._followed_s = capture_s  # it may have followed until just now
        self._time_s = capture_s
        if following:
            self._followed_s = now_s
        left, right = (self._read(side, hand, capture_s) for side, hand in enumerate(hands))

        # A hand that is out of sight keeps its clutch and its grip: the robot may be holding something.
        self._clutch = left.lower if left else self._clutch
        for side, buttons in enumerate((left, right)):
            if buttons and (isinstance(hands[side], Buttons) or not self._clutch):
                self._grip[side] = buttons.trigger

        sideways, forward = _past_dead_zone(*left.stick) if left else (0.0, 0.0)
        turn, _ = _past_dead_zone(right.stick[0], 0.0) if right else (0.0, 0.0)
        if self._clutch and right and isinstance(hands[1], np.ndarray) and right.trigger > 0.5:
            turn, forward = self._drag(hands[1][WRIST], heading_rad)
        else:
            self._drag_from_m = None

        requests: list[AnyRequest] = [*self._halt(left, right), *self._engage_or_pause(right, capture_s, now_s)]
        requests += self._clicks.update(left, right, capture_s)
        return Controls(requests, (forward, -sideways, -turn), self._clutch, (self._grip[0], self._grip[1]))

    def _read(self, side: int, hand: Input, time_s: float) -> Buttons | None:
        if isinstance(hand, np.ndarray):
            return self._bare[side].read(hand, time_s)
        self._bare[side].finger = None
        return hand

    def _halt(self, left: Buttons | None, right: Buttons | None) -> list[Request]:
        before, self._uppers = self._uppers, sum(buttons.upper for buttons in (left, right) if buttons)
        if self._uppers <= before:
            return []
        return [Request.EMERGENCY_STOP if self._uppers == 2 else Request.STOP]

    def _engage_or_pause(self, right: Buttons | None, capture_s: float, now_s: float) -> list[Request]:
        before, self._lower = self._lower, right is not None and right.lower
        if not self._lower:
            self._released = right is not None and (self._released or self._bare[1].finger is None)
        if before or not self._lower or self._uppers:
            return []
        if capture_s - self._followed_s < REACTION_S:
            return [Request.PAUSE]
        return [Request.ENGAGE] if self._released and now_s - capture_s < LATE_S else []

    def _drag(self, wrist_m: Array, heading_rad: float) -> tuple[float, float]:
        """A pinching hand as a stick, centred where the pinch began: right, forward."""
        if self._drag_from_m is None:
            self._drag_from_m = wrist_m.copy()
        x, y, _ = (wrist_m - self._drag_from_m) / FULL_DRAG_M
        forward, left = turn_xy(-heading_rad, x, y)
        return _past_dead_zone(-left, forward)


def _finger_alone_on_thumb(gap_m: list[float], reach: list[float]) -> int | None:
    closed = [finger for finger in range(4) if gap_m[finger] < APART_M or reach[finger] < STRAIGHT]
    return closed[0] if closed in ([MIDDLE], [RING], [LITTLE]) and gap_m[closed[0]] < TOUCH_M else None


def _ramp(value: float, at_zero: float, at_one: float) -> float:
    return min(max((value - at_zero) / (at_one - at_zero), 0.0), 1.0)


def _past_dead_zone(x: float, y: float) -> tuple[float, float]:
    length = math.hypot(x, y)
    gain = _ramp(length, DEAD_ZONE, 1.0) / max(length, DEAD_ZONE)
    return gain * x, gain * y
