"""The source node of the scripted operator."""

from pathlib import Path

from teleop.control import topics
from teleop.errors import TeleopError
from teleop.nodes.source import SourceNode
from teleop.sources.protocol import Source
from teleop.sources.scripted import TASKS
from teleop.sources.scripted.source import ScriptedSource


class ScriptedSourceNode(SourceNode):
    def make_source(self) -> Source:
        task, results = self.setting("scene").lower(), self.setting("results")
        if task not in TASKS or self.setting("robot") != "sim":
            raise TeleopError(f"The scripted operator needs robot:=sim, and scene:={' or scene:='.join(TASKS)}.")
        scenes, recorded = self.reader(topics.SCENE).take, bool(self.setting("episodes"))
        source = ScriptedSource(
            task, self.setting("attempts"), scenes, Path(results) if results else None, recorded=recorded
        )
        self.on_request(source.hear)
        return source
