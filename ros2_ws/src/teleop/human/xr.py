"""From OpenXR and WebXR poses (y up, views facing -z) to the operator's joints. One pose or a batch."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from teleop.record import Array

X, Y, Z = np.eye(3)
WORLD_FROM_XR = Rotation.from_matrix([-Z, -X, Y])


@dataclass(frozen=True)
class Mount:
    """Where a joint lies in the frame that a device reports."""

    position_m: Array
    axes: Rotation

    @classmethod
    def at(cls, position_m: Array, x: Array, y: Array, z: Array) -> "Mount":
        return cls(position_m, Rotation.from_matrix(np.column_stack([x, y, z])))

    def joint_pose(self, position_xr_m: Array, orientation_xr_wxyz: Array) -> tuple[Array, Array]:
        """The joint's world position and orientation (w, x, y, z)."""
        device = WORLD_FROM_XR * Rotation.from_quat(orientation_xr_wxyz, scalar_first=True)
        position_m = WORLD_FROM_XR.apply(position_xr_m) + device.apply(self.position_m)
        return position_m, (device * self.axes).as_quat(scalar_first=True)


HEADSET = Mount.at(0.10 * Z - 0.07 * Y, -Z, -X, Y)  # the head joint is the base of the skull
# Left, then right. A grip's origin is in the fist; a tracked hand reports the wrist itself.
GRIPS = (Mount.at(0.08 * Y, -Z, -Y, -X), Mount.at(0.08 * Y, -Z, Y, X))
HANDS = (Mount.at(0 * Y, X, -Z, Y), Mount.at(0 * Y, -X, Z, Y))
