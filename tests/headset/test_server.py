"""The server, over real TLS, with a client that says what the page never would."""

import contextlib
import http.client
import json
import socket
import ssl
import threading
import time

import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from headset.rig import FakeStack, Wifi, jpeg, until
from teleop.control.modes import Request, Status
from teleop.errors import TeleopError
from teleop.human.skeleton import HEAD, WRISTS
from teleop.paths import state_dir
from teleop.sources.webxr import WebXrSource

PAGE_CLOCK_S = 5000.0  # ahead of the host's
POSE = {"position_m": [0, 1.6, 0], "wxyz": [1, 0, 0, 0]}


def controller(**changes):
    return {"type": "Controller", "pose": POSE, "trigger": 0, "lower": False, "upper": False, "stick": [0, 0]} | changes


def frame(**changes):
    return json.dumps({"type": "Frame", "page_s": time.monotonic() + PAGE_CLOCK_S, "origin": 1, "head": POSE} | changes)


def tls():
    context = ssl.create_default_context(cafile=state_dir() / "headset.pem")
    context.maximum_version = ssl.TLSVersion.TLSv1_2  # under 1.3 this threaded client hangs in 1 handshake in 70
    return context


def call(stack, method, path, body=None, **headers):
    with contextlib.closing(http.client.HTTPSConnection("127.0.0.1", stack.port, context=tls(), timeout=20)) as client:
        client.request(method, path, body, headers)
        response = client.getresponse()
        return response.status, response.read()


def pair(stack):
    return call(stack, "POST", "/pair", stack.code)[1].decode()


def dial(port, token, **options):
    return connect(f"wss://127.0.0.1:{port}/link?token={token}", ssl=tls(), proxy=None, close_timeout=0.1, **options)


@contextlib.contextmanager
def link(port, token):
    """An open socket that echoes each status, once the server knows its clock."""
    with dial(port, token) as page:
        statuses = []

        def echo():
            with contextlib.suppress(ConnectionClosed):
                for status in map(json.loads, page):
                    statuses.append(status)
                    page_s = time.monotonic() + PAGE_CLOCK_S
                    page.send(json.dumps({"type": "Echo", "sent_s": status["sent_s"], "page_s": page_s}))

        threading.Thread(target=echo, daemon=True).start()
        until(lambda: any(status["offset_s"] and status["delay_s"] < 0.01 for status in statuses))
        page.statuses = statuses
        yield page


def heard(stack, page, origin, **changes):
    page.send(frame(origin=origin, **changes))
    return until(lambda: next((sample for sample in stack.samples if sample.origin == origin), None))


def test_a_port_in_use_is_one_clear_line():
    with socket.create_server(("127.0.0.1", 0)) as other, pytest.raises(TeleopError, match=r"Port \d+ is in use"):
        WebXrSource("127.0.0.1", other.getsockname()[1]).run(FakeStack())


def test_only_a_paired_page_is_heard_or_shown_anything(stack):
    stack.views["head"] = jpeg("red")
    assert call(stack, "GET", "/picture/head?token=x")[0] == call(stack, "POST", "/request/stop")[0] == 403
    with dial(stack.port, stack.code) as page, pytest.raises(ConnectionClosed, match="4001"):
        page.recv(20)
    token = pair(stack)
    assert call(stack, "GET", f"/picture/head?token={token}") == (200, stack.views["head"])
    assert call(stack, "GET", f"/picture/outside?token={token}")[0] == 204
    assert call(stack, "POST", f"/request/engage?token={token}")[0] == 404
    assert stack.requests == stack.samples == []


def test_wrong_codes_are_rate_limited(stack):
    assert [call(stack, "POST", "/pair", b"\xff12")[0] for _ in range(5)] == [403, 403, 403, 403, 429]
    assert call(stack, "POST", "/pair", stack.code)[0] == 429
    assert call(stack, "POST", "/pair", "1" * 20000)[0] == 413


@pytest.mark.parametrize("origin", ["https://other.example", "https://127.0.0.1:1", "null"])
def test_other_origins_are_refused(stack, origin):
    assert call(stack, "POST", "/pair", stack.code, Origin=origin)[0] == 403
    with pytest.raises(InvalidStatus, match="403"), dial(stack.port, pair(stack), origin=origin):
        pass


def test_capture_time_is_on_the_hosts_clock(stack):
    with link(stack.port, pair(stack)) as page:
        capture_s = time.monotonic() - 0.2
        sample = heard(stack, page, 1, page_s=capture_s + PAGE_CLOCK_S)
    assert sample.capture_s == sample.motion_s == pytest.approx(capture_s, abs=0.011)
    assert (sample.live, sample.present, sample.head_height_m) == (1, 1, 0)


def test_a_second_headset_can_only_watch_and_stop(stack):
    token = pair(stack)
    with link(stack.port, pair(stack)) as first, link(stack.port, token) as second:
        heard(stack, first, 1)
        second.send(frame(origin=2))
        second.ping().wait(20)
        until(lambda: second.statuses[-1]["watching"])
        assert call(stack, "POST", f"/request/stop?token={token}")[0] == 204
    assert [sample.origin for sample in stack.samples] == [1]
    assert stack.requests == [Request.STOP]


def test_a_reconnecting_page_replaces_its_own_socket(stack):
    token = pair(stack)
    with link(stack.port, token) as old:
        heard(stack, old, 1)
        with link(stack.port, token) as new:
            heard(stack, new, 2)
            assert until(lambda: old.close_code) == 4002


def test_a_backlog_is_skipped_but_its_emergency_stop_is_not(stack):
    with contextlib.closing(Wifi(stack.port)) as wifi, link(wifi.port, pair(stack)) as page:
        wifi.flowing.clear()
        for index in range(200):
            page.send(frame(origin=index, hands=[controller(upper=index == 77)] * 2))
        wifi.flowing.set()
        until(lambda: stack.samples and stack.samples[-1].origin == 199)
    assert stack.requests == [Request.EMERGENCY_STOP]
    assert len(stack.samples) < 10


def test_a_pause_for_a_frozen_picture_is_explained_until_the_next_engagement(stack):
    with link(stack.port, pair(stack)) as page:
        heard(stack, page, 0)
        stack.status = Status("engaged", following=True)
        heard(stack, page, 1, picture_s=time.monotonic() - 1.5)
        assert stack.requests == [Request.PAUSE]
        until(lambda: "has frozen" in page.statuses[-1]["notice"])
        stack.status = Status("paused", "Engage to resume.")
        heard(stack, page, 2, picture_s=time.monotonic())
        until(lambda: page.statuses[-1]["notice"] == "The picture froze, so the robot paused. Engage to resume.")
        stack.status = Status("engaged", following=True)
        until(lambda: page.send(frame()) or not page.statuses[-1]["notice"])


def test_malformed_messages_and_wrong_times_reach_nothing(stack, caplog):
    with link(stack.port, pair(stack)) as page:
        heard(stack, page, 1)
        for message in (
            *("", "{", "null", "[" * 9000, '{"x":' * 3000, b"\xff\x00", b'{"type":"\xff"}', '{"type":"Engage"}'),
            frame(head=POSE | {"position_m": [float("nan"), 0, 0]}),
            frame(head=POSE | {"position_m": [1e30, 0, 0]}),
            frame(head=POSE | {"wxyz": [1, 0, 0]}),
            frame(hands=[controller(stick=[0, 9]), None]),
            frame(hands=[{"type": "Hand", "pose": POSE, "joints_m": [[0, 0, 0]]}, None]),
            frame(body_m=[]),
            frame(origin=10**400),
            frame(page_s=time.monotonic() + PAGE_CLOCK_S - 5),
            frame(page_s=time.monotonic() + PAGE_CLOCK_S + 500),
        ):
            page.send(message)
            page.ping().wait(20)
        heard(stack, page, 2)
    assert [sample.origin for sample in stack.samples] == [1, 2]
    assert not caplog.records


def test_placeholder_poses_are_not_seen(stack):
    at_origin, no_rotation = POSE | {"position_m": [0, 0, 0]}, POSE | {"wxyz": [0, 0, 0, 0]}
    crushed = {"type": "Hand", "pose": no_rotation, "joints_m": [[0, 0, 0]] * 25}
    with link(stack.port, pair(stack)) as page:
        sample = heard(stack, page, 1, hands=[controller(pose=at_origin), crushed], body_m=[[0, 1, 0]] * 10)
        assert np.flatnonzero(sample.seen).tolist() == [HEAD]
        assert np.isfinite(sample.data).all()
        sample = heard(stack, page, 2, head=POSE | {"wxyz": [0.5, 0, 0, 0]}, hands=[controller(), None])
        assert (sample.present, np.flatnonzero(sample.seen).tolist()) == (0, [WRISTS])


@pytest.mark.parametrize("messages", [["x" * 20000], ["{}"] * 200000], ids=["oversized", "flood"])
def test_too_much_closes_the_socket_and_the_server_lives(stack, messages):
    token = pair(stack)
    with link(stack.port, token) as page:
        with contextlib.suppress(ConnectionClosed):
            for message in messages:
                page.send(message)
        until(lambda: page.close_code, 4)  # sooner than a silent socket is closed
    with link(stack.port, token) as page:
        assert heard(stack, page, 1).present
