"""From a rig's bone names to our joints, by the names alone: for files and for streamed skeletons."""

import difflib
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import yaml

from teleop.errors import TeleopError
from teleop.human.formats.options import hint
from teleop.human.formats.words import words_of
from teleop.human.skeleton import JOINTS
from teleop.paths import share_dir

SIDES = ("left", "right")
LEG, ARM = ("hip", "knee", "ankle"), ("shoulder", "elbow", "wrist")
MAIN_JOINTS = ("head", *(f"{side}_{joint}" for joint in (*LEG, *ARM) for side in SIDES))
LARGEST_MAP_BYTES = 16_384


def match_names(names: Sequence[str], bone_map: Mapping[str, str] | None = None) -> dict[str, int]:
    """Joint → index into `names`, for each of MAIN_JOINTS that is recognised and each joint in `bone_map`."""
    found = {joint: _index_of(bone, names) for joint, bone in (bone_map or {}).items()}
    by_term = _bones_by_term(names)
    for joint, terms in _vocabulary().items():
        for spellings in terms:
            free = sorted(hit for term in spellings for hit in by_term.get(term, ()) if hit[1] not in found.values())
            if joint in found or not free:
                continue
            if len(free) > 1 and free[0][0] == free[1][0]:
                raise TeleopError(
                    f"both {names[free[0][1]]!r} and {names[free[1][1]]!r} could be the {joint}. "
                    f"Export one performer, or name the bones with {hint('bone_map')}."
                )
            found[joint] = free[0][1]
    return found


def read_bone_map(path: Path | None) -> dict[str, str]:
    """A user's YAML file of `joint: bone` lines."""
    if path is None:
        return {}
    if not path.is_file():
        raise TeleopError(f"the bone map {path} {'is not a file' if path.exists() else 'does not exist'}.")
    if path.stat().st_size > LARGEST_MAP_BYTES:
        raise TeleopError(f"the bone map {path} is larger than {LARGEST_MAP_BYTES} bytes.")
    try:
        bone_map = yaml.load(path.read_bytes(), yaml.BaseLoader)  # every scalar stays text: a bone may be called 007
    except (yaml.YAMLError, RecursionError) as error:
        raise TeleopError(f"the bone map {path} is not YAML: {' '.join(str(error).split())}") from error
    if not isinstance(bone_map, dict) or not all(isinstance(bone, str) for bone in bone_map.values()):
        raise TeleopError(f"the bone map {path} must have lines such as `left_wrist: Bone_17`.")
    if unknown := [joint for joint in bone_map if joint not in JOINTS]:
        raise TeleopError(f"the bone map {path} names the joint {unknown[0]!r}. Choose from: {', '.join(JOINTS)}.")
    return bone_map


def _index_of(bone: str, names: Sequence[str]) -> int:
    if bone not in names:
        close = difflib.get_close_matches(bone, names, 5, cutoff=0)
        raise TeleopError(f"the bone map names {bone!r}, which the rig lacks. The closest are {close}.")
    return names.index(bone)


def _bones_by_term(names: Sequence[str]) -> dict[str, list[tuple[int, int]]]:
    """Each bone, as (words of prefix, index), under the longest known ending of its name."""
    known = {term for terms in _vocabulary().values() for spellings in terms for term in spellings}
    by_term: dict[str, list[tuple[int, int]]] = {}
    for index, name in enumerate(names):
        words = [word for word in words_of(name[-100:]) if word not in ("jnt", "bone", "bind", "skel")]
        for start in range(len(words)):
            if (ending := "".join(words[start:])) in known:
                by_term.setdefault(ending, []).append((start, index))
                break
    return by_term


@cache
def _vocabulary() -> dict[str, list[list[str]]]:
    """For each joint its terms, best first, and for each term its spellings."""
    table = yaml.safe_load((share_dir() / "config" / "skeletons.yaml").read_bytes())
    centre = {joint: [[term] for term in terms] for joint, terms in table["centre"].items()}
    return centre | {
        f"{side}_{joint}": [[side + term, side[0] + term, term + side, term + side[0]] for term in terms]
        for joint, terms in table["sided"].items()
        for side in SIDES
    }
