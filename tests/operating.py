"""A procedural operator in closed loop with the product's own classes and MuJoCo."""

from functools import cache

import numpy as np

from teleop import rotations as rot
from teleop.control.modes import Mode, Request
from teleop.control.network import Network
from teleop.evaluation.closed_loop import ClosedLoop
from teleop.human.playback import Playback
from teleop.human.procedural import Stand, compose
from teleop.paths import default_model

RIGS = ("full", "three")


@cache
def network():
    return Network(default_model())


def unchanged(sample):
    return sample


class Session(ClosedLoop):
    """`device(sample)` may alter each sample, or return None to drop it. By default the operator is robot-sized."""

    def __init__(self, *actions, rig="three", head_height_m=1.24, engage=True, device=unchanged, clip=None):
        super().__init__(network())
        self.clip = clip or compose([Stand(0.1), *actions], head_height_m=head_height_m)
        self.playback, self.device, self.clip_s = Playback(self.clip, rig), device, 0.0
        self.run(1.0, hold=True)
        if engage:
            self.engage()

    def engage(self):
        self.request(Request.ENGAGE)
        self.run(3.5, hold=True)
        assert self.mode is Mode.ENGAGED

    def run(self, seconds=None, *, hold=False, device=None):
        """Returns the states passed through. Fails if the robot falls."""
        states = []
        for _ in range(round(50 * (self.clip.seconds - self.clip_s if seconds is None else seconds))):
            self.clip_s += 0 if hold else 0.02
            sample = self.playback.sample(self.clip_s)
            sample.live = 1
            sample.points_m[...] += 1e-7 * np.sin(1e3 * self.time_s)  # no real tracker repeats itself
            if (sample := (device or self.device)(sample)) is not None:
                self.send(sample)
            self.tick()
            states.append(self.state)
            assert self.state.pelvis_m[2] > 0.3, "the robot fell"
        return states

    def stall(self, seconds):
        return self.run(seconds, device=lambda sample: None)

    @property
    def heading_rad(self):
        return rot.heading_of(self.simulation.data.body("torso_link").xquat)

    @property
    def wrists_m(self):
        return np.array([self.simulation.landmark_m(f"{side}_wrist") for side in ("left", "right")])

    @property
    def head_m(self):
        return self.simulation.landmark_m("head")

    @property
    def foot_heights_m(self):
        return np.array([self.simulation.data.body(f"{side}_ankle_roll_link").xpos[2] for side in ("left", "right")])


def fastest_rad_s(states, joints=slice(None)):
    return max(np.abs(state.joint_rad_s[joints]).max() for state in states)


def moved(sample, yaw_rad=0.0, shift_m=(0, 0, 0)):
    """The same operator in another of the device's frames."""
    turn = rot.about_z(yaw_rad)
    sample.points_m = [np.add(rot.rotate(turn, *point_m), shift_m) for point_m in sample.points_m]
    sample.turns_wxyz = [rot.multiply(turn, q) for q in sample.turns_wxyz]
    return sample


def setting(**fields):
    def device(sample):
        for name, value in fields.items():
            setattr(sample, name, value)
        return sample

    return device
