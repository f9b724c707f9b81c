"""Where the robot's links are, relative to its pelvis."""

import numpy as np
import pinocchio

from teleop.record import Array
from teleop.robot import g1

Link = tuple[str, str, Array, Array]  # parent, child, and the child's position and (w, x, y, z) in the parent


def link_index(link: str) -> int:
    """The row in Kinematics.links of a link that a motor turns."""
    return g1.JOINT_NAMES.index("waist_pitch_joint" if link == "torso_link" else link.replace("_link", "_joint"))


def landmark(name: str) -> tuple[int, tuple[float, float, float]]:
    """One of g1.LANDMARKS_M, as its link's row and its position in that link."""
    link, position_m = g1.LANDMARKS_M[name]
    return link_index(link), position_m


class Kinematics:
    def __init__(self) -> None:
        self.model = pinocchio.buildModelFromUrdf(str(g1.urdf_path()))
        self.data = self.model.createData()
        assert tuple(self.model.names)[1:] == g1.JOINT_NAMES
        # Each link's x, y and z axes and origin, read where Pinocchio writes them: asking it for five placements
        # takes several times as long as computing them all.
        first, last = self.data.oMi[1].rotation, self.data.oMi[g1.JOINT_COUNT].translation
        self.links: Array = np.lib.stride_tricks.as_strided(first, (g1.JOINT_COUNT, 4, 3), (96, 24, 8))
        assert self.links[-1, -1].ctypes.data == last.ctypes.data

    def pose(self, joint_rad: Array) -> None:
        pinocchio.forwardKinematics(self.model, self.data, joint_rad)

    def landmark_m(self, name: str) -> Array:
        """One of g1.LANDMARKS_M, in the pelvis frame."""
        index, position_m = landmark(name)
        return np.array([*position_m, 1]) @ self.links[index]

    def moving_links(self) -> list[Link]:
        """Each link that a motor turns, on its parent, in the last pose."""
        return [self._link(frame, self.data.liMi[frame.parentJoint]) for frame in self._bodies(moving=True)]

    def fixed_links(self) -> list[Link]:
        return [self._link(frame, frame.placement) for frame in self._bodies(moving=False)]

    def _bodies(self, *, moving: bool) -> list[pinocchio.Frame]:
        frames = self.model.frames
        bodies = [frame for frame in frames if frame.type == pinocchio.FrameType.BODY and frame.name != "pelvis"]
        return [body for body in bodies if (frames[body.parentFrame].type == pinocchio.FrameType.JOINT) == moving]

    def _link(self, body: pinocchio.Frame, placement: pinocchio.SE3) -> Link:
        frames = self.model.frames
        parent = frames[frames[body.parentFrame].parentFrame]
        pose = pinocchio.SE3ToXYZQUAT(parent.placement.actInv(placement))
        return parent.name, body.name, pose[:3], pose[[6, 3, 4, 5]]
