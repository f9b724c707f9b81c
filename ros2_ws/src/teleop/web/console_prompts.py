"""The console's box for prompts, and what became of the last few."""

import html

import viser

from teleop.control.prompts import LONGEST_PROMPT, Outcome

PROMPT_PATH = "/prompt"

_COLOURS = {"playing": "#2b8a3e", "refused": "#c92a2a", "dropped": "#b35900"}
# viser passes on only the newest state of an input each 50 ms, which loses letters and whole prompts.
# So this is a plain form with a socket of its own. A prompt cut short here is still refused as too long.
_SUBMIT = f"""
event.preventDefault();
const box = this.elements.prompt, text = box.value.trim();
if (!text) return;
box.value = "";
window.promptSocket ??= new Promise((opened, failed) => {{
  const socket = new WebSocket(`ws://${{location.host}}{PROMPT_PATH}`);
  socket.onopen = () => opened(socket);
  socket.onclose = () => {{ window.promptSocket = null; failed(); }};
}});
window.promptSocket.then(socket => socket.send(text.slice(0, {10 * LONGEST_PROMPT})), () => box.value ||= text);
"""
_FORM = f"""<form style="margin:0.4em 0.8em" onsubmit="{html.escape(_SUBMIT)}">
<input name="prompt" aria-label="Prompt" placeholder="Prompt, then Enter" autocomplete="off"
 style="width:100%;padding:0.4em;font-size:0.85em;border:1px solid #adb5bd;border-radius:4px"></form>"""


class PromptBox:
    """The page sends each prompt to the server's PROMPT_PATH."""

    def __init__(self, gui: viser.GuiApi, order: float) -> None:
        gui.add_html(_FORM, order=order)
        self._outcomes = gui.add_html(_paragraph("Such as: walk 2 m, turn left, then wave"), order=order + 0.01)

    def show(self, outcomes: list[Outcome]) -> None:
        self._outcomes.content = "".join(map(_outcome_html, reversed(outcomes)))


def _outcome_html(outcome: Outcome) -> str:
    state = f'<b style="color:{_COLOURS.get(outcome.state, "inherit")}">{outcome.state.capitalize()}</b>'
    return _paragraph(f"{state} <span>{html.escape(outcome.text)}</span><br><i>{html.escape(outcome.detail)}</i>")


def _paragraph(markup: str) -> str:
    return f'<p style="margin:0.4em 0.8em;font-size:0.85em;overflow-wrap:anywhere">{markup}</p>'
