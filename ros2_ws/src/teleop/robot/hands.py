"""The hands that fit a G1. Each has one freedom here: its grip, from open (0) to closed (1)."""

from dataclasses import dataclass

import numpy as np

from teleop.errors import TeleopError
from teleop.record import Array

SIDES = ("left", "right")
DEX3_KP_NM_RAD, DEX3_KD_NM_S_RAD = 1.5, 0.2  # as in Unitree's own teleoperation
# Unitree's sources disagree on whether the right index or middle finger comes first. A grip moves both alike.
DEX3_JOINT_NAMES = tuple(
    f"{side}_hand_{joint}_joint"
    for side in SIDES
    for joint in ("thumb_0", "thumb_1", "thumb_2", "middle_0", "middle_1", "index_0", "index_1")
)


@dataclass(frozen=True, eq=False)
class Hands:
    """Motor positions in the maker's order and units, a row for each side."""

    name: str
    opened: Array
    closed: Array

    def positions(self, grip: Array) -> Array:
        return self.opened + grip[:, None] * (self.closed - self.opened)

    def grip(self, positions: Array) -> Array:
        """The grip nearest to measured positions."""
        travel = self.closed - self.opened
        return np.clip(((positions - self.opened) * travel).sum(1) / (travel**2).sum(1), 0, 1)


# Radians. Closed, the finger tips meet the thumb: an empty hand does not strain against itself.
DEX3 = Hands("dex3", np.zeros((2, 7)), np.outer((1, -1), (0, 0.5, 0.9, -1.0, -1.1, -1.0, -1.1)))
# 1 is open. Little finger to index, the thumb's bend, its rotation.
INSPIRE = Hands("inspire", np.ones((2, 6)), np.tile((0, 0, 0, 0, 0.5, 0.3), (2, 1)))
# 0 is open. The thumb's bend, its rotation, index to little finger.
BRAINCO = Hands("brainco", np.zeros((2, 6)), np.tile((0.5, 0.7, 1, 1, 1, 1), (2, 1)))


def hands_named(name: str) -> Hands | None:
    known = {"none": None} | {hands.name: hands for hands in (DEX3, INSPIRE, BRAINCO)}
    if name.lower() not in known:
        raise TeleopError(f"There are no hands called {name!r}. Choose from: {', '.join(known)}.")
    return known[name.lower()]
