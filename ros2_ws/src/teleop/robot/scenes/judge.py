"""Whether an object has been brought to its goal: carried there, put down and let go."""

import math

import mujoco
import numpy as np

from teleop.record import Array
from teleop.robot.hands import SIDES
from teleop.robot.scenes.scene import PREFIX, Goal

CARRY_S = 0.3  # a shorter touch in the air is a knock
REST_S, REST_M_S, REST_RAD_S = 0.5, 0.02, 0.2
SLIDE_M = 0.1  # the most that it may move sideways after it has left the hands
CARRIED_SHARE = 0.5  # of the way from its start
_OTHER, _OWN, _LEFT, _RIGHT, _BODY = range(5)


class Judge:
    """Call `update` regularly, after physics."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, goal: Goal) -> None:
        self._model, self._data, self._goal = model, data, goal
        self._body = body = model.body(PREFIX + goal.body).id
        self._sites = [model.site(PREFIX + site).id for site in goal.sites]
        self._parts = _parts(model, body)
        self._velocity = data.joint(model.body_jntadr[body]).qvel
        self.restart()

    def restart(self) -> None:
        self.carrying = self.done = self._in_hand = False
        self._start_m = self._last_m = self._data.xipos[self._body].copy()
        self._carried_m = np.zeros(2)  # its travel while it was carried
        self._released_m: Array | None = None  # where it left the hands, unless it has since fallen or slid
        self._unheld_s = self._restless_s = self._data.time

    def update(self) -> None:
        now_s, centre_m, touching = self._data.time, self._data.xipos[self._body].copy(), self._touching()
        hands = len(touching & {_LEFT, _RIGHT})
        if _OTHER in touching or hands < (1 if self.carrying else self._goal.hands):
            self._unheld_s = now_s
        self.carrying = now_s - self._unheld_s >= CARRY_S
        if self.carrying:
            self._carried_m += (centre_m - self._last_m)[:2]
        self._in_hand = self.carrying or (self._in_hand and hands >= self._goal.hands)  # also as it is set down
        if self._in_hand:
            self._released_m = centre_m
        elif self._released_m is not None and self._has_strayed(centre_m - self._released_m):
            self._released_m = None
        self._last_m = centre_m
        moving = math.hypot(*self._velocity[:3]) > REST_M_S or math.hypot(*self._velocity[3:]) > REST_RAD_S
        if moving or touching != {_OTHER}:
            self._restless_s = now_s
        self.done = now_s - self._restless_s >= REST_S and self._was_carried() and self._in_goal(centre_m)

    def _touching(self) -> set[int]:
        pairs = self._parts[self._data.contact.geom[self._data.contact.exclude == 0]]
        return set(pairs[(pairs == _OWN).any(1)].ravel().tolist()) - {_OWN}

    def _has_strayed(self, moved_m: Array) -> bool:
        return -moved_m[2] > self._goal.drop_m or math.hypot(*moved_m[:2]) > SLIDE_M

    def _was_carried(self) -> bool:
        way_m = (self._last_m - self._start_m)[:2]
        return self._released_m is not None and self._carried_m @ way_m >= CARRIED_SHARE * (way_m @ way_m)

    def _in_goal(self, centre_m: Array) -> bool:
        return any(mujoco.mj_insideSite(self._model, self._data, site, centre_m) for site in self._sites)


def _parts(model: mujoco.MjModel, body: int) -> Array:
    """What each geom belongs to."""
    parts = np.full(model.nbody, _OTHER)
    parts[body], parts[model.body("pelvis").id] = _OWN, _BODY
    for side, hand in zip(SIDES, (_LEFT, _RIGHT), strict=True):
        parts[model.body(f"{side}_elbow_link").id] = hand  # the forearm helps to hold a box
    for child, parent in enumerate(model.body_parentid):  # parents come first
        parts[child] = parts[child] or parts[parent]
    return parts[model.geom_bodyid]
