"""Turns the float graph's large layers into 8-bit ones, calibrated on real inputs.

Each layer's inputs are rescaled to balance two errors: rounding the weights, and rounding the inputs, which ONNX
Runtime does on every call. The weights are then rounded with error feedback.
"""

import re

import numpy as np
import onnx
from onnx import numpy_helper
from scipy.linalg import cholesky, inv

from teleop.record import Array
from teleop.training.builder import Builder, trace

# The last layers stay in float: they are small, and nothing after them would average their noise away.
LAYERS = re.compile(r"estimator_\w+|prototype|(actor|aim)_\d+")
# An x86 without VNNI adds the products of two neighbouring inputs (up to 255) and their weights in 16 bits.
PAIR_LIMIT = 128
_LIMIT = 127
_DAMPING = 0.003  # distrust in the inputs' correlations, so that unusual inputs still work
_LEFT_BY_FEEDBACK = 0.5  # roughly the share of the weights' error that remains


def quantise(model: onnx.ModelProto, samples: Array) -> onnx.ModelProto:
    """`samples` should be a few thousand steps that cover every rig, with and without noise."""
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    layers = {n.name: n.input[0] for n in model.graph.node if LAYERS.fullmatch(n.name)}
    seen = trace(model, samples, [*layers.values(), *(n.name for n in model.graph.node if n.name == "code")])
    b = Builder()
    b.constants.extend(model.graph.initializer)
    for node in model.graph.node:
        if node.name in layers:
            x, matrix, bias = node.input
            _dense(b, x, constants[matrix], constants[bias], seen[x], node.name)
        elif node.name == "code_rows":
            _codebook(b, constants[node.input[0]], seen["code"])
        elif node.name != "code_sum":
            b.nodes.append(node)
    return b.model()


def _dense(b: Builder, x: str, matrix: Array, bias: Array, seen: Array, name: str) -> None:
    # Every sample counts alike, or the few with wild inputs would decide.
    even = seen / np.linalg.norm(seen, axis=1, keepdims=True)
    spread = _input_spread(matrix, even)
    matrix = matrix * spread[:, None]
    pairs = np.add.reduceat(matrix, np.arange(0, len(matrix), 2))
    step = np.maximum(np.abs(matrix).max(axis=0) / _LIMIT, np.abs(pairs).max(axis=0) / PAIR_LIMIT) + 1e-12
    levels = _round_with_feedback(matrix / step, even / spread, PAIR_LIMIT)
    b.op("DynamicQuantizeMatMul", b.op("Mul", x, 1 / spread, name=f"{name}_input"), levels, step, "", bias, name=name)


def _codebook(b: Builder, table: Array, codes: Array) -> None:
    """The sum of the code's rows, as a quarter of the bytes."""
    one_hot = np.zeros((len(codes), len(table)), np.float32)
    np.put_along_axis(one_hot, codes, 1, axis=1)
    step = np.abs(table).max(axis=0) / _LIMIT + 1e-12
    rows = b.op("Gather", _round_with_feedback(table / step, one_hot, 2 * _LIMIT), "code", name="code_rows")
    total = b.op("MatMulInteger", np.ones(codes.shape[1], np.uint8), rows, name="code_levels")
    b.op("Mul", b.op("Cast", total, to=onnx.TensorProto.FLOAT, name="code_float"), step, name="code_sum")


def _input_spread(matrix: Array, seen: Array) -> Array:
    """What to divide each input by, for the least error in the outputs."""
    size = np.square(seen).mean(axis=0)
    size = np.maximum(size, 0.01 * np.median(size))
    reach = np.square(matrix).sum(axis=1) + 1e-12
    variance = np.sqrt(size / reach)
    inputs, weights = np.square(seen[:: 1 + len(seen) // 1000]) + 0.1 * size, np.square(matrix.T) + 1e-12
    for _ in range(25):
        # Peaks set the rounding steps. A larger divisor lowers the inputs' peak and raises the weights'.
        input_peak, input_share = _soft_peak(inputs / variance)
        weight_peak, weight_share = _soft_peak(weights * variance)
        input_noise, weight_noise = reach * variance, _LEFT_BY_FEEDBACK * size / variance
        up = input_share.mean(axis=0) * input_noise.sum() + weight_noise * weight_peak.sum()
        down = input_noise * input_peak.mean() + weight_share.sum(axis=0) * weight_noise.sum()
        variance *= (up / down) ** (1 / 12)
    return np.sqrt(variance)


def _soft_peak(values: Array) -> tuple[Array, Array]:
    """Each row's maximum, and how it is shared among the values near it."""
    peak = values.max(axis=1, keepdims=True)
    share = np.maximum(values / peak, 0.01, dtype=np.float32)
    for _ in range(3):  # the eighth power, faster than **
        share *= share
    return peak, share * (peak / share.sum(axis=1, keepdims=True))


def _round_with_feedback(wanted: Array, seen: Array, pair_limit: int) -> Array:
    """Rounds input by input, and has the inputs still to come make up for each error (GPTQ, Frantar et al. 2022)."""
    moments = seen.T.astype(float) @ seen
    moments += _DAMPING * moments.diagonal().mean() * np.eye(len(moments))
    order = np.argsort(-moments.diagonal())
    factor = cholesky(inv(moments[np.ix_(order, order)])).T.copy()
    errors, rounded = np.zeros(wanted.shape), np.zeros((len(wanted) + 1, wanted.shape[1]))
    for k, row in enumerate(order):
        corrected, neighbour = wanted[row] - factor[k, :k] @ errors[:k], rounded[row ^ 1]
        rounded[row] = corrected.round().clip(-pair_limit - neighbour, pair_limit - neighbour).clip(-_LIMIT, _LIMIT)
        errors[k] = (corrected - rounded[row]) / factor[k, k]
    return rounded[:-1].astype(np.int8)
