"""A condition's random draws for one stretch."""

import math
import zlib
from itertools import accumulate

import numpy as np

from teleop.control.model_file import RATE_HZ
from teleop.evaluation.conditions import Condition
from teleop.evaluation.poses import JOINTS, TURN, Poses, bare_robot
from teleop.evaluation.stretches import Stretch
from teleop.human.descriptor_layout import HANDS, HEIGHT, POINTS_AT, SIZE, Descriptor
from teleop.human.skeleton import HEAD, POINTS, WRISTS
from teleop.record import Array
from teleop.retarget.arrays import compose
from teleop.robot.g1 import JOINT_COUNT
from teleop.rotations import about_z

DRIFT_TIME_S = 2.0
DRIFT_SHARES = (1.0, 0.5, 0.1)  # of the scale: the constant's bound, then the deviations of the wander and the jitter
FIRST_PUSH_S, PUSH_EVERY_S = 1, 2
CLEARANCE_M = 0.005  # the robot starts this far above the reference


class Disturbances:
    """Each kind has its own stream, so every policy and every scale meets the same luck."""

    def __init__(self, condition: Condition, stretch: Stretch, seed: int) -> None:
        self.condition, self._seed, ticks = condition, (seed, stretch.fingerprint), stretch.clip.frames
        self.noise_m = condition.noise * self._stream("noise").standard_normal((ticks, len(POINTS), 3))
        self.kept = self._stream("dropout").random((ticks, SIZE)) >= condition.dropout
        self.drift_m = condition.drift * self._drift(ticks)
        self.hidden = self._stream("points").permutation(np.arange(HEAD + 1, WRISTS))[: len(POINTS) - condition.points]
        self._push_rad = self._stream("push").uniform(0, math.tau, ticks)
        self._point_errors_m = self.noise_m + self.drift_m[:, None, None] * (0, 0, 1)

    @property
    def corrupts(self) -> bool:
        return bool(self.condition.noise or self.condition.dropout or self.condition.drift or len(self.hidden))

    def corrupt(self, descriptor: Descriptor, tick: int) -> None:
        values, mask = descriptor.values, descriptor.mask
        mask[self.hidden] = 0
        points_m = values[POINTS_AT:HANDS].reshape(-1, 3)
        points_m += self._point_errors_m[tick]
        points_m *= mask[:-1, None]
        values[HEIGHT] += self.drift_m[tick]
        values *= self.kept[tick]

    def push(self, qvel: Array, tick: int) -> None:
        if tick % (PUSH_EVERY_S * RATE_HZ) == FIRST_PUSH_S * RATE_HZ:
            qvel[:2] += self.condition.push * np.array([math.cos(self._push_rad[tick]), math.sin(self._push_rad[tick])])

    def first_pose(self, reference: Poses) -> Array:
        """The reference's, off by the initial bias, with the lowest point of the soles no lower or higher for it."""
        qpos, bias, stream = reference.qpos[0].copy(), self.condition.bias, self._stream("bias")
        if bias:
            direction_rad, signs = stream.uniform(0, math.tau), stream.choice((-1.0, 1.0), 1 + JOINT_COUNT)
            qpos[:2] += bias * np.array([math.cos(direction_rad), math.sin(direction_rad)])
            qpos[TURN] = compose(about_z(bias * signs[0]), qpos[TURN])
            qpos[JOINTS] = np.clip(qpos[JOINTS] + bias * signs[1:], *bare_robot()[0].jnt_range[1:].T)
            before_m, after_m = Poses(np.stack([reference.qpos[0], qpos])).soles_m()[..., 2].min((1, 2))
            qpos[2] += before_m - after_m
        qpos[2] += CLEARANCE_M
        return qpos

    def _stream(self, kind: str) -> np.random.Generator:
        return np.random.default_rng([*self._seed, zlib.crc32(kind.encode())])

    def _drift(self, ticks: int) -> Array:
        stream, keep = self._stream("drift"), math.exp(-1 / (DRIFT_TIME_S * RATE_HZ))
        constant, (kicks, jitter) = stream.uniform(-1, 1), stream.standard_normal((2, ticks))
        kicks[1:] *= math.sqrt(1 - keep**2)  # an AR(1) of unit variance from its first tick
        wander = np.fromiter(accumulate(kicks.tolist(), lambda last, kick: keep * last + kick), float)
        return np.dot(DRIFT_SHARES, [np.full(ticks, constant), wander, jitter])
