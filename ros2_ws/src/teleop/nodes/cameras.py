"""What camera:= and cameras:= mean for a launch."""

import json
import os
import re
from collections.abc import Iterable

from teleop.errors import TeleopError
from teleop.nodes.arguments import Value
from teleop.recording.episode_info import CAMERA_NAME

MOST_CAMERAS = 8
SIMULATED = ("head", "left_wrist", "right_wrist", "outside")
_STREAMS = ("http://", "https://", "rtsp://", "tcp://", "/dev/")
_ENTRY = re.compile(r"(?:([^=/:]*):?=)?(.*)")
_NAME = re.compile(CAMERA_NAME)
_TOPIC = re.compile(r"(/[A-Za-z_][A-Za-z0-9_]*)+")


def is_stream(source: str) -> bool:
    return source.startswith(_STREAMS)


def camera_settings(settings: dict[str, Value]) -> dict[str, Value]:
    """`cameras` becomes the names to show and record, `draw` gains the simulated ones, and `relayed` is the rest."""
    text, draw = str(settings["cameras"]).strip(), _split(str(settings["draw"]))
    sources = {} if text.lower() == "none" else _parse(text)
    if head := str(settings["camera"]):
        if sources.get("head"):
            raise TeleopError("camera:= and cameras:= both name a head camera. Leave one out.")
        sources["head"] = _source("head", head)
    if settings["episodes"] and not text and settings["robot"] != "g1":
        sources = dict.fromkeys(["head", *draw], "") | sources
    drawn = [name for name, source in sources.items() if not source]
    for name in drawn:
        if settings["robot"] == "g1" or name not in SIMULATED:
            simulated = "A real G1 has no simulated cameras" if settings["robot"] == "g1" else "It is not simulated"
            choice = "" if settings["robot"] == "g1" else f", or choose from {', '.join(SIMULATED)}"
            raise TeleopError(f"cameras:= gives {name} no source. {simulated}: write {name}=/TOPIC{choice}.")
    relayed = {name: source for name, source in sources.items() if source}
    return {
        "cameras": "" if text.lower() == "none" else " ".join(sources),
        "draw": " ".join(dict.fromkeys(draw + drawn)),
        "relayed": json.dumps(relayed) if relayed else "",
    }


def relayed_sources(setting: Value) -> dict[str, str]:
    return json.loads(str(setting) or "{}")


def users_environment(changed: Iterable[str]) -> str:
    """What the variables that a launch changes were before, so that it can find the user's own camera drivers."""
    return json.dumps({name: os.environ.get(name) for name in changed})


def _split(text: str) -> list[str]:
    return re.sub(r"\s*=\s*", "=", text).replace(",", " ").split()


def _parse(text: str) -> dict[str, str]:
    sources: dict[str, str] = {}
    for entry in _split(text):
        name, source = _ENTRY.findall(entry)[0]
        if not name:
            name, source = ("head", source) if "/" in source else (source, None)
        if not _NAME.fullmatch(name := name.lower()):
            raise TeleopError(f"cameras:= has the name {name!r}. Use letters, digits and _, as in left_wrist=/TOPIC.")
        if name in sources:
            raise TeleopError(f"cameras:= names {name} twice. Write NAME=SOURCE for each, with commas between.")
        sources[name] = "" if source is None else _source(name, source)
    if len(sources) > MOST_CAMERAS:
        raise TeleopError(f"cameras:= names {len(sources)} cameras, and the most is {MOST_CAMERAS}.")
    return sources


def _source(name: str, text: str) -> str:
    if is_stream(text):
        return text
    topic = "/" + text.strip("/")
    if "/" not in text or not _TOPIC.fullmatch(topic) or topic.startswith("/teleop/"):
        raise TeleopError(
            f"The {name} camera must be a ROS topic outside /teleop, or start with one of {', '.join(_STREAMS)}."
        )
    return topic
