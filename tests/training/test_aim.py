import copy

import mujoco
import numpy as np
import pytest
import torch

from teleop.errors import TeleopError
from teleop.robot import g1
from teleop.robot.mujoco_model import build_model
from teleop.training.aiming import Aiming
from teleop.training.checkpoint import Checkpoint
from teleop.training.graph import MOST_PULL_RAD
from teleop.training.networks import Networks
from teleop.training.palms import Palms
from teleop.training.recipe_file import load_recipe
from teleop.training.seen import ARM_JOINTS, SEEN, WAIST_JOINTS
from teleop.training.stage import Workshop
from teleop.training.team import Team
from teleop.training.trials import score

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def aimed(shipped, shipped_checkpoint):
    networks = copy.deepcopy(shipped)
    Checkpoint.load(shipped_checkpoint.with_name("aim.npz")).give_to(networks, load_recipe("default").networks)
    return networks


def test_the_palms_are_where_mujoco_puts_them():
    model, palms, rng = build_model(), Palms(CPU), np.random.default_rng(0)
    data = mujoco.MjData(model)
    for _ in range(20):
        data.qpos[:3], data.qpos[3:7], data.qpos[7:] = 0, rng.normal(size=4), rng.uniform(*model.jnt_range[1:].T)
        mujoco.mj_normalizeQuat(model, data.qpos)
        mujoco.mj_kinematics(model, data)
        pelvis_wxyz, joint_rad = torch.tensor(data.qpos[None, 3:]).float().split([4, g1.JOINT_COUNT], 1)
        (palms_m,), (hands_wxyz,) = palms(pelvis_wxyz, joint_rad[:, WAIST_JOINTS], joint_rad[:, ARM_JOINTS])
        for side, palm_m, hand_wxyz in zip(("left", "right"), palms_m.numpy(), hands_wxyz.numpy(), strict=True):
            name, on_link_m = g1.LANDMARKS_M[f"{side}_palm"]
            link = data.body(name)
            np.testing.assert_allclose(palm_m, link.xpos + link.xmat.reshape(3, 3) @ on_link_m, atol=1e-5)
            assert abs(hand_wxyz @ link.xquat) == pytest.approx(1, abs=1e-5)


def test_the_pull_is_bounded_spares_the_legs_and_gives_way_to_noise(aimed):
    wild = 10 * torch.randn(200, len(SEEN))
    clean, noisy = (aimed.aim.pull_rad(wild, torch.full((200,), 16 * noise_m)) for noise_m in (0, 0.3))
    assert not clean[:, : ARM_JOINTS.start].any()
    assert clean.abs().max() == MOST_PULL_RAD
    assert noisy.abs().max() < MOST_PULL_RAD / 5


def test_an_aim_is_refused_for_an_actor_that_sees_in_another_frame(shipped_checkpoint):
    settings = load_recipe("default", ["networks.actor.frame=base"]).networks
    with pytest.raises(TeleopError, match="frame operator, not base"):
        Checkpoint.load(shipped_checkpoint.with_name("aim.npz")).give_to(Networks(settings), settings)


def test_the_shipped_aim_brings_the_arms_nearer(aimed, shipped, library, smoke):
    stretches = [rows[:60] for rows in library.train]
    near, plain = (score(networks, stretches, smoke, CPU, student=True) for networks in (aimed, shipped))
    assert near["joint_rad"] < 0.95 * plain["joint_rad"] and near["palm_m"] < plain["palm_m"]


def test_aiming_learns_where_the_palms_belong(shipped, motions):
    recipe = load_recipe("aim", ["cpu_envs=128", "aim.minibatches=8"])
    networks = Networks(recipe.networks)
    Checkpoint.of(shipped, recipe, ["prior"]).give_to(networks, recipe.networks)
    stage = Aiming(Workshop(recipe, networks, motions, Team("cpu")), recipe.aim)
    stage.collect()
    untaught_m = stage.losses(next(stage.rollout.minibatches(recipe.aim)), 0.0)["palm_m"]
    stage.iterate(0.0)
    assert stage.iterate(0.0)["palm_m"] < 0.6 * untaught_m
