from pathlib import Path

import pytest
import torch

from teleop.training.checkpoint import Checkpoint
from teleop.training.library import build_library
from teleop.training.motions import Motions
from teleop.training.networks import Networks
from teleop.training.recipe_file import load_recipe


@pytest.fixture(autouse=True)
def seeded_on_one_thread():
    torch.set_num_threads(1)
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def smoke():
    return load_recipe("smoke")


@pytest.fixture(scope="session")
def library(smoke):
    return build_library([], smoke.library)


@pytest.fixture(scope="session")
def motions(library):
    return Motions(library.train, torch.device("cpu"))


@pytest.fixture(scope="session")
def shipped_checkpoint():
    return Path(__file__).parents[2] / "checkpoints" / "g1.npz"


@pytest.fixture(scope="session")
def shipped(shipped_checkpoint):
    settings = load_recipe("default").networks
    networks = Networks(settings)
    Checkpoint.load(shipped_checkpoint).give_to(networks, settings)
    return networks.requires_grad_(False)
