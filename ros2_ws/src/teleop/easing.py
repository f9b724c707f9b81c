"""The curve of a blend, in plain Python. `rotations.ease` is the same, compiled."""

from typing import TypeVar

import numpy as np

from teleop.record import Array

Share = TypeVar("Share", float, Array)


def smoothstep(share: Share) -> Share:
    """From 0 to 1 with no speed at either end."""
    within = np.minimum(1.0, np.maximum(0.0, share))
    return within * within * (3 - 2 * within)
