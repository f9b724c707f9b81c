"""The user's own clips, found by what their names and descriptions mean.

An embedding alone puts "walk on your hands" beside "walk", and "kick left" beside "kick right". So the nearest
description counts only if it also accounts for every word of the request, and adds no travel of its own.
"""

import re
from functools import lru_cache
from pathlib import Path

import numpy as np

from teleop.control.prompts import one_line
from teleop.errors import TeleopError
from teleop.human.formats import find_motion_files, read_clip
from teleop.sources.text import staging, words
from teleop.sources.text.embedding import Embedder
from teleop.sources.text.protocol import Motion

MOST_DESCRIPTIONS = 20_000
LEAST_SENTENCE_COSINE, LEAST_WORD_COSINE = 0.6, 0.6
_CANDIDATES, _LONGEST_NOTE = 8, 4000
_SLIGHT = set("a an the your you some of to at in with for and do does have perform make please like as is it".split())  # noqa: SIM905
# Near each other in any embedding, and never the same motion. A clip must have these very words.
_CONTRASTS = (
    "left right both", "forward backward sideway", "up down", "clockwise anticlockwise", "push pull", "open close",
    "sit stand lie kneel", "raise lower", "throw catch", "slow fast", "start stop", "on off", "high low",
    "arm hand leg foot knee head", "walk run jump crawl swim", "kick punch",
)  # fmt: skip
_SAME = {"back": "backward", "slowly": "slow", "quick": "fast", "quickly": "fast", "feet": "foot", "jog": "run"}
_RIVALS = {word: set(group.split()) for group in _CONTRASTS for word in group.split()}
_NEVER_UNASKED = {"walk", "run", "jump"}


class Library:
    def __init__(self, folder: Path, embedding_folder: Path | None = None) -> None:
        self._files = find_motion_files([folder])
        described = [(text, file) for file in self._files for text in _descriptions(file)]
        if not 0 < len(described) <= MOST_DESCRIPTIONS:
            raise TeleopError(f"{folder} has {len(described)} descriptions; it needs 1 to {MOST_DESCRIPTIONS}.")
        self._by_text = dict(reversed(described))  # the first file of those described alike
        self._by_name = {_spaced(file.stem): file for file in reversed(self._files)}
        self._texts, embed = list(self._by_text), Embedder(embedding_folder)
        self._vectors, self._vector = embed(self._texts), lru_cache(4096)(lambda text: embed([text])[0])

    def __len__(self) -> int:
        return len(self._files)

    def named(self, text: str) -> Motion | None:
        file = self._by_name.get(_spaced(text))
        return _motion(file) if file else None

    def nearest(self, text: str) -> Motion | None:
        file = self.find(text)
        return _motion(file) if file else None

    def find(self, text: str) -> Path | None:
        request = " ".join(words.clauses(text))
        cosines = self._vectors @ self._vector(request)
        for index in np.argsort(-cosines)[:_CANDIDATES]:
            if cosines[index] >= LEAST_SENTENCE_COSINE and self._accounts_for(self._texts[index], request):
                return self._by_text[self._texts[index]]
        return None

    def _accounts_for(self, description: str, request: str) -> bool:
        wanted, offered = _content(request), _content(description)
        if not (wanted and offered) or words.negation(description):
            return False
        if (offered - wanted) & _NEVER_UNASKED.union(*(_RIVALS.get(word, ()) for word in wanted)):
            return False
        known = np.array([self._vector(word) for word in offered])
        return all(
            word not in _RIVALS and word.isalpha() and (known @ self._vector(word)).max() >= LEAST_WORD_COSINE
            for word in wanted - offered
        )


def _content(text: str) -> set[str]:
    return {_root(word) for word in re.findall(r"\d+\.\d+|\w+", text) if word not in _SLIGHT}


def _root(word: str) -> str:
    stems = (word, *(word.removesuffix(ending) for ending in ("s", "es", "ed", "ing", "ning", "ting", "ging", "ming")))
    return next((root for stem in stems if (root := _SAME.get(stem, stem)) in _RIVALS), word)


def _spaced(name: str) -> str:
    """PickUpBox_2 is "pick up box 2"."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z\d])|(?<=\d)(?=[A-Za-z])", " ", name)
    return words.plain(re.sub(r"[\W_]+", " ", name))


def _descriptions(file: Path) -> list[str]:
    """Its name, and each line of NAME.txt beside it. HumanML3D puts more after a #."""
    note, lines = file.with_suffix(".txt"), []
    if note.is_file():
        with note.open(encoding="utf-8-sig", errors="replace") as opened:
            lines = [line.partition("#")[0] for line in opened.read(_LONGEST_NOTE).splitlines()]
    name = re.sub(r"(?:\b0\d*|\b(?:take )?\d$) ?", "", _spaced(file.stem))  # the numbers of takes
    return [text for line in (name, *lines) if (text := " ".join(words.clauses(line)))]


def _motion(file: Path) -> Motion:
    return Motion(staging.staged(read_clip(file)), f"your clip {one_line(file.name)}")
