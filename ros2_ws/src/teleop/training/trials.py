"""Runs a trained policy in the task with no exploration: to score it, and to see the inputs that it meets."""

from collections.abc import Callable

import torch
from msgspec.structs import replace
from torch import Tensor

from teleop.control.model_file import RATE_HZ
from teleop.record import Array
from teleop.training.motions import Motions
from teleop.training.networks import Networks
from teleop.training.prior import Inputs
from teleop.training.recipe import Recipe, Rigs
from teleop.training.task import MEASURES, Task
from teleop.training.tensors import Batch

_LONGEST_S, _MOST_STRETCHES = 20, 4096
_SEEING_STEPS = 64


def calm(recipe: Recipe) -> Recipe:
    """A full rig with no faults, on a nominal robot that nobody pushes."""
    robot = replace(recipe.robot, randomisation=0, push_m_s=0, hand_payload_share=0, joint_friction_nm=0)
    robot = replace(robot, torso_payload_kg=(sum(robot.torso_payload_kg) / 2,) * 2, longest_delay_ms=5)
    operator = replace(recipe.operator, rigs=Rigs(1, 0, 0, 0), faults=0, held_noise_m=0, pacing=0)
    operator = replace(operator, offset_share=float(operator.offset_share > 0), episode_seconds=_LONGEST_S)
    return replace(recipe, robot=robot, operator=operator)


def driver(networks: Networks, *, student: bool) -> Callable[[Task], Tensor]:
    if student:
        return lambda task: networks.student_rad(task.inputs)[0]
    return lambda task: networks.teacher.target_rad(task.privileged)


@torch.no_grad()
def score(
    networks: Networks, stretches: list[Array], recipe: Recipe, device: torch.device, *, student: bool
) -> dict[str, float]:
    """Plays each stretch once from its start: the share that are completed, and the mean errors before any fall."""
    motions = Motions(stretches[:_MOST_STRETCHES], device, mirror=False)
    batch, drive = Batch(len(motions.starts), device), driver(networks, student=student)
    task = Task(motions, calm(recipe), batch, student=student, starts=motions.starts)
    playing, completed = ~batch.zeros(dtype=torch.bool), batch.zeros(dtype=torch.bool)
    totals, steps = batch.zeros(len(MEASURES)), batch.zeros()
    for step in range(_LONGEST_S * RATE_HZ):
        task.step(drive(task))
        completed |= playing & task.ended
        playing &= ~(task.fell | task.ended)
        totals += playing[:, None] * task.measures
        steps += playing
        if step % RATE_HZ == 0 and not playing.any():
            break
    errors = (totals / steps.clamp(min=1)[:, None]).mean(0).tolist()
    return {"completed": completed.float().mean().item()} | dict(zip(MEASURES, errors, strict=True))


@torch.no_grad()
def inputs_met(networks: Networks, stretches: list[Array], recipe: Recipe, robots: int) -> Inputs:
    """Real steps of the student, with every rig and fault of the recipe."""
    cpu = torch.device("cpu")
    some = stretches[:: 1 + len(stretches) // (2 * robots)]
    task, drive = Task(Motions(some, cpu), recipe, Batch(robots, cpu), student=True), driver(networks, student=True)
    met = []
    for step in range(_SEEING_STEPS):
        task.step(drive(task))
        if step % 2:
            met.append([part.clone() for part in task.inputs])
    return Inputs(*map(torch.cat, zip(*met, strict=True)))
