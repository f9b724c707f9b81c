"""The real page in Chromium, against the real server and a stand-in for the rest of the stack."""

import contextlib
import io
import time
from functools import partial

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from scipy.spatial.transform import Rotation

from headset.rig import FakeStack, Wifi, jpeg, until
from teleop.control.modes import Request, Status
from teleop.human.skeleton import HEAD, PELVIS_TURN, POINTS, WRISTS

ENGAGED = Status("engaged", "Following.", following=True, calibrated=True)
expect.set_options(timeout=20000)


@pytest.fixture
def worn(stack, open_page):
    """A paired headset that is sending."""

    def worn(port=stack.port, passthrough=True):
        headset = open_page(port)
        headset.pair(stack.code)
        headset.enter(passthrough, on_screen=bool(stack.views))
        stack.next_sample(lambda sample: sample.present)
        return headset

    return worn


def heard_out(stack):
    """The requests, once all that the page has sent so far has come."""
    now_s = time.monotonic()
    stack.next_sample(lambda sample: sample.capture_s > now_s)
    return stack.requests


def engage(stack, press):
    """A slow browser's frames can be so far apart that a press is rightly ignored."""
    before = stack.requests.count(Request.ENGAGE)
    until(lambda: press() or heard_out(stack).count(Request.ENGAGE) > before, 60)


def test_the_flat_page_pairs_shows_text_as_text_and_stops(open_page):
    with FakeStack().serving() as stack:
        stack.status, stack.views = Status("paused", "<b>Press</b> A."), {"head": jpeg("red")}
        headset = open_page(stack.port, size=(800, 600), emulated=False)
        page = headset.page
        headset.pair(f"{(int(stack.code) + 1) % 10**6:06d}")
        expect(page.locator("#refusal")).to_contain_text("not the code")
        headset.pair(f" {stack.code[:3]} {stack.code[3:]}")
        expect(page.locator("#hint")).to_have_text("<b>Press</b> A.")
        page.reload()
        expect(page.locator("#head figcaption")).to_contain_text("s old")
        expect(page.locator("#outside")).to_be_hidden()
        expect(page.locator("#enter")).to_be_disabled()
        page.click("#stop")
        until(lambda: stack.requests == [Request.STOP])
        page.click("#emergency_stop")
        until(lambda: stack.requests == [Request.STOP, Request.EMERGENCY_STOP])
    expect(page.locator("#mode")).to_have_text("No link")
    page.click("#stop")
    expect(page.locator("#trouble")).to_contain_text("not confirmed")
    with FakeStack().serving(stack.port):
        expect(page.locator("#refusal")).to_contain_text("new code")


def test_controllers_become_samples_and_requests(stack, worn):
    headset = worn()
    headset.move(10, head=[0.5, 1.7, -1.0], left=[0.2, 1.2, -1.4], right=[0.8, 1.0, -1.4])
    headset.set_stick("left", 0, 1)
    headset.set_stick("right", -1, 0)
    headset.set_button("right", "trigger", 0.5)
    headset.set_button("left", "x-button", 1)
    sample = stack.next_sample(lambda sample: sample.clutch)
    assert sample.points_m[HEAD] == pytest.approx([0.9, -0.5, 1.63], abs=0.001)
    assert sample.points_m[WRISTS:] == pytest.approx(np.array([[1.3, -0.2, 1.24], [1.3, -0.8, 1.04]]), abs=0.02)
    assert (*sample.walk, *sample.grip) == pytest.approx((1, 0, 1, 0, 0.5))
    assert np.flatnonzero(sample.seen).tolist() == [HEAD, WRISTS, WRISTS + 1]

    engage(stack, lambda: headset.press("right", "a-button"))
    headset.set_button("left", "y-button", 1)
    headset.press("right", "b-button")
    until(lambda: len(stack.requests) == 3)
    assert stack.requests == [Request.ENGAGE, Request.STOP, Request.EMERGENCY_STOP]


def test_lost_controllers_focus_and_recentring_are_reported(stack, worn):
    headset = worn()
    headset.run("device.controllers.left.connected = false")
    stack.next_sample(lambda sample: sample.seen[WRISTS:].tolist() == [0, 1])
    # The emulator flags every space as guessed. Clearing the floor's flag makes the controller's count.
    headset.run("device.activeSession[IWER.P_SESSION].referenceSpaces[0][IWER.P_SPACE].emulated = false")
    first = stack.next_sample(lambda sample: sample.seen[WRISTS:].tolist() == [0, 0])
    headset.run("device.updateVisibilityState('visible-blurred')")
    stack.next_sample(lambda sample: not sample.present)
    headset.run("device.updateVisibilityState('visible'); device.recenter()")
    second = stack.next_sample(lambda sample: sample.present and sample.origin != first.origin)
    headset.run("device.activeSession.end()")
    until(lambda: not stack.samples[-1].present)
    headset.enter()
    assert stack.next_sample(lambda sample: sample.present).origin not in (first.origin, second.origin)


def test_the_emulators_recorded_hands_grip_and_press_nothing(stack, worn):
    headset = worn()
    headset.run("device.primaryInputMode = 'hand'")

    def hold(pose, grip=None):
        headset.run(f"device.hands.right.poseId = '{pose}'")
        start = stack.next_sample(lambda sample: grip is None or abs(sample.grip[1] - grip) < 0.1)
        return stack.next_sample(lambda sample: sample.capture_s > start.capture_s + 0.4)

    for pose, grip in (("pinch", 1), ("default", 0), ("point", 1), ("default", 0)):
        held = hold(pose, grip)
    assert held.points_m[WRISTS + 1] == pytest.approx([0.283, -0.299, 1.502], abs=0.002)
    assert stack.requests == []

    # The emulator has no other pinch: give its middle finger the index finger's place, and open the index finger.
    headset.run("""() => {
        const { poses } = device.hands.right[IWER.P_HAND_INPUT];
        const joints = { ...poses.pinch.jointTransforms };
        for (const name of Object.keys(joints).filter((name) => name.startsWith("index"))) {
            joints[name.replace("index", "middle")] = joints[name];
            joints[name] = poses.default.jointTransforms[name];
        }
        poses.middle = { jointTransforms: joints };
    }""")

    def pinch():
        for pose in ("default", "middle"):
            hold(pose)

    engage(stack, pinch)
    assert stack.requests == [Request.ENGAGE]


def test_body_tracking_fills_the_other_points(stack, worn):
    """The emulator has no `frame.body`, so this one is written from the specification. It faces the room's left."""
    body = {"spine-middle": (0, 1.05, 0), "spine-upper": (0, 1.2, 0)}
    for joint, height_m in (("upper-leg", 0.9), ("lower-leg", 0.5), ("foot-ankle", 0.08), ("arm-lower", 1.1)):
        body |= {f"left-{joint}": (0, height_m, 0.1), f"right-{joint}": (0, height_m, -0.1)}
    worn().run(
        """(joints) => {
            const floor = device.controllers.left.inputSource.targetRaySpace[IWER.P_SPACE].parentSpace;
            const space = ([x, y, z]) => new XRSpace(floor, new XRRigidTransform({ x, y, z, w: 1 }).matrix);
            XRFrame.prototype.body = new Map(Object.entries(joints).map(([name, at]) => [name, space(at)]));
        }""",
        body,
    )
    sample = stack.next_sample(lambda sample: sample.seen.all())
    points_m = dict(zip(POINTS, sample.points_m, strict=True))
    assert points_m["spine2"] == pytest.approx([0, 0, 1.2])
    assert points_m["left_knee"] == pytest.approx([-0.1, 0, 0.5])
    assert points_m["right_ankle"] == pytest.approx([0.1, 0, 0.08])
    assert points_m["right_elbow"] == pytest.approx([0.1, 0, 1.1])
    pelvis = Rotation.from_quat(sample.turns_wxyz[PELVIS_TURN], scalar_first=True)
    assert pelvis.as_rotvec() == pytest.approx([0, 0, np.pi / 2])


def test_the_page_drops_poses_in_a_stall_keeps_a_stop_and_mends_a_dead_socket(stack, worn):
    with contextlib.closing(Wifi(stack.port)) as wifi:
        headset = worn(wifi.port)
        headset.run("""() => {
            const send = WebSocket.prototype.send;
            WebSocket.prototype.send = function (data) { window.sent++; send.call(this, data) };
        }""")

        def stop_once_it_sends_nothing():
            wifi.flowing.clear()
            time.sleep(0.9)
            headset.run("window.sent = 0")
            headset.frames()
            if headset.run("sent") == 0:
                headset.press("left", "y-button")
            wifi.flowing.set()
            return heard_out(stack)

        # On a slow machine the page may give its socket up before the press.
        assert until(stop_once_it_sends_nothing, 60) == [Request.STOP]

        origin = stack.next_sample().origin
        wifi.forget_connections()
        lost_s = time.monotonic()
        headset.set_button("right", "a-button", 1)
        assert stack.next_sample(lambda sample: sample.capture_s > lost_s + 1).origin == origin
        stack.next_sample()
        assert stack.requests == [Request.STOP]
        assert (np.diff([sample.capture_s for sample in stack.samples]) > 0).all()


def pixels(headset, channel):
    """The columns in the view that show a test picture of that primary colour."""
    image = np.asarray(Image.open(io.BytesIO(headset.page.screenshot())).convert("RGB")).astype(int)
    return np.nonzero(2 * image[..., channel] - image.sum(axis=2) > 200)[1]


def test_both_views_are_shown_and_the_camera_can_be_moved(stack, worn):
    stack.views = {"head": jpeg("red"), "outside": jpeg("blue")}
    headset = worn(passthrough=False)
    until(lambda: len(pixels(headset, 2)))

    def red_column():
        return np.mean(until(lambda: pixels(headset, 0).tolist()))  # a picture that comes late is dimmed

    assert red_column() == pytest.approx(80, abs=2)
    headset.set_button("right", "squeeze", 1)
    headset.run("device.controllers.right.quaternion.set(0, Math.sin(0.3), 0, Math.cos(0.3))")
    until(lambda: red_column() < 60)


@pytest.mark.parametrize("passthrough", [False, True])
def test_a_frozen_picture_pauses_an_operator_with_no_other_view(stack, worn, passthrough):
    stack.views = {"head": jpeg("red")}
    headset = worn(passthrough=passthrough)
    until(lambda: len(pixels(headset, 0)))
    stack.frozen_s, stack.status = time.monotonic(), ENGAGED
    stack.next_sample(lambda sample: sample.capture_s > stack.frozen_s + 1.2)
    assert set(stack.requests) == (set() if passthrough else {Request.PAUSE})
    until(lambda: not len(pixels(headset, 0)))  # dimmed

    stack.status, paused_s = Status("paused"), time.monotonic()
    stack.next_sample(lambda sample: sample.capture_s > paused_s + 1.1)
    press = partial(headset.press, "right", "a-button")
    engage(stack, press) if passthrough else press()
    assert (Request.ENGAGE in heard_out(stack)) == passthrough

    stack.frozen_s = None
    until(lambda: len(pixels(headset, 0)))
    engage(stack, press)
    assert stack.requests.count(Request.ENGAGE) == 1 + passthrough
