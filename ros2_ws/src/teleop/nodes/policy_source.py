"""The source node of a learned policy."""

from teleop.control import topics
from teleop.nodes.source import SourceNode
from teleop.recording.episode_info import task_sentence
from teleop.robot.observation import parse_size
from teleop.robot.state import RobotState
from teleop.sources.policy import PolicySource
from teleop.sources.policy_link import PolicyLink
from teleop.sources.protocol import Source


class PolicySourceNode(SourceNode):
    def make_source(self) -> Source:
        self._state: RobotState | None = None
        self._observed = self.reader(topics.STATE)
        link = PolicyLink(self.setting("policy"), parse_size(self.setting("image_size")))
        return PolicySource(link, self, self._task(), self.setting("cameras").split())

    def _task(self) -> str:
        """As an episode would have it."""
        if self.setting("task").strip() or not self.setting("scene"):
            return task_sentence(self.setting("task"))
        from teleop.robot.scenes.scene import Scene  # MuJoCo is large

        return task_sentence(Scene(self.setting("scene")).task)

    def robot_state(self) -> RobotState | None:
        self._state = self._observed.take() or self._state
        return self._state
