"""The console: a page in the desktop's browser that shows the run and holds its buttons."""

import html
from collections import deque
from collections.abc import Callable

import numpy as np
import viser

from teleop.control.command import Command
from teleop.control.figure import COMPLETED_RGB, OPERATOR_RGB
from teleop.control.modes import Request, Status
from teleop.robot.scenes import scene as scenes
from teleop.robot.scenes.state import SceneState
from teleop.robot.state import RobotState
from teleop.web.console_prompts import PROMPT_PATH, PromptBox
from teleop.web.console_scene import Scene
from teleop.web.console_server import HOST, start_server, stop_server

_BUTTON_RGB = {
    Request.ENGAGE: (43, 138, 62),
    Request.PAUSE: (73, 80, 87),
    Request.STOP: (217, 110, 0),
    Request.EMERGENCY_STOP: (201, 42, 42),
    Request.RESET: (103, 65, 217),
    Request.ARM: (25, 113, 194),  # last, so that the others stay put when it appears
}
_PLOTS = ("State to command", "Age of the operator’s sample")
_PLOTTED_STATES, _STATES_A_PLOT = 300, 8  # 20 s, drawn twice a second


class Console:
    """`request` is called on the server's thread, in the order of the clicks. Port 0 is 8080 or the next free one."""

    def __init__(
        self, port: int, request: Callable[[Request], None], scene: scenes.Scene | None = None, *, dex3: bool = False
    ) -> None:
        self._listeners: dict[str, Callable[[str], None]] = {}
        self._server = start_server(port, self._listeners)
        self.address = f"http://{HOST}:{self._server.get_port()}"
        gui = self.gui = self._server.gui
        gui.configure_theme(show_logo=False, show_share_button=False)
        gui.main_panel.dock_right()
        # The buttons come first, so that a longer hint never moves one from under the pointer.
        self._buttons = {name: _add_button(gui, name, request) for name in _BUTTON_RGB}
        self._buttons[Request.RESET].visible, self._task = scene is not None, gui.add_html("")
        self._sentence = html.escape(scene.task) if scene else ""
        self._status, self._realtime = gui.add_html(_status_html(Status())), gui.add_html("")
        self._plots = [_add_plot(gui, title) for title in _PLOTS]
        gui.add_html(_paragraph(f"{_key(OPERATOR_RGB, 'Operator')} {_key(COMPLETED_RGB, 'Completed body')}"))
        self._scene = Scene(self._server, scene, dex3=dex3)
        self._latencies: deque[tuple[float, float, float]] = deque(maxlen=_PLOTTED_STATES)
        self._shown = 0

    def show(
        self,
        state: RobotState,
        command: Command,
        status: Status,
        scene: SceneState | None = None,
        replayed: tuple[RobotState, Command, SceneState | None] | None = None,
    ) -> None:
        """Call it about 15 times a second. `replayed` is drawn in place of the robot."""
        self._status.content = _status_html(status)  # viser sends only what changes
        self._buttons[Request.ARM].visible = not status.simulated or status.reason == "bridge"
        if scene is not None:
            done = " <b>Done.</b>" if scene.success else ""
            self._task.content = _paragraph(f"{self._sentence} (seed {scene.seed:.0f}){done}")
        if not state.orientation_wxyz.any() or not np.isfinite(state.data.sum() + command.data.sum()):
            return  # no robot to draw
        self._latencies.append((state.time_s, state.loop_s, state.sample_age_s))
        if not self._server.get_clients():
            return
        with self._server.atomic():
            self._scene.show(*(replayed or (state, command, scene)))
            if self._shown % _STATES_A_PLOT == 0:
                self._show_timing(state)
        self._shown += 1

    def add_prompt_box(self, send: Callable[[str], None]) -> PromptBox:
        self._listeners[PROMPT_PATH] = send
        return PromptBox(self._server.gui, self._status.order + 0.5)

    def close(self) -> None:
        stop_server(self._server)

    def _show_timing(self, state: RobotState) -> None:
        self._realtime.content = _paragraph(f"Real-time factor: {state.realtime_factor:.2f}")
        times_s, *latencies_s = np.array(self._latencies).T
        for plot, latency_s in zip(self._plots, latencies_s, strict=True):
            plot.data = (times_s - state.time_s, 1000 * latency_s)


def _add_button(gui: viser.GuiApi, name: Request, request: Callable[[Request], None]) -> viser.GuiButtonHandle:
    label = name.replace("_", " ").capitalize()
    button = gui.add_button(label, color=_BUTTON_RGB[name], visible=name != Request.ARM)

    @button.on_click
    async def _(_event: viser.GuiEvent) -> None:  # a plain function would go to a thread pool, and might be overtaken
        request(name)

    return button


def _add_plot(gui: viser.GuiApi, title: str) -> viser.GuiUplotHandle:
    gui.add_html(_paragraph(f"{title} (ms)"))
    return gui.add_uplot(
        (np.zeros(1), np.zeros(1)),
        ({}, {"stroke": "#1971c2", "points": {"show": False}}),
        scales={"x": {"time": False}},
        axes=({"size": 28}, {"size": 46}),
        legend={"show": False},
        height=120,
        padding=(8, 10, 0, 0),
    )


def _status_html(status: Status) -> str:
    mode = html.escape(str(status.mode).replace("_", " ").capitalize())
    robot = "simulation" if status.simulated else "robot"
    return _paragraph(f'<b style="font-size:1.5em">{mode}</b> ({robot})<br>{html.escape(str(status.hint))}')


def _key(rgb: tuple[int, int, int], label: str) -> str:
    return f'<span style="color:rgb{rgb}">●</span> {label}'


def _paragraph(markup: str) -> str:
    return f'<p style="margin:0.4em 0.8em;font-size:0.85em">{markup}</p>'
