"""A stand-in with the signature of Depth Anything's ONNX export."""

import numpy as np
import onnx
import onnx.parser

_GRAPH = """
<ir_version: 8, opset_import: ["" : 14]>
depth (float[{shape}] pixel_values) => (float[batch_size, rows, columns] predicted_depth) {{
    patches = Conv<strides = [14, 14]>(pixel_values, colours)
    scales = Constant<value = float[4] {{1, 1, 14, 14}}>()
    pixels = Resize(patches, , scales)
    flat = ReduceMean<axes = [1], keepdims = 0>(pixels)
    predicted_depth = Relu(flat)
}}
"""


def write_depth_model(path, shape="batch_size, 3, height, width", colours=(1, 2, 4)):
    """Each patch's mean of red, green and blue, weighted by `colours`, which are in a file of their own."""
    model = onnx.parser.parse_model(_GRAPH.format(shape=shape))
    weights = np.float32(colours)[None, :, None, None] * np.ones((14, 14), np.float32) / 14**2
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "colours"))
    path.parent.mkdir(exist_ok=True)
    path.with_suffix(".onnx_data").unlink(missing_ok=True)
    onnx.save(model, path, save_as_external_data=True, location=f"{path.name}_data")
