"""Arrays out of torch's and NumPy's pickles. Nothing that a file names is imported or called."""

import io
import math
import pickle
import zipfile
from functools import cache
from typing import Any, BinaryIO

import numpy as np

from teleop.errors import TeleopError
from teleop.human.formats.reading import check_size
from teleop.record import Array

STORAGES = {
    "Float": "f4", "Double": "f8", "Half": "f2", "BFloat16": "V2", "Long": "i8", "Int": "i4", "Short": "i2",
    "Char": "i1", "Byte": "u1", "Bool": "?",
}  # fmt: skip
MAX_TORCH_PICKLE_BYTES = 4 * 2**20  # it only describes the tensors


class _Made:
    """Stands in for an object of NumPy's, and keeps what the pickle would have made it from."""

    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Unpickler(pickle._Unpickler):  # the C one sizes its memo by a number in the file
    def find_class(self, module: str, name: str) -> Any:
        if module == "torch" and name.removesuffix("Storage") in STORAGES:
            return STORAGES[name.removesuffix("Storage")]
        if (module, name) == ("torch._utils", "_rebuild_tensor_v2"):
            return lambda *arguments: _tensor(*arguments[:4])
        if (module, name) == ("collections", "OrderedDict"):
            return lambda *_: {}
        if module.partition(".")[0] == "numpy" and name in ("_reconstruct", "ndarray", "dtype", "scalar"):
            return lambda *arguments: _Made(*arguments)
        raise TeleopError(f"its pickle asks to run {f'{module}.{name}'[:80]!r}, and teleop reads only plain arrays.")


def load_torch(archive: zipfile.ZipFile) -> Any:
    """What `torch.save` wrote, with NumPy arrays for tensors."""
    index = next((entry for entry in archive.infolist() if entry.filename.endswith("/data.pkl")), None)
    if index is None or index.file_size > MAX_TORCH_PICKLE_BYTES:
        raise TeleopError("it is not a file of tensors from torch.save.")
    contents = cache(lambda key: archive.read(f"{index.filename.removesuffix('.pkl')}/{key}"))

    class TorchUnpickler(_Unpickler):
        def persistent_load(self, identity: Any) -> Array:
            _, dtype, key, *_ = identity
            if dtype not in STORAGES.values():
                raise ValueError("unknown storage")
            return np.frombuffer(contents(key), dtype)

    return TorchUnpickler(io.BytesIO(archive.read(index))).load()


def load_numpy_dict(file: BinaryIO) -> dict[str, Any]:
    """The dictionary that `np.save` pickled after its header."""
    (content,) = _Unpickler(file).load().state[-1]
    return {key: _array(value) if isinstance(value, _Made) else value for key, value in content.items()}


def _tensor(storage: Array, offset: int, shape: tuple[int, ...], strides: tuple[int, ...]) -> Array:
    size = storage.itemsize
    check_size(math.prod(map(int, shape)) * size, "a tensor in it is")
    return np.ndarray(shape, storage.dtype, storage, int(offset) * size, tuple(int(step) * size for step in strides))


def _array(made: _Made) -> Array | None:
    if not made.state or not isinstance(made.state[-1], bytes):
        return None
    _, shape, dtype, fortran, data = made.state
    return np.frombuffer(data, dtype.state[1] + dtype.arguments[0]).reshape(shape, order="F" if fortran else "C")
