"""One bar for the seconds of episode that all the workers have got through."""

import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from tqdm import tqdm

_BYTES_A_SECOND = 25
_FORMAT = "{desc}: {percentage:3.0f}%|{bar}| [{elapsed}<{remaining}]"


@contextmanager
def shared_progress(title: str, total_s: float) -> Iterator[Callable[[float], None]]:
    """A function that any process may call with the seconds it has just done. They add up as a file's size."""
    interval_s, finished = 0.3 if sys.stderr.isatty() else 20, threading.Event()
    with tempfile.NamedTemporaryFile() as file, tqdm(desc=title, total=total_s, bar_format=_FORMAT) as bar:
        path = Path(file.name)

        def watch() -> None:
            while not finished.wait(interval_s):
                bar.update(min(total_s, path.stat().st_size / _BYTES_A_SECOND) - bar.n)

        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            yield partial(_add, path)
        finally:
            finished.set()
            watcher.join()
        bar.n = total_s


def _add(path: Path, seconds: float) -> None:
    with path.open("ab") as file:
        file.write(bytes(round(seconds * _BYTES_A_SECOND)))
