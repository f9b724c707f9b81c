"""People for the devices' tests, and the stack that a source sees."""

import dataclasses
import time
from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from formats import performer
from teleop.control.modes import Status
from teleop.human.formats.bvh_text import parse
from teleop.human.procedural import Stand, TPose, compose
from teleop.human.skeleton import JOINT, JOINTS, PARENTS
from teleop.human.tracker import Tracker
from teleop.human.xr import GRIPS, HEADSET, ROWS_TO_WORLD, WORLD_FROM_XR
from teleop.sources.devices.frame import Frame, People
from teleop.sources.devices.source import Operator
from waiting import wait

_tremble = np.random.default_rng(0)


@dataclasses.dataclass
class Take:
    """A skeleton in motion as a system streams it: frames × bones × (x, y, z, then w, x, y, z)."""

    names: list
    parents: list
    poses: np.ndarray
    fps: float

    @classmethod
    def of_rig(cls, names, parents, positions_m, rotations, fps):
        turns = Rotation.from_matrix(rotations.reshape(-1, 3, 3)).as_quat(scalar_first=True)
        return cls(names, list(parents), np.concatenate([positions_m, turns.reshape(len(rotations), -1, 4)], 2), fps)

    @classmethod
    def of_clip(cls, clip, family="mixamo", up="z", rest="T"):
        rotations = np.tile(np.eye(3), (clip.frames, len(JOINTS), 1, 1))
        segments = Rotation.from_quat(clip.orientations_wxyz.reshape(-1, 4), scalar_first=True).as_matrix()
        rotations[:, performer.SEGMENT_JOINTS] = segments.reshape(clip.frames, -1, 3, 3)
        return cls.of_body(clip.positions_m, rotations, clip.fps, family, up, rest)

    @classmethod
    def of_body(cls, positions_m, rotations, fps, family, up, rest):
        world = performer.FILE_FROM_WORLD[up]
        turned = world @ rotations @ performer.bone_axes(rest, up)
        return cls.of_rig(performer.names_of(family), PARENTS, positions_m @ world.T, turned, fps)

    @classmethod
    def of_bvh(cls, path, unit_m, up):
        """From a file with y up."""
        bvh = parse(path)
        rig, world = bvh.pose(slice(None)), performer.FILE_FROM_WORLD[up] @ performer.FILE_FROM_WORLD["y"].T
        positions_m = unit_m * rig.positions @ world.T
        return cls.of_rig(rig.names, rig.parents, positions_m, world @ rig.rotations, round(1 / bvh.frame_time_s))

    def at(self, frame):
        """No real measurement repeats itself."""
        poses = self.poses[min(frame, len(self.poses) - 1)].copy()
        poses[:, :3] += _tremble.uniform(-1e-5, 1e-5, (len(poses), 3))
        return poses


@cache
def t_pose_then(*actions):
    """Ready to engage after 3.5 s."""
    return compose([TPose(3.2), Stand(0.5), *actions], fps=60)


def t_pose_then_stepping(hold_frames=36):
    """The performer's positions and rotations at 30 Hz: a T-pose, half a second to leave it, then its motion."""
    turns = Rotation.from_matrix(performer.local_rotations(60).reshape(-1, 3, 3)).as_rotvec().reshape(60, -1, 3)
    start = np.zeros_like(turns[0])
    start[0] = turns[0, 0]
    shares = np.r_[np.zeros(hold_frames), np.linspace(0, 1, 15)][:, None, None]
    turns = np.concatenate([start + shares * (turns[0] - start), turns])
    rotations = Rotation.from_rotvec(turns.reshape(-1, 3)).as_matrix().reshape(len(turns), -1, 3, 3)
    positions = np.tile(performer.offset_m("pelvis") + np.array((0.4, -0.7, 0)), (len(turns), len(JOINTS), 1))
    for joint, parent in enumerate(PARENTS[1:], 1):
        positions[:, joint] = positions[:, parent] + rotations[:, parent] @ performer.offset_m(JOINTS[joint])
        rotations[:, joint] = rotations[:, parent] @ rotations[:, joint]
    return positions, rotations


class Actor:
    """Plays a take in real time, and holds its last pose."""

    def __init__(self, take):
        self.play(take)

    def play(self, take, from_s=0.0, to_s=np.inf):
        self._playing = take, time.monotonic() - from_s, to_s

    def now(self):
        take, start_s, to_s = self._playing
        return take, take.at(int(min(time.monotonic() - start_s, to_s) * take.fps))


class Bench:
    """A source's Operator and the descriptor node's Tracker, on a clock that the test moves."""

    def __init__(self, body, subject=""):
        self.status, self.requests, self.samples = Status(), [], []
        self.operator, self.tracker = Operator(self, body, subject), Tracker()
        self.time_s, self.descriptor = 100.0, None

    def follow(self, following=True):
        self.status = Status(following=following)

    def request(self, request):
        self.requests.append(request)

    def send(self, sample):
        self.samples.append(sample)
        self.descriptor = self.tracker.update(sample, self.time_s, following=self.status.following)

    def hear(self, frames, step_s=1 / 60):
        """The descriptor that they lead to, if any."""
        self.time_s, self.descriptor = self.time_s + step_s, None
        self.operator.hear([dataclasses.replace(frame, capture_s=self.time_s) for frame in frames], self.time_s)
        return self.descriptor


def frame_of(take, poses, subject="Ann", bone_map=None):
    """What a reader makes of a skeleton's poses."""
    bones = _bones(tuple(take.names), tuple((bone_map or {}).items()))
    return Frame(subject, 0.0, np.array([np.full(7, np.nan) if bone is None else poses[bone] for bone in bones]))


@cache
def _bones(names, bone_map):
    return People(dict(bone_map)).among({"": names})[""]


def followable(descriptor):
    return descriptor is not None and not descriptor.problem


def wait_for(condition, timeout_s=60):
    return wait(condition, timeout_s, poll_s=0.001)


def worn_at(joint_pose, mount):
    """The pose, in OpenXR's axes, of a device that carries a joint by this mount. The joint's pose has z up."""
    turn = WORLD_FROM_XR.inv() * Rotation.from_quat(joint_pose[3:], scalar_first=True) * mount.axes.inv()
    return np.r_[joint_pose[:3] @ ROWS_TO_WORLD.T - turn.apply(mount.position_m), turn.as_quat(scalar_first=True)]


def head_and_grips(poses):
    joints = (JOINT[name] for name in ("head", "left_wrist", "right_wrist"))
    return [worn_at(poses[joint], mount) for joint, mount in zip(joints, (HEADSET, *GRIPS), strict=True)]
