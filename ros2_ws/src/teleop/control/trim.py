"""Nudges the wrist points that the policy is shown, until the robot's wrists are where the operator's are.

The arms make up the small moves that the feet ignore, and the joint angles reveal the policy's slow bias. A trim is
ROWS rows in the anchor frame: each wrist's bias, the make-up of both, and by how much each wrist last fell short.
"""

from typing import Any

import numpy as np

from teleop import rotations as rot
from teleop.compiled import compiled
from teleop.human.descriptor_layout import POINTS_AT
from teleop.human.skeleton import HEAD, WRISTS
from teleop.record import Array
from teleop.robot.kinematics import landmark

ROWS, _SHORT = 5, 3
MAKE_UP_M, MAKE_UP_LAG_S = 0.12, 1.0
BIAS_M, BIAS_LAG_S = 0.08, 0.25  # the limit also bounds how much harder a blocked hand pushes
LEAK_S = 4.0  # lets go of a bias that is doing nothing
ARM_REACH_M = 0.31  # from shoulder to wrist, a little short of straight

_TORSO, _HEAD_M = landmark("head")
_SHOULDERS_M = ((0.004, 0.14, 0.243), (0.004, -0.14, 0.243))  # also on the torso
_WRISTS = landmark("left_wrist"), landmark("right_wrist")


@compiled
def update_trim(trim_m: Array, cue: Any, travel: Any, links: Array, pelvis: Array, waiting: bool, dt_s: float) -> None:
    """A `waiting` robot keeps its wrists where they were, not where they should have been: it may hold something."""
    offset_m, calm = travel.offset_m, travel.calm
    make_up_m, wanted_m = trim_m[2], rot.at_most(MAKE_UP_M, *rot.turn_xy(-cue.anchor[2], offset_m[0], offset_m[1]))
    for k in range(2):
        make_up_m[k] += dt_s / MAKE_UP_LAG_S * (calm * wanted_m[k] - make_up_m[k])

    if cue.mask[-1]:  # shown a whole body, the policy has no bias worth removing
        calm = 0.0
    to_anchor = rot.multiply(rot.about_z(-cue.anchor[2]), pelvis)
    head_m = rot.rotate(to_anchor, *rot.transform(links[_TORSO], _HEAD_M))
    goal_m, arm_m = np.empty(3), np.empty(3)  # from the shoulder
    for hand in range(2):
        link, on_link_m = _WRISTS[hand]
        wrist_m = rot.rotate(to_anchor, *rot.transform(links[link], on_link_m))
        shoulder_m = rot.rotate(to_anchor, *rot.transform(links[_TORSO], _SHOULDERS_M[hand]))
        for k in range(3):
            from_head_m = cue.values[POINTS_AT + 3 * (WRISTS + hand) + k] - cue.values[POINTS_AT + 3 * HEAD + k]
            goal_m[k] = head_m[k] + from_head_m + make_up_m[k] - shoulder_m[k]
            arm_m[k] = wrist_m[k] - shoulder_m[k]
        # Asking a straight arm for more would only make the robot crouch or lean.
        _limit(goal_m, max(ARM_REACH_M, rot.length(arm_m)))
        for k in range(3):
            short_m = goal_m[k] - arm_m[k]
            if waiting:
                short_m -= trim_m[_SHORT + hand, k]
            else:
                trim_m[_SHORT + hand, k] = travel.calm * cue.mask[-1] * short_m
            pull_m = calm * short_m - (1 - calm) ** 2 * trim_m[hand, k]
            trim_m[hand, k] += dt_s * (pull_m / BIAS_LAG_S - trim_m[hand, k] / LEAK_S)
        _limit(trim_m[hand], BIAS_M)


@compiled
def release_trim(trim_m: Array, dt_s: float) -> None:
    trim_m *= 1 - dt_s / MAKE_UP_LAG_S


@compiled
def _limit(vector_m: Array, longest_m: float) -> None:
    scale = longest_m / max(longest_m, rot.length(vector_m))
    for k in range(3):
        vector_m[k] *= scale
