"""What the policy is shown at each tick: the operator, a stance, or a smooth way from one to the other."""

import math

import numpy as np

from teleop import rotations as rot
from teleop.compiled import compiled
from teleop.control import cues
from teleop.human.descriptor_layout import DESCRIPTOR, Descriptor
from teleop.record import Array

RIG_CHANGE_S = 0.5
CATCH_UP_M, CATCH_UP_RAD = 0.3, 0.4  # of what the operator did unseen; more would be a lunge


class Guide:
    """Anchors here are in the robot's world, and their heading is unwrapped, so that a blend never spins round."""

    def __init__(self, heading_rad: float, recovered: Array) -> None:
        """`recovered` is the network's own output buffer, which fills in a body that was not seen."""
        self.shown = self._start = self._goal = cues.neutral(np.array([0, 0, heading_rad]))
        self._recovered = recovered
        self._began_s, self._length_s = -math.inf, 1.0
        self._alignment = np.zeros(3)  # of the operator's world in the robot's: x, y, yaw

    def follow(self, operator: Descriptor, now_s: float) -> None:
        """A blend under way carries on toward this newer pose."""
        goal = operator.copy()
        if _place(goal.data, self._alignment, self._goal.data):
            self.join(operator, now_s, max(RIG_CHANGE_S, self._began_s + self._length_s - now_s))
        else:
            self._goal = goal

    def join(self, operator: Descriptor, now_s: float, blend_s: float, *, catch_up: bool = True) -> None:
        """Blend to the operator. Without `catch_up` they are taken to stand where the robot does, facing its way."""
        goal, start = operator.copy(), self._as_start_for(operator)
        _place(goal.data, self._alignment, start.data)
        most_m, most_rad = (CATCH_UP_M, CATCH_UP_RAD) if catch_up else (1e-9, 0.0)
        ahead_m = rot.at_most(most_m, *(goal.anchor[:2] - start.anchor[:2]))
        turned_rad = min(most_rad, max(-most_rad, rot.wrap(goal.body_heading_rad - start.body_heading_rad)))
        goal.anchor = *(start.anchor[:2] + ahead_m), start.body_heading_rad + turned_rad + goal.neck_rad
        yaw_rad = goal.anchor[2] - operator.anchor[2]
        self._alignment[:] = *(goal.anchor[:2] - rot.turn_xy(yaw_rad, *operator.anchor[:2])), yaw_rad
        self._start, self._goal, self._began_s, self._length_s = start, goal, now_s, blend_s

    def go_to(self, goal: Descriptor, now_s: float, blend_s: float) -> None:
        """`goal` is in the robot's world already."""
        if blend_s:
            self._start, self._began_s, self._length_s = self._as_start_for(goal), now_s, blend_s
        self._goal = goal

    def neutral_here(self) -> Descriptor:
        """Facing the way that the body does, wherever the head looks."""
        body_rad = cues.on_pelvis(self.shown, self._recovered).anchor[2]
        return cues.neutral(np.array([*cues.on_head(self.shown).anchor[:2], body_rad]))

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
def _place(goal_data: Array, alignment: Array, last_data: Array) -> bool:
    """Moves a goal into the robot's world. True if its kind of anchor is not the last one's."""
    goal, last = goal_data.view(DESCRIPTOR)[0], last_data.view(DESCRIPTOR)[0]
    x, y = rot.turn_xy(alignment[2], goal.anchor[0], goal.anchor[1])
    heading_rad = last.anchor[2] + rot.wrap(goal.anchor[2] + alignment[2] - last.anchor[2])
    rot.assign(goal.anchor, (x + alignment[0], y + alignment[1], heading_rad))
    return goal.mask[-1] != last.mask[-1]
