"""From OpenXR and WebXR poses (y up, views facing -z) to the operator's joints. One pose or a batch."""

import numpy as np
from scipy.spatial.transform import Rotation

from teleop.record import Array

X, Y, Z = np.eye(3)
WORLD_FROM_XR = Rotation.from_matrix([-Z, -X, Y])
ROWS_TO_WORLD = WORLD_FROM_XR.as_matrix().T


class Mount:
    """Where a joint lies in the frame that a device reports: its position, and its x, y and z axes."""

    def __init__(self, position_m: Array, x: Array, y: Array, z: Array) -> None:
        self.position_m, self.axes = position_m, Rotation.from_matrix(np.column_stack([x, y, z]))
        # The joint's quaternion is linear in the device's. A table spares live sources SciPy's cost a call.
        units = Rotation.from_quat(np.eye(4), scalar_first=True)
        self._turn = (WORLD_FROM_XR * units * self.axes).as_quat(scalar_first=True)
        self._cross = np.cross(np.eye(3), position_m)

    def joint_pose(self, position_xr_m: Array, orientation_xr_wxyz: Array) -> tuple[Array, Array]:
        """The joint's world position and orientation (w, x, y, z)."""
        q = orientation_xr_wxyz / np.linalg.norm(orientation_xr_wxyz, axis=-1, keepdims=True)
        w, v, lever_m = q[..., :1], q[..., 1:], self.position_m
        along, across = v @ lever_m[:, None], v @ self._cross
        turned_m = (2 * w * w - 1) * lever_m + 2 * (along * v + w * across)
        return (position_xr_m + turned_m) @ ROWS_TO_WORLD, q @ self._turn


HEADSET = Mount(0.10 * Z - 0.07 * Y, -Z, -X, Y)  # the head joint is the base of the skull
# Left, then right. A grip's origin is in the fist; a tracked hand reports the wrist itself.
GRIPS = (Mount(0.08 * Y, -Z, -Y, -X), Mount(0.08 * Y, -Z, Y, X))
HANDS = (Mount(0 * Y, X, -Z, Y), Mount(0 * Y, -X, Z, Y))
