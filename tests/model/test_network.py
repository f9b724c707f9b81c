import json

import numpy as np
import onnx
import pytest

from teleop.control.model_file import METADATA_KEY
from teleop.control.network import KNOWN_ANSWER_TOLERANCE_RAD, Network
from teleop.errors import TeleopError
from teleop.paths import default_model
from teleop.robot import g1


def refusal(path):
    with pytest.raises(TeleopError) as caught:
        Network(path)
    message = str(caught.value)
    assert str(path) in message and "\n" not in message and len(message) < 400 + 2 * len(str(path))
    return message


def saved(model, tmp_path):
    onnx.save(model, tmp_path / "model.onnx")
    return tmp_path / "model.onnx"


def test_the_shipped_model_loads_and_fits_the_robot():
    info = Network(default_model()).info
    np.testing.assert_allclose(info.kp_nm_rad, g1.KP_NM_RAD)
    np.testing.assert_allclose(info.kd_nm_s_rad, g1.KD_NM_S_RAD)
    np.testing.assert_allclose(info.default_pose_rad, g1.DEFAULT_POSE_RAD)
    assert g1.MODE_MACHINE in info.mode_machines


def test_the_known_answer_survives_other_rounding():
    network, rng = Network(default_model()), np.random.default_rng(0)
    history = network.inputs["history"].copy()
    for _ in range(100):
        network.inputs["history"][:] = history * (1 + 1e-5 * rng.normal(size=history.shape))
        network.run()
        assert np.abs(network.outputs["target"] - network.info.known_target_rad).max() < KNOWN_ANSWER_TOLERANCE_RAD


def test_a_missing_file(tmp_path):
    assert "no model at" in refusal(tmp_path / "absent.onnx")


@pytest.mark.parametrize("size", [0, 100, 1_000_000])
def test_a_truncated_file(tmp_path, size):
    (tmp_path / "cut.onnx").write_bytes(default_model().read_bytes()[:size])
    assert "not a model" in refusal(tmp_path / "cut.onnx")


def test_no_metadata(tmp_path):
    model = onnx.load(default_model())
    del model.metadata_props[:]
    assert "no teleop metadata" in refusal(saved(model, tmp_path))


@pytest.mark.parametrize(
    ("key", "change", "cause"),
    [
        ("joint_names", lambda names: [*names[:27], names[28], names[27]], "joint_names[27] is 'right_wrist_yaw"),
        ("joint_names", lambda names: names[:23], "23 joint_names, not 29"),
        ("format_version", lambda version: version + 1, "format_version is 2, not 1"),
        ("rate_hz", lambda _: 100, "rate_hz is 100, not 50"),
        ("kp_nm_rad", lambda kp: [100 * k for k in kp], "gains"),
        ("kd_nm_s_rad", lambda kd: kd[1:], "kd_nm_s_rad has the wrong size"),
        ("default_pose_rad", lambda _: "upright", "damaged"),
        ("known_target_rad", lambda target: [target[0] + 0.1, *target[1:]], "misses its known answer"),
    ],
)
def test_metadata_that_does_not_fit(tmp_path, key, change, cause):
    model = onnx.load(default_model())
    stored = json.loads(model.metadata_props[0].value)
    onnx.helper.set_model_props(model, {METADATA_KEY: json.dumps(stored | {key: change(stored[key])})})
    assert cause in refusal(saved(model, tmp_path))


def test_an_input_of_another_shape(tmp_path):
    model = onnx.load(default_model())
    model.graph.input[3].type.tensor_type.shape.dim[1].dim_param = "any"
    assert "its offset has the shape ('any',), not (3,)" in refusal(saved(model, tmp_path))


def test_an_output_of_another_name(tmp_path):
    model = onnx.load(default_model())
    model.graph.output[1].name = "forecast"
    assert "its velocity is missing" in refusal(saved(model, tmp_path))


def test_an_unknown_device():
    with pytest.raises(TeleopError, match="cpu or cuda"):
        Network(default_model(), "gpu")
