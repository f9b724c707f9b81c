"""Serves the console."""

from pathlib import Path

from teleop.control import topics
from teleop.control.command import Command
from teleop.control.modes import Status
from teleop.nodes.base import StackNode
from teleop.nodes.episode_remote import EpisodeRemote
from teleop.nodes.text import link_prompts
from teleop.robot.scenes.scene import load_scene
from teleop.robot.scenes.state import SceneState
from teleop.robot.state import RobotState
from teleop.web.console import Console

_RATE_HZ = 15


class ConsoleNode(StackNode):
    niceness = 5  # no lower, since it holds an emergency stop

    def __init__(self) -> None:
        super().__init__("console")
        self._state, self._command, self._status = RobotState(), Command(), Status()
        self._states, self._commands = self.reader(topics.STATE), self.reader(topics.COMMAND)
        self.on_status(self._on_status)
        self.offer_requests()
        scene, dex3 = load_scene(self.setting("scene")), self.setting("hands") == "dex3"
        self._scenes = self.reader(topics.SCENE) if scene else None
        self._scene: SceneState | None = None
        self._console = Console(self.setting("console_port"), self.request, scene, dex3=dex3)
        self._remote, self._episodes = EpisodeRemote(self), None
        if folder := self.setting("episodes"):
            self._episodes = EpisodesPanel(self._console, Path(folder), self._remote, self.setting("scene"))
        if self.has_parameter("generator"):
            link_prompts(self, self._console)
        self.create_timer(1 / _RATE_HZ, self._show)
        self.say(f"Console: {self._console.address}")

    def _on_status(self, status: Status) -> None:
        self._status = status

    def _show(self) -> None:
        self._state, self._command = self._states.take() or self._state, self._commands.take() or self._command
        self._scene = (self._scenes and self._scenes.take()) or self._scene
        replayed = self._episodes.show(self._remote.status) if self._episodes else None
        self._console.show(self._state, self._command, self._status, self._scene, replayed)

    def close(self) -> None:
        self._console.close()
