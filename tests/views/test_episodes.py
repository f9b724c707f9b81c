"""The console's episodes panel, in a real browser."""

import base64
import queue

import pytest
from playwright.sync_api import expect

from episode_rig import grey_of, write_episode
from launching import Launch, free_port
from teleop.control.episodes import EpisodeRequest, EpisodeStatus
from teleop.recording.console_library import LibraryPanel
from teleop.recording.episode_folder import list_episodes
from teleop.web.console_episodes import RecordingPanel
from teleop.web.console_server import start_server, stop_server
from views.test_console import PATIENCE_MS, browser, page  # noqa: F401

# With no GPU, drawing the moving robot would take all of the browser's time.
DRAW_NOTHING = """for (const name of Object.keys(WebGL2RenderingContext.prototype))
  if (/^(draw(Arrays|Elements)|clear$|blitFramebuffer)/.test(name))
    WebGL2RenderingContext.prototype[name] = () => {};"""
TASK = "<img src=x> *Lift* & {carry}"


def button(page, name):  # noqa: F811
    return page.get_by_role("button", name=name, exact=True)


def shows(page, text):  # noqa: F811
    expect(page.get_by_text(text).first).to_be_visible(timeout=PATIENCE_MS)


@pytest.fixture
def server():
    server = start_server(free_port())
    yield server
    stop_server(server)


def test_record_list_replay_and_delete(server, page, tmp_path):  # noqa: F811
    write_episode(tmp_path, 1, task="The first.", outcome="interrupted")
    path, asked = write_episode(tmp_path, 2, task=TASK), queue.Queue()
    recording, library = RecordingPanel(server.gui, asked.put, asked.put), LibraryPanel(server.gui, tmp_path)
    recording.show(EpisodeStatus("idle", kept=1, task="Old"))
    page.add_init_script(DRAW_NOTHING)
    page.goto(f"http://127.0.0.1:{server.get_port()}")
    for text in ("1 kept", TASK, "The first. interrupted"):
        shows(page, text)
    expect(button(page, "Keep episode")).to_be_disabled(timeout=PATIENCE_MS)
    button(page, "Start episode").click()
    assert asked.get(timeout=60) == EpisodeRequest.START
    page.locator("textarea").first.fill("New")
    assert asked.get(timeout=60) == "New"

    button(page, "Replay").click()
    shows(page, "Replay of episode 1")
    button(page, "Play").wait_for()  # it has come to its end
    assert library.playback.tick.state.joint_rad[0] == 0.099
    assert grey_of(base64.b64decode(page.get_by_alt_text("head").get_attribute("src").split(",")[1])) == 95
    page.get_by_role("slider").press("Home")
    while library.playback.tick.time_s:
        page.wait_for_timeout(50)
    button(page, "Back to live").click()
    expect(page.get_by_text("Replay of episode")).to_be_hidden(timeout=PATIENCE_MS)

    button(page, "Delete…").click()
    button(page, "Cancel").click()
    button(page, "Delete…").click()
    assert path.exists()
    button(page, "Delete episode 1").click()
    shows(page, "Moved to")
    assert [info.number for _, info in list_episodes(tmp_path / "trash").episodes] == [1]
    assert asked.empty()


@pytest.mark.slow
def test_in_a_launch_the_buttons_record_and_a_replay_leaves_the_robot_alone(page, tmp_path):  # noqa: F811
    with Launch("demo", console="on", console_port=free_port(), episodes=tmp_path, cameras="none") as run:
        page.add_init_script(DRAW_NOTHING)
        page.set_viewport_size({"width": 1000, "height": 640})
        page.goto(run.says(r"Console: (\S+)", 120)[1])
        shows(page, "0 kept")
        page.locator("textarea").first.fill(TASK)
        button(page, "Start episode").click()
        run.says("Recording episode 0", 120)
        run.runs_for(2)
        button(page, "Keep episode").click()
        shows(page, "1 kept")
        button(page, "Stop").click()
        run.reaches("stopped")
        run.runs_for(4)
        modes, still = list(run.watcher.modes), run.watcher.state.joint_rad
        button(page, "Replay").click()
        button(page, "Play").wait_for()
        assert run.watcher.modes == modes and run.watcher.state.joint_rad == pytest.approx(still, abs=0.1)
    assert [info.task for _, info in list_episodes(tmp_path).episodes] == [TASK]
