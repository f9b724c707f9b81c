"""Whether the robot can do a clip: a rehearsal in MuJoCo, from engaging to standing still again."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from teleop.control.model_file import TICK_S
from teleop.control.modes import Mode, Reason, Request
from teleop.control.network import Network
from teleop.control.safety import Phase
from teleop.control.safety_rules import Rules
from teleop.control.status import describe_status
from teleop.control.supervisor import STOP_S
from teleop.evaluation.closed_loop import ClosedLoop
from teleop.evaluation.rollout import HEIGHT_LIMIT_M
from teleop.evaluation.run_report import FALLEN_HEAD_M
from teleop.human.clip import Clip
from teleop.human.sample import Sample
from teleop.human.skeleton import HEAD, JOINT
from teleop.robot.link import Health
from teleop.robot.simulation import Simulation
from teleop.sources.clip import Playhead

LONGEST_START_S = 5.0  # engaging takes 2 s
LONGEST_ASTRAY_S = 0.75  # longer than a jump
_LYING_HEAD_M, _LYING_PELVIS_M = 0.45, 0.3  # robot-sized


class Cause(StrEnum):
    UPSIDE_DOWN = "the performer is upside down"
    LYING = "the performer lies on the floor"
    NO_START = "the robot would not engage on the first pose"
    IMPLAUSIBLE = "the pose is too low or too high, or it jumps, and the robot would stop following"
    ASTRAY = "the robot cannot bring its head to the performer's height"
    FALL = "the robot falls"
    TRIP = "the bridge would stop the robot"


@dataclass(frozen=True)
class Failure:
    clip_s: float
    cause: Cause
    detail: str = ""

    def __str__(self) -> str:
        return f"at {self.clip_s:.1f} s {self.cause}. {self.detail}".strip()


def check_clip(clip: Clip, network: Network, rig: str = "full", simulation: Simulation | None = None) -> Failure | None:
    """None if it plays. `simulation` is reset and used, which saves building one."""
    if failure := _impossible_pose(clip):
        return failure
    rehearsal = _Rehearsal(clip, network, rig, simulation or Simulation())
    while not (failure or rehearsal.over):
        failure = rehearsal.tick()
    return failure


def _impossible_pose(clip: Clip) -> Failure | None:
    """Needs no physics, and names the cause better than the fall that would follow."""
    if not clip.has_body:
        return None
    joints = [JOINT[name] for name in ("head", "pelvis", "left_ankle", "right_ankle")]
    head_m, pelvis_m, *ankles_m = clip.positions_m[:, joints, 2].T * clip.scale_to_robot
    lying = (head_m < _LYING_HEAD_M) & (pelvis_m < _LYING_PELVIS_M)
    upside_down = (head_m < pelvis_m) & (np.minimum(*ankles_m) > head_m)
    frames = np.flatnonzero(lying | upside_down)
    if not frames.size:
        return None
    return Failure(float(frames[0] / clip.fps), Cause.LYING if lying[frames[0]] else Cause.UPSIDE_DOWN)


class _Rehearsal:
    """What a launch does with a clip, under the bridge's rules."""

    def __init__(self, clip: Clip, network: Network, rig: str, simulation: Simulation) -> None:
        simulation.reset()
        self._clip, self._playhead = clip, Playhead(clip, rig)
        self._loop, self._rules, self._health = (
            ClosedLoop(network, simulation),
            Rules(network.info.mode_machines),
            Health(),
        )
        self._head_m = simulation.data.site("head").xpos
        self._astray_s = self._stopped_s = 0.0

    @property
    def over(self) -> bool:
        return self._stopped_s > STOP_S

    def tick(self) -> Failure | None:
        loop, supervisor = self._loop, self._loop.policy.supervisor
        status = describe_status(loop.state, loop.mode, supervisor.reason, supervisor.operator)
        sample = self._playhead.advance(status, TICK_S)
        if self._playhead.ended:
            self._stopped_s += TICK_S
            loop.request(Request.STOP)
        elif self._playhead.asks_to_engage(status, loop.time_s):
            loop.request(Request.ENGAGE)
        loop.send(sample)
        loop.tick()
        return self._judge(sample)

    def _judge(self, sample: Sample) -> Failure | None:
        loop, clip_s = self._loop, min(self._playhead.clip_s, self._clip.seconds)
        self._rules.note_answer(loop.time_s, 0.0)
        self._rules.review(loop.time_s, loop.state, self._health, Phase.BALANCING)
        found = self._rules.check(loop.time_s, self._health, Phase.BALANCING)
        off_m = abs(self._head_m[2] - sample.points_m[HEAD, 2] * self._clip.scale_to_robot)
        self._astray_s = self._astray_s + TICK_S if loop.mode is Mode.ENGAGED and off_m > HEIGHT_LIMIT_M else 0.0
        if not self._head_m[2] >= FALLEN_HEAD_M:
            return Failure(clip_s, Cause.FALL)
        if found.fault or found.stop:
            return Failure(clip_s, Cause.TRIP, found.fault or found.stop)
        if loop.mode in (Mode.STALLED, Mode.PAUSED):
            return Failure(clip_s, Cause.IMPLAUSIBLE)
        if self._astray_s > LONGEST_ASTRAY_S:
            return Failure(max(0.0, clip_s - self._astray_s), Cause.ASTRAY)
        unusable = loop.policy.supervisor.reason is Reason.UNUSABLE
        if not self._playhead.clip_s and (unusable or loop.time_s > LONGEST_START_S):
            return Failure(0.0, Cause.NO_START)
        return None
