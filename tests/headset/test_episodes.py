"""Collecting episodes from the real page."""

import io
import time

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from headset.rig import FakeStack, jpeg, until
from headset.test_launch import STANDING, T_POSE, Session
from launching import Launch, free_port
from teleop.control.episodes import EpisodeButton, EpisodeStatus
from teleop.recording.episode_folder import list_episodes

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


def hold_left_stick_until(headset, run, words):
    def held():
        headset.set_button("left", "thumbstick", 1)
        time.sleep(2)
        headset.set_button("left", "thumbstick", 0)
        return words in run.output

    run.until(held)


@pytest.mark.slow
def test_an_operator_collects_from_the_headset_and_goes_on_after_a_restart(open_page, tmp_path):
    folder, environment = tmp_path / "data", {"XDG_STATE_HOME": str(tmp_path)}
    for first in (True, False):
        port = free_port()
        with Launch("vr", environment=environment, host="127.0.0.1", port=port, episodes=folder, task="Wave.") as run:
            code = run.says(r"pairing code (\d{6})", 120)[1]
            headset = open_page(port)
            session = Session(run, headset)
            headset.pair(code)
            expect(headset.page.locator("#kept")).to_have_text("0 kept" if first else "1 kept", timeout=120_000)
            headset.enter()
            headset.run("trembling = true")
            if first:
                session.point_controllers(np.pi / 2)
                headset.move(5, head=STANDING["head"], **T_POSE)
                run.says("Calibrated")
                session.point_controllers(0)
            headset.move(2, **STANDING)
            run.says("Calibrated" if first else "Using the saved calibration of the last operator")
            session.follows_for(0.5)
            for outcome in ("Kept", "Discarded") if first else ("Kept",):
                begun = len(list_episodes(folder).episodes)
                headset.press("right", "thumbstick")
                session.follows_until(lambda begun=begun: len(list_episodes(folder).episodes) > begun)
                session.follows_for(1.5)
                if outcome == "Kept":
                    headset.press("right", "thumbstick")
                    run.says("Kept episode")
                    time.sleep(1)  # a quicker second click is a bounce
                else:
                    hold_left_stick_until(headset, run, "Discarded episode 1")
            run.ctrl_c()
            assert run.wait() == 0 and "Traceback" not in run.output
    infos = [info for _, info in list_episodes(folder).episodes]
    assert [(info.number, info.outcome, info.task) for info in infos] == [(0, "kept", "Wave."), (2, "kept", "Wave.")]
