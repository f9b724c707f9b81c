"""A stand-in with a depth model's interface."""

import onnx


def brightness_model(path, shape):
    helper = onnx.helper
    ends = [
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, s)] for name, s in (("in", shape), ("out", None))
    ]
    graph = helper.make_graph([helper.make_node("ReduceMean", ["in"], ["out"], axes=[1], keepdims=0)], "depth", *ends)
    path.parent.mkdir(exist_ok=True)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path)
