"""A video to judge a conversion by: the person's view, the robot's, and the robot from outside."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from teleop.egocentric.episode import Episode
from teleop.egocentric.view import RobotMotion
from teleop.record import Array
from teleop.robot.pictures import Renderer
from teleop.robot.video import VideoWriter

_HEIGHT, _CAPTION_HEIGHT = 360, 32


def write_preview(path: Path, episode: Episode, motion: RobotMotion, pictures: Iterable[Array]) -> None:
    """`pictures` are the robot's views, one for each row of the motion."""
    widths = [2 * round(_HEIGHT * min(episode.size[0] / episode.size[1], 2) / 2), _HEIGHT * 4 // 3, _HEIGHT]
    page = _page(widths, episode.instruction)
    frames = episode.frames_at(motion.times_s)
    with (
        closing(Renderer(_HEIGHT, _HEIGHT, dex3=True)) as renderer,
        closing(VideoWriter(path, *page.size)) as video,
    ):
        rows = zip(_person(episode, frames, widths[0]), pictures, motion.times_s - motion.times_s[0], strict=True)
        for row, (person, robot, time_s) in enumerate(rows):
            if video.wants(time_s):
                renderer.place_fingers(motion.hands_rad[row])
                page.paste(person, (0, 0))
                page.paste(ImageOps.pad(Image.fromarray(robot), (widths[1], _HEIGHT)), (widths[0], 0))
                page.paste(Image.fromarray(renderer.render(motion.qpos[row], "outside", time_s)), (sum(widths[:2]), 0))
                video.add(np.asarray(page), time_s)


def _page(widths: list[int], instruction: str) -> Image.Image:
    page = Image.new("RGB", (sum(widths), _HEIGHT + _CAPTION_HEIGHT))
    draw, font = ImageDraw.Draw(page), ImageFont.load_default(16)
    titles = f"Person: {' '.join(instruction[:300].split())}", "Robot's head camera", "Robot's motion"
    for left, title in zip(np.cumsum([0, *widths[:-1]]).tolist(), titles, strict=True):
        draw.rectangle((left, _HEIGHT, page.width, page.height), "black")  # cuts a long instruction off
        draw.text((left + 8, _HEIGHT + _CAPTION_HEIGHT / 2), title, "white", font, "lm")
    return page


def _person(episode: Episode, frames: Array, width: int) -> Iterator[Image.Image]:
    uses = np.bincount(frames).tolist()
    for count, rgb in zip(uses, episode.frames, strict=False):
        if count:
            image = Image.fromarray(rgb)
            yield from [ImageOps.pad(image.reduce(max(image.height // _HEIGHT, 1)), (width, _HEIGHT))] * count
