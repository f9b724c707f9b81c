"""Watches a run from beside the control path: says what changes, writes the report, and serves ROS's usual tools."""

import json
from functools import partial
from pathlib import Path

from std_srvs.srv import Trigger

from teleop.control import topics
from teleop.control.command import Command
from teleop.control.modes import Request, Status
from teleop.evaluation.run_report import RunReport
from teleop.nodes.base import StackNode
from teleop.nodes.conventions import Conventions
from teleop.robot.state import RobotState

_PERIOD_S = 0.04
_BACKLOG = 250  # five seconds of ticks


class MonitorNode(StackNode):
    niceness = 5

    def __init__(self) -> None:
        super().__init__("monitor")
        self._report, self._status = RunReport(), Status()
        self._conventions = Conventions(self)
        self._unanswered: dict[float, tuple[RobotState, float]] = {}
        self._last_tick, self._end_s = -1.0, float("inf")
        self._states = self.reader(topics.STATE, backlog=_BACKLOG)
        self._commands = self.reader(topics.COMMAND, backlog=_BACKLOG)
        self.create_timer(_PERIOD_S, self._catch_up)
        self.on_status(self._on_status)
        self.offer_requests()
        for request in Request:
            self.create_service(Trigger, f"/teleop/{request}", partial(self._serve, request))

    def _serve(self, request: Request, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self.request(request)
        response.success, response.message = True, f"Asked for {request}. {topics.STATUS} shows the outcome."
        return response

    def _on_status(self, status: Status) -> None:
        if (status.mode, status.hint) != (self._status.mode, self._status.hint):
            self.say(f"[{status.mode}] {status.hint}")
        self._status = status

    def _catch_up(self) -> None:
        commands = list(self._commands.drain())  # first, so that the state of each has arrived too
        for state in self._states.drain():
            if state.tick > self._last_tick:
                self._unanswered[state.tick] = state, self._states.sent_s
        newest = None
        for command in commands:
            if command.tick in self._unanswered:
                state, sent_s = self._unanswered[command.tick]
                self._add(state, command, sent_s)
                newest = state, command
        oldest_kept = max(self._last_tick, max(self._unanswered, default=0) - _BACKLOG)
        self._unanswered = {tick: held for tick, held in self._unanswered.items() if tick > oldest_kept}
        if newest is not None:
            self._conventions.publish(*newest, self._status)

    def _add(self, state: RobotState, command: Command, sent_s: float) -> None:
        fell, self._last_tick = self._report.fell, state.tick
        del self._unanswered[state.tick]
        self._report.add(state, command, sent_s)
        if self._report.fell and not fell:
            self.say("The robot has fallen.")
        if self._end_s == float("inf") and self.setting("duration") and self._all_started():
            self._end_s = state.time_s + self.setting("duration")
        if state.time_s >= self._end_s:
            self.running = False

    def _all_started(self) -> bool:
        return all(self.count_publishers(topic.name) for topic in (topics.OPERATOR, topics.DESCRIPTOR))

    def close(self) -> None:
        self._catch_up()
        if self.setting("report") and self._last_tick >= 0:
            Path(self.setting("report")).write_text(json.dumps(self._report.summary(), indent=2) + "\n")
