"""Plays chunks of actions as an operator, on the robot's clock."""

from collections import deque

import numpy as np

from teleop.human.action import FPS, interpolate, pose_after, sample_of, standing_as
from teleop.human.sample import Sample
from teleop.record import Array
from teleop.sources.action_limits import not_far_ahead, require_no_leap, require_sane, toward

MOST_ACTIONS = 2 * FPS  # of a chunk are played: the robot must not run on for long without a new look
_ENDS = np.array([0.0, 1.0])


class ActionPlayer:
    """Frames are counted from 0, by the actions played. Each is played once, however chunks overlap."""

    def __init__(self) -> None:
        self._begun = 0
        self._queue: deque[Array] = deque()
        self._goal: Array | None = None  # as the policy asked for it
        self._poses = np.empty((2, 0))  # within the limits: at this period's start and end
        self._progress = 2.0  # through the period; past 1 the next action is overdue
        self._waiting = True  # the period is no action's

    @property
    def frame(self) -> int:
        """The one that is being played, or else the next."""
        return self._begun - (self._progress < 1 and not self._waiting)

    @property
    def actions_left(self) -> int:
        return len(self._queue)

    @property
    def frames_left(self) -> float:
        return len(self._queue) + max(0.0, 1 - self._progress)

    def offer(self, first_frame: int, actions: Array, *, playing: bool) -> None:
        """Replaces the actions to come. Raises TeleopError, and changes nothing, if any is unfit."""
        actions = actions[:MOST_ACTIONS]
        require_sane(actions)
        actions = actions[max(0, self._begun - first_frame) :]
        require_no_leap(self._goal if playing else None, actions)
        self._queue = deque(actions)

    def clear(self) -> None:
        self._queue.clear()

    def count_anew(self) -> None:
        self._begun, self._waiting = 0, True

    def play(self, dt_s: float) -> Sample | None:
        """None once it has run out of actions, which the robot takes for a stalled link."""
        self._progress += dt_s * FPS
        while self._progress >= 1 and self._queue and self._goal is not None:
            self._begun, self._waiting = self._begun + 1, False
            self._head_for(pose_after(self._goal, self._queue.popleft()))
        return self._sample() if self._progress < 2 else None

    def wait(self, dt_s: float, *, aim: bool) -> Sample | None:
        """Stand in one place: with `aim`, in the pose of the next action, which the robot will blend to."""
        if self._goal is None:
            if not self._queue:
                return None
            self._goal = standing_as(self._queue[0])
            self._poses = np.array([self._goal] * 2)
        self._progress += dt_s * FPS
        if self._progress >= 1:
            goal = standing_as(self._queue[0] if aim and self._queue else self._goal)
            self._head_for(np.r_[self._poses[1, :3], goal[3:]])
            self._waiting = True
        return self._sample()

    def _head_for(self, goal: Array) -> None:
        # A policy that answers within a period loses no time.
        self._progress = self._progress - 1 if self._progress < 2 else 0.0
        self._poses = np.array([self._poses[1], toward(self._poses[1], goal)])
        self._goal = not_far_ahead(goal, self._poses[1])

    def _sample(self) -> Sample:
        return sample_of(interpolate(_ENDS, self._poses, np.array([self._progress]))[0])
