"""Facts about the 29-joint G1 at hardware revision 5 (Unitree's `mode_machine`), in Unitree's motor order."""

import math
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path

import numpy as np

MODE_MACHINE = 5
REVISIONS = (5, 11, 13, 15)  # all with 29 joints and a free waist; revisions.py has how they differ


@dataclass(frozen=True)
class Motor:
    armature_kg_m2: float
    torque_limit_nm: float
    speed_limit_rad_s: float


M_7520_14 = Motor(0.010177520, 88, 32)
M_7520_22 = Motor(0.025101925, 139, 20)
M_5020 = Motor(0.003609725, 25, 37)
M_5020_PAIR = Motor(2 * M_5020.armature_kg_m2, 50, 30)  # two motors drive each ankle and the waist through linkages
M_4010 = Motor(0.00425, 5, 22)

# Joint: its motor, and its default angle on the left side.
_LEG = {
    "hip_pitch": (M_7520_14, -0.312),
    "hip_roll": (M_7520_22, 0.0),
    "hip_yaw": (M_7520_14, 0.0),
    "knee": (M_7520_22, 0.669),
    "ankle_pitch": (M_5020_PAIR, -0.363),
    "ankle_roll": (M_5020_PAIR, 0.0),
}
_WAIST = {"yaw": (M_7520_14, 0.0), "roll": (M_5020_PAIR, 0.0), "pitch": (M_5020_PAIR, 0.0)}
_ARM = {
    "shoulder_pitch": (M_5020, 0.2),
    "shoulder_roll": (M_5020, 0.2),
    "shoulder_yaw": (M_5020, 0.0),
    "elbow": (M_5020, 0.6),
    "wrist_roll": (M_5020, 0.0),
    "wrist_pitch": (M_4010, 0.0),
    "wrist_yaw": (M_4010, 0.0),
}
_JOINTS = {
    f"{part}_{name}_joint": (motor, -angle if (part, name) == ("right", "shoulder_roll") else angle)
    for part, limb in (("left", _LEG), ("right", _LEG), ("waist", _WAIST), ("left", _ARM), ("right", _ARM))
    for name, (motor, angle) in limb.items()
}

JOINT_NAMES = tuple(_JOINTS)
JOINT_COUNT = len(JOINT_NAMES)
DEFAULT_POSE_RAD = np.array([angle for _, angle in _JOINTS.values()])
STANDING_PELVIS_HEIGHT_M = 0.76
ARMATURE_KG_M2 = np.array([motor.armature_kg_m2 for motor, _ in _JOINTS.values()])
TORQUE_LIMIT_NM = np.array([motor.torque_limit_nm for motor, _ in _JOINTS.values()], float)
SPEED_LIMIT_RAD_S = np.array([motor.speed_limit_rad_s for motor, _ in _JOINTS.values()], float)

# Each servo makes its own rotor an overdamped 10 Hz oscillator.
_NATURAL_RAD_S, _DAMPING_RATIO = 10 * math.tau, 2.0
KP_NM_RAD = ARMATURE_KG_M2 * _NATURAL_RAD_S**2
KD_NM_S_RAD = 2 * _DAMPING_RATIO * ARMATURE_KG_M2 * _NATURAL_RAD_S

# Points that answer to the operator's: the link, and the position in it.
LANDMARKS_M = {
    "head": ("torso_link", (0.0, 0.0, 0.43)),
    "left_wrist": ("left_wrist_pitch_link", (0.0, 0.0, 0.0)),
    "right_wrist": ("right_wrist_pitch_link", (0.0, 0.0, 0.0)),
    "left_palm": ("left_wrist_yaw_link", (0.08, 0.0, 0.0)),
    "right_palm": ("right_wrist_yaw_link", (0.08, 0.0, 0.0)),
}
FOOT_LINKS = ("left_ankle_roll_link", "right_ankle_roll_link")
# Heel and toe of each edge of the sole, in the foot's link.
SOLE_CORNERS_M = np.array([(x, side * y, -0.035) for side in (1, -1) for x, y in ((-0.048, 0.018), (0.122, 0.022))])


def packages_dir() -> Path:
    """What `package://` stands for in the URDF."""
    return Path(str(distribution("example-robot-data").locate_file("cmeel.prefix/share")))


def urdf_path(*, dex3: bool = False) -> Path:
    name = "g1_29dof_with_hand_rev_1_0.urdf" if dex3 else "g1_29dof_rev_1_0.urdf"
    return packages_dir() / "example-robot-data" / "robots" / "g1_description" / "urdf" / name
