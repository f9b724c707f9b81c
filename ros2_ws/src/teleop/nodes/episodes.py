"""Records episodes, from beside the control path. While the disk is slow, messages wait in DDS's bounded queues."""

import hashlib
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import msgspec
from rclpy.qos import QoSProfile
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import String
from std_srvs.srv import Trigger

from teleop.control import topics
from teleop.control.episodes import (
    CALIBRATION_NOTICE,
    EPISODE_REQUEST,
    EPISODE_STATUS,
    EPISODE_TASK,
    EpisodeRequest,
    EpisodeStatus,
)
from teleop.control.modes import Request, Status
from teleop.nodes.base import LATCHED, REQUESTS, Polled, StackNode, newest
from teleop.nodes.recorder import Tap
from teleop.recording.collector import ENDED, FAULT, Collector
from teleop.recording.episode_info import EpisodeInfo, task_sentence
from teleop.recording.episode_writer import Heard
from teleop.recording.pictures import stamp_of

_PERIOD_S = 0.1
_PICTURE_BACKLOG = 60  # of each camera; past it a slow disk drops pictures


class EpisodesNode(StackNode):
    niceness = 5

    def __init__(self) -> None:
        super().__init__("episodes")
        template, self._heard = self._template(), list[Heard]()
        self._collector = Collector(Path(self.setting("episodes")), template, time.monotonic())
        self._shown = EpisodeStatus()
        # Each is taken before what it answers, so that no message is written ahead of its cause.
        wanted = (topics.COMMAND, topics.STATE, topics.SCENE, topics.DESCRIPTOR, topics.OPERATOR)
        self._taps = [Tap(self, topic, self._heard) for topic in wanted if template.scene or topic != topics.SCENE]
        self._cameras = {
            topic: self.create_subscription(
                CompressedImage, topic, print, newest(_PICTURE_BACKLOG), raw=True, callback_group=Polled()
            )
            for topic in map(topics.camera, template.cameras)
        }
        self._statuses = self.create_publisher(String, EPISODE_STATUS, LATCHED)
        self._on_text(EPISODE_REQUEST, self._on_episode_request, REQUESTS)
        self._on_text(EPISODE_TASK, self._collector.set_task, REQUESTS)
        self._on_text(CALIBRATION_NOTICE, self._collector.tell, LATCHED)
        self.on_request(self._on_request)
        self.on_status(self._on_status)
        for request in EpisodeRequest:
            self.create_service(Trigger, f"/teleop/episode/{request}", partial(self._serve, request))
        self.create_timer(_PERIOD_S, self._catch_up)
        kept = self._collector.status(time.monotonic()).kept
        advice = "" if template.task else " They have no task sentence: pass task:=, or type one in the console."
        cameras = ", ".join(template.cameras) or "none"
        self.say(f"Episodes go to {self.setting('episodes')}, which has {kept} kept. Cameras: {cameras}.{advice}")

    def _on_text(self, topic: str, callback: Callable[[str], None], quality: QoSProfile) -> None:
        def receive(message: String) -> None:
            callback(message.data)

        self.create_subscription(String, topic, receive, quality)

    def _template(self) -> EpisodeInfo:
        task, scene = self.setting("task"), self.setting("scene")
        if scene and not task.strip():
            from teleop.robot.scenes.scene import Scene  # MuJoCo is large

            task = Scene(scene).task
        return EpisodeInfo(
            task=task_sentence(task),
            model_sha256=hashlib.sha256(Path(self.setting("model")).read_bytes()).hexdigest(),
            cameras=self.setting("cameras").split(),
            **{name: self.setting(name) for name in ("operator", "robot", "hands", "scene")},
        )

    def _catch_up(self) -> None:
        now_s = time.monotonic()
        for tap in self._taps:
            tap.take()
        for topic, subscription in self._cameras.items():
            for _ in range(_PICTURE_BACKLOG):
                if (taken := subscription.handle.take_message(CompressedImage, True)) is None:
                    break
                stamp_s = stamp_of(taken[0])
                self._heard.append((stamp_s if 0 < stamp_s <= time.monotonic() else now_s, topic, taken[0]))
        self._collector.hear(self._heard, now_s)
        self._heard.clear()
        self._show()

    def _show(self) -> None:
        status = self._collector.status(time.monotonic())
        if status != self._shown:
            self._statuses.publish(String(data=msgspec.json.encode(status).decode()))
        if status.message != self._shown.message:
            self.say(status.message)
        self._shown = status

    def _obey(self, request: EpisodeRequest) -> bool:
        self._catch_up()
        done = self._collector.request(request, time.monotonic())
        self._show()
        return done

    def _on_episode_request(self, text: str) -> None:
        if text in list(EpisodeRequest):
            self._obey(EpisodeRequest(text))

    def _serve(self, request: EpisodeRequest, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        response.success, response.message = self._obey(request), self._shown.message
        return response

    def _on_request(self, request: Request) -> None:
        if request is Request.RESET and self.setting("robot") != "g1":
            self._collector.expect_reset(time.monotonic())

    def _on_status(self, status: Status) -> None:
        if status.reason == "bridge":  # a robot that has fallen silent sends no state to show it
            self._catch_up()
            self._collector.interrupt(FAULT)

    def close(self) -> None:
        self._catch_up()
        self._collector.interrupt(ENDED)
        self._show()
