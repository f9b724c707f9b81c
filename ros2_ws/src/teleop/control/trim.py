"""Nudges the wrist points that the policy is shown, until the robot's wrists are where the operator's are."""

import numpy as np
from numba import njit

from teleop import rotations as rot
from teleop.human.descriptor_layout import POINTS_AT, Descriptor
from teleop.human.skeleton import HEAD, WRISTS
from teleop.record import Array
from teleop.robot import g1
from teleop.robot.kinematics import Kinematics

MAKE_UP_M, MAKE_UP_LAG_S = 0.12, 1.0
BIAS_M, BIAS_LAG_S = 0.08, 0.25  # the limit also bounds how much harder a blocked hand pushes
LEAK_S = 4.0  # lets go of a bias that is doing nothing
ARM_REACH_M = 0.31  # from shoulder to wrist, a little short of straight
_SHOULDERS_M = ((0.004, 0.14, 0.243), (0.004, -0.14, 0.243))  # on the torso, as the head is
_LINKS, _ON_LINKS_M = zip(*(g1.LANDMARKS_M[name] for name in ("head", "left_wrist", "right_wrist")), strict=True)


class Trim:
    """The arms make up the small moves that the feet ignore, and the joint angles reveal the policy's slow bias."""

    def __init__(self) -> None:
        self.parts_m = np.zeros((3, 3))  # in the anchor frame: the left wrist's bias, the right's, the make-up of both

    def update(
        self, cue: Descriptor, offset_m: tuple[float, float], robot: Kinematics, pelvis_wxyz: Array, dt_s: float
    ) -> None:
        """`offset_m` is the operator's travel that the robot has not made, in the robot's world."""
        links = tuple(map(robot.link_to_pelvis, _LINKS))
        _update(self.parts_m, cue.values, cue.anchor, offset_m, links, pelvis_wxyz, dt_s)

    def release(self, dt_s: float) -> None:
        self.parts_m *= 1 - dt_s / MAKE_UP_LAG_S


@njit(cache=True)
def _update(
    parts_m: Array,
    values: Array,
    anchor: Array,
    offset_m: tuple[float, float],
    links: tuple[Array, ...],
    pelvis: Array,
    dt_s: float,
) -> None:
    make_up_m, wanted_m = parts_m[2], rot.at_most(MAKE_UP_M, *rot.turn_xy(-anchor[2], *offset_m))
    for k in range(2):
        make_up_m[k] += dt_s / MAKE_UP_LAG_S * (wanted_m[k] - make_up_m[k])

    to_anchor = rot.multiply(rot.about_z(-anchor[2]), pelvis)
    head_m = rot.rotate(to_anchor, *rot.transform(links[0], _ON_LINKS_M[0]))
    goal_m, arm_m = np.empty(3), np.empty(3)  # from the shoulder
    for hand in range(2):
        bias_m, wrist_m = parts_m[hand], rot.rotate(to_anchor, *rot.transform(links[1 + hand], _ON_LINKS_M[1 + hand]))
        shoulder_m = rot.rotate(to_anchor, *rot.transform(links[0], _SHOULDERS_M[hand]))
        for k in range(3):
            from_head_m = values[POINTS_AT + 3 * (WRISTS + hand) + k] - values[POINTS_AT + 3 * HEAD + k]
            goal_m[k] = head_m[k] + from_head_m + make_up_m[k] - shoulder_m[k]
            arm_m[k] = wrist_m[k] - shoulder_m[k]
        # Asking a straight arm for more would only make the robot crouch or lean.
        _limit(goal_m, max(ARM_REACH_M, rot.length(arm_m)))
        for k in range(3):
            bias_m[k] += dt_s * ((goal_m[k] - arm_m[k]) / BIAS_LAG_S - bias_m[k] / LEAK_S)
        _limit(bias_m, BIAS_M)


@njit(cache=True)
def _limit(vector_m: Array, longest_m: float) -> None:
    scale = longest_m / max(longest_m, rot.length(vector_m))
    for k in range(3):
        vector_m[k] *= scale
