import numpy as np
import pytest

from teleop.robot import g1

CODES = 6 * 5


@pytest.fixture(scope="session")
def weights():
    """Small random networks, of other widths and depth than the shipped ones."""
    rng = np.random.default_rng(0)
    sizes = {
        "prior.estimator.0": (400, 24),
        "prior.estimator.2": (24, 21),
        "prior.logits": (21, CODES),
        "prior.extras": (21, 128),
        "prior.decoder.0": (CODES, 16),
        "prior.decoder.2": (16, 64),
        "actor.body.0": (720, 40),
        "actor.body.2": (40, 20),
        "actor.head": (20, g1.JOINT_COUNT + 3),
    }
    values = {
        "prior.unit": rng.uniform(0.5, 1.5, 64),
        "prior.centre": rng.normal(size=64),
        "actor.mean": rng.normal(size=720),
        "actor.var": rng.uniform(0.02, 2, 720),
    }
    for name, (inputs, outputs) in sizes.items():
        values[f"{name}.weight"] = rng.normal(size=(outputs, inputs)) * 1.5 / np.sqrt(inputs)
        values[f"{name}.bias"] = rng.normal(size=outputs) * 0.3
    del values["prior.decoder.0.bias"]
    return values


@pytest.fixture(scope="session")
def samples():
    """Random inputs, flattened and joined, with a random part of the body seen."""
    rng = np.random.default_rng(1)
    mask = rng.random((200, 14)) < 0.5
    mask[:, [0, 11, 12]] = True
    return np.hstack([rng.normal(size=(200, 13 * 157)), mask, rng.normal(size=(200, 5))]).astype("f4")
