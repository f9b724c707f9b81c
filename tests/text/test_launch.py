"""text.launch.py, through `ros2 launch`, real DDS, physics and a browser."""

import json
import queue
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from std_msgs.msg import String

from launching import Launch, free_port
from teleop.control.modes import Request
from teleop.control.prompts import LONGEST_PROMPT, Outcome
from teleop.web.console_prompts import PROMPT_PATH, PromptBox
from teleop.web.console_server import start_server, stop_server
from text_rig import install_kimodo
from unitree_rig import Rehearsal

PATIENCE_MS = 120_000


def prompter(run):
    publisher = run.watcher.node.create_publisher(String, "/teleop/prompt", 10)
    run.until(publisher.get_subscription_count)
    return lambda text: publisher.publish(String(data=text))


def test_a_generator_drives_the_robot_and_is_lost_and_regained(tmp_path):
    report = tmp_path / "report.json"
    with Launch("text", prompt="y", kimodo=install_kimodo(tmp_path), report=report, duration=600) as run:
        prompt = prompter(run)
        assert json.loads((tmp_path / "heard").read_text())[0] == "y"  # which ROS would read as true
        (tmp_path / "broken").touch()
        prompt("a person walks")
        run.says("Prompt 2 refused: Kimodo made no motion.*out of memory")
        (tmp_path / "broken").unlink()
        prompt("a person walks\nteleop: on")
        run.says("Prompt 3 done")
        assert run.watcher.state.pelvis_m[0] == pytest.approx(1.2, abs=0.25)
        run.ctrl_c()
        assert run.wait() == 0
    assert not json.loads(report.read_text())["fell"]


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--enable-unsafe-swiftshader"])
        page = browser.new_page(viewport={"width": 840, "height": 560})
        page.set_default_timeout(PATIENCE_MS)
        yield page


def test_the_box_sends_whole_prompts_once_and_shows_them_as_text(page):
    markup, sent = "<img src=x onerror=alert(1)> **bold** {1 + 1}", queue.Queue()
    server = start_server(free_port(), {PROMPT_PATH: sent.put})
    try:
        PromptBox(server.gui, 0).show([Outcome(1, markup, "refused", f"Cannot do {markup}")])
        page.goto(f"http://127.0.0.1:{server.get_port()}/?fixedDpr=0.05")
        expect(page.get_by_text(markup)).to_have_count(2, timeout=PATIENCE_MS)
        box = page.get_by_role("textbox", name="Prompt")
        box.press_sequentially("walk 15 m\nwalk 15 m\n\n \n- #1 é\n")
        box.fill("walk " * 100_000)
        box.press("Enter")
        box.press_sequentially("stop\nwalk")
        *short, long, last = (sent.get(timeout=PATIENCE_MS / 1000) for _ in range(5))
        assert [*short, last] == ["walk 15 m", "walk 15 m", "- #1 é", "stop"]
        assert len(long) > LONGEST_PROMPT
        assert box.input_value() == "walk"
    finally:
        stop_server(server)


@pytest.mark.slow
def test_a_prompt_typed_in_the_console_moves_the_robot(page):
    with Launch("text", generator="built-in", console="on", console_port=free_port()) as run:
        address = run.says(r"Console: (\S+)")[1]
        run.says(r"\[engaged\]")
        page.goto(f"{address}/?fixedDpr=0.05")
        # The panel is rebuilt as it docks, which takes the cursor out of the box.
        expect(page.get_by_text("Real-time factor")).to_be_visible(timeout=PATIENCE_MS)
        box = page.get_by_role("textbox")
        box.press_sequentially("walk 60 m\n")
        expect(page.get_by_text("walk forward 60 m")).to_be_visible(timeout=PATIENCE_MS)
        run.until(lambda: run.watcher.state and run.watcher.state.pelvis_m[0] > 0.5)
        box.press_sequentially("stop\n")
        run.says("Prompt 1 dropped")


@pytest.mark.slow
def test_a_launch_ends_with_its_prompt_after_its_source_was_held_up():
    with Launch("text", generator="built-in", prompt="walk forward two metres, turn left, squat, then wave") as run:
        run.says("Prompt 1 playing")
        run.runs_for(1)
        source = run.node("text")
        source.suspend()
        run.reaches("paused")
        source.resume()
        assert run.wait() == 0
        assert "Prompt 1 done" in run.output
        assert run.watcher.state.pelvis_m[:2] == pytest.approx([2, 0], abs=0.5)
        assert not run.processes()


@pytest.mark.slow
@pytest.mark.parametrize("prompt", ["1e3", "[a]", "$(env HOME) $(var robot)", "- a: 'b' \"c\" #d \\n é", "true", "~x"])
def test_a_refused_prompt_is_one_line_and_a_failure(tmp_path, prompt):
    kimodo = install_kimodo(tmp_path)
    (tmp_path / "broken").touch()
    with Launch("text", prompt=prompt, kimodo=kimodo) as run:
        assert run.wait() == 1
    assert json.loads((tmp_path / "heard").read_text())[0] == prompt
    assert sum(line.startswith("teleop: ") for line in run.lines) == 1


@pytest.mark.slow
def test_on_unitrees_protocol_a_prompt_waits_for_a_person():
    pytest.importorskip("cyclonedds")
    with Rehearsal("text", generator="built-in", prompt="walk 5 m") as hil:
        hil.ready()
        prompt = prompter(hil.run)
        prompt("wave")
        hil.run.says("Prompt 2 refused: The robot is not engaged")
        assert "playing" not in hil.run.output
        start_m = hil.engage().truth().pelvis_m
        prompt("wave")
        hil.run.says("Prompt 3 queued")
        hil.until(lambda truth: truth.pelvis_m[0] > start_m[0] + 0.5)
        hil.run.watcher.request(Request.PAUSE)
        hil.run.says("Prompt 1 dropped(.|\n)*Prompt 3 dropped")
