"""How a source or the console works the episodes node."""

from contextlib import suppress

import msgspec
from std_msgs.msg import String

from teleop.control.episodes import (
    EPISODE_REQUEST,
    EPISODE_STATUS,
    EPISODE_TASK,
    AnyRequest,
    EpisodeButton,
    EpisodeRequest,
    EpisodeStatus,
)
from teleop.nodes.base import LATCHED, REQUESTS, StackNode


class EpisodeRemote:
    """Without episodes:= its status stays "off", and it passes on only the stack's own requests."""

    def __init__(self, node: StackNode) -> None:
        self.status, self._node = EpisodeStatus(), node
        topics = (EPISODE_REQUEST, EPISODE_TASK) if node.setting("episodes") else ()
        self._outlets = {topic: node.create_publisher(String, topic, REQUESTS) for topic in topics}
        if topics:
            node.create_subscription(String, EPISODE_STATUS, self._on_status, LATCHED)

    def _on_status(self, message: String) -> None:
        with suppress(msgspec.DecodeError):
            self.status = msgspec.json.decode(message.data, type=EpisodeStatus)

    def request(self, request: AnyRequest) -> None:
        meant = request.meaning(self.status) if isinstance(request, EpisodeButton) else request
        if not isinstance(meant, EpisodeRequest):
            StackNode.request(self._node, meant)
        elif self._outlets:
            self._outlets[EPISODE_REQUEST].publish(String(data=meant.value))

    def set_task(self, text: str) -> None:
        self._outlets[EPISODE_TASK].publish(String(data=text))
