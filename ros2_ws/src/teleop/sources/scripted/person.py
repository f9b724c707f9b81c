"""The scripted person's body, and the few things that they can do with it. Lengths are at the robot's size."""

import math
from collections.abc import Callable, Iterator
from itertools import zip_longest

import mujoco
import numpy as np

from teleop.easing import smoothstep
from teleop.human.playback import HEAD_AND_WRISTS
from teleop.human.sample import Sample
from teleop.human.skeleton import HAND_TURNS, HEAD, HEAD_TURN, ROBOT_HEAD_HEIGHT_M, WRISTS
from teleop.record import Array, Record, Scalar, Vector
from teleop.sources.scripted.sight import Sight, turned

Steps = Iterator[None]  # an action, which yields at each sample
HEAD_HEIGHT_M = 1.55  # a person of 1.75 m
TURN_RAD_S = 0.7  # on average; the peak is half as much again
HAND_M_S, HAND_GAIN_PER_S = 0.25, 1.5
ARM_M = 0.44  # from shoulder to wrist
ROBOT_LAG_S, ARRIVED_M, SLOWEST_M_S = 0.6, 0.04, 0.05
_PACE_S, _HAND_S = 0.25, 0.1  # time constants of changes in speed
_WRIST_M = np.array([-0.046, 0, 0])  # the robot's, on its last link
_AHEAD_OF_FEET_M = np.array([0.03, 0, 0])  # where the robot carries its head
_TRUNK_M, _NECK_M, _SHOULDER_M = 0.5, 0.17, 0.14
_LOOK_DOWN_RAD = 0.15
_THUMBS_UP = np.array([[0.5, -0.5, -0.5, -0.5], [0.5, 0.5, -0.5, 0.5]])  # from a T-pose, to fingers ahead


class Pose(Record):
    place = Vector(3)  # in the person's own room
    squat_m = Scalar()  # how far the hips have sunk
    lean_rad = Scalar()
    wrists_m = Vector(2, 3)  # from the place, in its heading; heights from the floor
    droop_rad = Vector(2)  # of the fingers, from straight ahead. The palms face each other.
    splay_rad = Scalar()  # of the fingers, outward
    grip = Vector(2)


def both(x_m: float, y_m: float, z_m: float) -> Array:
    """A point for the left hand, and its mirror image."""
    return np.array([[x_m, y_m, z_m], [x_m, -y_m, z_m]])


def at_ease() -> Pose:
    return Pose(wrists_m=both(0.08, 0.21, 0.77), droop_rad=0.8)


class Person:
    """Its owner sets `dt_s` before each step of an action. Their room has the scene's heading."""

    def __init__(self, sight: Sight) -> None:
        self.sight, self.pose, self.dt_s = sight, at_ease(), 0.0
        self.doing = "waiting"

    def wait(self, seconds: float) -> Steps:
        while seconds > 0:
            yield
            seconds -= self.dt_s

    def move(self, seconds: float, **changes: Array | float) -> Steps:
        """Adds to the pose's fields, starting and ending at rest. Moves may overlap."""
        change, elapsed_s, done = Pose(**changes).data, 0.0, 0.0
        while done < 1:
            yield
            elapsed_s += self.dt_s
            before, done = done, smoothstep(elapsed_s / seconds)
            self.pose.data += (done - before) * change

    def move_to(self, seconds: float, **goals: Array | float) -> Steps:
        yield from self.move(seconds, **{name: goal - getattr(self.pose, name) for name, goal in goals.items()})

    def face(self, heading_rad: float) -> Steps:
        turn_rad = math.remainder(heading_rad - self.pose.place[2], math.tau)
        yield from self.move(max(0.5, abs(turn_rad) / TURN_RAD_S), place=np.array([0, 0, turn_rad]))

    def walk_to(self, place: Array, speed_m_s: float, patience_s: float = 12.0) -> Steps:
        """Steers by the robot, and stops a little early, since it is always a step behind."""
        velocity_m_s, arrived = np.zeros(2), False
        while not arrived or math.hypot(*velocity_m_s) > 0.01:
            way_m = (place - self.sight.robot)[:2] - ROBOT_LAG_S * velocity_m_s
            distance_m, patience_s = math.hypot(*way_m), patience_s - self.dt_s
            arrived |= distance_m < ARRIVED_M or patience_s < 0
            wanted_m_s = (not arrived) * way_m / max(distance_m, 1e-6) * min(speed_m_s, SLOWEST_M_S + distance_m)
            velocity_m_s += (wanted_m_s - velocity_m_s) * min(1.0, self.dt_s / _PACE_S)
            self.pose.place[:2] += velocity_m_s * self.dt_s
            yield

    def settle(self) -> Steps:
        """Where the robot's feet have stopped short, its arms reach out instead. Shifts back until they do not."""
        yield from self.wait(0.4)
        robot = self.sight.robot
        wrists_m = self.sight.hands_m(_WRIST_M).mean(0)[:2] - robot[:2]
        reaching_m = wrists_m - turned(self.pose.place[2], self.pose.wrists_m.mean(0) + _AHEAD_OF_FEET_M)[:2]
        yield from self.move(0.8, place=np.array([*-reaching_m, 0]))

    def guide(self, miss_m: Callable[[], Array], within_m: float, patience_s: float) -> Steps:
        """Moves each hand the way that the robot's is seen to fall short. `miss_m` is for both, or for each."""
        velocity_m_s = np.zeros((2, 3))
        while patience_s > 0 and np.abs(miss_m()).max() > within_m:
            wanted_m_s = HAND_GAIN_PER_S * turned(-self.pose.place[2], miss_m())
            wanted_m_s *= HAND_M_S / max(HAND_M_S, np.linalg.norm(wanted_m_s, axis=-1).max())
            velocity_m_s += (wanted_m_s - velocity_m_s) * min(1.0, self.dt_s / _HAND_S)
            self.pose.wrists_m += velocity_m_s * self.dt_s
            self._keep_in_reach()
            yield
            patience_s -= self.dt_s

    def _keep_in_reach(self) -> None:
        shoulders_m = self._on_trunk_m(_TRUNK_M - _NECK_M) + both(0, _SHOULDER_M, 0)
        arms_m = self.pose.wrists_m - shoulders_m
        self.pose.wrists_m = shoulders_m + arms_m * ARM_M / np.linalg.norm(arms_m, axis=1, keepdims=True).clip(ARM_M)

    def _on_trunk_m(self, above_hips_m: float) -> Array:
        """The hips go back as the trunk leans, to keep the balance."""
        lean_rad, hips_m = self.pose.lean_rad, ROBOT_HEAD_HEIGHT_M - _TRUNK_M - self.pose.squat_m
        return np.array([(above_hips_m - 0.15) * math.sin(lean_rad), 0, hips_m + above_hips_m * math.cos(lean_rad)])

    def sample(self) -> Sample:
        """What a headset and two controllers would report. The caller sets its times."""
        pose, sample = self.pose, Sample(present=1, head_height_m=HEAD_HEIGHT_M, seen=HEAD_AND_WRISTS)
        points_m = turned(pose.place[2], np.vstack([self._on_trunk_m(_TRUNK_M), pose.wrists_m]))
        points_m[:, :2] += pose.place[:2]
        sample.points_m[[HEAD, WRISTS, WRISTS + 1]] = points_m * HEAD_HEIGHT_M / ROBOT_HEAD_HEIGHT_M
        sample.turns_wxyz[HEAD_TURN], sample.grip = _facing(pose.place[2], pose.lean_rad + _LOOK_DOWN_RAD), pose.grip
        for hand, thumb_up in enumerate(_THUMBS_UP):
            mujoco.mju_mulQuat(
                sample.turns_wxyz[HAND_TURNS + hand],
                _facing(pose.place[2] + (1 - 2 * hand) * pose.splay_rad, pose.droop_rad[hand]),
                thumb_up,
            )
        return sample


def _facing(heading_rad: float, pitch_rad: float) -> Array:
    wxyz = np.empty(4)
    mujoco.mju_euler2Quat(wxyz, np.array([heading_rad, pitch_rad, 0]), "zyx")
    return wxyz


def together(*actions: Steps) -> Steps:
    for _ in zip_longest(*actions):
        yield
