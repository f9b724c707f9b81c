"""From a source's samples, whatever is wrong with them, to descriptors."""

import math
from typing import Any

import numpy as np

from teleop import rotations as rot
from teleop.compiled import compiled
from teleop.human.calibration import Calibration, TPoseWatcher
from teleop.human.descriptor import describe_into, forget, new_trail
from teleop.human.descriptor_layout import DESCRIPTOR, Descriptor, Problem
from teleop.human.sample import Sample
from teleop.human.skeleton import HAND_TURNS, HEAD, HEAD_TURN, HIPS, PELVIS_TURN, ROBOT_HEAD_HEIGHT_M, WRISTS
from teleop.human.stage import Stage, lift_m, place
from teleop.human.wrists import Wrists, mend_wrists
from teleop.record import Array, Record, Scalar, Vector

OLDEST_S = 0.25
EARLIEST_S = -0.05  # allows for an error in a headset's clock
SHORTEST_PERIOD_S = 0.001
# Robot-sized. The less of the body that is seen, the sooner a low head is taken for a headset being put down.
HIGHEST_HEAD_M, LOWEST_HEAD_M, LOWEST_WITHOUT_HIPS_M, LOWEST_WITHOUT_HANDS_M = 1.8, 0.4, 0.55, 0.8
BODY_REACH_M = 2.0  # of any point from the head, robot-sized
_LARGEST = 1e12  # past this, arithmetic loses its meaning before it overflows
_UNIT_TOLERANCE = 0.05  # files round their quaternions
_SMALLEST_CLIP_M = 0.1  # a clip may be of any size, a doll's too


class _Memory(Record):
    capture_s = Scalar()  # of the last sample accepted
    motion_s = Scalar()
    described_s = Scalar()  # the motion time of the last that was usable
    uncalibrated = Scalar()  # the Problem while there is no calibration
    head_height_m = Scalar()  # 0 while there is none
    floor_m = Scalar()
    hand_corrections_wxyz = Vector(2, 4)


_MEMORY, _SAMPLE = _Memory.dtype(), Sample.dtype()


class Tracker:
    def __init__(self) -> None:
        self._memory = _Memory(capture_s=-math.inf, motion_s=-math.inf, uncalibrated=Problem.UNCALIBRATED)
        self._watcher, self._person = TPoseWatcher(), 0.0
        self._use(None)

    def update(self, sample: Sample, now_s: float, *, following: bool) -> Descriptor | None:
        """None for a sample that is malformed, late or out of order. A T-pose calibrates unless `following`."""
        data, memory = sample.data.copy(), self._memory.data
        if not _accept(memory, data, now_s, following):
            return None
        if sample.person != self._person:
            self._person, self._memory.uncalibrated = sample.person, Problem.UNCALIBRATED
            self._use(None)
        if not following:
            self._calibrate(Sample(data.copy()))
        out = Descriptor()
        _track(memory, self._wrists, self._stage, self._trail, data, out.data)
        return out

    def _calibrate(self, sample: Sample) -> None:
        if sample.head_height_m > _SMALLEST_CLIP_M:
            if sample.head_height_m != self._memory.head_height_m:
                self._use(Calibration(sample.head_height_m))
        elif (measured := self._watcher.update(sample)) is not None:
            self._memory.uncalibrated = Problem.ODD_SIZE
            self._use(measured if measured.plausible else None)  # a failed T-pose must not leave another's measures

    def _use(self, calibration: Calibration | None) -> None:
        self.calibration, memory = calibration, self._memory
        measures = calibration or Calibration(0.0)
        memory.head_height_m, memory.floor_m = measures.head_height_m, measures.floor_m
        memory.hand_corrections_wxyz, memory.described_s = measures.hand_corrections_wxyz, -math.inf
        self._wrists, self._stage, self._trail = Wrists.at_start().data, Stage(last_head=np.nan).data, new_trail()


@compiled
def _accept(memory_data: Array, data: Array, now_s: float, following: bool) -> bool:
    """Also normalises the sample's flags and rotations."""
    memory, sample = memory_data.view(_MEMORY)[0], data.view(_SAMPLE)[0]
    for value in data:
        if not abs(value) < _LARGEST:
            return False
    in_order = sample.capture_s >= memory.capture_s and sample.motion_s >= memory.motion_s + SHORTEST_PERIOD_S
    # A source's own timeline may start again, but only after a silence that has paused the robot.
    restarted = sample.capture_s > memory.capture_s + 1 and not following
    if not ((in_order or restarted) and EARLIEST_S <= now_s - sample.capture_s <= OLDEST_S and _normalise(sample)):
        return False
    memory.capture_s, memory.motion_s = sample.capture_s, sample.motion_s
    return True


@compiled
def _normalise(sample: Any) -> bool:
    """False if a rotation in use is not one."""
    seen, turns = sample.seen, sample.turns_wxyz
    for k in range(len(seen)):
        seen[k] = seen[k] > 0
    body = ((PELVIS_TURN, seen[HIPS] * seen[HIPS + 1]), (HEAD_TURN, seen[HEAD]))
    for k, in_use in (*body, (HAND_TURNS, seen[WRISTS]), (HAND_TURNS + 1, seen[WRISTS + 1])):
        norm = math.sqrt(turns[k, 0] ** 2 + turns[k, 1] ** 2 + turns[k, 2] ** 2 + turns[k, 3] ** 2)
        if in_use and abs(norm - 1) > _UNIT_TOLERANCE:
            return False
        for part in range(4):
            turns[k, part] = turns[k, part] / norm if in_use else part == 0
    return True


@compiled
def _track(memory_data: Array, wrists: Array, stage: Array, trail: Array, sample_data: Array, out_data: Array) -> None:
    memory, sample, out = memory_data.view(_MEMORY)[0], sample_data.view(_SAMPLE)[0], out_data.view(DESCRIPTOR)[0]
    out.capture_s, out.live, out.head_height_m = sample.capture_s, sample.live, memory.head_height_m
    if not (sample.present and sample.seen[HEAD]):
        out.problem = Problem.ABSENT.value
    elif not memory.head_height_m:
        out.problem = memory.uncalibrated
    elif not _plausible(_robot_sized(sample, memory), lift_m(stage)):
        out.problem = Problem.IMPLAUSIBLE.value
    if out.problem:
        return
    dt_s, memory.described_s = sample.motion_s - memory.described_s, sample.motion_s
    if not 0 < dt_s < 1:  # a long silence, or a timeline that started again
        dt_s = 1.0
        forget(trail)
    mend_wrists(wrists, sample, dt_s)
    if place(stage, sample, dt_s):
        sample.seen[HIPS] = 0  # the operator's own legs are not walking, so the policy must choose the steps
    describe_into(out_data, trail, sample.motion_s, sample.points_m, sample.turns_wxyz, sample.seen)
    rot.assign(out.grip, sample.grip)


@compiled
def _robot_sized(sample: Any, memory: Any) -> Any:
    """In place. Also hides stray points."""
    points_m, turns, scale = sample.points_m, sample.turns_wxyz, ROBOT_HEAD_HEIGHT_M / memory.head_height_m
    for k in range(len(points_m)):
        points_m[k, 2] -= memory.floor_m
        for axis in range(3):
            points_m[k, axis] *= scale
            if abs(points_m[k, axis] - points_m[HEAD, axis]) > BODY_REACH_M:
                sample.seen[k] = 0
    for hand in range(2):
        rot.assign(turns[HAND_TURNS + hand], rot.multiply(turns[HAND_TURNS + hand], memory.hand_corrections_wxyz[hand]))
    return sample


@compiled
def _plausible(sample: Any, lifted_m: float) -> bool:
    """Whether a person could be wearing the headset."""
    seen, (_, _, upright) = sample.seen, rot.rotate(sample.turns_wxyz[HEAD_TURN], 0.0, 0.0, 1.0)
    without_hips_m = LOWEST_WITHOUT_HIPS_M if seen[WRISTS] or seen[WRISTS + 1] else LOWEST_WITHOUT_HANDS_M
    lowest_m = LOWEST_HEAD_M if seen[HIPS] and seen[HIPS + 1] else without_hips_m
    return lowest_m < sample.points_m[HEAD, 2] + lifted_m < HIGHEST_HEAD_M and upright > -0.8
