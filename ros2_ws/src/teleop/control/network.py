"""One ONNX Runtime session with its inputs and outputs bound to fixed buffers."""

from pathlib import Path

import numpy as np
import onnxruntime as ort

from teleop.control.model_file import INPUTS, OUTPUTS, ModelInfo
from teleop.errors import TeleopError

PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
# Integer kernels differ between processors, and one flipped code moves a target a little.
KNOWN_ANSWER_TOLERANCE_RAD = 0.03


class Network:
    """Write `inputs` in place, call `run`, read `outputs`. Loading checks the metadata and the known answer."""

    def __init__(self, path: Path, device: str = "cpu") -> None:
        if not path.is_file():
            raise TeleopError(f"There is no model at {path}.")
        if device not in PROVIDERS:
            raise TeleopError(f"The device must be {' or '.join(PROVIDERS)}, not {device!r}.")
        if PROVIDERS[device] not in ort.get_available_providers():
            raise TeleopError("CUDA needs onnxruntime-gpu: pip uninstall onnxruntime && pip install onnxruntime-gpu")
        self.inputs = {name: np.zeros(shape, np.float32) for name, shape in INPUTS.items()}
        self.outputs = {name: np.zeros(shape, np.float32) for name, shape in OUTPUTS.items()}
        try:
            self._session = open_session(path, device)
            self.info = ModelInfo.from_metadata(self._session.get_modelmeta().custom_metadata_map)
            self._check_shapes()
            self._bind()
            self._check_known_answer()
        except Exception as error:  # ONNX Runtime's own errors share no narrower base
            raise TeleopError(f"{path} is not a model for this robot: {' '.join(str(error).split())}") from error

    def run(self) -> None:
        self._session.run_with_iobinding(self._binding)

    def _check_shapes(self) -> None:
        shapes = {x.name: tuple(x.shape[1:]) for x in self._session.get_inputs() + self._session.get_outputs()}
        for name, shape in (INPUTS | OUTPUTS).items():
            if name not in shapes:
                raise TeleopError(f"its {name} is missing")
            if shapes[name] != shape:
                raise TeleopError(f"its {name} has the shape {shapes[name]}, not {shape}")

    def _bind(self) -> None:
        self._binding = self._session.io_binding()
        for bind, buffers in ((self._binding.bind_input, self.inputs), (self._binding.bind_output, self.outputs)):
            for name, buffer in buffers.items():
                bind(name, "cpu", 0, np.float32, (1, *buffer.shape), buffer.ctypes.data)

    def _check_known_answer(self) -> None:
        ends = np.cumsum([buffer.size for buffer in self.inputs.values()])
        for buffer, values in zip(self.inputs.values(), np.split(self.info.known_input, ends[:-1]), strict=True):
            buffer.flat[:] = values
        self.run()
        miss_rad = np.abs(self.outputs["target"] - self.info.known_target_rad).max()
        if not miss_rad <= KNOWN_ANSWER_TOLERANCE_RAD:
            raise TeleopError(f"it misses its known answer by {miss_rad:.3f} rad on this runtime")


def open_session(path: Path, device: str = "cpu") -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1  # a pool triples the CPU time of so small a network and gains nothing
    options.enable_mem_reuse = options.enable_cpu_mem_arena = False  # their bookkeeping costs 6% of a call
    options.log_severity_level = 4
    session = ort.InferenceSession(path, options, providers=[PROVIDERS[device]])
    if PROVIDERS[device] not in session.get_providers():
        raise TeleopError(f"ONNX Runtime could not start its {device} provider")
    return session
