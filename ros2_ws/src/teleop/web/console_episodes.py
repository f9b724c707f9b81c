"""The console's buttons for recording episodes, and its box for the task sentence."""

import html
from collections.abc import Callable
from typing import Any

import viser

from teleop.control.episodes import EpisodeRequest, EpisodeStatus

RED, AMBER = "#c92a2a", "#b35900"
_BUTTONS = {
    EpisodeRequest.START: ("Start episode", (25, 113, 194)),
    EpisodeRequest.KEEP: ("Keep episode", (43, 138, 62)),
    EpisodeRequest.DISCARD: ("Discard episode", (73, 80, 87)),
}


def paragraph(markup: str) -> str:
    return f'<p style="margin:0.4em 0.8em;font-size:0.85em;overflow-wrap:anywhere">{markup}</p>'


def coloured(text: str, colour: str) -> str:
    return f'<span style="color:{colour}">{html.escape(text)}</span>'


def set_value(handle: Any, value: object) -> None:
    handle.value = value  # mypy takes viser's property for read-only


class RecordingPanel:
    def __init__(
        self, gui: viser.GuiApi, request: Callable[[EpisodeRequest], None], set_task: Callable[[str], None]
    ) -> None:
        self._task = gui.add_text("Task", "", multiline=True)
        self._buttons = {name: gui.add_button(label, color=rgb) for name, (label, rgb) in _BUTTONS.items()}
        self._summary, self._shown, self._typed = gui.add_html(""), EpisodeStatus(), False
        for name, button in self._buttons.items():

            @button.on_click
            async def _(_event: viser.GuiEvent, name: EpisodeRequest = name) -> None:  # in the order of the clicks
                request(name)

        @self._task.on_update
        async def _(event: viser.GuiEvent) -> None:
            if event.client is not None:
                self._typed = True
                set_task(self._task.value)

    def show(self, status: EpisodeStatus) -> None:
        if status.task != self._shown.task and not self._typed:  # an echo would undo the letters typed since
            set_value(self._task, status.task)
        self._typed &= status.task.split() != self._task.value.split()
        self._buttons[EpisodeRequest.START].disabled = status.phase != "idle"
        self._buttons[EpisodeRequest.KEEP].disabled = status.phase != "recording"
        self._buttons[EpisodeRequest.DISCARD].disabled = not status.under_way
        recording = coloured(f"● Recording, {status.seconds} s", RED) + " · " if status.phase == "recording" else ""
        message = coloured(status.message, AMBER if status.trouble else "inherit")
        self._summary.content = paragraph(f'<b style="font-size:1.2em">{recording}{status.kept} kept</b><br>{message}')
        self._shown = status
