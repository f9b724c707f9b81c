"""Numba compilation with a cache that cannot go stale."""

import hashlib
import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba

F = TypeVar("F", bound=Callable[..., Any])

_SOURCES = Path(__file__).parents[1]
_IMPORT = re.compile(r"^from (teleop[\w.]*) import (\([^)]*|.*)", re.MULTILINE)
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "teleop" / "compiled"


def compiled(function: F, **options: Any) -> F:
    """`numba.njit(cache=True)`, keyed also by every module of ours that the function's own imports.

    Compiled code has other modules' constants and functions built in, but Numba watches only the function's file.
    """
    config: Any = numba.config
    before, config.CACHE_DIR = config.CACHE_DIR, str(_CACHE / _digest(function.__module__))
    try:
        return numba.njit(cache=True, **options)(function)
    finally:
        config.CACHE_DIR = before


@cache
def _digest(module: str) -> str:
    sources, pending = {}, [module]
    while pending:
        if (name := pending.pop()) not in sources:
            sources[name] = _source(name)
            for package, names in _IMPORT.findall(sources[name].decode()):
                pending += [package, *(f"{package}.{word}" for word in re.findall(r"\w+", names))]
    return hashlib.sha256(b"".join(sources[name] for name in sorted(sources))).hexdigest()[:16]


@cache
def _source(module: str) -> bytes:
    """Empty for a name that is no module."""
    stem = _SOURCES.joinpath(*module.split("."))
    return b"".join(path.read_bytes() for path in (stem.with_suffix(".py"), stem / "__init__.py") if path.is_file())
