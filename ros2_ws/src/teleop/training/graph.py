"""The student policy as a lean ONNX graph, built from its weights with no need of torch.

An estimator maps the descriptor's history to a code, a decoder maps the code to a prototype, a learned gate lets clean
measurements past it, and an actor maps the result and proprioception to joint targets. An aim may pull the arms'
targets toward its own angles. Whatever is linear is folded into the nearest layer, since each operator has a fixed cost
that rivals its work.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import onnx

from teleop.control.model_file import HISTORY_ROWS, INPUTS, ROW, ModelInfo
from teleop.record import Array
from teleop.robot import g1
from teleop.robot.mujoco_model import build_model as build_robot
from teleop.training.builder import Builder
from teleop.training.known_answer import known_answer
from teleop.training.quantise import quantise
from teleop.training.seen import AIM_SEES, ARM_JOINTS, ARM_STATE, COURSE, PROPRIO_LAGS, SMALL, URGES

Weights = Mapping[str, Array]

HUMAN_LAGS = (0, 1, 2, 4, 7, 12)  # control steps back that the estimator sees
AT_REST_M_S = 0.025  # a coached actor gives a slower estimate as 0, so that summing it does not drift
MOST_PULL_RAD = 0.15  # of the aim: a blocked arm pushes at most 2.5 N·m harder for it
HALVING_JITTER = 0.7  # halves that pull; key points with 4 cm of noise have it

_DESCRIPTOR, _MASK = ROW["descriptor"], INPUTS["mask"][0]
_PROPRIO = sum(ROW.values()) - _DESCRIPTOR
# Where things lie in a descriptor: all but the height is 21 vectors, of which 13 are key points.
_HEIGHT = 6
_VECTORS = np.delete(np.arange(_DESCRIPTOR), _HEIGHT).reshape(-1, 3)
_POINTS, _HIPS = np.arange(4, 17), np.array([7, 8])
_SHOWN = np.zeros((_MASK, _DESCRIPTOR))  # the values that each entry of the mask shows
_SHOWN[np.arange(len(_POINTS))[:, None], _VECTORS[_POINTS]] = 1
# And in a command: the recovered descriptor, its forecast, then the heading.
_BOTH = np.vstack([_VECTORS, _DESCRIPTOR + _VECTORS])
_HEIGHTS, _HEADING = (_HEIGHT, _DESCRIPTOR + _HEIGHT), (2 * _DESCRIPTOR, 2 * _DESCRIPTOR + 1)


def action_scale_rad(least_rad: float) -> Array:
    """The angle that an action of 1 stands for: that of a quarter of each joint's torque."""
    return np.maximum(0.25 * g1.TORQUE_LIMIT_NM / g1.KP_NM_RAD, least_rad).round(3)


ACTION_SCALE_RAD = action_scale_rad(0.3)


def build_model(
    weights: Weights,
    samples: Array,
    *,
    quantised: bool = True,
    channels: int = 128,
    frame: str = "operator",
    revisions: Sequence[int] = (g1.MODE_MACHINE,),
) -> onnx.ModelProto:
    """A model file that `Network` loads.

    `weights` holds state dicts, their names prefixed by "prior.", "actor." and optionally "aim.". They give every size
    but how the codebook divides into `channels`, which is 0 for a continuous layer in its place. The actor sees the
    descriptor in the "operator" or the "base" `frame`. Each row of `samples` is one real step's INPUTS, flattened and
    joined: they calibrate the quantisation, and one becomes the known input.
    """
    model = build_graph(weights, channels, frame)
    if quantised:
        model = quantise(model, samples)
    known, coached = known_answer(model, samples), bool(weights.get("actor.coached"))
    info = ModelInfo(g1.KP_NM_RAD, g1.KD_NM_S_RAD, g1.DEFAULT_POSE_RAD, np.array(revisions), *known, coached)
    onnx.helper.set_model_props(model, info.to_metadata())
    return model


def build_graph(weights: Weights, channels: int = 128, frame: str = "operator") -> onnx.ModelProto:
    """The float graph alone, without metadata."""
    prior, actor, aim = (
        {name.removeprefix(prefix): value.astype(float) for name, value in weights.items() if name.startswith(prefix)}
        for prefix in ("prior.", "actor.", "aim.")
    )
    b = Builder()
    proprio, descriptors = b.split("history", proprio=_PROPRIO, descriptors=_DESCRIPTOR)
    visible = b.op("Gemm", "mask", _SHOWN, 1 - _SHOWN.sum(axis=0))
    logits, gate, forecast = _estimate(b, prior, _estimator_input(b, prior, descriptors, visible))
    prototype = _decode(b, prior, logits, channels)
    innovation = b.op("Sub", b.pick(descriptors, 0), prototype)
    gain = b.op("Mul", b.op("Sigmoid", gate), visible)
    b.op("Add", prototype, b.op("Mul", gain, innovation), name="recovered")
    x, columns = _actor_input(b, forecast, proprio, frame)
    pull = _pull(b, aim, x, columns) if aim else None
    _act(b, actor, *(_with_urges(b, x, columns) if actor.get("coached") else (x, columns)), pull)
    return b.model()


def _layer(weights: Weights, name: str) -> tuple[Array, Array]:
    """A matrix of inputs × outputs, and a bias."""
    return weights[f"{name}.weight"].T, weights[f"{name}.bias"]


def _estimator_input(b: Builder, prior: Weights, descriptors: str, visible: str) -> str:
    """The newest descriptor and its changes, the mask, and how much the key points that are seen jitter."""
    steps = np.eye(HISTORY_ROWS)[list(HUMAN_LAGS)]
    mix = np.vstack([steps[0], 2 * (steps[1:] - steps[0])])
    motion = b.op("Sub", b.op("MatMul", mix, descriptors), np.outer(mix.sum(axis=1), prior["centre"]))
    curvature = b.op("Abs", b.op("MatMul", steps[0] - 2 * steps[1] + steps[2], descriptors))
    each_point = b.op("MatMul", curvature, (_SHOWN / prior["unit"]).T)
    total, count = b.op("Gemm", each_point, "mask", transB=1), b.op("MatMul", "mask", _SHOWN.sum(1, keepdims=True))
    jitter = b.op("Div", total, count, name="jitter")
    return b.join(b.flatten(b.op("Mul", motion, visible)), "mask", jitter, b.op("Log", b.op("Add", jitter, 0.02)))


def _estimate(b: Builder, prior: Weights, x: str) -> list[str]:
    matrix, bias = _layer(prior, "estimator.0")
    units = np.hstack([np.tile(prior["unit"], len(HUMAN_LAGS)), np.ones(_MASK), 1, 2])  # the logarithm was halved
    x = b.silu(b.op("Gemm", x, matrix / units[:, None], bias, name="estimator_0"))
    x = b.silu(b.op("Gemm", x, *_layer(prior, "estimator.2"), name="estimator_1"))
    logits, extras = (np.vstack(_layer(prior, name)) for name in ("logits", "extras"))
    extras[:, _DESCRIPTOR:] *= prior["unit"]
    heads = np.hstack([logits, extras])
    x = b.op("Gemm", x, heads[:-1], heads[-1], name="estimator_heads")
    return b.split(x, logits=logits.shape[1], gate=_DESCRIPTOR, forecast=_DESCRIPTOR)


def _decode(b: Builder, prior: Weights, logits: str, channels: int) -> str:
    """The prototype of the likeliest code, in the descriptor's own units."""
    table = prior["decoder.0.weight"].T
    if channels:
        logits = b.op("Reshape", logits, [1, channels, len(table) // channels], name="code_logits")
        firsts = np.arange(0, len(table), len(table) // channels)
        code = b.op("Add", b.op("ArgMax", logits, axis=2, keepdims=0), firsts, name="code")
        x = b.op("MatMul", np.ones(channels), b.op("Gather", table, code, name="code_rows"), name="code_sum")
    else:
        x = b.op("Gemm", b.silu(logits), table, np.zeros(table.shape[1]), name="estimator_latent")
    matrix, bias = _layer(prior, "decoder.2")
    return b.op("Gemm", b.silu(x), matrix * prior["unit"], bias * prior["unit"] + prior["centre"], name="prototype")


def _actor_input(b: Builder, forecast: str, proprio: str, frame: str) -> tuple[str, Array]:
    """What the actor sees, less its zero padding, and the column in which it was trained to see each value."""
    command = b.join("recovered", forecast, "heading")
    # The order of training. Reordering the next layer's weights costs nothing; reordering its inputs would.
    ends = np.cumsum([_BOTH.size, 2, 2, *INPUTS["offset"], _MASK, 3, len(PROPRIO_LAGS) * _PROPRIO])
    local, heights, turn, offset, mask, _, rows = np.split(np.arange(ends[-1]), ends[:-1])
    x, y, z = local.reshape(-1, 3).T
    if frame == "base":
        parts, columns = _in_base_frame(b, command, proprio), [x, y, z, heights, turn]
    else:
        parts, columns = _in_operator_frame(b, command), [x, turn[1], y, turn[0], z, heights]
    seen = b.join(*parts, "offset", "mask", b.flatten(b.pick(proprio, PROPRIO_LAGS)))
    return seen, np.hstack([*columns, offset, mask, rows])


def _pick_seen(b: Builder, x: str, columns: Array, wanted: Sequence[int]) -> str:
    return b.pick(x, [list(columns).index(column) for column in wanted])


def _with_urges(b: Builder, x: str, columns: Array) -> tuple[str, Array]:
    course = _pick_seen(b, x, columns, COURSE)
    return b.join(x, b.op("Clip", course, -SMALL, SMALL)), np.hstack([columns, URGES])


def _about_hips(vectors: int) -> Array:
    """The matrix that takes the hips' middle from each key point."""
    matrix = np.eye(vectors)
    for start in (0, len(_VECTORS)):
        matrix[start + _HIPS[:, None], start + _POINTS] -= 0.5
    return matrix


def _in_operator_frame(b: Builder, command: str) -> tuple[str, str]:
    planar = np.vstack([_BOTH[:, :2], _HEADING[::-1]]).T  # the heading is swapped, so that it turns the other way
    centred = b.op("MatMul", b.pick(command, planar), _about_hips(planar.shape[1]))
    return b.flatten(b.op("MatMul", _into_pelvis_heading(b), centred)), b.pick(command, [*_BOTH[:, 2], *_HEIGHTS])


def _in_base_frame(b: Builder, command: str, proprio: str) -> tuple[str, str]:
    """Turns into the robot's heading and reflects in the floor; a second reflection then takes -z to gravity."""
    spread = np.zeros((2, 9))
    spread[0, [0, 4]], spread[1, [3, 1]] = (1, 1), (1, -1)
    first = b.op("Reshape", b.op("Gemm", "heading", spread, -np.eye(9)[-1]), [1, 3, 3])
    vectors = b.op("MatMul", first, b.op("MatMul", b.pick(command, _BOTH.T), _about_hips(len(_BOTH))))
    mirror = b.op("Sub", b.pick(b.pick(proprio, 0), [[3], [4], [5]]), [[0.0], [0.0], [1.0]])
    along = b.op("MatMul", b.op("Transpose", mirror, perm=[0, 2, 1]), vectors)
    change = b.op("Mul", mirror, b.op("Div", along, b.op("Min", b.pick(mirror, [2]), -0.01)))
    return b.flatten(b.op("Add", vectors, change)), b.pick(command, [*_HEIGHTS, *_HEADING])


def _into_pelvis_heading(b: Builder) -> str:
    """The 2 × 2 rotation from the anchor frame into the heading of the recovered pelvis."""
    twist = np.zeros((_DESCRIPTOR, 2))
    twist[[0, 4], 0], twist[[1, 3], 1] = (1, 1), (1, -1)
    # Beside its negative a vector has zero mean, so a layer norm gives it unit length in one operator.
    both_ways = b.op("MatMul", "recovered", np.hstack([twist, -twist]))
    cos_sin = b.op("LayerNormalization", both_ways, np.full(4, 0.5**0.5), epsilon=1e-12)
    return b.pick(cos_sin, [[0, 1], [3, 0]])


def _depth(network: Weights) -> int:
    return sum(name.startswith("body.") and name.endswith(".bias") for name in network)


def _pull(b: Builder, aim: Weights, seen: str, columns: Array) -> str:
    """What the aim adds to each joint's target."""
    x = b.op("Sub", _pick_seen(b, seen, columns, AIM_SEES), aim["mean"])
    for index in range(_depth(aim)):
        matrix, bias = _layer(aim, f"body.{2 * index}")
        matrix = matrix if index else matrix * (aim["var"][:, None] + 1e-3) ** -0.5
        x = b.silu(b.op("Gemm", x, matrix, bias, name=f"aim_{index}"))
    gains = aim["gains"][:, None] * np.tile(np.eye(g1.JOINT_COUNT)[ARM_JOINTS], (2, 1))
    matrix, bias = _layer(aim, "head")
    x = b.join(x, _pick_seen(b, seen, columns, ARM_STATE))
    x = b.op("Gemm", x, np.vstack([matrix @ gains, -gains]), bias @ gains, alpha=HALVING_JITTER, beta=HALVING_JITTER)
    most = HALVING_JITTER * MOST_PULL_RAD
    return b.op("Div", b.op("Clip", x, -most, most), b.op("Add", "jitter", HALVING_JITTER))


def _act(b: Builder, actor: Weights, x: str, columns: Array, pull: str | None) -> None:
    mean, gain = actor["mean"], (actor["var"] + 1e-3) ** -0.5
    x = b.op("Clip", b.op("Mul", b.op("Sub", x, mean[columns]), gain[columns]), -8.0, 8.0)
    for index in range(_depth(actor)):
        matrix, bias = _layer(actor, f"body.{2 * index}")
        if index == 0:
            padding = np.delete(np.arange(len(mean)), columns)
            matrix, bias = matrix[columns], bias + (-mean * gain).clip(-8, 8)[padding] @ matrix[padding]
        x = b.silu(b.op("Gemm", x, matrix, bias, name=f"actor_{index}"))
    matrix, bias = _layer(actor, "head")
    joints = g1.JOINT_COUNT
    if actor.get("coached"):
        b.op("Shrink", b.op("Gemm", x, matrix[:, joints:], bias[joints:]), lambd=AT_REST_M_S, name="velocity")
    else:
        b.op("Gemm", x, matrix[:, joints:], bias[joints:], name="velocity")
    rest_rad = g1.DEFAULT_POSE_RAD + ACTION_SCALE_RAD * bias[:joints]
    wanted = b.op("Gemm", x, ACTION_SCALE_RAD * matrix[:, :joints], b.op("Add", pull, rest_rad) if pull else rest_rad)
    low_rad, high_rad = target_range_rad()
    b.op("Min", b.op("Max", wanted, low_rad), high_rad, name="target")


def target_range_rad() -> tuple[Array, Array]:
    """Past each joint's limit by as much as asks for its full torque there."""
    robot = build_robot()
    low_rad, high_rad = np.array([robot.joint(name).range for name in g1.JOINT_NAMES]).T
    reach_rad = g1.TORQUE_LIMIT_NM / g1.KP_NM_RAD
    return low_rad - reach_rad, high_rad + reach_rad
