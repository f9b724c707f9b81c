"""The motors of each hardware revision (Unitree's `mode_machine`)."""

from dataclasses import astuple

import mujoco
import numpy as np

from teleop.record import Array
from teleop.robot import g1

_M_5010 = g1.Motor(g1.M_4010.armature_kg_m2, 13.4, 27)  # its rotor's inertia is not published
_NEWER_HIPS, _NEWER_WRISTS = {"hip_pitch": g1.M_7520_22}, {"wrist_pitch": _M_5010, "wrist_yaw": _M_5010}
_CHANGES = {5: {}, 11: _NEWER_HIPS, 13: _NEWER_WRISTS, 15: _NEWER_HIPS | _NEWER_WRISTS}


def motors(revision: int) -> Array:
    """Armatures, torque limits and speed limits, each by joint."""
    values = np.stack([g1.ARMATURE_KG_M2, g1.TORQUE_LIMIT_NM, g1.SPEED_LIMIT_RAD_S])
    for part, motor in _CHANGES[revision].items():
        values[:, [part in name for name in g1.JOINT_NAMES]] = np.array(astuple(motor))[:, None]
    return values


def fit_motors(spec: mujoco.MjSpec, revision: int) -> None:
    for name, armature_kg_m2, torque_nm, _ in zip(g1.JOINT_NAMES, *motors(revision), strict=True):
        spec.joint(name).armature = armature_kg_m2
        spec.joint(name).actfrcrange = spec.actuator(name).forcerange = (-torque_nm, torque_nm)
