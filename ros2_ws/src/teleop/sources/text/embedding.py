"""Sentences as unit vectors, by a sentence-transformers model exported to ONNX."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime as ort

from teleop.errors import TeleopError, import_extra
from teleop.record import Array

HUB_MODEL = "Xenova/all-MiniLM-L6-v2"
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_LONGEST_TOKENS = 128


class Embedder:
    def __init__(self, folder: Path | None = None) -> None:
        """`folder` holds tokenizer.json and one of _WEIGHTS. Without it HUB_MODEL is fetched, once."""
        tokenizers = import_extra("tokenizers", "text")
        vocabulary, weights = _in_folder(folder) if folder else map(_from_hub, ("tokenizer.json", _WEIGHTS[0]))
        options = ort.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        try:
            tokenizer = tokenizers.Tokenizer.from_file(str(vocabulary))
            tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(max_length=_LONGEST_TOKENS)
            self._tokenizer = tokenizer.compile()
            self._session = ort.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
            self._inputs = [each.name for each in self._session.get_inputs()]
            self._embed("walk")
        except Exception as error:  # neither library's errors share a narrower base
            raise TeleopError(f"{weights} is no sentence embedding: {' '.join(str(error).split())}") from error

    def __call__(self, sentences: Sequence[str]) -> Array:
        """One at a time: in a batch, a quantised model's answer depends on the neighbours."""
        return np.array([self._embed(sentence) for sentence in sentences])

    def _embed(self, sentence: str) -> Array:
        ids = np.array([self._tokenizer.encode(sentence).ids], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output = self._session.run(None, {name: given[name] for name in self._inputs})[0]
        vector = output.reshape(-1, output.shape[-1]).mean(0)
        return vector / np.linalg.norm(vector)


def _in_folder(folder: Path) -> tuple[Path, Path]:
    weights = next((folder / name for name in _WEIGHTS if (folder / name).is_file()), None)
    if weights is None or not (folder / "tokenizer.json").is_file():
        raise TeleopError(f"{folder} must hold tokenizer.json and one of {', '.join(_WEIGHTS)}.")
    return folder / "tokenizer.json", weights


def _from_hub(name: str) -> Path:
    hub = import_extra("huggingface_hub", "text")
    if isinstance(cached := hub.try_to_load_from_cache(HUB_MODEL, name), str):
        return Path(cached)  # with no wait for a network that a robot's computer may not have
    hub.utils.disable_progress_bars()
    try:
        return Path(hub.hf_hub_download(HUB_MODEL, name))
    except Exception as error:  # the hub passes on its HTTP library's own
        raise TeleopError(
            f"{HUB_MODEL} could not be fetched ({type(error).__name__}). Give a copy with embedding_model:=FOLDER."
        ) from error
