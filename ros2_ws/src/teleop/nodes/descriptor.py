"""/teleop/operator to /teleop/descriptor."""

import time

from std_msgs.msg import String

from teleop.control import topics
from teleop.control.episodes import CALIBRATION_NOTICE
from teleop.control.modes import Status
from teleop.errors import TeleopError
from teleop.human.calibration import Calibration
from teleop.human.sample import Sample
from teleop.human.saved_calibration import SavedCalibration
from teleop.human.tracker import Tracker
from teleop.human.warm_up import warm_up_tracker
from teleop.nodes.base import LATCHED, StackNode


class DescriptorNode(StackNode):
    def __init__(self) -> None:
        super().__init__("descriptor")
        warm_up_tracker()
        self._operator, folder = " ".join(self.setting("operator").split()), self.setting("episodes")
        store = SavedCalibration(self.setting("source_kind"), self._operator, folder)
        self._store = store if self._operator or folder else None
        self._saved = self._store.load() if self._store else None
        self._notices = self.create_publisher(String, CALIBRATION_NOTICE, LATCHED) if folder else None
        self._tracker, self._following = Tracker(self._saved), False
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
            self._on_calibrated(after, measured=not sample.head_height_m)

    def _on_calibrated(self, found: Calibration, *, measured: bool) -> None:
        notice = f"Calibrated: head joint {found.head_height_m:.2f} m high, floor at {found.floor_m:+.2f} m."
        somebody_else = self._operator and self._tracker.operators > 1
        if found is self._saved:
            notice = f"Using the saved calibration of {self._operator or 'the last operator'}. Not you? Hold a T-pose."
        elif self._store and measured and not somebody_else:
            try:
                self._store.save(found)
            except TeleopError as error:
                notice += f" It was not saved: {error}"
        if self._notices:  # the episodes node says it, in the headset too
            self._notices.publish(String(data=notice))
        else:
            self.say(notice)
