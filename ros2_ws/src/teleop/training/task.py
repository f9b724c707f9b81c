"""The tracking task for a batch of robots. It is the same code on a CPU and a GPU, and never waits for the GPU."""

from collections.abc import Callable

import mujoco
import torch
from torch import Tensor

from teleop.control.model_file import HISTORY_ROWS
from teleop.control.travel import LONGEST_M
from teleop.robot import g1
from teleop.training import scene
from teleop.training.motions import Motions, Sampler
from teleop.training.physics import Physics, make_physics
from teleop.training.playhead import Playhead
from teleop.training.prior import PROPRIO_SIZE, Inputs
from teleop.training.privileged import Privileged, Truth, privileged_view
from teleop.training.recipe import Recipe
from teleop.training.rewards import TERMS, Miss, Step
from teleop.training.rig import Rig
from teleop.training.robots import Pose, Robots
from teleop.training.tensors import Batch, Graphed, axes, compose, constant, flat, join, length, push, put, turn, where

MEASURES = ("palm_m", "legs_m", "joint_rad", "offset_m")
_NEGATIVE_SHARE = 0.02  # of a negative reward that is kept: any more, and falling would pay


class Task:
    """After each `step`, the public tensors hold its results. A robot that fell or ended has already started again."""

    def __init__(
        self,
        motions: Motions,
        recipe: Recipe,
        batch: Batch,
        *,
        student: bool,
        starts: Tensor | None = None,
        physics: Callable[[mujoco.MjModel, int, torch.device], Physics] = make_physics,
    ) -> None:
        """Only a `student` has a rig and noisy senses. `starts` gives each robot its first row."""
        self.batch, self._recipe, self._student = batch, recipe, student
        model = scene.build_scene(joint_friction=recipe.robot.joint_friction_nm > 0)
        self.robots = Robots(model, physics(model, batch.count, batch.device), recipe.robot, batch)
        self.sampler = Sampler(motions, recipe.library.adaptive)
        self.playhead, self.rig = Playhead(motions, recipe.operator, batch), Rig(recipe.operator, batch, recipe.horizon)
        self._weights = {name: weight for name, weight in recipe.rewards.items() if weight}

        self.privileged, self.truth = batch.zeros(Privileged.size), batch.zeros(Truth.size)
        proprioception = batch.zeros(HISTORY_ROWS, PROPRIO_SIZE)
        self.inputs = Inputs(proprioception, self.rig.history, self.rig.mask, batch.zeros(2), batch.zeros(3))
        self.reward, self.measures = batch.zeros(), batch.zeros(len(MEASURES))
        self.fell, self.ended, self._knows_offset = (batch.zeros(dtype=torch.bool) for _ in range(3))
        self._wanted_rad, self._foot_forces_n = batch.zeros(g1.JOINT_COUNT), batch.zeros(2)
        self._offset_m, self._gap_m, self._wander_m = batch.zeros(3), batch.zeros(3), batch.zeros(2)

        graphs = recipe.cuda_graphs and batch.device.type == "cuda"
        self._phases = [Graphed(phase, graphs) for phase in (self._act, self._judge, self._observe)]
        self._restart(~self.fell, self.sampler.draw(batch) if starts is None else starts)
        self.robots.physics.refresh()
        self._observe()

    def step(self, target_rad: Tensor) -> None:
        """The targets are less the default pose."""
        act, judge, observe = self._phases
        with torch.no_grad(), torch.autocast(self.batch.device.type, enabled=False):
            self._wanted_rad.copy_(target_rad + self.robots.default_rad)
            act()
            self.robots.physics.step()
            judge()
            self.robots.physics.refresh()
            observe()

    def _act(self) -> None:
        self.robots.drive(self._wanted_rad.clamp(*self.robots.target_range_rad))

    def _judge(self) -> None:
        rate = self.playhead.rate[:, None].clone()
        self.playhead.advance()
        robots, pose, reference = self.robots, Pose(self.robots), self.playhead.reference()
        offset_m = self._offset_m + flat(reference.pelvis_m - pose.pelvis_m) - self._gap_m
        self._offset_m.copy_(offset_m * (LONGEST_M / length(offset_m).clamp(min=LONGEST_M))[:, None])
        self._foot_forces_n.copy_(robots.physics.fields["sensordata"][:, scene.FOOT_FORCES].abs())
        miss, excess_rad = Miss(pose, reference), self._wanted_rad - robots.targets_rad[:, 0]
        told = (self.rig.sees_legs, self._knows_offset, self._offset_m)
        step = Step(robots, pose, reference, miss, rate, *told, self._foot_forces_n, excess_rad)

        terms = torch.stack([TERMS[name](step) for name in self._weights], 1)
        reward = (terms * constant(tuple(self._weights.values()), terms.device)).sum(1)
        self.fell.copy_(step.fell() | ~reward.isfinite())
        self.ended.copy_(self.playhead.ended & ~self.fell)
        self.reward.copy_(where(self.fell, 0.0, reward.maximum(_NEGATIVE_SHARE * reward)))
        palms_m, legs_m = (length(miss.keys_m[:, part]).mean(1) for part in (scene.PALMS, scene.LOWER))
        measures = join(palms_m, legs_m, miss.joint_rad.abs().mean(1), length(self._offset_m))
        self.measures.copy_(where(self.fell, 0.0, measures))
        self.sampler.record(self.playhead.row, self.fell)
        self._restart(self.fell | self.ended, self.sampler.draw(self.batch))

    def _restart(self, chosen: Tensor, rows: Tensor) -> None:
        self.playhead.restart(chosen, rows)
        self.robots.restart(chosen, self.playhead.reference(), self.playhead.rate)
        if self._student:
            self.rig.restart(chosen)
        put(self._knows_offset, chosen, self.batch.chance(self._recipe.operator.offset_share))
        for state in (self._offset_m, self._wander_m, self._foot_forces_n):
            put(state, chosen, 0.0)

    def _observe(self) -> None:
        robots, rig, fresh = self.robots, self.rig, self.playhead.age == 0
        robots.lift_out_of_floor(fresh)
        pose = Pose(robots)
        self._gap_m.copy_(flat(self.playhead.reference().pelvis_m - pose.pelvis_m))
        known = self._knows_offset[:, None].float()
        offset_m = turn(pose.back, self._offset_m)[:, :2] * known
        told = join(offset_m, known, rig.sees_legs, ~rig.on_pelvis, rig.noise_m, rig.dropout)
        exact = robots.proprioception(pose, noisy=False)
        privileged, truth = privileged_view(pose, self.playhead, exact, self._foot_forces_n, told, robots.default_rad)
        self.privileged[:, : Privileged.fields["spare"].start].copy_(privileged)
        self.truth.copy_(truth)
        if not self._student:
            return
        rig.observe(self.playhead)
        push(self.inputs.proprioception, robots.proprioception(pose, noisy=True), fresh)
        self.inputs.heading.copy_(axes(compose(pose.back, rig.facing))[:, :2])
        self._wander_m += 0.002 * self._recipe.robot.randomisation * self.batch.normal(2) - 0.01 * self._wander_m
        self.inputs.offset.copy_(join(offset_m + self._wander_m * known, known))
