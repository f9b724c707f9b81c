"""The console's list of episodes, with replay and delete. It is given no way to ask anything of the robot."""

import base64
import html
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import viser

from teleop.errors import TeleopError
from teleop.recording.episode_folder import TRASH, Catalogue, Listing, move_to_trash
from teleop.recording.episode_info import EpisodeInfo
from teleop.recording.episode_reader import Episode
from teleop.recording.playback import Playback
from teleop.web.console_episodes import AMBER, RED, coloured, paragraph, set_value

_NONE, _MOST_ROWS = "(none)", 100
_PLAYING_S, _IDLE_S = 1 / 15, 0.5
_QUESTION_S = 15.0  # a question that nobody answers goes away


class LibraryPanel:
    """The disk is read on a thread of its own, since the console also holds an emergency stop."""

    def __init__(self, gui: viser.GuiApi, folder: Path) -> None:
        self.playback: Playback | None = None
        self._catalogue, self._listing = Catalogue(folder), Listing([], [])
        self._choices: dict[str, tuple[Path, EpisodeInfo]] = {}
        self._jobs = queue.SimpleQueue[Callable[[], None]]()
        self._choice = gui.add_dropdown("Episode", [_NONE])
        self._replay, self._pictures = gui.add_button("Replay", disabled=True), gui.add_html("")
        self._slider = gui.add_slider("Seconds", 0.0, 1.0, 0.02, 0.0, visible=False)
        self._toggle, self._close = gui.add_button("Hold", visible=False), gui.add_button("Back to live", visible=False)
        # Cancel takes the place of Delete, so a double click deletes nothing.
        self._delete = gui.add_button("Delete…", color="gray", disabled=True)
        self._cancel, self._question = gui.add_button("Cancel"), gui.add_html("")
        self._confirm = gui.add_button("", color="red")
        self._note, self._table = gui.add_html(""), gui.add_html("")
        self._ask(None)
        self._replay.on_click(lambda _: self._jobs.put(partial(self._open, self._choice.value)))
        self._toggle.on_click(lambda _: self._jobs.put(lambda: self.playback.toggle() if self.playback else None))
        self._close.on_click(lambda _: self.end_replay())
        self._slider.on_update(self._on_slide)
        self._delete.on_click(lambda _: self._jobs.put(partial(self._ask, self._choice.value)))
        self._cancel.on_click(lambda _: self._jobs.put(partial(self._ask, None)))
        self._confirm.on_click(lambda _: self._jobs.put(self._move_to_trash))
        self._sought_s: float | None = None
        threading.Thread(target=self._work, daemon=True).start()

    def end_replay(self) -> None:
        self._jobs.put(partial(self._play, None))

    async def _on_slide(self, event: viser.GuiEvent) -> None:
        if event.client is not None:
            self._sought_s = self._slider.value

    def _work(self) -> None:
        while True:
            try:
                with suppress(queue.Empty):
                    self._jobs.get(timeout=_PLAYING_S if self.playback else _IDLE_S)()
                if self._doomed and time.monotonic() - self._asked_s > _QUESTION_S:
                    self._ask(None)
                if self.playback:
                    self._show_playback(self.playback)
                if self._catalogue.folder.is_dir():  # the episodes node makes it
                    self._show_listing(self._catalogue.listing())
            except (TeleopError, OSError) as error:
                self._play(None)
                self._note.content = paragraph(coloured(str(error), AMBER))

    def _open(self, choice: str) -> None:
        if choice in self._choices:
            self._play(Playback(Episode(self._choices[choice][0])))

    def _play(self, playback: Playback | None) -> None:
        self.playback, self._pictures.content, self._note.content, self._sought_s = playback, "", "", None
        self._slider.visible = self._toggle.visible = self._close.visible = playback is not None
        if playback:
            self._slider.max = max(round(playback.end_s, 2), 0.02)

    def _show_playback(self, playback: Playback) -> None:
        sought_s, self._sought_s = self._sought_s, None
        if sought_s is not None:
            playback.playing = False
            playback.seek(sought_s)
        elif playback.playing:
            playback.advance()
            if self._sought_s is None:
                set_value(self._slider, min(round(playback.tick.time_s, 2), self._slider.max))
        self._pictures.content = _replay_html(playback.episode, playback.tick.time_s)
        self._toggle.label = "Hold" if playback.playing else "Play"

    def _show_listing(self, listing: Listing) -> None:
        if listing is self._listing:
            return
        on_newest, self._listing = self._choice.value == self._choice.options[0], listing
        finished = [(path, info) for path, info in reversed(listing.episodes) if info.outcome != "recording"]
        self._choices = {path.name: (path, info) for path, info in finished}
        self._choice.options = list(self._choices) or [_NONE]
        if on_newest and not self.playback:
            set_value(self._choice, self._choice.options[0])
        self._replay.disabled = self._delete.disabled = not finished
        self._table.content = _table_html([info for _, info in finished], listing.problems)

    def _ask(self, choice: str | None) -> None:
        """The answer holds for the episode that the question names. No dialog: one would cover the stop buttons."""
        self._doomed, self._asked_s = self._choices.get(choice or ""), time.monotonic()
        self._delete.visible = self._doomed is None
        self._cancel.visible = self._question.visible = self._confirm.visible = self._doomed is not None
        if self._doomed:
            path, info = self._doomed
            question = f"Move episode {info.number} ({info.seconds:.1f} s) to {path.parent / TRASH}?"
            self._question.content, self._confirm.label = (
                paragraph(html.escape(question)),
                f"Delete episode {info.number}",
            )

    def _move_to_trash(self) -> None:
        doomed = self._doomed
        self._ask(None)
        if doomed:
            self._play(None)
            self._note.content = paragraph(html.escape(f"Moved to {move_to_trash(doomed[0])}."))


def _replay_html(episode: Episode, time_s: float) -> str:
    heading = coloured(f"Replay of episode {episode.info.number}: this is not the robot now.", RED)
    missing = ", ".join(gap.what for gap in episode.info.gaps if gap.from_s <= time_s <= gap.to_s)
    figures = [
        f'<img alt="{html.escape(name)}" title="{html.escape(name)}" style="flex:1 1 40%;min-width:0" '
        f'src="data:image/jpeg;base64,{base64.b64encode(pictures[pictures.index_at(time_s)]).decode()}">'
        for name, pictures in episode.pictures.items()
        if len(pictures)
    ]
    text = f"<b>{heading}</b><br>{html.escape(episode.info.task)} {coloured(missing and f'Gap: {missing}', AMBER)}"
    row = f'<span style="display:flex;flex-wrap:wrap;gap:2px;align-items:start">{"".join(figures)}</span>'
    return paragraph(text + row)


def _table_html(infos: list[EpisodeInfo], problems: list[str]) -> str:
    cell = '<td style="padding-right:0.7em;vertical-align:top;white-space:nowrap">'
    rows = [
        f"<tr>{cell}{info.number}</td>{cell}{info.seconds:.1f} s</td>{cell}{info.verdict}</td>"
        f'<td style="overflow-wrap:anywhere">{html.escape(info.task)} {coloured(info.flags, AMBER)}</td></tr>'
        for info in infos[:_MOST_ROWS]
    ]
    head = f'<tr style="opacity:0.6">{cell}No.</td>{cell}Length</td>{cell}Done</td><td>Task</td></tr>'
    older = f"And {len(infos) - _MOST_ROWS} older ones." if len(infos) > _MOST_ROWS else ""
    notes = "<br>".join([older, *(coloured(problem, AMBER) for problem in problems[:_MOST_ROWS])])
    style = "margin:0.4em 0.8em;font-size:0.8em;max-height:14em;overflow-y:auto"
    return f'<div style="{style}"><table>{head if rows else ""}{"".join(rows)}</table>{notes}</div>'
