"""Runs a source, and gives it the stack."""

import threading
import time
from pathlib import Path

from sensor_msgs.msg import CompressedImage

from teleop.control import topics
from teleop.control.episodes import AnyRequest, EpisodeStatus
from teleop.control.model_file import RATE_HZ
from teleop.control.modes import Status
from teleop.human.sample import Sample
from teleop.nodes.base import StackNode, newest
from teleop.nodes.clip_check import SOURCE_READY, ClipCheck
from teleop.nodes.episode_remote import EpisodeRemote
from teleop.sources.protocol import Source


class SourceNode(StackNode):
    """A sources.protocol.Stack. Each kind of source imports its own libraries, and only in its own process."""

    def __init__(self) -> None:
        super().__init__("source")
        self._source = self.make_source()
        self.status = Status()
        self._robot_s, self._state_sent_s = 0.0, time.monotonic()
        self._pictures: dict[str, tuple[bytes, float] | None] = {}
        self._publish, self._states = self.writer(topics.OPERATOR), self.reader(topics.STATE)
        self.offer_requests()
        self._remote = EpisodeRemote(self)
        self.on_status(lambda status: setattr(self, "status", status))
        self.say(SOURCE_READY)

    def make_source(self) -> Source:
        raise NotImplementedError

    def clip_check(self, rig: str = "full", *, keep: bool = False) -> ClipCheck:
        """For a source that plays clips. `keep` is for one that will have more than one."""
        return ClipCheck(self.setting("model"), rig, self.say, hardware=self.setting("robot") != "sim", keep=keep)

    def send(self, sample: Sample) -> None:
        self._publish(sample)

    def request(self, request: AnyRequest) -> None:
        self._remote.request(request)

    @property
    def episodes(self) -> EpisodeStatus:
        return self._remote.status

    def robot_time_s(self) -> float:
        state = self._states.take()
        if state is not None and state.time_s > self._robot_s:
            self._robot_s, self._state_sent_s = state.time_s, self._states.sent_s
        return self._robot_s + min(time.monotonic() - self._state_sent_s, 1 / RATE_HZ)

    def picture(self, view: str) -> tuple[bytes, float] | None:
        def receive(image: CompressedImage) -> None:
            self._pictures[view] = bytes(image.data), image.header.stamp.sec + image.header.stamp.nanosec / 1e9

        if view not in self._pictures:  # a camera draws only the views that somebody watches
            self._pictures[view] = None
            self.create_subscription(CompressedImage, topics.camera(view), receive, newest())
        return self._pictures[view]

    def spin(self) -> None:
        listener = threading.Thread(target=super().spin)
        listener.start()
        try:
            self._source.run(self)
        finally:
            self.running = False
            listener.join()


class DemoSourceNode(SourceNode):
    def make_source(self) -> Source:
        from teleop.human.procedural import demo_clip
        from teleop.sources.clip import ClipSource

        return ClipSource(demo_clip(), self.setting("rig"), loop=True)


class FileSourceNode(SourceNode):
    def make_source(self) -> Source:
        from dataclasses import fields

        from teleop.human.formats import ReadOptions, read_clip
        from teleop.sources.clip import ClipSource

        options = ReadOptions.from_text({field.name: self.setting(field.name) for field in fields(ReadOptions)})
        path, rig = Path(self.setting("motion")), self.setting("rig")
        clip = read_clip(path, options)
        self.clip_check(rig).admit(clip, path.name)
        return ClipSource(clip, rig)


class MocapSourceNode(SourceNode):
    def make_source(self) -> Source:
        from teleop.sources.devices.source import mocap_source

        bone_map = Path(self.setting("bone_map")) if self.setting("bone_map") else None
        return mocap_source(self.setting("system"), self.setting("server"), self.setting("subject"), bone_map)


class HeadsetSourceNode(SourceNode):
    def make_source(self) -> Source:
        if self.setting("runtime") == "openxr":
            from teleop.sources.devices.source import openxr_source

            return openxr_source(body=self.setting("body") == "on")
        if self.setting("runtime") == "xrobotoolkit":
            from teleop.sources.devices.source import xrobotoolkit_source

            return xrobotoolkit_source(self.setting("service"), self.setting("subject"))
        from teleop.sources.webxr import WebXrSource

        return WebXrSource(self.setting("host"), self.setting("port"), self.setting("cameras").split())
