"""What `teleop eval` does not show of a model: standing still, small moves, one leg, stalls and a slow link.

python benchmarks/model.py models/g1.onnx other.onnx [--still-seconds 600]
"""

import argparse
import itertools
import math
from pathlib import Path

import numpy as np

from teleop.control.modes import Request
from teleop.control.network import Network
from teleop.evaluation.closed_loop import ClosedLoop, DelayedLink
from teleop.human.playback import RIGS, Playback
from teleop.human.procedural import Lean, LiftFoot, Reach, Squat, Stand, Walk, compose
from teleop.human.skeleton import JOINT, ROBOT_HEAD_HEIGHT_M
from teleop.robot import g1

ANKLES = [index for index, name in enumerate(g1.JOINT_NAMES) if "ankle" in name]
WRISTS = ("left_wrist", "right_wrist")
MOVES = [Lean(0.1), Lean(0, 0.1), Lean(0, -0.1), Walk(0.1), Walk(-0.1), Walk(0, 0.1), Walk(0, -0.1)]
TRACKER_NOISE_M = 0.0005


class Trial(ClosedLoop):
    """A robot-sized operator who has engaged."""

    def __init__(self, network, rig, *actions, aided=True):
        super().__init__(network)
        self.clip = compose([Stand(0.1), *actions], head_height_m=ROBOT_HEAD_HEIGHT_M)
        self.playback, self.clip_s, self.fell = Playback(self.clip, rig), 0.0, False
        self.policy.aided, self.random = aided, np.random.default_rng(0)
        self.run(1, hold=True)
        self.request(Request.ENGAGE)
        self.run(4, hold=True)

    def run(self, seconds, *, hold=False, silent=False):
        states = []
        for _ in range(round(50 * seconds)):
            self.clip_s += 0 if hold else 0.02
            sample = self.playback.sample(self.clip_s)
            sample.points_m[...] += self.random.normal(scale=TRACKER_NOISE_M, size=sample.points_m.shape)
            if not silent:
                self.send(sample)
            self.tick()
            states.append(self.state)
            self.fell |= self.state.pelvis_m[2] < 0.3
        return states

    def wrists_m(self):
        return np.mean([self.simulation.landmark_m(name) for name in WRISTS], axis=0)

    def feet_m(self):
        return np.array([self.simulation.data.body(link).xpos for link in g1.FOOT_LINKS])


def still(network, rig, seconds):
    trial = Trial(network, rig, aided=False)
    start_m, feet_m = trial.state.pelvis_m.copy(), trial.feet_m()
    states = trial.run(seconds)
    drift_m = max(np.linalg.norm(state.pelvis_m - start_m) for state in states)
    torque_nm = np.abs([state.torque_nm[ANKLES] for state in states])
    slid_m = np.linalg.norm(trial.feet_m() - feet_m, axis=1).max()
    ankles = f"worst ankle {torque_nm.mean(0).max():.1f} N·m (peak {torque_nm.max():.1f})"
    return f"drift {100 * drift_m:.1f} cm, feet {100 * slid_m:.1f} cm, {ankles}"


def small_moves(network, rig, *, aided):
    moved_cm = []
    for move in MOVES:
        trial = Trial(network, rig, move, Stand(3), aided=aided)
        start_m, wrists_m = trial.wrists_m(), trial.clip.positions_m[:, [JOINT[name] for name in WRISTS]].mean(1)
        trial.run(trial.clip.seconds)
        wanted_m = wrists_m[-1] - wrists_m[0]
        moved_cm.append(10 * (trial.wrists_m() - start_m) @ wanted_m / (wanted_m @ wanted_m))
    return " ".join(f"{cm:.1f}" for cm in moved_cm) + " cm for each 10"


def one_leg(network, action):
    falls = down = 0
    for at_s in (1.0, 1.15, 1.3, 1.45, 1.6, 1.75):
        trial = Trial(network, "full", action)
        trial.run(at_s)
        trial.run(10, hold=True)
        falls, down = falls + trial.fell, down + (not trial.fell and trial.feet_m()[:, 2].max() < 0.05)
    return f"{falls} falls in 6; the foot was down after 10 s in {down}"


def stalls(network):
    falls, cases = 0, list(itertools.product((Walk(2, 0, 0.8), LiftFoot()), (1.0, 1.2, 1.4, 1.6)))
    for action, at_s in cases:
        trial = Trial(network, "full", action, Stand(1))
        trial.run(at_s)
        trial.run(0.4, silent=True)
        trial.run(3)
        falls += trial.fell
    return f"{falls} falls in {len(cases)}"


def slow_link(network, delay_ms):
    falls, shakes_rad_s = 0, []
    for rig, action in itertools.product(
        RIGS, (Walk(1), Squat(0.2, stay=True), Reach("right", (0.35, -0.2, 1), stay=True))
    ):
        trial = Trial(network, rig, action)
        trial._link = DelayedLink(trial.simulation, delay_ms / 1000)
        trial.run(trial.clip.seconds + 3)
        speeds_rad_s = [state.joint_rad_s for state in trial.run(2)]
        falls += trial.fell
        shakes_rad_s += [] if trial.fell else [np.sqrt(np.mean(np.square(speeds_rad_s)))]
    return f"{falls} falls in 6; joints at rest move at up to {max(shakes_rad_s, default=math.nan):.3f} rad/s RMS"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--still-seconds", type=float, default=600)
    arguments = parser.parse_args()
    for path in arguments.models:
        network = Network(path)
        print(path)
        for rig in RIGS:
            print(f"  still, unaided, {rig}: {still(network, rig, arguments.still_seconds)}")
        for rig, aided in itertools.product(RIGS, (False, True)):
            print(f"  leans, steps, {'aided' if aided else 'unaided'}, {rig}: {small_moves(network, rig, aided=aided)}")
        for name, action in (("balanced on one leg", LiftFoot()), ("in mid-stride", Walk(2, 0, 0.8))):
            print(f"  held {name}: {one_leg(network, action)}")
        print(f"  input stalled for 400 ms: {stalls(network)}")
        for delay_ms in (5, 40, 60):
            print(f"  {delay_ms} ms of delay: {slow_link(network, delay_ms)}")


if __name__ == "__main__":
    main()
