"""The source node that plays a bag."""

from pathlib import Path

from teleop.control import topics
from teleop.errors import TeleopError
from teleop.nodes.source import SourceNode
from teleop.recording.reader import read_bag
from teleop.sources.protocol import Source
from teleop.sources.replay import ReplaySource
from teleop.sources.replay_script import FIELDS, Script


class ReplaySourceNode(SourceNode):
    def make_source(self) -> Source:
        path = Path(self.setting("bag"))
        bag = read_bag(path, FIELDS)
        samples, commands = bag.columns[topics.OPERATOR], bag.columns[topics.COMMAND]
        if not (len(samples["sent_s"]) and len(commands["sent_s"])):
            raise TeleopError(f"The bag {path} has nothing to replay: it needs both an operator and a running robot.")
        for note in bag.notes:
            self.say(note)
        return ReplaySource(Script(samples, commands), lambda: self.count_publishers(topics.DESCRIPTOR.name) > 0)
