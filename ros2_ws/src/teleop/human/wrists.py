"""Keeps each wrist sane when its controller is lost or jumps, and while the clutch rests the arms."""

from typing import Any

import numpy as np

from teleop import rotations as rot
from teleop.compiled import compiled
from teleop.human.skeleton import ELBOWS, HAND_TURNS, HEAD, WRISTS
from teleop.record import Array, Record, Vector

RETURN_S = 0.4  # the shortest blend back
RETURN_M_S = 0.5  # a wrist that is far from where it was held takes longer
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
    grip = Vector(2)

    @classmethod
    def at_start(cls) -> "Wrists":
        return cls(shown=RESTING, start=RESTING, measured_m=np.nan, share=1, blend_s=RETURN_S)


_WRISTS = Wrists.dtype()


@compiled
def mend_wrists(memory: Array, sample: Any, body_rad: float, dt_s: float, following: bool) -> bool:
    """Rewrites a robot-sized sample's wrists and grip, and hides the elbow of a held wrist. True if any is held."""
    wrists, points_m, seen, body = memory.view(_WRISTS)[0], sample.points_m, sample.seen, rot.about_z(body_rad)
    for hand in range(2):
        wrist_m, turn, shown = points_m[WRISTS + hand], sample.turns_wxyz[HAND_TURNS + hand], wrists.shown[hand]
        if seen[WRISTS + hand] and not sample.clutch:
            from_head_m = wrist_m - points_m[HEAD]
            rot.assign(from_head_m, rot.rotate(rot.inverse(body), from_head_m[0], from_head_m[1], from_head_m[2]))
            # With no robot following there is nothing to jolt, so the blend is over at once.
            _follow(wrists, hand, from_head_m, rot.multiply(rot.inverse(body), turn), dt_s if following else np.inf)
            wrists.grip[hand] = min(1.0, max(0.0, sample.grip[hand]))
        else:
            wrists.share[hand] = 0
        sample.grip[hand] = wrists.grip[hand]  # a lost controller must not drop what the robot holds
        if wrists.share[hand] < 1:
            seen[ELBOWS + hand] = 0
            rot.assign(wrist_m, points_m[HEAD] + np.array(rot.rotate(body, shown[0], shown[1], shown[2])))
            rot.assign(turn, rot.multiply(body, shown[3:]))
    return wrists.share.min() < 1


@compiled
def _follow(wrists: Any, hand: int, position_m: Array, turn: Array, dt_s: float) -> None:
    shown, start = wrists.shown[hand], wrists.start[hand]
    if wrists.share[hand] == 0 or rot.distance(position_m, wrists.measured_m[hand]) > _JUMP_M + _FASTEST_M_S * dt_s:
        rot.assign(start, shown)
        wrists.share[hand], wrists.blend_s[hand] = 0.0, max(RETURN_S, rot.distance(position_m, shown) / RETURN_M_S)
    rot.assign(wrists.measured_m[hand], position_m)
    wrists.share[hand] = min(1.0, wrists.share[hand] + dt_s / wrists.blend_s[hand])
    share = rot.ease(wrists.share[hand])
    for k in range(3):
        shown[k] = start[k] + share * (position_m[k] - start[k])
    rot.assign(shown[3:], rot.mix(start[3:], turn, share))
