"""A tree of named bones in motion, as a file has it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from teleop.human.formats.geometry import length, to_local
from teleop.record import Array


@dataclass(frozen=True)
class Rig:
    """In the file's own axes and units. A parent comes before its children; a root's parent is -1."""

    names: list[str]
    parents: list[int]
    positions: Array  # frames × bones × 3, in the world
    rotations: Array  # frames × bones × 3 × 3, from the bone to the world

    @cached_property
    def offsets(self) -> Array:
        """Each bone in its parent's frame."""
        parents = np.where(np.array(self.parents) < 0, np.arange(len(self.parents)), self.parents)
        return np.median(to_local(self.rotations[:, parents], self.positions - self.positions[:, parents]), axis=0)

    @cached_property
    def zero_pose(self) -> Array:
        """Where the bones are when no joint is turned."""
        return np.array([self.offsets[self.lineage(bone)].sum(0) for bone in range(len(self.names))])

    def lineage(self, bone: int) -> list[int]:
        """From the root down to the bone."""
        line = []
        while bone >= 0:
            line.append(bone)
            bone = self.parents[bone]
        return line[::-1]

    def between(self, top: int, bone: int) -> list[int]:
        """From an ancestor down to the bone, both included."""
        line = self.lineage(bone)
        return line[line.index(top) :]

    def fork(self, *bones: int) -> int:
        """The lowest bone that all of these hang from, or -1."""
        return max(set.intersection(*(set(self.lineage(bone)) for bone in bones)), default=-1)

    def below(self, bone: int) -> list[int]:
        return [other for other in range(bone + 1, len(self.names)) if bone in self.lineage(other)]

    def distances(self, a: int, b: int) -> Array:
        return length(self.positions[:, a] - self.positions[:, b])

    def distance(self, a: int, b: int) -> float:
        return float(np.median(self.distances(a, b)))

    def seen_from(self, bone: int, vectors: Array) -> Array:
        """The mean of world vectors, one a frame, in a bone's frame."""
        return to_local(self.rotations[:, bone], vectors).mean(0)

    def mirrored(self, flips: Array) -> "Rig":
        return Rig(self.names, self.parents, self.positions * flips, self.rotations * np.outer(flips, flips))
