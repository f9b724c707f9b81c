import numpy as np
import onnx
import pytest
from onnx.numpy_helper import to_array
from scipy.special import expit

from teleop.control.model_file import OUTPUTS
from teleop.control.network import Network
from teleop.paths import default_model
from teleop.robot import g1
from teleop.robot.mujoco_model import build_model as build_robot
from teleop.training.builder import trace
from teleop.training.graph import ACTION_SCALE_RAD, build_graph, build_model

CHANNELS = 6


def silu(x):
    return x * expit(x)


def layer(w, name, x):
    return w[f"{name}.weight"] @ x + w.get(f"{name}.bias", 0)


def recover(w, descriptors, mask):
    visible = np.r_[np.ones(13), mask[:13].repeat(3), np.ones(12)]
    x = (descriptors - w["prior.centre"]) / w["prior.unit"] * visible
    jitter = np.abs(x[0] - 2 * x[1] + x[2])[13:52].sum() / (3 * mask[:13].sum())
    features = np.r_[x[0], 2 * (x[1:] - x[0]).ravel(), mask, jitter, np.log(jitter + 0.02) / 2]
    features = silu(layer(w, "prior.estimator.2", silu(layer(w, "prior.estimator.0", features))))
    logits, extras = layer(w, "prior.logits", features).reshape(CHANNELS, -1), layer(w, "prior.extras", features)
    one_hot = (logits == logits.max(axis=1, keepdims=True)).ravel()
    prototype = layer(w, "prior.decoder.2", silu(layer(w, "prior.decoder.0", one_hot)))
    recovered = prototype + expit(extras[:64]) * visible * (x[0] - prototype)
    return recovered * w["prior.unit"] + w["prior.centre"], extras[64:] * w["prior.unit"]


def in_heading(descriptor, twist):
    vectors = np.delete(descriptor, 6).reshape(21, 3)
    xy = vectors[:, 0] + 1j * vectors[:, 1]
    xy[4:17] -= xy[7:9].mean()
    return np.c_[(xy / twist).real, (xy / twist).imag, vectors[:, 2]].ravel()


def forward(w, sample):
    """The policy as it is trained, with nothing folded. The target is not yet clamped."""
    history, mask, heading, offset = np.split(sample.astype(float), np.cumsum([13 * 157, 14, 2]))
    history = history.reshape(13, 157)
    now, forecast = recover(w, history[[0, 1, 2, 4, 7, 12], 93:], mask)
    twist = np.exp(1j * np.arctan2(now[1] - now[3], now[0] + now[4]))
    turn = complex(*heading) * twist
    command = np.r_[in_heading(now, twist), in_heading(forecast, twist), now[6], forecast[6], turn.real, turn.imag]
    x = np.r_[command, offset, mask, np.zeros(3), history[[0, 1, 2, 3, 5, 8], :93].ravel(), np.zeros(12)]
    x = ((x - w["actor.mean"]) / np.sqrt(w["actor.var"] + 1e-3)).clip(-8, 8)
    out = layer(w, "actor.head", silu(layer(w, "actor.body.2", silu(layer(w, "actor.body.0", x)))))
    return g1.DEFAULT_POSE_RAD + ACTION_SCALE_RAD * out[:29], out[29:], now


@pytest.fixture(scope="module")
def quantised(weights, samples):
    return build_model(weights, samples[:150], channels=CHANNELS)


@pytest.fixture(scope="module")
def baseline(outside_data):
    return onnx.load(outside_data / "baseline" / "student.onnx")


@pytest.fixture(scope="module")
def near_known_input():
    known = Network(default_model()).info.known_input
    noise = np.random.default_rng(0).normal(size=(40, known.size)) * 0.002
    noise[:, 13 * 157 :] = 0
    return known + noise


def test_the_graph_is_the_plain_forward_pass(weights, samples):
    wanted, velocity, recovered = map(np.array, zip(*(forward(weights, sample) for sample in samples), strict=True))
    low, high = build_robot().jnt_range[1:].T
    reach = g1.TORQUE_LIMIT_NM / g1.KP_NM_RAD
    target = wanted.clip(low - reach, high + reach)
    assert (target > wanted).any() and (target < wanted).any()
    got = trace(build_graph(weights, CHANNELS), samples, list(OUTPUTS))
    for name, expected in zip(OUTPUTS, (target, velocity, recovered), strict=True):
        np.testing.assert_allclose(got[name], expected, atol=1e-3)


def test_quantising_changes_little_on_new_inputs(weights, samples, quantised):
    exact, rounded = (
        trace(m, samples[150:], ["target"])["target"] for m in (build_graph(weights, CHANNELS), quantised)
    )
    assert 0 < np.median(np.abs(rounded - exact)) < 0.05 * exact.std(axis=0).mean()


@pytest.mark.parametrize("is_quantised", [False, True])
def test_a_built_model_loads(weights, samples, tmp_path, is_quantised):
    onnx.save(build_model(weights, samples, quantised=is_quantised, channels=CHANNELS), tmp_path / "model.onnx")
    network = Network(tmp_path / "model.onnx")
    np.testing.assert_allclose(network.outputs["target"], network.info.known_target_rad, atol=1e-5)


def test_no_input_can_saturate_an_integer_layer(quantised):
    for model in (quantised, onnx.load(default_model())):
        names = {node.input[1] for node in model.graph.node if node.op_type == "DynamicQuantizeMatMul"}
        matrices = [to_array(tensor).astype(int) for tensor in model.graph.initializer if tensor.name in names]
        assert len(matrices) >= 6
        for matrix in matrices:
            for one_sign in (matrix.clip(min=0), -matrix.clip(max=0)):
                assert 255 * np.add.reduceat(one_sign, np.arange(0, len(matrix), 2)).max() < 2**15


def test_the_graph_equals_torchs_export_of_the_baseline(baseline, near_known_input):
    values = {tensor.name: to_array(tensor) for tensor in baseline.graph.initializer}
    # The export folded these two, and left them no names.
    table, gain = (next(v for k, v in values.items() if k.startswith(f"onnx::{op}_")) for op in ("MatMul", "Mul"))
    values |= {"prior.decoder.0.weight": table.T, "actor.var": gain.astype(float) ** -2 - 1e-3}
    expected, got = (trace(model, near_known_input, list(OUTPUTS)) for model in (baseline, build_graph(values)))
    for name in OUTPUTS:
        np.testing.assert_allclose(got[name], expected[name], atol=1e-4)


def test_the_shipped_model_is_close_to_the_baseline(baseline, near_known_input):
    exact, rounded = (trace(m, near_known_input, ["target"])["target"] for m in (baseline, onnx.load(default_model())))
    assert np.sqrt(np.square(rounded - exact).mean()) < 0.015
