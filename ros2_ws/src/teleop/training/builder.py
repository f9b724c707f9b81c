"""Writes an ONNX graph one operator a line, and reads what flows through one."""

from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
from onnx import helper, numpy_helper

from teleop.control.model_file import INPUTS, OUTPUTS
from teleop.record import Array

RUNTIME_DOMAIN = "com.microsoft"
_RUNTIME_OPERATORS = {"DynamicQuantizeMatMul", "QuickGelu"}


class Builder:
    """Tensors are their names. Any other operand becomes a constant, float32 if it is floating."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def op(self, kind: str, *operands: Any, name: str = "", **attributes: Any) -> str:
        name = name or f"{kind.lower()}_{len(self.nodes)}"
        inputs = [x if isinstance(x, str) else self._constant(np.asarray(x)) for x in operands]
        domain = RUNTIME_DOMAIN if kind in _RUNTIME_OPERATORS else ""
        self.nodes.append(helper.make_node(kind, inputs, [name], name, domain=domain, **attributes))
        return name

    def split(self, x: str, **sizes: int) -> list[str]:
        """By slices: the runtime's Split is slower."""
        ends = np.cumsum(list(sizes.values()))
        return [
            self.op("Slice", x, [end - sizes[part]], [end], [-1], name=part)
            for part, end in zip(sizes, ends, strict=True)
        ]

    def join(self, *rows: str) -> str:
        return self.op("Concat", *rows, axis=1)

    def flatten(self, x: str) -> str:
        return self.op("Flatten", x)

    def pick(self, row: str, indices: Any) -> str:
        return self.op("Gather", row, indices, axis=1)

    def silu(self, x: str) -> str:
        return self.op("QuickGelu", x, alpha=1.0)

    def model(self) -> onnx.ModelProto:
        inputs, outputs = (
            [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, (1, *shape)) for name, shape in side.items()]
            for side in (INPUTS, OUTPUTS)
        )
        used = {name for node in self.nodes for name in node.input}
        graph = helper.make_graph(self.nodes, "policy", inputs, outputs, [c for c in self.constants if c.name in used])
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(RUNTIME_DOMAIN, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8, producer_name="teleop")

    def _constant(self, value: Array) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(value.astype("f4") if value.dtype.kind == "f" else value, name))
        return name


def trace(model: onnx.ModelProto, samples: Array, names: list[str]) -> dict[str, Array]:
    """The named tensors for each sample, which is every one of INPUTS, flattened and joined."""
    tapped = onnx.ModelProto()
    tapped.CopyFrom(model)
    tapped.graph.output.extend(helper.make_empty_tensor_value_info(name) for name in set(names) - set(OUTPUTS))
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    session = ort.InferenceSession(tapped.SerializeToString(), options, providers=["CPUExecutionProvider"])
    ends = np.cumsum([np.prod(shape) for shape in INPUTS.values()])
    results = []
    for sample in samples.astype(np.float32):
        parts = zip(INPUTS.items(), np.split(sample, ends[:-1]), strict=True)
        results.append(session.run(names, {name: part.reshape(1, *shape) for (name, shape), part in parts}))
    return {name: np.concatenate(values) for name, values in zip(names, zip(*results, strict=True), strict=True)}
