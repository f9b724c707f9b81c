"""Serves the console."""

from pathlib import Path

from teleop.control import topics
from teleop.control.command import Command
from teleop.control.modes import Status
from teleop.nodes.base import StackNode
from teleop.nodes.episode_remote import EpisodeRemote
from teleop.nodes.text import link_prompts
from teleop.recording.console_library import LibraryPanel
from teleop.robot.scenes.scene import load_scene
from teleop.robot.scenes.state import SceneState
from teleop.robot.state import RobotState
from teleop.web.console import Console
from teleop.web.console_episodes import RecordingPanel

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
        self._episodes = _Episodes(self, self._console) if self.setting("episodes") else None
        if self.has_parameter("generator"):
            link_prompts(self, self._console)
        self.create_timer(1 / _RATE_HZ, self._show)
        self.say(f"Console: {self._console.address}")

    def _on_status(self, status: Status) -> None:
        self._status = status

    def _show(self) -> None:
        self._state, self._command = self._states.take() or self._state, self._commands.take() or self._command
        self._scene = (self._scenes and self._scenes.take()) or self._scene
        replayed = self._episodes.show() if self._episodes else None
        self._console.show(self._state, self._command, self._status, self._scene, replayed)

    def close(self) -> None:
        self._console.close()


class _Episodes:
    """A panel of its own, on the left, so that nothing in it moves the stop buttons."""

    def __init__(self, node: StackNode, console: Console) -> None:
        self._remote, self._scene, self._number = EpisodeRemote(node), node.setting("scene"), -1
        panel = console.gui.add_panel()
        with panel.add_tab("Episodes"):
            self._recording = RecordingPanel(console.gui, self._remote.request, self._remote.set_task)
            self._library = LibraryPanel(console.gui, Path(node.setting("episodes")))
        panel.dock_left()
        panel.set_width(360)

    def show(self) -> tuple[RobotState, Command, SceneState | None] | None:
        """What a replay wants drawn. A new recording ends the replay: the live robot matters more."""
        status, playback = self._remote.status, self._library.playback
        self._recording.show(status)
        if status.number != self._number:
            self._number = status.number
            self._library.end_replay()
        if playback is None:
            return None
        tick = playback.tick
        return tick.state, tick.command, tick.scene if playback.episode.info.scene == self._scene else None
