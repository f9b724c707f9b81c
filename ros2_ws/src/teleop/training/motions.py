"""The library as tables on the device, and the choice of where an episode starts."""

import mujoco
import numpy as np
import torch
from mujoco.batch import Batch
from torch import Tensor

from teleop.human.skeleton import POINTS, TURNS
from teleop.record import Array, Record, Scalar, Vector
from teleop.robot import g1
from teleop.training import scene, tensors
from teleop.training.stretches import mirrored
from teleop.training.tensors import Rows, compose, join, length, rotation_vector, undo
from teleop.training.variation import FPS

_CHUNK_FRAMES = 8192


class Person(Record):
    """The first part of a Frame."""

    points_m = Vector(len(POINTS), 3)
    turns_wxyz = Vector(len(TURNS), 4)


class Reference(Record):
    """The rest of a Frame, and what follows from it. All is in the world."""

    pelvis_m = Vector(3)
    pelvis_wxyz = Vector(4)
    joint_rad = Vector(g1.JOINT_COUNT)
    contacts = Vector(2)
    keys_m = Vector(len(scene.KEYS), 3)
    links_wxyz = Vector(len(scene.TURNED_LINKS), 4)
    pelvis_m_s = Vector(3)
    spin_rad_s = Vector(3)
    joint_rad_s = Vector(g1.JOINT_COUNT)
    keys_m_s = Vector(len(scene.KEYS), 3)
    still = Scalar()  # both feet are down and the pelvis is slow, so the operator could pause here


class Motions:
    def __init__(self, stretches: list[Array], device: torch.device, *, mirror: bool = True) -> None:
        rows = np.concatenate(stretches)
        rows = np.concatenate([rows, mirrored(rows)]) if mirror else rows
        lengths = torch.tensor([len(stretch) for stretch in stretches] * (1 + mirror), device=device)
        self.starts = lengths.cumsum(0) - lengths
        self.first = self.starts.repeat_interleave(lengths)  # for each row, the ends of its stretch
        self.last = self.first + lengths.repeat_interleave(lengths) - 1
        self.people = torch.tensor(rows[:, : Person.size], device=device)
        self.references = self._with_rates(torch.from_numpy(_with_links(rows[:, Person.size :])).to(device))

    def _with_rates(self, poses: Tensor) -> Tensor:
        pose, now = Rows(Reference, poses), torch.arange(len(poses), device=poses.device)
        before, after = (now - 1).maximum(self.first), (now + 1).minimum(self.last)
        turned_rad = rotation_vector(compose(pose.pelvis_wxyz[after], undo(pose.pelvis_wxyz[before])))
        moved_m, *others = (x[after] - x[before] for x in (pose.pelvis_m, pose.joint_rad, pose.keys_m))
        rates = join(moved_m, turned_rad, *others) * (FPS / (after - before))[:, None]
        calm = (pose.contacts.sum(1) > 1.5) & (length(rates[:, :3]) < 0.25)
        still = torch.stack([calm[(now + k).clamp(self.first, self.last)] for k in range(-4, 9, 2)]).all(0)
        return join(poses, rates, still)


def _with_links(rows: Array) -> Array:
    """Adds the key points and the links' rotations to the robot's part of each Frame."""
    model = scene.build_scene()
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
    batch = Batch(model, min(len(rows), _CHUNK_FRAMES))
    sites, links = list(scene.point_sites(model)[: len(scene.KEYS)]), list(scene.body_ids(model, scene.TURNED_LINKS))
    sites_m, turns, parts = batch.bind("site_xpos"), batch.bind("xquat"), []
    for start in range(0, len(rows), _CHUNK_FRAMES):
        chunk = rows[start : start + _CHUNK_FRAMES]
        batch.qpos[: len(chunk)] = chunk[:, : model.nq]
        batch.forward(stage=mujoco.mjtStage.mjSTAGE_POS)
        found = (x[: len(chunk)].reshape(len(chunk), -1) for x in (sites_m[:, sites], turns[:, links]))
        parts.append(np.hstack([chunk, *found], dtype=np.float32))
    return np.concatenate(parts)


class Sampler:
    """Draws a share of the starts from the seconds before recent falls, and the rest evenly."""

    def __init__(self, motions: Motions, adaptive_share: float) -> None:
        self._rows, self._share = len(motions.people), adaptive_share
        self.visits, self.falls, self._cumulative = torch.zeros(3, -(-self._rows // FPS), device=motions.first.device)
        self.update()

    def draw(self, batch: tensors.Batch) -> Tensor:
        """Rows of the tables."""
        pick, within = batch.uniform(), batch.uniform()
        second = torch.searchsorted(self._cumulative, pick)
        return (second * FPS + (within * FPS).long()).clamp(max=self._rows - 1)

    def record(self, rows: Tensor, fell: Tensor) -> None:
        self.visits.index_add_(0, rows // FPS, torch.ones_like(fell, dtype=torch.float32))
        self.falls.index_add_(0, rows // FPS, fell.float())

    def update(self) -> None:
        # Both caps keep a second that no robot can follow from taking every episode.
        risk = (50 * self.falls / (self.visits + 100)).clamp(max=0.3)
        risk = risk + risk.roll(-1) + 0.5 * risk.roll(-2)
        risk = risk.minimum(20 * risk.mean()) + 1e-6
        self._cumulative.copy_((self._share * risk / risk.sum() + (1 - self._share) / len(risk)).cumsum(0))
        self.falls *= 0.995
        self.visits *= 0.995
