"""The source node that takes prompts, and the console's link to it."""

from contextlib import suppress
from dataclasses import fields
from typing import TYPE_CHECKING

import msgspec
from std_msgs.msg import String

from teleop.control.prompts import PROMPT, PROMPT_STATUS, Outcome, one_line
from teleop.nodes.base import LATCHED, StackNode
from teleop.nodes.source import SourceNode
from teleop.sources.protocol import Source

if TYPE_CHECKING:
    from teleop.web.console import Console

_BACKLOG = 32


class TextSourceNode(SourceNode):
    def make_source(self) -> Source:
        from teleop.sources.text.choice import Choice
        from teleop.sources.text.prompt_queue import PromptQueue
        from teleop.sources.text.source import TextSource

        generator = Choice(**{field.name: self.setting(field.name) for field in fields(Choice)}).make()
        self.say(f"Prompts go to {generator.name}.")
        self._outcomes = self.create_publisher(String, PROMPT_STATUS, LATCHED)
        prompt = self.setting("prompt")
        queue = PromptQueue(generator, self.clip_check(keep=True).admit, self._tell)
        if prompt:
            queue.submit_and_wait(prompt)
        ends = bool(prompt) and not self.setting("duration")
        source = TextSource(queue, simulated=self.setting("robot") == "sim", ends=ends)

        def receive(message: String) -> None:
            source.prompt(message.data, self)

        self.create_subscription(String, PROMPT, receive, _BACKLOG)
        return source

    def _tell(self, change: Outcome, recent: list[Outcome]) -> None:
        self._outcomes.publish(String(data=msgspec.json.encode(recent).decode()))
        detail = f": {change.detail}" if change.state in ("queued", "refused", "dropped") else ""
        self.say(f"Prompt {change.number} {change.state}{detail or f': “{change.text}”'}")


def link_prompts(node: StackNode, console: "Console") -> None:
    def send(prompt: str) -> None:
        if publisher.get_subscription_count():
            publisher.publish(String(data=prompt))
        else:
            box.show([Outcome(0, one_line(prompt), "refused", "The generator is still starting. Send it again.")])

    publisher = node.create_publisher(String, PROMPT, _BACKLOG)
    box = console.add_prompt_box(send)

    def receive(message: String) -> None:
        with suppress(msgspec.DecodeError):
            box.show(msgspec.json.decode(message.data, type=list[Outcome]))

    node.create_subscription(String, PROMPT_STATUS, receive, LATCHED)
