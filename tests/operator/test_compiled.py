"""Compiled code must follow a change in any module that it draws on."""

import subprocess
import sys
from pathlib import Path

import teleop.compiled

KERNEL = """
from teleop.compiled import compiled
from teleop import (
    compiled as _,
    limits,
)

@compiled
def limit():
    return limits.LIMIT
"""


def test_a_changed_constant_in_another_module_is_compiled_in(tmp_path):
    package = tmp_path / "teleop"
    package.mkdir()
    (package / "__init__.py").touch()
    (package / "compiled.py").write_text(Path(teleop.compiled.__file__).read_text())
    (package / "kernel.py").write_text(KERNEL)
    for limit in (1, 22):
        (package / "limits.py").write_text(f"LIMIT = {limit}")
        command = [sys.executable, "-c", "from teleop.kernel import limit; print(limit())"]
        assert subprocess.check_output(command, cwd=tmp_path, text=True) == f"{limit}\n"
