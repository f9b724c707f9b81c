"""Which of a streamed skeleton's bones are read, and in what order."""

from collections.abc import Mapping, Sequence

from teleop.errors import TeleopError
from teleop.human.formats.names import MAIN_JOINTS, SIDES, match_names
from teleop.human.formats.words import words_of

NEEDED = ("pelvis", *MAIN_JOINTS)
ROWS = (*NEEDED, "left_toe", "right_toe")  # then any number of spine bones
ROW = {joint: row for row, joint in enumerate(ROWS)}

# A file's tree tells these. The Vicon client gives no tree, so they go by a name's last word, best first.
_PELVIS = ("hips", "pelvis", "hip", "root")
_TOE = ("toe", "toes", "toebase", "ball")
_SPINE = ("spine", "ab", "abdomen", "back", "chest", "thorax", "torso")


def choose_bones(names: Sequence[str], bone_map: Mapping[str, str]) -> list[int | None]:
    """An index into `names` for each of ROWS (None for an absent toe), then the spine's."""
    found = match_names(names, bone_map)
    free = {index: _words(name) for index, name in enumerate(names) if index not in found.values()}
    pelvises = [index for term in _PELVIS for index, words in free.items() if words[-1] == term and not _side(words)]
    if pelvises:
        found.setdefault("pelvis", pelvises[0])
    if missing := [joint for joint in NEEDED if joint not in found]:
        raise TeleopError(f"no segment is named as the {', '.join(missing[:3])}. Name segments with bone_map:=.")
    for index, words in free.items():
        if (side := _side(words)) and set(words[-2:]) & set(_TOE) and words[-1] != "end":
            found.setdefault(f"{side}_toe", index)
    for index, words in free.items():  # as in a file, the end of a foot that has no toe stands in for it
        if (side := _side(words)) and words[-2:] == ["foot", "end"]:
            found.setdefault(f"{side}_toe", index)
    spine = [index for joint, index in found.items() if joint.startswith("spine")]
    spine += [index for index, words in free.items() if words[-1] in _SPINE]
    return [*(found.get(joint) for joint in ROWS), *spine]


def _words(name: str) -> list[str]:
    return [word for word in words_of(name[-100:]) if not word.isdigit()] or [""]


def _side(words: list[str]) -> str:
    return next((side for word in words[:-4:-1] for side in SIDES if word in (side, side[0])), "")
