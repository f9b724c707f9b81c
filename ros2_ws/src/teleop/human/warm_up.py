"""Compiled code loads on first use, which must not be in the middle of a run."""

import numpy as np

from teleop.human.descriptor_layout import Descriptor
from teleop.human.sample import Sample
from teleop.human.skeleton import HEAD, WRISTS
from teleop.human.tracker import Tracker


def warm_up_tracker() -> Descriptor:
    """Calibrates a made-up operator, and returns their descriptor."""
    sample, tracker = Sample(present=1, seen=1, turns_wxyz=np.eye(4)[0]), Tracker()
    sample.points_m[[HEAD, WRISTS, WRISTS + 1]] = (0, 0, 1.55), (0, 0.69, 1.4), (0, -0.69, 1.4)
    for time_s in (0.0, 2.0):
        sample = sample.copy()
        sample.capture_s = sample.motion_s = time_s
        descriptor = tracker.update(sample, time_s, following=False)
    assert descriptor is not None
    return descriptor
