"""/teleop/operator to /teleop/descriptor."""

import time

from teleop.control import topics
from teleop.control.modes import Status
from teleop.human.sample import Sample
from teleop.human.tracker import Tracker
from teleop.human.warm_up import warm_up_tracker
from teleop.nodes.base import StackNode


class DescriptorNode(StackNode):
    def __init__(self) -> None:
        super().__init__("descriptor")
        warm_up_tracker()
        self._tracker, self._following = Tracker(), False
        self._publish = self.writer(topics.DESCRIPTOR)
        self.on_status(self._on_status)
        self.reader(topics.OPERATOR, self._on_sample)

    def _on_status(self, status: Status) -> None:
        self._following = status.following

    def _on_sample(self, sample: Sample) -> None:
        before = self._tracker.calibration
        descriptor = self._tracker.update(sample, time.monotonic(), following=self._following)
        if descriptor is not None:
            self._publish(descriptor)
        after = self._tracker.calibration
        if after is not before and after is not None and sample.live:
            self.say(f"Calibrated: head joint {after.head_height_m:.2f} m high, floor at {after.floor_m:+.2f} m.")
