"""Bags to test with: of the stack's own classes around MuJoCo, and made up with known delays."""

import functools
import itertools

import numpy as np
from scipy.spatial.transform import Rotation

from teleop.control import topics
from teleop.control.command import Command
from teleop.control.modes import Mode, Request, Status
from teleop.control.network import Network
from teleop.control.status import describe_status
from teleop.evaluation.closed_loop import ClosedLoop
from teleop.human.descriptor_layout import Descriptor
from teleop.human.playback import Playback
from teleop.human.procedural import Stand, TPose, Wave, compose
from teleop.human.sample import Sample
from teleop.human.skeleton import HAND_TURNS, HEAD, WRISTS
from teleop.paths import default_model
from teleop.recording.reader import read_bag
from teleop.recording.writer import BagWriter
from teleop.robot import g1
from teleop.robot.kinematics import Kinematics
from teleop.robot.state import RobotState
from teleop.sources.replay import ReplaySource
from teleop.sources.replay_script import FIELDS, Script

STEP_S = 0.01


def heard(topic, sent_s, record):
    return sent_s, topic.name, topic.pack(topics.Envelope(1, 1, sent_s), record)


def phases(modes):
    """The modes gone through, as words."""
    return [Mode(int(mode)).name.lower() for mode, _ in itertools.groupby(modes)]


@functools.cache
def network():
    return Network(default_model())


class OfflineStack:
    """A sources.protocol.Stack that moves only when told to, and keeps what a recorder would hear."""

    def __init__(self, simulated=True):
        self.loop, self.simulated, self.status = ClosedLoop(network()), simulated, Status()
        self.steps, self.heard, self.requests, self.states, self.commands, self.samples = 0, [], [], [], [], []
        self._fresh = None

    @property
    def now_s(self):
        return 100 + self.steps * STEP_S

    def send(self, sample, age_s=0.0):
        sample.capture_s = self.now_s - age_s
        self.samples.append(sample)
        self.heard.append(heard(topics.OPERATOR, self.now_s, sample))
        self._fresh = self.loop.tracker.update(sample, self.now_s, following=self.status.following) or self._fresh

    def request(self, request):
        self.requests.append(request)
        self.loop.request(request)

    def advance(self):
        self.steps += 1
        if self.steps % 2:
            return
        state = self.loop.state
        state.balancing, state.realtime_factor, state.tick, state.simulated = 1, 1, self.steps // 2, self.simulated
        command, self._fresh = self.loop.policy.step(state, self._fresh, self.now_s), None
        supervisor = self.loop.policy.supervisor
        self.status = describe_status(state, supervisor.mode, supervisor.reason, supervisor.operator)
        self.states.append(state)
        self.commands.append(command)
        self.heard += [heard(topics.STATE, self.now_s, state), heard(topics.COMMAND, self.now_s, command)]
        self.loop.simulation.aim(command.target_rad)
        self.loop.simulation.advance(2 * STEP_S)
        self.loop.state = self.loop.simulation.read()

    def play(self, source, seconds=60, until=lambda: False):
        for _ in range(round(seconds / STEP_S)):
            if source.ended or until():
                return
            self.advance()
            source.step(self, STEP_S)


HEADSET_REQUESTS = {0.3: Request.ENGAGE, 2.9: Request.ENGAGE, 9.2: Request.ENGAGE, 9.8: Request.PAUSE}
HEADSET_REQUESTS |= {10.0: Request.ARM, 10.2: Request.ENGAGE, 10.6: Request.EMERGENCY_STOP}
HEADSET_PHASES = [
    "standing", "engaging", "engaged", "stalled", "engaged", "stalled", "paused", "engaging", "paused", "engaging",
    "stopped",
]  # fmt: skip


def record_headset_run(folder):
    """An engage before the T-pose, which is refused; a walk by thumbstick; the clutch; a frozen controller; a short
    and a long stall; a pause; an emergency stop."""
    playback, stack = Playback(compose([TPose(2.8), Stand(0.7), Wave("right", 7.5)]), "three"), OfflineStack()
    noise, frozen = np.random.default_rng(0), None
    for step in range(1100):
        stack.advance()
        time_s = round(step * STEP_S, 2)
        sample = playback.sample(time_s)
        sample.points_m += noise.normal(0, 1e-4, sample.points_m.shape)
        sample.live, sample.head_height_m, sample.motion_s = 1, 0, stack.now_s - 0.02
        sample.walk[0], sample.clutch = 4 < time_s < 6, 5.5 < time_s < 6
        if 6.5 < time_s < 7.2:
            frozen = frozen or sample
            sample.points_m[WRISTS], sample.turns_wxyz[HAND_TURNS] = frozen.points_m[WRISTS], frozen.turns_wxyz[2]
        if not 7.4 < time_s < 7.7:
            stack.send(sample, age_s=0.4 if 8.1 < time_s < 9 else 0.02)
        if time_s in HEADSET_REQUESTS:
            stack.request(HEADSET_REQUESTS[time_s])
    write_bag(folder, stack.heard)
    return stack


def write_bag(folder, messages, each_write=140):
    bag, messages = BagWriter(folder, "0" * 64, "sim"), iter(messages)
    while batch := list(itertools.islice(messages, each_write)):
        bag.write(batch)
    bag.close()
    return folder


def replay_source(folder):
    columns = read_bag(folder, FIELDS).columns
    return ReplaySource(Script(columns[topics.OPERATOR], columns[topics.COMMAND]), lambda: True)


DESCRIPTOR_S, POLICY_S, DELIVERY_S = 0.0007, 0.0011, 0.0004


def made_up_run(seconds, lag_s, link_s=0.0, hertz=1.5, swing_rad=0.3, yaw_rad=0.0, rate_hz=90, robot_swing_rad=None):
    """The robot's arm does what the operator's did `lag_s` before. The operator is larger and faces elsewhere."""
    kinematics, roll = Kinematics(), g1.JOINT_NAMES.index("right_shoulder_roll_joint")
    turn = Rotation.from_euler("z", yaw_rad).as_matrix()

    def joint_rad(time_s, swing_rad):
        return np.eye(g1.JOINT_COUNT)[roll] * (swing_rad * np.sin(2 * np.pi * hertz * time_s) - 0.6)

    captures_s, newest = (100 + k / rate_hz for k in itertools.count()), None
    capture_s, loop_s, age_s = next(captures_s), 0, 0
    for tick in range(round(50 * seconds)):
        state_s = 100.2 + tick / 50
        while (described_s := capture_s + link_s + DESCRIPTOR_S) < state_s:
            kinematics.pose(joint_rad(capture_s, swing_rad))
            points_m = np.zeros((13, 3))
            points_m[[HEAD, WRISTS, WRISTS + 1]] = [*map(kinematics.landmark_m, ("head", "left_wrist", "right_wrist"))]
            sample = Sample(capture_s=capture_s, live=link_s > 0, seen=1, points_m=1.3 * points_m @ turn.T + 5)
            yield heard(topics.OPERATOR, capture_s + link_s, sample)
            yield heard(topics.DESCRIPTOR, described_s, Descriptor(capture_s=capture_s))
            newest, capture_s = {"capture_s": capture_s, "operator_points_m": points_m}, next(captures_s)
        state = RobotState(tick=tick, orientation_wxyz=(1, 0, 0, 0), loop_s=loop_s, sample_age_s=age_s)
        state.joint_rad = joint_rad(state_s - lag_s, swing_rad if robot_swing_rad is None else robot_swing_rad)
        yield heard(topics.STATE, state_s, state)
        yield heard(topics.COMMAND, state_s + POLICY_S, Command(tick=tick, mode=Mode.ENGAGED, **newest))
        loop_s = POLICY_S + DELIVERY_S
        age_s = state_s + loop_s - newest["capture_s"]
