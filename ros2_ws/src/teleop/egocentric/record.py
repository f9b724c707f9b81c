"""The canonical record: the robot's whole-body motion for one episode, with no controller's states or actions."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from teleop.control.model_file import RATE_HZ
from teleop.egocentric.storage import load_fields, save_fields
from teleop.record import Array

VERSION_KEY, VERSION = "teleop_canonical_version", 1


@dataclass(frozen=True)
class CanonicalRecord:
    """A row for each control tick, the first at the episode's first frame. Pairs are left, then right.

    The robot's world is z up with its floor at 0. It has the person's scale, so objects keep their size.
    """

    qpos: Array  # the pelvis's position and quaternion (wxyz), then 29 joints in Unitree's order
    finger_rad: Array  # 2 × 7, as hands.DEX3_JOINT_NAMES
    grip: Array  # 2: what the hands are asked for, from 0 (open) to 1 (closed)
    contact: Array  # 2: the hand reliably touches something
    reference: Array  # what the person did, as the robot's head and wrists: 3 × (position, quaternion)
    working: Array  # 2: the person's hand is at work, so that its reference counts
    human_to_robot: Array  # 4 × 4, rigid: from the episode's world to the robot's
    instruction: str

    @property
    def ticks(self) -> int:
        return len(self.qpos)

    @property
    def times_s(self) -> Array:
        return np.arange(self.ticks) / RATE_HZ

    def save(self, path: Path) -> None:
        save_fields(path, self, VERSION_KEY, VERSION)

    @classmethod
    def load(cls, path: Path) -> "CanonicalRecord":
        return cls(**load_fields(path, VERSION_KEY, VERSION))
