"""Shows a run's figures: a dozen lines a stage, a bar on a terminal, and all of them in TensorBoard."""

import sys
from pathlib import Path

from tqdm import tqdm

from teleop.errors import import_extra

_LINES = 12
_SHOWN = (
    "reward", "falls_a_minute", "palm_m", "kl", "top_expert", "action_error_rad", "point_m", "top_code", "dead_codes",
    "samples_a_second",
)  # fmt: skip


def say(text: str) -> None:
    tqdm.write(text, file=sys.stderr)


def as_words(figures: dict[str, float]) -> str:
    return "  ".join(
        f"{name} {value:.0f}" if value > 1000 else f"{name} {value:.3g}" for name, value in figures.items()
    )


class Report:
    def __init__(self, folder: Path, stage: str, samples: int) -> None:
        """What a killed run logged past `samples` is dropped."""
        board = import_extra("torch.utils.tensorboard", "train")
        self._board = board.SummaryWriter(folder / "tensorboard" / stage, purge_step=samples + 1, flush_secs=20)
        self._bar = tqdm(total=1.0, desc=stage, bar_format="{l_bar}{bar}| {remaining}", disable=None, leave=False)
        self._stage, self._lines = stage, -1

    def add(self, done: float, samples: int, figures: dict[str, float]) -> None:
        for name, value in figures.items():
            self._board.add_scalar(f"{self._stage}/{name}", value, samples)
        self._bar.update(done - self._bar.n)
        if int(done * _LINES) > self._lines:
            self._lines, shown = int(done * _LINES), {name: figures[name] for name in _SHOWN if name in figures}
            say(f"{self._stage} {done:4.0%}  {samples:,} samples  {as_words(shown)}")

    def close(self) -> None:
        self._bar.close()
        self._board.close()
