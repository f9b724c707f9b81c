"""Changes to the actor's last layer that least squares propose, from where it falls short in a trial."""

from collections import deque
from typing import NamedTuple

import torch
from torch import Tensor

from teleop.robot import g1
from teleop.training.dials import ARMS, LEGS, WAIST
from teleop.training.networks import JOINTS, Networks
from teleop.training.regression import Regression
from teleop.training.robots import Pose
from teleop.training.task import Task
from teleop.training.team import Team
from teleop.training.tensors import join, with_one

SETTLING_TICKS = 10  # after a start, when nothing is learnt
_ANSWER_TICKS = 3  # for a joint to answer its target
_MOST_MISS_RAD = 0.4
_TOWARD = ("reference", "teacher")


class Lesson(NamedTuple):
    toward: str  # the reference's angles or the teacher's actions
    joints: str
    spread: float  # of the shares that are tried

    def reaches(self, toward: str, joint: str) -> bool:
        return toward == self.toward and any(word in joint for word in self.joints.split())


# Little for the legs: more raises the reward, but leaves the feet short of the end of a turn.
LESSONS = [
    *(Lesson("reference", *rest) for rest in ((LEGS, 0.1), (WAIST, 0.4), (ARMS, 0.5))),
    *(Lesson("teacher", *rest) for rest in ((LEGS, 0.1), (WAIST, 0.3), (ARMS, 0.3))),
]


class Lessons:
    def __init__(self, networks: Networks, team: Team) -> None:
        self._networks, self._head, size = networks, networks.actor.head, networks.actor.head.in_features
        reach = [[each.reaches(toward, joint) for toward in _TOWARD for joint in g1.JOINT_NAMES] for each in LESSONS]
        self._reach = torch.tensor(reach, dtype=torch.float32, device=team.device)
        self.advice = torch.zeros(size + 1, len(_TOWARD) * JOINTS, device=team.device)  # what the actions lack
        self._fit = Regression(size, len(_TOWARD) * JOINTS, team)
        self._lately = deque[tuple[Tensor, Tensor]](maxlen=1 + _ANSWER_TICKS)

    def watch(self, task: Task, features: Tensor, action: Tensor) -> None:
        """`action` is what the last layer makes of the features."""
        self._lately.append((features, self._short_of_teacher(task, action)))
        then, untaught = self._lately[0]
        miss_rad = task.playhead.reference().joint_rad - Pose(task.robots).joint_rad
        miss = miss_rad.clamp(-_MOST_MISS_RAD, _MOST_MISS_RAD) / self._networks.actor.scale_rad
        self._fit.add(then, join(miss, untaught), task.playhead.age > SETTLING_TICKS)

    def effect(self, features: Tensor, shares: Tensor) -> Tensor:
        """On the actions of robots that each take their own shares of the LESSONS."""
        return self._summed(with_one(features) @ self.advice, shares)

    def take(self, shares: Tensor) -> None:
        """The velocity estimate is left alone: least squares would shrink it, and the robot would walk too far."""
        change = self._summed(self.advice, shares).T
        self._head.weight[:JOINTS].add_(change[:, :-1])
        self._head.bias[:JOINTS].add_(change[:, -1])

    def revise(self, ridge: float, rate: float) -> None:
        """From all that was watched since the last time."""
        self.advice.lerp_(self._fit.solve(ridge), rate)

    def _summed(self, advice: Tensor, shares: Tensor) -> Tensor:
        return (advice * (shares @ self._reach)).unflatten(1, (-1, JOINTS)).sum(1)

    def _short_of_teacher(self, task: Task, action: Tensor) -> Tensor:
        """Nothing where the student cannot see the legs, since the teacher could only blur its steps."""
        if "teacher" not in self._networks.trained:
            return torch.zeros_like(action)
        taught = self._networks.teacher.target_rad(task.privileged) / self._networks.actor.scale_rad
        return (taught - action).clamp(-1, 1) * task.rig.sees_legs[:, None]
