import contextlib
import http.client
import http.server
import os
import queue
import shutil
import socket
import threading
from urllib.parse import urlsplit

import numpy as np
import psutil
import pytest
import viser
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from teleop.control.command import Command
from teleop.control.modes import Request, Status
from teleop.errors import TeleopError
from teleop.robot import g1
from teleop.robot.assembly import assemble
from teleop.robot.scenes.scene import Scene
from teleop.robot.scenes.world import World
from teleop.robot.simulation import Simulation
from teleop.robot.state import RobotState
from teleop.web.console import Console
from teleop.web.console_prompts import PROMPT_PATH

PATIENCE_MS = 120_000
STATE = RobotState(orientation_wxyz=(1, 0, 0, 0), joint_rad=g1.DEFAULT_POSE_RAD, realtime_factor=0.87, loop_s=0.002)
PROTOCOL = f"viser-v{viser.__version__}"


@pytest.fixture(scope="module")
def requests():
    return queue.Queue()


@pytest.fixture(scope="module")
def console(requests):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    console = Console(port, requests.put)
    yield console
    console.close()


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--enable-unsafe-swiftshader"])


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport={"width": 840, "height": 420})
    page.set_default_timeout(PATIENCE_MS)
    yield page
    page.close()


@pytest.fixture
def other_site():
    """A blank page on another port of this computer. It notes the paths asked for."""
    asked = []

    class Blank(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Blank) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


def port_of(console):
    return urlsplit(console.address).port


@pytest.mark.slow
def test_a_scene_shows_its_objects_its_task_and_a_reset_button(page, requests, tmp_path):
    scene = Scene("cup")
    state = World(scene, Simulation(assemble(scene, dex3=True).compile()), seed=3).observe()
    state.success = 1
    with contextlib.closing(Console(0, requests.put, scene, dex3=True)) as console:
        page.goto(f"{console.address}/?fixedDpr=0.4")
        while not page.get_by_text("Put the cup in the basket. (seed 3) Done.").is_visible():
            console.show(STATE, Command(), Status(), state)
            page.wait_for_timeout(50)
        page.get_by_role("button", name="Reset", exact=True).dispatch_event("click")
        assert requests.get(timeout=PATIENCE_MS / 1000) == Request.RESET
        for _ in range(30):
            console.show(STATE, Command(), Status(), state)
            page.screenshot(path=tmp_path / "console.png")
            view = np.array(Image.open(tmp_path / "console.png"), float)[
                152:, :480
            ]  # below the notice of software drawing
            if (view[..., 0] > 1.8 * view[..., 1:3].max(2) + 20).any():  # the red cup
                return
    pytest.fail("no cup")


def test_the_page_shows_the_run_as_text_and_its_buttons_make_requests(console, requests, page, other_site):
    fetched = []
    page.on("request", lambda request: fetched.append(request.url.removeprefix("blob:")))
    hint = "<img src=x onerror=alert(1)> **bold** {1 + 1}"
    console.show(STATE, Command(), Status("paused", hint, simulated=True))
    page.goto(f"{console.address}/?fixedDpr=0.1")  # few pixels to draw in software
    expect(page.get_by_text(hint)).to_be_visible(timeout=PATIENCE_MS)
    expect(page.get_by_role("button", name="Arm")).to_be_hidden()

    while not page.get_by_text("Real-time factor: 0.87").is_visible():
        console.show(STATE, Command(), Status("paused", hint, simulated=False))
        page.wait_for_timeout(50)
    for request in (each for each in Request if each is not Request.RESET):  # which comes with a scene
        label = request.replace("_", " ").capitalize()
        page.get_by_role("button", name=label, exact=True).dispatch_event("click")
        assert requests.get(timeout=PATIENCE_MS / 1000) == request
    assert all(url.startswith((console.address, "data:")) for url in fetched)

    # viser's ?websocket= and ?playbackPath= would let a link aim the page at a server that runs scripts in it.
    address, asked = other_site
    assert page.evaluate("url => fetch(url, {mode: 'no-cors'}).then(() => 'sent', () => 'no')", address) == "no"
    assert open_socket(page, address) == "refused"
    assert asked == []


def open_socket(page, address):
    script = """([url, protocol]) => new Promise(done => {
        const socket = new WebSocket(url, protocol);
        socket.onopen = () => done("open");
        socket.onerror = () => done("refused");
    })"""
    return page.evaluate(script, [address.replace("http", "ws"), PROTOCOL])


def test_another_site_in_the_same_browser_can_neither_connect_nor_frame_it(console, page, other_site):
    page.goto(other_site[0])
    assert open_socket(page, console.address) == "refused"
    with page.expect_console_message(lambda message: "frame-ancestors" in message.text):
        page.set_content(f'<iframe src="{console.address}"></iframe>')


def handshake(console, host, origin, path):
    """Always to the console's own socket, whatever the headers say."""
    with socket.create_connection(("127.0.0.1", port_of(console))) as sock:
        try:
            address = f"ws://{host}{path}"
            with connect(address, sock=sock, origin=origin, subprotocols=[PROTOCOL], close_timeout=0.1) as ws:
                return ws.response.status_code
        except InvalidStatus as refusal:
            return refusal.response.status_code


@pytest.mark.parametrize(
    ("host", "origin", "status"),
    [
        ("127.0.0.1:{}", "http://127.0.0.1:{}", 101),
        ("localhost:9", "http://localhost:9", 101),  # through an SSH tunnel
        ("127.0.0.1:{}", "https://other.example", 403),
        ("127.0.0.1:{}", "http://127.0.0.1:9", 403),
        ("127.0.0.1:{}", "null", 403),
        ("127.0.0.1:{}", None, 403),
        ("rebound.example:{}", "http://rebound.example:{}", 403),
        ("localhost.rebound.example:{}", "http://localhost.rebound.example:{}", 403),
    ],
)
def test_only_its_own_page_may_open_the_websocket(console, host, origin, status):
    port = port_of(console)
    for path in ("/", PROMPT_PATH):
        assert handshake(console, host.format(port), origin and origin.format(port), path) == status


def test_a_rebound_name_gets_no_page(console):
    connection = http.client.HTTPConnection("127.0.0.1", port_of(console))
    connection.request("GET", "/", headers={"Host": "rebound.example"})
    assert connection.getresponse().status == 403
    connection.close()


def test_it_listens_on_loopback_only(console):
    listening = [c.laddr for c in psutil.Process(os.getpid()).net_connections() if c.status == psutil.CONN_LISTEN]
    assert [address.ip for address in listening if address.port == port_of(console)] == ["127.0.0.1"]


def test_a_named_port_must_be_free_and_port_0_finds_one(console):
    with pytest.raises(TeleopError, match=f"Port {port_of(console)} is in use"):
        Console(port_of(console), print)
    with pytest.raises(TeleopError, match="65535"):
        Console(70000, print)
    first, second = Console(0, print), Console(0, print)
    first.close()
    second.close()
    assert port_of(first) != port_of(second)
    assert min(port_of(first), port_of(second)) >= 8080
