"""From a source's samples, whatever is wrong with them, to descriptors."""

import math
from typing import Any

import numpy as np

from teleop import rotations as rot
from teleop.compiled import compiled
from teleop.human.calibration import Calibration, Recall, TPoseWatcher
from teleop.human.descriptor import describe_into, forget, new_trail
from teleop.human.descriptor_layout import DESCRIPTOR, Descriptor, Problem
from teleop.human.dropouts import Dropouts, hide_dead_trackers, hide_unsound_body
from teleop.human.neck import neck_rad
from teleop.human.sample import Sample
from teleop.human.skeleton import HAND_TURNS, HEAD, HEAD_TURN, HIPS, PELVIS_TURN, ROBOT_HEAD_HEIGHT_M, WRISTS
from teleop.human.stage import STAGE, Stage, place
from teleop.human.wrists import Wrists, mend_wrists
from teleop.record import Array, Record, Scalar, Vector

OLDEST_S = 0.25
EARLIEST_S = -0.05  # allows for an error in a headset's clock
SHORTEST_PERIOD_S = 0.001
# Robot-sized. The less of the body that is seen, the sooner a low head is taken for a headset being put down.
HIGHEST_HEAD_M, LOWEST_HEAD_M, LOWEST_WITHOUT_HIPS_M, LOWEST_WITHOUT_HANDS_M = 1.8, 0.4, 0.45, 0.8
DOUBT_S = 0.7  # after a jump in height; long enough to pause the robot
_BELOW_HEAD_M, _WALKING_M_S = 0.1, 0.4
_LARGEST = 1e12  # past this, arithmetic loses its meaning before it overflows
_UNIT_TOLERANCE = 0.05  # files round their quaternions
_SMALLEST_CLIP_M = 0.1  # a clip may be of any size, a doll's too


class _Memory(Record):
    capture_s = Scalar()  # of the last sample accepted
    motion_s = Scalar()
    placed_s = Scalar()  # the motion time of the last that had a head
    doubted_s = Scalar()  # and of the last jump in height
    neck_rad = Scalar()
    uncalibrated = Scalar()  # the Problem while there is no calibration
    head_height_m = Scalar()  # 0 while there is none
    floor_m = Scalar()
    hand_corrections_wxyz = Vector(2, 4)


_MEMORY, _SAMPLE = _Memory.dtype(), Sample.dtype()


class Tracker:
    def __init__(self, saved: Calibration | None = None) -> None:
        """`saved` is offered to the first operator only, and only until a T-pose is held."""
        self.operators, self._recall = 0, Recall(saved)
        self._memory = _Memory(capture_s=-math.inf, motion_s=-math.inf, uncalibrated=Problem.UNCALIBRATED)
        self._watcher, self._person = TPoseWatcher(), 0.0
        self._use(None)

    def update(self, sample: Sample, now_s: float, *, following: bool) -> Descriptor | None:
        """None for a sample that is malformed, late or out of order. A T-pose calibrates unless `following`."""
        data, memory = sample.data.copy(), self._memory.data
        if not _accept(memory, data, now_s, following):
            return None
        if sample.person != self._person or not self.operators:
            self.operators += 1
            self._person, self._memory.uncalibrated = sample.person, Problem.UNCALIBRATED
            self._use(None)
        if not following:
            self._calibrate(Sample(data.copy()))
        out = Descriptor()
        _track(memory, *self._parts, data, following, out.data)
        return out

    def _calibrate(self, sample: Sample) -> None:
        if sample.head_height_m > _SMALLEST_CLIP_M:
            if sample.head_height_m != self._memory.head_height_m:
                self._use(Calibration(sample.head_height_m))
        elif (measured := self._watcher.update(sample)) is not None:
            self._memory.uncalibrated, self._recall = Problem.ODD_SIZE, Recall(None)
            self._use(measured if measured.plausible else None)  # a failed T-pose must not leave another's measures
        elif self.operators == 1 and sample.live and (recalled := self._recall.update(sample)) is not None:
            self._use(recalled)

    def _use(self, calibration: Calibration | None) -> None:
        self.calibration, memory = calibration, self._memory
        measures = calibration or Calibration(0.0)
        memory.head_height_m, memory.floor_m = measures.head_height_m, measures.floor_m
        memory.hand_corrections_wxyz, memory.placed_s = measures.hand_corrections_wxyz, -math.inf
        self._parts = Dropouts().data, Stage(last_head=np.nan).data, Wrists.at_start().data, new_trail()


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
def _track(
    memory_data: Array, dropouts: Array, stage_data: Array, wrists: Array, trail: Array,
    sample_data: Array, following: bool, out_data: Array,
) -> None:  # fmt: skip
    memory, stage = memory_data.view(_MEMORY)[0], stage_data.view(STAGE)[0]
    sample, out = sample_data.view(_SAMPLE)[0], out_data.view(DESCRIPTOR)[0]
    out.capture_s, out.live, out.head_height_m = sample.capture_s, sample.live, memory.head_height_m
    if not (sample.present and sample.seen[HEAD] and memory.head_height_m):
        out.problem = memory.uncalibrated if sample.present and sample.seen[HEAD] else Problem.ABSENT.value
        return
    dt_s, memory.placed_s = sample.motion_s - memory.placed_s, sample.motion_s
    if not 0 < dt_s < 1:  # a long silence, or a timeline that started again
        dt_s, memory.doubted_s = 1.0, -math.inf
        forget(trail)
    _make_robot_sized(sample, memory)
    hide_dead_trackers(dropouts, sample, dt_s)
    walking = place(stage, sample, dt_s, following)
    if walking:
        sample.seen[HIPS] = 0  # the operator's own legs are not walking, so the policy must choose the steps
    hide_unsound_body(dropouts, sample, dt_s)
    if stage.height_jumped:
        memory.doubted_s = sample.motion_s
    if sample.motion_s - memory.doubted_s < DOUBT_S or not _plausible(sample):
        out.problem = Problem.IMPLAUSIBLE.value
        forget(trail)
        return
    walking = walking or stage.head_speed_m_s > _WALKING_M_S
    memory.neck_rad = neck_rad(memory.neck_rad, sample, stage.head_turn_rad, walking, dt_s)
    body_rad = rot.heading_of(sample.turns_wxyz[HEAD_TURN]) - memory.neck_rad
    out.wrist_held = mend_wrists(wrists, sample, body_rad, dt_s, following)
    describe_into(out_data, trail, sample.motion_s, sample.points_m, sample.turns_wxyz, sample.seen)
    out.neck_rad = 0 if out.mask[-1] else memory.neck_rad
    rot.assign(out.grip, sample.grip)


@compiled
def _make_robot_sized(sample: Any, memory: Any) -> None:
    points_m, turns, scale = sample.points_m, sample.turns_wxyz, ROBOT_HEAD_HEIGHT_M / memory.head_height_m
    for k in range(len(points_m)):
        points_m[k, 2] -= memory.floor_m
        for axis in range(3):
            points_m[k, axis] *= scale
    for hand in range(2):
        rot.assign(turns[HAND_TURNS + hand], rot.multiply(turns[HAND_TURNS + hand], memory.hand_corrections_wxyz[hand]))


@compiled
def _plausible(sample: Any) -> bool:
    """Whether a person could be wearing the headset."""
    seen, head_m, lowest_m = sample.seen, sample.points_m[HEAD, 2], LOWEST_WITHOUT_HANDS_M
    for wrist in (WRISTS, WRISTS + 1):
        if seen[wrist] and sample.points_m[wrist, 2] < head_m - _BELOW_HEAD_M:  # not beside it on a table
            lowest_m = LOWEST_WITHOUT_HIPS_M
    if seen[HIPS] and seen[HIPS + 1]:
        lowest_m = LOWEST_HEAD_M
    return lowest_m < head_m < HIGHEST_HEAD_M and rot.rotate(sample.turns_wxyz[HEAD_TURN], 0.0, 0.0, 1.0)[2] > -0.8
