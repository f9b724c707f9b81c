"""Collecting episodes from the real page."""

import contextlib
import io
import json
import ssl
import threading
import time
from urllib.request import urlopen

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from headset.rig import FakeStack, jpeg, until
from launching import Launch, free_port
from teleop.control.episodes import EpisodeButton, EpisodeStatus
from teleop.recording.episode_folder import list_episodes

T_POSE_M, HANGING_M = (0.75, 1.45, 0.05), (0.22, 1.1, -0.28)  # of the right grip
NOTE_PAINTED_TEXT = """() => {
  const pens = CanvasRenderingContext2D.prototype, fillText = pens.fillText;
  window.painted = [];
  pens.fillText = function (...given) { painted.push(given[0]); fillText.apply(this, given); };
}"""


def shows_blue(headset):
    red, _, blue = np.asarray(Image.open(io.BytesIO(headset.page.screenshot())).convert("RGB")).T
    return ((red < 5) & (blue > 60)).sum() > 20  # a picture that a slow browser finds frozen is dimmed


def test_the_page_shows_the_count_the_recording_and_a_wrist_camera_and_sends_the_clicks(open_page):
    with FakeStack().serving(cameras=["head", "left_wrist"]) as stack:
        stack.views = {"head": jpeg("green"), "left_wrist": jpeg("blue")}
        stack.episodes = EpisodeStatus("recording", kept=12, seconds=7, task="<i>Lift</i> it.")
        headset = open_page(stack.port)
        headset.pair(stack.code)
        for part, text in {"recording": "Recording 7 s", "kept": "12 kept", "task": "<i>Lift</i> it."}.items():
            expect(headset.page.locator(f"#{part}")).to_have_text(text, timeout=20_000)
        expect(headset.page.locator("#side-left_wrist")).to_contain_text("Left wrist", timeout=20_000)

        headset.run(NOTE_PAINTED_TEXT)
        headset.enter(on_screen=True)
        until(lambda: {"Recording 7 s", "12 kept"} <= set(headset.run("painted")) and shows_blue(headset), 60)
        stack.episodes = EpisodeStatus("idle", kept=13)
        until(lambda: {"Not recording", "13 kept"} <= set(headset.run("painted")), 60)

        # A slow browser's frames can be so far apart that a press is rightly ignored.
        until(lambda: headset.press("right", "thumbstick") or EpisodeButton.START_OR_KEEP in stack.requests, 60)
        assert set(stack.requests) == {EpisodeButton.START_OR_KEEP}


class Wearer(contextlib.ExitStack):
    """Sends what the page would. It needs a small part of the processor that a browser with no GPU does."""

    def __init__(self, run, port):
        super().__init__()
        self.run, self.grip_m, self.pressed, self.status = run, HANGING_M, set(), {}
        code, tls = run.says(r"pairing code (\d{6})", 120)[1], ssl._create_unverified_context()
        token = urlopen(f"https://127.0.0.1:{port}/pair", code.encode(), context=tls).read().decode()
        self._link = self.enter_context(connect(f"wss://127.0.0.1:{port}/link?token={token}", ssl=tls))
        threading.Thread(target=self._send, daemon=True).start()

    def _send(self):
        with contextlib.suppress(ConnectionClosed):
            while True:
                try:
                    self.status = json.loads(self._link.recv(1 / 60))
                    message = {"type": "Echo", "sent_s": self.status["sent_s"]}
                except TimeoutError:
                    hands = [self._controller(side) for side in (-1, 1)]
                    message = {"type": "Frame", "origin": 1, "head": trembling(0, 1.67, 0), "hands": hands}
                self._link.send(json.dumps(message | {"page_s": time.monotonic()}))

    def _controller(self, side):
        buttons = {name: (side, name) in self.pressed for name in ("lower", "upper", "click")}
        pose = trembling(side * self.grip_m[0], *self.grip_m[1:])
        return {"type": "Controller", "pose": pose, "trigger": 0, "stick": [0, 0], **buttons}

    def press_until(self, button, condition, hold_s=0.2):
        def done():
            if not condition():
                self.pressed = {button}
                time.sleep(hold_s)
                self.pressed = set()
                time.sleep(1.2)
            return condition()

        self.run.until(done)

    def records(self):
        self.press_until((1, "lower"), lambda: self.status["following"])
        self.press_until((1, "click"), lambda: self.status["episodes"]["phase"] != "idle")
        self.press_until((1, "lower"), lambda: self.status["following"] or self.status["episodes"]["seconds"])
        self.run.until(lambda: self.status["episodes"]["seconds"])

    def is_idle(self):
        return self.status.get("episodes", {}).get("phase") == "idle"


def trembling(*position_m):
    return {"position_m": np.add(position_m, 0.0005 * np.sin(25 * time.monotonic())).tolist(), "wxyz": [1, 0, 0, 0]}


@pytest.mark.slow
def test_an_operator_collects_with_the_controllers_and_goes_on_after_a_restart(tmp_path):
    arguments = {"host": "127.0.0.1", "episodes": tmp_path / "data", "task": "Wave.", "cameras": "none"}
    for kept in (0, 1):
        launch = Launch("vr", environment={"XDG_STATE_HOME": str(tmp_path)}, port=(port := free_port()), **arguments)
        with launch as run, Wearer(run, port) as wearer:
            run.until(wearer.is_idle, 120)
            assert wearer.status["episodes"]["kept"] == kept
            if kept:
                run.until(lambda: "saved calibration of the last operator" in wearer.status["episodes"]["message"])
            else:
                wearer.grip_m = T_POSE_M
                run.says("Calibrated", 120)
                wearer.grip_m = HANGING_M
                wearer.records()
                wearer.press_until((-1, "click"), wearer.is_idle, hold_s=1.8)
            wearer.records()
            wearer.press_until((1, "click"), wearer.is_idle)
    infos = [info for _, info in list_episodes(tmp_path / "data").episodes]
    assert [(info.number, info.outcome, info.task) for info in infos] == [(1, "kept", "Wave."), (2, "kept", "Wave.")]
