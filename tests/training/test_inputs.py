"""What training feeds the network is what the runtime feeds it."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from scipy.spatial.transform import Rotation

from teleop.control.inputs import push_robot, put_course, put_cue
from teleop.control.model_file import INPUTS, RATE_HZ
from teleop.human.descriptor import Describer
from teleop.human.descriptor_layout import POINTS_AT, VELOCITY
from teleop.human.playback import Playback
from teleop.human.procedural import Look, Squat, Turn, Walk, compose
from teleop.human.skeleton import ROBOT_HEAD_HEIGHT_M
from teleop.robot import g1
from teleop.training import tensors
from teleop.training.invention import reaching_arms
from teleop.training.motions import Motions
from teleop.training.recipe import Rigs
from teleop.training.stretches import _on_the_floor, stretches_of
from teleop.training.task import Task
from teleop.training.trials import calm
from teleop.training.variation import FPS, another_body

CPU = torch.device("cpu")
vectors = st.lists(st.floats(-1.7, 1.7), min_size=3, max_size=3)


@pytest.mark.parametrize(("rig", "shares"), [("full", Rigs(1, 0, 0, 0)), ("three", Rigs(0, 0, 0, 1))])
def test_the_task_feeds_what_the_runtime_feeds(smoke, shipped, rig, shares):
    rng = np.random.default_rng(0)
    actions = [Turn(1.2), Walk(0.4, 0.1), Look(0.8, 1.0), Squat()]
    clip = another_body(rng, reaching_arms(rng, compose(actions, ROBOT_HEAD_HEIGHT_M, FPS)))
    (rows,) = stretches_of(clip)
    assert len(rows) == clip.frames
    recipe, motions = calm(smoke), Motions([rows], CPU)
    recipe = replace(recipe, operator=replace(recipe.operator, rigs=shares))
    task = Task(motions, recipe, tensors.Batch(1, CPU), student=True, starts=motions.starts[:1])

    playback, describer = Playback(_on_the_floor(clip), rig), Describer()
    fed = {name: np.zeros(shape, np.float32) for name, shape in INPUTS.items()}
    qpos, qvel = (task.robots.physics.fields[name][0].numpy() for name in ("qpos", "qvel"))
    target = qpos[7:].copy()
    for tick in range(150):
        sample = playback.sample(tick / RATE_HZ)
        cue = describer.describe(tick / RATE_HZ, sample.points_m, sample.turns_wxyz, sample.seen)
        push_robot(fed["history"], qpos[3:7], qvel[3:6], qpos[7:], qvel[6:], target, g1.DEFAULT_POSE_RAD)
        put_cue(fed["history"], fed["mask"], cue.values, cue.mask, np.zeros((3, 3)))
        if not tick:
            fed["history"][1:] = fed["history"][0]
        moved = (task.playhead.reference().pelvis_m[0] - motions.references[0, :3]).numpy()[:2] - qpos[:2]
        put_course(fed["heading"], fed["offset"], cue.anchor, qpos[3:7], moved, 0.0, 0.0)

        expected = np.concatenate([values.ravel() for values in fed.values()])
        np.testing.assert_allclose(task.inputs.flattened()[0], expected, atol=2e-3)
        if rig == "full":
            clean = np.delete(task.rig.truth[0, 0].numpy() - cue.values, np.s_[VELOCITY:POINTS_AT])
            assert abs(clean).max() < 1e-3
        task.step(shipped.student_rad(task.inputs)[0])
        target = task.robots.targets_rad[0, 0].numpy().astype(float)
    assert abs(cue.anchor[2]) > 1 and np.linalg.norm(qpos[:2]) > 0.05


@given(vectors, vectors, vectors)
def test_the_quaternions_agree_with_scipy(first, second, point):
    a, b = (tensors.rotation(torch.tensor(vector)) for vector in (first, second))
    both, expected = (
        tensors.compose(a, tensors.undo(b)),
        Rotation.from_rotvec(first) * Rotation.from_rotvec(second).inv(),
    )
    np.testing.assert_allclose(tensors.turn(both, torch.tensor(point)), expected.apply(point), atol=1e-5)
    np.testing.assert_allclose(tensors.axes(both), expected.as_matrix().T[:2].ravel(), atol=1e-5)
    for same in (both, -both):
        assert (Rotation.from_rotvec(tensors.rotation_vector(same).numpy()) * expected.inv()).magnitude() < 1e-4


def test_the_base_frame_is_the_robots_pelvis(shipped, smoke, motions):
    task = Task(motions, calm(smoke), tensors.Batch(16, CPU), student=True)
    pelvis = Rotation.from_rotvec(np.random.default_rng(0).normal(size=(16, 3)) * 0.5)
    task.robots.physics.fields["qpos"][:, 3:7] = torch.tensor(pelvis.as_quat(scalar_first=True))
    task.robots.physics.refresh()
    task._observe()
    command, recovered = shipped.prior.command(task.inputs, "base")
    into_base = pelvis.inv() * Rotation.from_quat(task.rig.facing.numpy(), scalar_first=True)
    np.testing.assert_allclose(command[:, :3], into_base.apply(recovered[:, :3].numpy()), atol=1e-4)
    points = recovered[:, POINTS_AT:52].view(16, 13, 3).numpy()
    np.testing.assert_allclose(command[:, 12:15], into_base.apply(points[:, 0] - points[:, 3:5].mean(1)), atol=1e-4)
