"""Which entries of the codebook a model picks."""

from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime as ort

from teleop.control.network import PROVIDERS, Network
from teleop.errors import TeleopError, import_extra
from teleop.record import Array


class Estimator:
    """A model's graph, cut in memory where it picks the code."""

    def __init__(self, path: Path) -> None:
        onnx = import_extra("onnx", "report")
        model = onnx.load_model_from_string(path.read_bytes())
        graph = model.graph
        last = next((k for k, node in enumerate(graph.node) if node.op_type == "ArgMax"), None)
        if last is None:
            raise TeleopError("This model has no codebook.")
        names = graph.node[last].input[0], graph.node[last].output[0]
        del graph.node[last + 1 :], graph.output[:], graph.value_info[:]
        graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, names))
        options = ort.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4  # it would warn of each unused weight
        self._session = ort.InferenceSession(model.SerializeToString(), options, providers=[PROVIDERS["cpu"]])

    def pick(self, network: Network) -> Array:
        """Channels × entries, with a 1 for each pick that `network` made of its present inputs."""
        logits, code = self._session.run(None, {name: values[None] for name, values in network.inputs.items()})
        return np.eye(logits.shape[-1], dtype=int)[code.ravel()]


@cache
def estimator_of(path: Path) -> Estimator:
    return Estimator(path)


def health(counts: Array) -> dict[str, float]:
    """The paper's two figures: the mean share of a channel's commonest entry, and the share of entries never used."""
    return {"top_1": float((counts.max(1) / counts.sum(1)).mean()), "dead": float((counts == 0).mean())}
