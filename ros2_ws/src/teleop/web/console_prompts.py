"""The console's box for prompts, and what became of the last few."""

import html
from collections.abc import Callable

import viser

from teleop.control.prompts import Outcome

_COLOURS = {"playing": "#2b8a3e", "refused": "#c92a2a", "dropped": "#b35900"}


class PromptBox:
    """Enter arrives as a line break in the text itself.

    viser sends only the newest message of each 50 ms, so a form's own message can replace the last letters typed.
    """

    def __init__(self, gui: viser.GuiApi, order: float, send: Callable[[str], None]) -> None:
        self._box = gui.add_text("Prompt", "", multiline=True, hint="Enter sends it.", order=order)
        self._outcomes = gui.add_html(_paragraph("Such as: walk 2 m, turn left, then wave"), order=order + 0.01)
        self._send, self._typed, self._sent = send, "", ""
        self._box.on_update(self._on_typing)

    def show(self, outcomes: list[Outcome]) -> None:
        self._outcomes.content = "".join(map(_outcome_html, reversed(outcomes)))

    async def _on_typing(self, event: viser.GuiEvent) -> None:  # a plain function might be overtaken
        if event.client is None:
            return
        whole = self._box.value
        if not (whole.startswith(self._sent) and whole != self._sent):  # else the page has not been cleared yet
            self._sent = ""
        text = whole.removeprefix(self._sent)
        if text.count("\n") == 1 and text.replace("\n", "") == self._typed:  # Enter, wherever the cursor was
            text = self._typed + "\n"
        self._typed = text
        if text.endswith("\n"):
            self._box.value = ""  # type: ignore[misc]
            self._typed, self._sent = "", whole
            if text.strip():
                self._send(text.strip())


def _outcome_html(outcome: Outcome) -> str:
    state = f'<b style="color:{_COLOURS.get(outcome.state, "inherit")}">{outcome.state.capitalize()}</b>'
    return _paragraph(f"{state} <span>{html.escape(outcome.text)}</span><br><i>{html.escape(outcome.detail)}</i>")


def _paragraph(markup: str) -> str:
    return f'<p style="margin:0.4em 0.8em;font-size:0.85em;overflow-wrap:anywhere">{markup}</p>'
