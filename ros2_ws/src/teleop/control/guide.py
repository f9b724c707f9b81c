"""What the policy is shown at each tick: the operator, a stance, or a smooth way from one to the other."""

import math

import numpy as np

from teleop import rotations as rot
from teleop.compiled import compiled
from teleop.control import cues
from teleop.human.descriptor_layout import DESCRIPTOR, Descriptor
from teleop.record import Array

RIG_CHANGE_S = 0.5


class Guide:
    """Anchors here are in the robot's world, and their heading is unwrapped, so that a blend never spins round."""

    def __init__(self, heading_rad: float, recovered: Array) -> None:
        """`recovered` is the network's own output buffer, which fills in a body that was not seen."""
        self.shown = self._start = self._goal = cues.neutral(np.array([0, 0, heading_rad]))
        self._recovered = recovered
        self._began_s, self._length_s = -math.inf, 1.0
        self._alignment = (0.0, 0.0, 0.0)  # of the operator's world in the robot's: x, y, yaw

    def align(self, operator: Descriptor) -> None:
        """Take the operator to be standing where the robot is, and facing its way."""
        here = self._as_start_for(operator).anchor
        yaw_rad = here[2] - operator.anchor[2]
        x, y = rot.turn_xy(yaw_rad, operator.anchor[0], operator.anchor[1])
        self._alignment = (here[0] - x, here[1] - y, yaw_rad)
        self._goal = self.shown

    def follow(self, operator: Descriptor, now_s: float, blend_s: float = 0.0) -> None:
        goal = operator.copy()
        if _align(goal.data, self._alignment, self._goal.data, self.shown.data):
            blend_s = max(blend_s, RIG_CHANGE_S, self._began_s + self._length_s - now_s)
        self.go_to(goal, now_s, blend_s)

    def go_to(self, goal: Descriptor, now_s: float, blend_s: float) -> None:
        """With no `blend_s`, a blend under way carries on toward the new goal."""
        if blend_s:
            self._start, self._began_s, self._length_s = self._as_start_for(goal), now_s, blend_s
        self._goal = goal

    def freeze(self) -> None:
        self.shown = self._goal = cues.at_rest(self.shown)
        self._began_s = -math.inf

    def advance(self, now_s: float) -> Descriptor:
        share = (now_s - self._began_s) / self._length_s
        self.shown = self._goal if share >= 1 else cues.blend(self._start, self._goal, rot.ease(share))
        return self.shown

    def _as_start_for(self, goal: Descriptor) -> Descriptor:
        return cues.on_pelvis(self.shown, self._recovered) if goal.on_pelvis else cues.on_head(self.shown)


@compiled
def _align(goal_data: Array, alignment: tuple[float, float, float], last_data: Array, shown_data: Array) -> bool:
    """Moves a goal into the robot's world. True if its kind of anchor is not the one shown."""
    goal, last_rad = goal_data.view(DESCRIPTOR)[0], last_data.view(DESCRIPTOR)[0].anchor[2]
    anchor, (shift_x, shift_y, yaw_rad) = goal.anchor, alignment
    x, y = rot.turn_xy(yaw_rad, anchor[0], anchor[1])
    rot.assign(anchor, (x + shift_x, y + shift_y, last_rad + rot.wrap(anchor[2] + yaw_rad - last_rad)))
    return goal.mask[-1] != shown_data.view(DESCRIPTOR)[0].mask[-1]
