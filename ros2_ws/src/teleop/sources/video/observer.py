"""From sightings of the operator, and the lack of them, to postures that never jump."""

import math
from collections import deque

import numpy as np

from teleop.human import skeleton
from teleop.human.formats.geometry import X, Y, Z, across, length, unit
from teleop.record import Array
from teleop.sources.video.landmarks import ANKLES, COUNT, EARS, ELBOWS, HIPS, KNEES, SHOULDERS, WRISTS, Sighting
from teleop.sources.video.lifting import FOCAL_DIAGONALS, Lifter, ramp, share
from teleop.sources.video.place import Place
from teleop.sources.video.posture import ANKLE_M, LEG_M, Posture

GAP_S = 0.3  # after a longer one the operator is met afresh
FADING_S = 0.2  # the last sightings before a gap are often half of somebody else, or of nothing
TYPICAL_LEG_M, LEG_RANGE_M = 0.75, (0.68, 0.84)  # hip to ankle, standing; MediaPipe makes everybody one size
_HIDDEN, _SHOWN, _VISIBILITY_S = 0.25, 0.5, 0.1
_JUMP_RAD, _FASTEST_RAD_S, _PLANTED_S = 0.8, 6.0, 0.5
_STEADY_CAMERA_RAD_S, _CAMERA_S = 0.02, 0.4  # a steady hand counts as a tripod
_LIFTED_M = 0.06  # past the doubt, for a lift to count in full
_STRAIGHT_M = 0.02  # a smaller crouch is taken for an error
_RETURN_S, _RETURN_LASTS_S = 0.3, 1.0  # the time constant with which a part comes back, and how soon that wanes
_OFF_BALANCE_M, _RECOVERY_S = 0.12, 0.7
_AT_EASE = Posture.at_ease()


class Observer:
    """Unseen arms and height are held, and unseen feet are put down."""

    def __init__(self, leg_m: float = TYPICAL_LEG_M) -> None:
        self.leg_m, self.posture = leg_m, Posture.at_ease()
        self.measured_leg_m = math.nan  # in the last sighting, if the legs showed
        self.camera_rad_s = 0.0
        self.lifter, self._place = Lifter(), Place()
        self._last: Sighting | None = None
        self._time_s = self._seen_s = self._legs_agreed_s = self._toppling_s = -math.inf
        self._facing_rad = self._heading_rad = 0.0  # as MediaPipe last had it, and as believed
        self._places, self._trust = deque[tuple[float, Array]](), 1.0
        self._visibility, self._shown = np.zeros(COUNT), np.zeros(COUNT, bool)
        self._lost_s = dict.fromkeys(("trunk", "legs", "left", "right"), -math.inf)

    def update(self, time_s: float, found: Sighting | None, moved: float) -> bool:
        """False if the operator was not seen, or not believed. `moved` is the background's, in diagonals."""
        dt_s, self._time_s = time_s - self._time_s, time_s
        camera_rad_s = moved / dt_s / FOCAL_DIAGONALS - _STEADY_CAMERA_RAD_S
        self.camera_rad_s = max(camera_rad_s, self.camera_rad_s * (1 - share(dt_s, _CAMERA_S)) - 0.01 * min(dt_s, 1), 0)
        since_s = time_s - self._seen_s
        if since_s > GAP_S and self._last is not None:
            self._lost_s = dict.fromkeys(self._lost_s, time_s)
        if found is None or not found.inside[EARS + SHOULDERS].any() or self._flipped(found, since_s):
            self._miss(since_s, dt_s)
            return False
        self._see(self._unswapped(found), since_s if since_s <= GAP_S else math.inf, min(dt_s, GAP_S))
        self._seen_s = time_s
        self._places.append((time_s, self._place.pose.copy()))
        while self._places[0][0] < time_s - FADING_S:
            self._places.popleft()
        return True

    def _miss(self, since_s: float, dt_s: float) -> None:
        if self._places and since_s > FADING_S / 2:
            self.posture.place = self._places[0][1]
        if since_s > GAP_S:
            self._place.pose = self.posture.place.copy()
            self._rest_legs(dt_s)

    def _flipped(self, found: Sighting, since_s: float) -> bool:
        """MediaPipe can take front for back. If it stays so, `Place.resume` keeps the robot from spinning."""
        x, _, z = (found.body_m[HIPS] + found.body_m[SHOULDERS]).T @ (1, -1)
        turn_rad = abs(math.remainder(math.atan2(z, x) - self._facing_rad, math.tau))
        if since_s <= GAP_S and turn_rad > _JUMP_RAD + _FASTEST_RAD_S * min(since_s, 0.1):
            return True
        self._facing_rad = math.atan2(z, x)
        return False

    def _unswapped(self, found: Sighting) -> Sighting:
        mended = found if self._time_s - self._legs_agreed_s > GAP_S else found.with_legs_like(self._last or found)
        if mended is found:
            self._legs_agreed_s = self._time_s
        self._last = mended
        return mended

    def _see(self, found: Sighting, since_s: float, dt_s: float) -> None:
        self._trust = found.trust
        self._visibility += share(since_s, _VISIBILITY_S) * (found.visibility * found.inside - self._visibility)
        shown = self._shown = found.evident & (self._visibility > np.where(self._shown, _HIDDEN, _SHOWN))
        legs = bool(found.inside[HIPS + ANKLES].all() and shown[ANKLES].any())
        points_m, hips_m = self.lifter.lift(found, since_s, legs, self.camera_rad_s)
        leftward = self._face(points_m, since_s)
        seen_at = np.array([*hips_m[:2], self._heading_rad])
        stride_m = points_m[ANKLES[0]] - points_m[ANKLES[1]]
        if since_s > GAP_S:
            self._place.resume(seen_at, stride_m)
        else:
            self._place.move(seen_at, stride_m if legs else None, since_s, self.camera_rad_s)
        self.posture.place = self._place.pose
        points_m = points_m @ np.array([np.cross(leftward, Z), leftward, Z]).T
        self._take_upper_body(points_m, dt_s)
        self.measured_leg_m = length(points_m[ANKLES] - points_m[HIPS]).max() if legs else math.nan
        if legs:
            self._take_legs(points_m * (LEG_M / self.leg_m), dt_s)
        else:
            self._rest_legs(dt_s)
        self._mask(legs)

    def _mask(self, legs: bool) -> None:
        """In a lunge or a leap one camera misplaces the feet, and the policy does better to choose its own steps."""
        if self.posture.off_balance_m() > _OFF_BALANCE_M:
            self._toppling_s = self._time_s
        legs = legs and self._time_s - self._toppling_s > _RECOVERY_S
        seen, shown = self.posture.seen, self._shown
        seen[skeleton.HEAD], seen[skeleton.HEAD + 1 : skeleton.KNEES] = 1, shown[HIPS].all()
        seen[skeleton.KNEES :] = *(shown[KNEES + ANKLES] & legs), *(shown[ELBOWS] & shown[WRISTS]), *shown[WRISTS]

    def _face(self, points_m: Array, since_s: float) -> Array:
        """The hips' left. On planted feet they turn little, so a quick change there is taken for noise."""
        x, y, _ = (3 * points_m[HIPS] + points_m[SHOULDERS]).T @ (1, -1)
        gain = share(since_s, 1e-9 + _PLANTED_S * (1 - self.lifter.stepping))
        self._heading_rad += gain * math.remainder(math.atan2(-x, y) - self._heading_rad, math.tau)
        return np.array([-math.sin(self._heading_rad), math.cos(self._heading_rad), 0])

    def _take_upper_body(self, points_m: Array, dt_s: float) -> None:
        posture, gain = self.posture, self._gain("trunk", dt_s)
        posture.trunk += gain * (unit(points_m[SHOULDERS].sum(0) - points_m[HIPS].sum(0)) - posture.trunk)
        posture.shoulders += gain * (unit(points_m[SHOULDERS].T @ (1, -1)) - posture.shoulders)
        for side, name in enumerate(("left", "right")):
            if self._shown[WRISTS[side]]:
                bones = unit(np.diff(points_m[[SHOULDERS[side], ELBOWS[side], WRISTS[side]]], axis=0))
                posture.arms[side] += self._gain(name, dt_s) * (bones - posture.arms[side])
            else:
                self._lost_s[name] = self._time_s

    def _take_legs(self, points_m: Array, dt_s: float) -> None:
        """The lower foot is on the floor, so a jump is a rise on the spot."""
        ankles_m, floor_m = points_m[ANKLES], points_m[ANKLES, 2].min()
        lifts_m = ankles_m[:, 2] - floor_m
        ankles_m[:, 2] = ANKLE_M + lifts_m * np.clip((lifts_m - self.lifter.lift_doubt_m) / _LIFTED_M, 0, 1)
        spread_m = length((points_m[ANKLES] - points_m[HIPS])[ankles_m[:, 2] == ANKLE_M, :2]).min()
        tallest_m = math.sqrt(max(LEG_M**2 - spread_m**2, 0.1))
        crouch_m = tallest_m + floor_m
        hips_m = ANKLE_M + tallest_m - crouch_m * ramp(crouch_m, _STRAIGHT_M, 3 * _STRAIGHT_M)
        bends_m = across(points_m[KNEES] - points_m[HIPS], unit(points_m[ANKLES] - points_m[HIPS]))
        posture, gain = self.posture, self._gain("legs", dt_s)
        posture.hips_m += gain * (hips_m - posture.hips_m)
        posture.ankles_m += gain * (ankles_m - posture.ankles_m)
        posture.knees += gain * (unit(0.15 * X + bends_m * (Y + Z)) - posture.knees)

    def _rest_legs(self, dt_s: float) -> None:
        self._lost_s["legs"] = self._time_s
        self.posture.ankles_m += share(dt_s, _RETURN_S) * (_AT_EASE.ankles_m - self.posture.ankles_m)

    def _gain(self, part: str, dt_s: float) -> float:
        """1, except for a part that has just come back into view, or may be somebody else's."""
        doubt = max(ramp(self._time_s - self._lost_s[part], _RETURN_LASTS_S, 0), 1 - self._trust)
        return share(dt_s, 1e-9 + _RETURN_S * doubt)
