"""Keeps each wrist sane when its controller is lost, frozen or jumps, and while the clutch rests the arms."""

from typing import Any

import numpy as np

from teleop import rotations as rot
from teleop.compiled import compiled
from teleop.human.skeleton import ELBOWS, HAND_TURNS, HEAD, HEAD_TURN, HIPS, PELVIS_TURN, WRISTS
from teleop.record import Array, Record, Vector

FROZEN_S = 0.1
RETURN_S = 0.4  # the shortest blend back
RETURN_M_S = 0.5  # a wrist that is far from where it was held takes longer
REACH_M = 1.0  # from the head, robot-sized
PLACEHOLDER_M = 0.15  # a wrist this near the device's origin is a driver's stand-in for "unknown"
_JUMP_M, _FASTEST_M_S = 0.12, 10.0

# Arms at ease, relative to the head: position, then orientation.
RESTING = np.array([[0.07, side * 0.21, -0.46, 0.653, -side * 0.653, -0.271, -side * 0.271] for side in (1, -1)])
RESTING[:, 3:] /= np.linalg.norm(RESTING[:, 3:], axis=1, keepdims=True)


class Wrists(Record):
    """Poses are relative to the head, in the body's heading, so that a held wrist travels with the operator."""

    shown = Vector(2, 7)
    start = Vector(2, 7)  # where the blend back began
    measured_m = Vector(2, 3)
    share = Vector(2)  # of the blend back that is done
    blend_s = Vector(2)
    raw = Vector(3, 7)  # the last poses of both wrists and the head, in the device's frame
    frozen_s = Vector(2)
    grip = Vector(2)

    @classmethod
    def at_start(cls) -> "Wrists":
        """Nothing follows the operator yet, so the first poses need no blend."""
        return cls(shown=RESTING, start=RESTING, measured_m=np.nan, share=1, blend_s=RETURN_S)


_WRISTS = Wrists.dtype()


@compiled
def mend_wrists(memory: Array, sample: Any, dt_s: float) -> None:
    """Rewrites a robot-sized sample's wrists and grip, and hides the elbow of a held wrist."""
    wrists, points_m, turns, seen = memory.view(_WRISTS)[0], sample.points_m, sample.turns_wxyz, sample.seen
    head_moved = _changed(wrists.raw[2], points_m[HEAD], turns[HEAD_TURN])
    on_pelvis = seen[HIPS] > 0 and seen[HIPS + 1] > 0
    body = rot.about_z(rot.heading_of(turns[PELVIS_TURN if on_pelvis else HEAD_TURN]))
    for hand in range(2):
        wrist_m, turn, shown = points_m[WRISTS + hand], turns[HAND_TURNS + hand], wrists.shown[hand]
        if _changed(wrists.raw[hand], wrist_m, turn):
            wrists.frozen_s[hand] = 0
        elif head_moved and sample.live:  # a real tracker never repeats itself exactly
            wrists.frozen_s[hand] += dt_s
        from_head_m = wrist_m - points_m[HEAD]
        believable = rot.length(wrist_m) > PLACEHOLDER_M and rot.length(from_head_m) < REACH_M
        if seen[WRISTS + hand] and believable and wrists.frozen_s[hand] < FROZEN_S and not sample.clutch:
            rot.assign(from_head_m, rot.rotate(rot.inverse(body), from_head_m[0], from_head_m[1], from_head_m[2]))
            _follow(wrists, hand, from_head_m, rot.multiply(rot.inverse(body), turn), dt_s)
            wrists.grip[hand] = min(1.0, max(0.0, sample.grip[hand]))
        else:
            wrists.share[hand] = 0
        sample.grip[hand] = wrists.grip[hand]  # a lost controller must not drop what the robot holds
        if wrists.share[hand] < 1:
            seen[ELBOWS + hand] = 0
            rot.assign(wrist_m, points_m[HEAD] + np.array(rot.rotate(body, shown[0], shown[1], shown[2])))
            rot.assign(turn, rot.multiply(body, shown[3:]))


@compiled
def _follow(wrists: Any, hand: int, position_m: Array, turn: Array, dt_s: float) -> None:
    shown, start = wrists.shown[hand], wrists.start[hand]
    if wrists.share[hand] == 0 or rot.length(position_m - wrists.measured_m[hand]) > _JUMP_M + _FASTEST_M_S * dt_s:
        rot.assign(start, shown)
        wrists.share[hand], wrists.blend_s[hand] = 0.0, max(RETURN_S, rot.length(position_m - shown[:3]) / RETURN_M_S)
    rot.assign(wrists.measured_m[hand], position_m)
    wrists.share[hand] = min(1.0, wrists.share[hand] + dt_s / wrists.blend_s[hand])
    share = rot.ease(wrists.share[hand])
    for k in range(3):
        shown[k] = start[k] + share * (position_m[k] - start[k])
    rot.assign(shown[3:], rot.mix(start[3:], turn, share))


@compiled
def _changed(last: Array, position_m: Array, turn: Array) -> bool:
    """Compare a pose with the last, and remember it."""
    changed = False
    for k in range(7):
        value = position_m[k] if k < 3 else turn[k - 3]
        changed, last[k] = changed or value != last[k], value
    return changed
