import mujoco
import numpy as np
import pytest
import torch
from msgspec.structs import replace

from teleop.robot import g1
from teleop.training import scene, trials
from teleop.training.motions import Motions, Reference, Sampler
from teleop.training.physics import WarpPhysics
from teleop.training.recipe_file import load_recipe
from teleop.training.task import Task
from teleop.training.tensors import Batch, Rows
from teleop.training.variation import FPS

CPU = torch.device("cpu")


def task_with(motions, *changes, count=32):
    return Task(motions, load_recipe("smoke", changes), Batch(count, CPU), student=True)


def test_the_shipped_student_follows_in_the_task(shipped, library, smoke):
    scores = trials.score(shipped, [rows[:90] for rows in library.train], smoke, CPU, student=True)
    assert scores["completed"] == 1
    assert scores["palm_m"] < 0.07 and scores["offset_m"] < 0.1


def test_a_robot_that_does_nothing_falls_and_starts_again(motions):
    task, falls = task_with(motions, count=8), 0
    for _ in range(100):
        task.step(torch.zeros(8, 29))
        falls += task.fell.sum()
        assert (task.playhead.age[task.fell] == 0).all() and (task.reward[task.fell] == 0).all()
    assert falls >= 4 and task.sampler.falls.sum() == falls


def test_physics_that_blows_up_costs_only_an_episode(motions):
    task = task_with(motions, count=4)
    step = task.robots.physics.step

    def blow_up():
        step()
        for name in ("qpos", "qvel", "qacc_warmstart", "xquat", "site_xpos", "cvel", "sensordata", "actuator_force"):
            task.robots.physics.fields[name][1] = torch.nan

    task.robots.physics.step = blow_up
    for _ in range(2):
        task.step(torch.zeros(4, 29))
        assert task.fell.tolist() == [False, True, False, False]
        assert all(x.isfinite().all() for x in (task.privileged, task.truth, task.reward, task.measures, *task.inputs))


def test_no_episode_starts_inside_the_floor(motions):
    task = task_with(motions)
    task.robots.physics.refresh()
    assert task.robots.physics.fields["site_xpos"][:, task.robots.sites[len(scene.KEYS) :], 2].min() > -1e-5


def test_commands_arrive_late_by_up_to_the_longest_delay(motions):
    task = task_with(motions, "robot.longest_delay_ms=45", count=128)
    seen = []
    for _ in range(4):
        task.robots.drive(torch.full((128, 29), 9.0))
        seen.append(task.robots.physics.controls[..., 0] == 9)
    late = (~torch.cat(seen)).sum(0)
    assert set(late.tolist()) == set(range(10))
    assert (torch.cat(seen).int().diff(dim=0) >= 0).all()


def test_payload_and_revision_reach_the_physics(motions):
    plain = ("robot.randomisation=0", "robot.hand_payload_share=0", "robot.torso_payload_kg=[3, 3]")
    task = task_with(motions, *plain, "robot.hand_kg=0.7", "robot.revisions=[5, 15]", "robot.speed_limits=false")
    fields = task.robots.physics.fields
    np.testing.assert_allclose(fields["body_mass"].sum(1), scene.build_scene().body_mass.sum() + 4.4, rtol=1e-5)
    task.step(torch.zeros(32, 29))
    limits = fields["actuator_forcerange"][:, [0, 20], 1].round().tolist()
    assert set(map(tuple, limits)) == {(88, 5), (139, 13)}


def test_a_motor_at_top_speed_can_only_brake(motions):
    task = task_with(motions, "robot.randomisation=0", count=2)
    fields = task.robots.physics.fields
    fields["qvel"][:, 6:] = torch.tensor(np.outer([1, -0.75], g1.SPEED_LIMIT_RAD_S))
    task.robots.drive(torch.zeros(2, 29))
    shares = fields["actuator_forcerange"].numpy() / g1.TORQUE_LIMIT_NM[:, None]
    np.testing.assert_allclose(shares, np.broadcast_to([[[-1, 0]], [[-0.5, 1]]], shares.shape), atol=1e-5)


def test_the_sensors_feel_the_floor_and_the_robot_itself():
    model = scene.build_scene()
    data = mujoco.MjData(model)
    data.qpos[2], data.qpos[7:], data.ctrl = 0.76, g1.DEFAULT_POSE_RAD, g1.DEFAULT_POSE_RAD
    mujoco.mj_step(model, data, 50)
    assert abs(data.sensordata[scene.FOOT_FORCES]).sum() == pytest.approx(9.81 * model.body_mass.sum(), rel=0.1)
    assert data.sensordata[scene.SELF_FORCE] == 0
    data.ctrl[g1.JOINT_NAMES.index("left_shoulder_roll_joint")] = -1
    mujoco.mj_step(model, data, 50)
    assert abs(data.sensordata[scene.SELF_FORCE]) > 10


def test_a_mirrored_motion_has_mirrored_key_points(motions):
    keys, twins = Rows(Reference, motions.references).keys_m.chunk(2)
    swapped = twins[:, [0, 1, 3, 2, 5, 4, 7, 6, 9, 8, 11, 10]] * torch.tensor([1, -1, 1])
    np.testing.assert_allclose(swapped, keys, atol=1e-3)


@pytest.mark.parametrize(("share", "least", "most"), [(0.5, 0.4, 0.6), (0.0, 0.01, 0.05)])
def test_the_sampler_favours_the_seconds_before_falls(motions, share, least, most):
    sampler, rows = Sampler(motions, share), torch.arange(len(motions.people)).repeat(10)
    sampler.record(rows, rows // FPS == 40)
    sampler.update()
    seconds = sampler.draw(Batch(20000, torch.device("cpu"))) // FPS
    assert least < ((seconds >= 38) & (seconds <= 40)).float().mean() < most
    assert len(seconds.unique()) == len(sampler.falls)


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_mujoco_warp_agrees_with_mujoco(shipped, library, smoke):
    """Both play the same randomised episodes, each in closed loop. Warp runs on the GPU if there is one."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

    class Relayed(WarpPhysics):
        """Keeps the task, and so its random numbers, on the CPU."""

        def __init__(self, model, count, _):
            self.inner = WarpPhysics(model, count, device)
            self.fields = {name: values.cpu().clone() for name, values in self.inner.fields.items()}
            self.controls = self.inner.controls.cpu().clone()

        def _run(self, work):
            pairs = [(self.controls, self.inner.controls), *((x, self.inner.fields[k]) for k, x in self.fields.items())]
            for mine, theirs in pairs:
                theirs.copy_(mine)
            getattr(self.inner, work.__name__.lstrip("_"))()
            for mine, theirs in pairs:
                mine.copy_(theirs)

    recipe = replace(smoke, robot=replace(smoke.robot, revisions=(5, 15), hand_kg=0.5))
    recipe, runs = replace(recipe, operator=replace(smoke.operator, episode_seconds=0.4)), []
    for options in ({}, {"physics": Relayed}):
        torch.manual_seed(0)
        task, rows = Task(Motions(library.train, CPU), recipe, Batch(12, CPU), student=True, **options), []
        for _ in range(30):
            task.step(shipped.student_rad(task.inputs)[0])
            rows.append(torch.cat([task.reward[:, None], task.privileged], 1))
        runs.append(torch.stack(rows))
    gaps = (runs[0] - runs[1]).abs()
    print(
        "median and largest gap: reward",
        gaps[..., 0].median(),
        gaps[..., 0].max(),
        "joints",
        gaps[..., 7:36].median(),
        gaps[..., 7:36].max(),
    )
    assert gaps.flatten(0, 1).median(0).values.max() < 0.01
    assert gaps[..., 7:36].max() < 0.05
    assert runs[1][..., 0].mean() == pytest.approx(runs[0][..., 0].mean().item(), rel=0.01)
