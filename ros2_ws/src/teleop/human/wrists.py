"""Keeps each wrist sane when its controller is lost, frozen or jumps, and while the clutch rests the arms."""

import numpy as np
from numba import njit

from teleop import rotations as rot
from teleop.human.skeleton import ELBOWS, HAND_TURNS, HEAD, HEAD_TURN, HIPS, PELVIS_TURN, WRISTS
from teleop.record import Array

FROZEN_S = 0.1
RETURN_S = 0.4  # the shortest blend back
RETURN_M_S = 0.5  # a wrist that is far from where it was held takes longer
REACH_M = 1.0  # from the head, robot-sized
PLACEHOLDER_M = 0.15  # a wrist this near the device's origin is a driver's stand-in for "unknown"
_JUMP_M, _FASTEST_M_S = 0.12, 10.0

# Arms at ease, relative to the head: position, then orientation.
RESTING = np.array([[0.07, side * 0.21, -0.46, 0.653, -side * 0.653, -0.271, -side * 0.271] for side in (1, -1)])
RESTING[:, 3:] /= np.linalg.norm(RESTING[:, 3:], axis=1, keepdims=True)


class Wrists:
    """Poses here are relative to the head, in the body's heading, so that a held wrist travels with the operator."""

    def __init__(self) -> None:
        self.tracked = np.zeros(2)
        self._poses = np.stack([RESTING] * 3)  # as shown, where the blend began, and as last measured
        self._blends = np.array([[0.0, RETURN_S]] * 2)  # the share done, and the length
        self._raw = np.zeros((3, 7))  # the last poses of both wrists and the head, as the device gave them
        self._frozen_s = np.zeros(2)

    def mend(self, points_m: Array, turns: Array, seen: Array, dt_s: float, *, live: bool, clutch: bool) -> None:
        """Rewrites the wrists in place, and hides the elbow of a held one."""
        _find_tracked(points_m, turns, seen, dt_s if live else 0.0, self._raw, self._frozen_s, self.tracked)
        if clutch:
            self.tracked[:] = 0
        _hold_or_follow(points_m, turns, seen, dt_s, self.tracked, self._poses, self._blends)

    def skip_blend(self) -> None:
        """For when nothing follows the operator yet, so that nothing can jump."""
        self._blends[:, 0] = 1
        self._poses[2] = np.nan


@njit(cache=True)
def _find_tracked(
    points_m: Array, turns: Array, seen: Array, dt_s: float, raw: Array, frozen_s: Array, tracked: Array
) -> None:
    head_moved = _changed(raw[2], points_m[HEAD], turns[HEAD_TURN])
    for hand in range(2):
        wrist_m = points_m[WRISTS + hand]
        if _changed(raw[hand], wrist_m, turns[HAND_TURNS + hand]):
            frozen_s[hand] = 0
        elif head_moved:  # a real tracker never repeats itself exactly
            frozen_s[hand] += dt_s
        believable = rot.length(wrist_m) > PLACEHOLDER_M and rot.length(wrist_m - points_m[HEAD]) < REACH_M
        tracked[hand] = seen[WRISTS + hand] > 0 and believable and frozen_s[hand] < FROZEN_S


@njit(cache=True)
def _hold_or_follow(
    points_m: Array, turns: Array, seen: Array, dt_s: float, tracked: Array, poses: Array, blends: Array
) -> None:
    on_pelvis = seen[HIPS] > 0 and seen[HIPS + 1] > 0
    body = rot.about_z(rot.heading_of(turns[PELVIS_TURN if on_pelvis else HEAD_TURN]))
    for hand in range(2):
        shown, start, measured, blend = poses[0, hand], poses[1, hand], poses[2, hand], blends[hand]
        wrist_m, turn = points_m[WRISTS + hand], turns[HAND_TURNS + hand]
        if tracked[hand]:
            x, y, z = wrist_m - points_m[HEAD]
            now_m = np.array(rot.rotate(rot.inverse(body), x, y, z))
            if blend[0] == 0 or rot.length(now_m - measured[:3]) > _JUMP_M + _FASTEST_M_S * dt_s:
                rot.assign(start, shown)
                blend[0], blend[1] = 0.0, max(RETURN_S, rot.length(now_m - shown[:3]) / RETURN_M_S)
            rot.assign(measured[:3], now_m)
            blend[0] = min(1.0, blend[0] + dt_s / blend[1])
            share = rot.ease(blend[0])
            rot.assign(shown[:3], start[:3] + share * (now_m - start[:3]))
            rot.assign(shown[3:], rot.mix(start[3:], rot.multiply(rot.inverse(body), turn), share))
        else:
            blend[0] = 0
        if blend[0] < 1:
            seen[ELBOWS + hand] = 0
            rot.assign(wrist_m, points_m[HEAD] + np.array(rot.rotate(body, shown[0], shown[1], shown[2])))
            rot.assign(turn, rot.multiply(body, shown[3:]))


@njit(cache=True)
def _changed(last: Array, position_m: Array, turn: Array) -> bool:
    """Compare a pose with the last, and remember it."""
    changed = False
    for k in range(7):
        value = position_m[k] if k < 3 else turn[k - 3]
        changed, last[k] = changed or value != last[k], value
    return changed
