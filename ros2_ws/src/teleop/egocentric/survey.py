"""A first look at an episode, before any costly work."""

from dataclasses import dataclass

from teleop.egocentric.formats.finding import Found
from teleop.egocentric.storage import file_digest, key_of


@dataclass(frozen=True)
class Surveyed:
    found: Found
    content: str  # changes with any of its files' bytes, but not with their place
    seconds: float
    has_depth: bool


def survey(found: Found) -> Surveyed:
    episode = found.read()
    content = key_of(episode.instruction, [file_digest(path) for path in episode.files if path.is_file()])
    return Surveyed(found, content, episode.duration_s, episode.depths_m is not None)
