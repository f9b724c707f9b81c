"""Kimodo and HY-Motion, run as the user installed them: one process for each prompt, with no shell.

The prompt goes in a file, so nothing in it can be taken for an option.
"""

import json
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from threading import Event

from teleop.control.prompts import one_line
from teleop.errors import TeleopError
from teleop.human.formats import read_clip
from teleop.sources.foreign import run_foreign
from teleop.sources.text import staging
from teleop.sources.text.protocol import Motion

PATIENCE_S = 1800  # the first run fetches gigabytes of weights
_HY_MOTION_MODELS = ("ckpts/tencent/HY-Motion-1.0", "ckpts/tencent/HY-Motion-1.0-Lite")
_HY_MOTION_FPS = 30


class Program:
    name: str

    def __init__(self, seconds: float, directory: Path | None = None) -> None:
        self._seconds, self._directory = seconds, directory

    def _command(self, prompt: str, folder: Path) -> Sequence[str | Path]:
        """Writes the prompt into the folder. The command must leave one .npz in its `out`."""
        raise NotImplementedError

    def generate(self, prompt: str, cancelled: Event) -> Motion:
        with tempfile.TemporaryDirectory(prefix="teleop-text-") as name:
            folder = Path(name)
            command = self._command(" ".join(prompt.split()), folder)
            if (status := run_foreign(command, self._directory, folder / "log", cancelled, PATIENCE_S)) is None:
                raise TeleopError(f"{self.name} did not finish.")
            made = sorted(folder.glob("out/*.npz"))
            if status or not made:  # HY-Motion exits with 0 after a failure
                raise TeleopError(f"{self.name} made no motion (exit status {status}). {_complaint(folder / 'log')}")
            clip = read_clip(made[0])
        return Motion(staging.staged(clip), f"{clip.seconds:.1f} s from {self.name}")


class Kimodo(Program):
    name = "Kimodo"

    def __init__(self, program: str, seconds: float) -> None:
        super().__init__(seconds)
        self._program = _installed(program or "kimodo_gen", "Give the path of Kimodo's kimodo_gen with kimodo:=PATH.")

    def _command(self, prompt: str, folder: Path) -> Sequence[str | Path]:
        """On its command line, it would also split a prompt at each full stop, as in "1.5 metres"."""
        (folder / "meta.json").write_text(json.dumps({"text": prompt, "duration": self._seconds}))
        return [self._program, "--input_folder", folder, "--output", folder / "out" / "motion"]


class HyMotion(Program):
    name = "HY-Motion"

    def __init__(self, checkout: Path, python: str, seconds: float) -> None:
        super().__init__(seconds, checkout)
        if not (checkout / "local_infer.py").is_file():
            raise TeleopError("hy_motion:= must be a checkout of HY-Motion-1.0, which holds local_infer.py.")
        if not (models := [name for name in _HY_MOTION_MODELS if (checkout / name / "latest.ckpt").is_file()]):
            raise TeleopError(f"{checkout} has no latest.ckpt in {' or '.join(_HY_MOTION_MODELS)}.")
        advice = "Give the Python that HY-Motion is installed in with hy_motion_python:=PATH."
        self._python, self._model = _installed(python or str(checkout / ".venv/bin/python"), advice), models[0]

    def _command(self, prompt: str, folder: Path) -> Sequence[str | Path]:
        """A line is text#frames#number, with no way to escape a #, so the prompt's own become full-width ones."""
        text = prompt.replace("#", "\N{FULLWIDTH NUMBER SIGN}")
        (folder / "in").mkdir()
        (folder / "in" / "prompt.txt").write_text(f"{text}#{round(self._seconds * _HY_MOTION_FPS)}#0\n", "utf-8")
        return [
            self._python, "local_infer.py", "--model_path", self._model, "--input_text_dir", folder / "in",
            "--output_dir", folder / "out", "--num_seeds", "1", "--disable_rewrite", "--disable_duration_est",
        ]  # fmt: skip


def _installed(program: str, advice: str) -> str:
    if not (found := shutil.which(program)):
        raise TeleopError(f"There is no program {program}. {advice}")
    return str(Path(found).absolute())


def _complaint(log: Path) -> str:
    """Its last word of a failure, or else its last line."""
    lines = [line for line in log.read_bytes()[-20_000:].decode(errors="replace").splitlines() if line.strip()]
    failures = [line for line in lines if "Error" in line or "task failed" in line]
    return one_line((failures or lines or [""])[-1], 300)
