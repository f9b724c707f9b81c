"""Decides whether the robot follows the operator: engaging, stalls, pause and stop."""

import math

import numpy as np

from teleop.compiled import compiled
from teleop.control import cues
from teleop.control.guide import Guide
from teleop.control.modes import Mode, Reason, Request
from teleop.human.descriptor_layout import DESCRIPTOR, Descriptor
from teleop.record import Array

ENGAGE_S = 2.0
LATE_S = 0.075  # longer than any gap of a 20 Hz source
STANCE_AFTER_S = 0.2
LOST_AFTER_S = 0.5 + LATE_S  # a stall of half a second, after the last sample's own period
FALTERING_S = 1.5  # stalls so close together that no blend back ends are a lost link
STANCE_S, RESUME_S, STOP_S = 0.5, 0.5, 2.5  # lengths of blends
SLOWEST_LIVE_FACTOR = 0.8
_GRIP_CATCH = 0.1


class Supervisor:
    """Runs on the robot's clock, beside the policy, so a dead source or descriptor node is only another stall."""

    def __init__(self, heading_rad: float, recovered: Array) -> None:
        self.mode, self.reason = Mode.STANDING, Reason.NONE
        self.operator: Descriptor | None = None  # the newest, usable or not
        self.waiting = True  # in a stance, where the robot has nowhere to go
        self.grip = np.zeros(2)
        self._grip_held = np.zeros(2, bool)
        self.guide = Guide(heading_rad, recovered)
        self._heard_s = self._usable_s = self._engaged_s = self._resumed_s = self._faltered_s = -math.inf
        self._must_stop = self._too_slow = False

    def update(self, now_s: float, fresh: Descriptor | None, *, must_stop: bool, realtime_factor: float) -> None:
        """Call once a tick, with the descriptor that has arrived since the last, if any."""
        usable = None
        if fresh is not None:
            self.operator, self._heard_s = fresh, now_s
            if not fresh.problem:
                usable, self._usable_s = fresh, now_s
        elif now_s - self._heard_s > LOST_AFTER_S:
            self.operator = None
        too_slow = realtime_factor < SLOWEST_LIVE_FACTOR and self.operator is not None and self.operator.live
        self._must_stop, self._too_slow = must_stop, bool(too_slow)
        if must_stop:
            self._stop(now_s, Reason.BRIDGE)
        elif not self.mode.follows:
            return
        elif too_slow:
            self._pause(now_s, Reason.TOO_SLOW)
        elif usable is not None:
            self._follow(usable, now_s)
        else:
            self._ride_out(now_s)

    def request(self, request: Request, now_s: float) -> None:
        if request is Request.ENGAGE and not self.mode.follows:
            self._engage(now_s)
        elif request is Request.PAUSE and self.mode.follows:
            self._pause(now_s, Reason.ASKED)
        elif request is Request.PAUSE:  # so that a clip, which resumes by itself, no longer does
            self.reason = Reason.ASKED
        elif request in (Request.STOP, Request.EMERGENCY_STOP):
            self._stop(now_s, Reason.ASKED)

    def start_engaged(self, operator: Descriptor, now_s: float) -> None:
        """Only for `Policy.start_engaged`."""
        self.mode, self.waiting, self._usable_s = Mode.ENGAGED, False, now_s
        self.guide.go_to(operator, now_s, 0.0)
        self.guide.advance(now_s)

    def _engage(self, now_s: float) -> None:
        """A refused request is forgotten: the robot must not start later, when nobody expects it."""
        operator = self.operator
        if self._must_stop or self._too_slow:
            self.reason = Reason.BRIDGE if self._must_stop else Reason.TOO_SLOW
        elif operator is None or now_s - self._heard_s > LATE_S:
            self.reason = Reason.NO_OPERATOR
        elif operator.problem:
            self.reason = Reason.UNUSABLE
        elif not operator.feet_down:
            self.reason = Reason.FOOT_UP
        elif operator.wrist_held:
            self.reason = Reason.WRIST_HELD
        else:
            self.mode, self.reason, self.waiting = Mode.ENGAGING, Reason.NONE, False
            self._grip_held[:] = True
            self._engaged_s = now_s + ENGAGE_S
            self._resumed_s = -math.inf
            self.guide.join(operator, now_s, ENGAGE_S, catch_up=False)

    def _follow(self, operator: Descriptor, now_s: float) -> None:
        if self.mode is not Mode.STALLED:
            self.guide.follow(operator, now_s)
        elif now_s - self._faltered_s > FALTERING_S:
            self._pause(now_s, Reason.NO_OPERATOR)
            return
        else:
            self._resumed_s = now_s
            self.guide.join(operator, now_s, max(RESUME_S, self._engaged_s - now_s))
        self.mode, self.waiting = Mode.ENGAGING if now_s < self._engaged_s else Mode.ENGAGED, False
        _follow_grip(self.grip, self._grip_held, operator.data)

    def _ride_out(self, now_s: float) -> None:
        silence_s = now_s - self._usable_s
        if silence_s > LOST_AFTER_S:
            self._pause(now_s, Reason.UNUSABLE if self._heard_s > self._usable_s else Reason.NO_OPERATOR)
        elif silence_s > LATE_S and self.mode is not Mode.STALLED:
            self.mode = Mode.STALLED
            self.guide.freeze()
            if self._usable_s - self._resumed_s > RESUME_S:
                self._faltered_s = now_s
        elif silence_s > STANCE_AFTER_S:
            self._take_stance(now_s)

    def _take_stance(self, now_s: float) -> None:
        if not self.waiting:
            self.waiting = True
            self.guide.go_to(cues.stance(self.guide.shown), now_s, STANCE_S)

    def _pause(self, now_s: float, reason: Reason) -> None:
        self.mode, self.reason = Mode.PAUSED, reason
        self._take_stance(now_s)

    def _stop(self, now_s: float, reason: Reason) -> None:
        self.reason = reason
        if self.mode is not Mode.STOPPED:
            self.mode, self.waiting = Mode.STOPPED, True
            self.guide.go_to(self.guide.neutral_here(), now_s, STOP_S)


@compiled
def _follow_grip(grip: Array, held: Array, operator_data: Array) -> None:
    """After a pause a hand stays closed until the operator's has closed as far."""
    wanted = operator_data.view(DESCRIPTOR)[0].grip
    for hand in range(2):
        if not held[hand] or wanted[hand] >= grip[hand] - _GRIP_CATCH:
            held[hand], grip[hand] = False, wanted[hand]
