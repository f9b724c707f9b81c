"""Files of named arrays: which program wrote one is told by its keys."""

from pathlib import Path

import numpy as np

from teleop.human.formats import own
from teleop.human.formats.options import ReadOptions
from teleop.human.formats.reading import Reading


def read(path: Path, options: ReadOptions) -> Reading:
    with np.load(path) as arrays:
        return own.read(arrays, options)
