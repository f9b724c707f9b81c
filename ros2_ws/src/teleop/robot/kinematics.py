"""Where the robot's links are, relative to its pelvis."""

import numpy as np
import pinocchio

from teleop.record import Array
from teleop.robot import g1

Link = tuple[str, str, Array, Array]  # parent, child, and the child's position and (w, x, y, z) in the parent


class Kinematics:
    def __init__(self) -> None:
        self.model = pinocchio.buildModelFromUrdf(str(g1.urdf_path()))
        self.data = self.model.createData()
        self._unitree_index = np.array([g1.JOINT_NAMES.index(name) for name in list(self.model.names)[1:]])
        self._joint_of_link = {frame.name: frame.parentJoint for frame in self.model.frames}
        self._placements = self.data.oMi

    def pose(self, joint_rad: Array) -> None:
        pinocchio.forwardKinematics(self.model, self.data, joint_rad[self._unitree_index])

    def link_to_pelvis(self, link: str) -> Array:
        """The 4 × 4 transform of a link that a motor turns."""
        return self._placements[self._joint_of_link[link]].homogeneous

    def landmark_m(self, name: str) -> Array:
        """One of g1.LANDMARKS_M, in the pelvis frame."""
        link, position_m = g1.LANDMARKS_M[name]
        return (self.link_to_pelvis(link) @ (*position_m, 1))[:3]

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
