"""What the headset tests share: a stand-in for the stack, a real browser as the headset, and Wi-Fi that can fail."""

import contextlib
import io
import re
import socket
import threading
import time
from pathlib import Path

from PIL import Image

from teleop.control.episodes import EpisodeStatus
from teleop.control.modes import Status
from teleop.sources.webxr import WebXrSource
from waiting import wait

HERE = Path(__file__).parent
IWER = HERE / "node_modules" / "iwer" / "build" / "iwer.min.js"


def until(condition, timeout_s=20.0):
    return wait(condition, timeout_s, poll_s=0.01)


def jpeg(colour):
    Image.new("RGB", (160, 120), colour).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


class FakeStack:
    """Keeps what the source sends, and films a plain colour for each view in `views`."""

    def __init__(self):
        self.running = True
        self.status = Status("standing", "Hold a T-pose.")
        self.episodes = EpisodeStatus()
        self.samples, self.requests, self.lines = [], [], []
        self.send, self.request, self.say = self.samples.append, self.requests.append, self.lines.append
        self.views, self.frozen_s = {}, None

    def picture(self, view):
        if view not in self.views:
            return None
        return self.views[view], self.frozen_s or time.monotonic() // 0.1 * 0.1

    def next_sample(self, condition=lambda sample: True):
        start = len(self.samples)
        return until(lambda: next(filter(condition, self.samples[start:]), None))

    @contextlib.contextmanager
    def serving(self, port=0, cameras=()):
        thread = threading.Thread(target=WebXrSource("127.0.0.1", port, cameras).run, args=(self,))
        thread.start()
        try:
            self.code = until(lambda: re.search(r"pairing code (\d{6})", "\n".join(self.lines)), 60)[1]
            self.port = int(re.search(r"https://127.0.0.1:(\d+)", self.lines[0])[1])
            yield self
        finally:
            self.running = False
            thread.join(10)
            assert not thread.is_alive()


class Wifi:
    """A TCP relay on loopback. While `flowing` is clear, bytes wait, as they do in a radio's retries."""

    def __init__(self, server_port):
        self.flowing = threading.Event()
        self.flowing.set()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._sockets, self._dead = [], set()
        threading.Thread(target=self._accept, args=(server_port,), daemon=True).start()

    def stall(self, seconds):
        self.flowing.clear()
        time.sleep(seconds)
        self.flowing.set()

    def forget_connections(self):
        """Neither end is told, as when the headset roams to another access point."""
        self._dead.update(self._sockets)

    def close(self):
        self.flowing.set()
        for end in (self._listener, *self._sockets):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
            end.close()

    def _accept(self, server_port):
        with contextlib.suppress(OSError):
            while True:
                ends = self._listener.accept()[0], socket.create_connection(("127.0.0.1", server_port))
                self._sockets += ends
                for source, target in (ends, ends[::-1]):
                    target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._relay, args=(source, target), daemon=True).start()

    def _relay(self, source, target):
        with contextlib.suppress(OSError):
            while (data := source.recv(65536)) and self.flowing.wait():
                if source not in self._dead:
                    target.sendall(data)
            if source not in self._dead:
                target.shutdown(socket.SHUT_WR)


class Headset:
    """The real page in Chromium, with the iwer emulator as its WebXR."""

    def __init__(self, browser, port, size=(160, 120), emulated=True):
        self.context = browser.new_context(ignore_https_errors=True, viewport={"width": size[0], "height": size[1]})
        if emulated:
            self.context.add_init_script(f"{IWER.read_text()}\n;{(HERE / 'emulator.js').read_text()}")
        self.page = self.context.new_page()
        self.errors = []
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        # iwer logs what a frame callback throws. Failed requests are the link's business.
        self.page.on("console", self._log)
        self.page.goto(f"https://127.0.0.1:{port}")
        self.run = self.page.evaluate

    def _log(self, message):
        if message.type == "error" and not re.match("Failed to load resource|WebSocket", message.text):
            self.errors.append(message.text)

    def pair(self, code):
        self.page.fill("#code", code)
        self.page.press("#code", "Enter")

    def enter(self, passthrough=True, on_screen=False):
        """The page always draws, but showing the result costs a software renderer half its frames."""
        self.page.set_checked("#passthrough", passthrough)
        self.page.click("#enter")
        view = self.page.wait_for_selector("[data-webxr_runtime]", state="attached")
        view.evaluate("(view, display) => { view.style.display = display }", "flex" if on_screen else "none")

    def frames(self, count=3):
        self.run("async (n) => { while (n--) await new Promise(requestAnimationFrame) }", count)

    def set_button(self, side, button, value):
        self.run(f"device.controllers.{side}.updateButtonValue('{button}', {value})")
        self.frames()

    def press(self, side, button):
        self.set_button(side, button, 1)
        self.set_button(side, button, 0)

    def set_stick(self, side, right, forward):
        self.run(f"device.controllers.{side}.updateAxes('thumbstick', {right}, {-forward})")

    def move(self, speed=1.0, **targets):
        self.run("([targets, speed]) => moveTo(targets, speed)", [targets, speed])
