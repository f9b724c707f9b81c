"""Which bone of a rig is which joint: by name where the names make a person, else by the shape of the tree."""

from itertools import combinations

import numpy as np

from teleop.errors import TeleopError
from teleop.human.formats.geometry import dot, length, survey_rows, unit
from teleop.human.formats.names import ARM, LEG, MAIN_JOINTS, SIDES, match_names
from teleop.human.formats.options import hint
from teleop.human.formats.rig import Rig
from teleop.human.skeleton import JOINT
from teleop.record import Array

# In leg lengths: the upper bone, the lower bone, and the width between the two limbs.
TYPICAL = {LEG: (0.5, 0.5, 0.22), ARM: (0.34, 0.3, 0.42)}
FOOT_LEGS = 0.16
SKULL_LEGS = 0.33  # the head joint is less far above the shoulders than this, and the crown is farther
LONGEST_LIMB_BONES = 16
SPINE_SHARES = (0.37, 0.6, 0.75)  # of the way from the hips to the shoulders, as in SMPL and the training clips

Bones = dict[str, int]


def find_bones(rig: Rig, bone_map: dict[str, str]) -> Bones:
    """A bone for every joint but the spine's and absent toes."""
    bones = match_names(rig.names, bone_map)
    problem = _problem(rig, bones)
    sided = any(joint != "head" for joint in bones)
    if problem:
        shaped = _by_shape(rig)
        if shaped and (
            _agreement(_swapped(shaped), bones) > _agreement(shaped, bones) if sided else is_mirrored(rig, shaped)
        ):
            shaped = _swapped(shaped)
        bones = shaped | {joint: bone for joint, bone in bones.items() if joint in bone_map or joint == "head"}
        if _problem(rig, bones):
            raise TeleopError(
                f"{problem}, and the rig is not shaped like a person. Name bones with {hint('bone_map')}."
            )
    return _lesser_bones(rig, bones) | bones


def is_mirrored(rig: Rig, bones: Bones) -> bool:
    """Knees and toes point forward. In left-handed axes, or with the sides swapped, they seem to point back."""
    hips, knees, ankles = (rig.positions[:, [bones[f"{side}_{joint}"] for side in SIDES]] for joint in LEG)
    left = unit(hips[:, :1] - hips[:, 1:])
    thighs, shins = unit(knees - hips), unit(ankles - knees)
    votes = dot(np.cross(thighs, shins), left).mean()
    for index, side in enumerate(SIDES):
        if (toe := _toe(rig, bones, side)) is not None:
            feet = unit(rig.positions[:, toe] - ankles[:, index])
            votes += dot(np.cross(feet, shins[:, index]), left[:, 0]).mean()
    return bool(votes < -0.05)


def spine_points(positions: Array, spine: Array) -> dict[str, Array]:
    """spine1 to spine3 at fixed shares of a rig's spine (frames × any number × 3). `positions` are by JOINTS."""
    hips, shoulders = (positions[:, JOINT[f"left_{j}"] :][:, :2].mean(1, keepdims=True) for j in ("hip", "shoulder"))
    chain = np.concatenate([hips, spine, shoulders], axis=1)
    weights = spine_weights(chain[survey_rows(len(chain))])
    return {f"spine{index + 1}": np.einsum("j,fjk->fk", row, chain) for index, row in enumerate(weights)}


def spine_weights(chain: Array) -> Array:
    """SPINE_SHARES × links. The chain (frames × links × 3) runs from the hips' middle to the shoulders'."""
    trunk = chain[:, -1:] - chain[:, :1]
    shares = np.median(dot(chain - chain[:, :1], trunk) / np.maximum(dot(trunk, trunk), 1e-18), axis=0)
    return np.array([np.interp(SPINE_SHARES, np.maximum.accumulate(shares), one) for one in np.eye(len(shares))]).T


def leg_length(rig: Rig, bones: Bones) -> float:
    hip, knee, ankle = (bones[f"left_{joint}"] for joint in LEG)
    return rig.distance(hip, knee) + rig.distance(knee, ankle)


def _problem(rig: Rig, bones: Bones) -> str:
    if missing := [joint for joint in MAIN_JOINTS if joint not in bones]:
        return f"no bone is named as the {', '.join(missing)}"
    if rig.fork(*bones.values()) < 0:
        return "the bones do not hang from one root"
    for side in SIDES:
        for limb, typical in TYPICAL.items():
            for upper, lower in ((limb[0], limb[1]), (limb[1], limb[2])):
                a, b = bones[f"{side}_{upper}"], bones[f"{side}_{lower}"]
                legs = rig.distance(a, b) / max(leg_length(rig, bones), 1e-12)
                if a not in rig.lineage(b) or not 0.45 < legs / typical[0] < 1.8:
                    return f"{rig.names[a]!r} to {rig.names[b]!r} cannot be the {side} {upper} to {lower}"
    return "the left arm is on the side of the right leg" if _is_crossed(rig, bones) else ""


def _is_crossed(rig: Rig, bones: Bones) -> bool:
    hips, shoulders = (rig.positions[:, [bones[f"{side}_{j}"] for side in SIDES]] for j in ("hip", "shoulder"))
    return bool(dot(np.diff(hips, axis=1), np.diff(shoulders, axis=1)).mean() < 0)


def _swapped(bones: Bones) -> Bones:
    other = {"left": "right", "right": "left"}
    return {"_".join(other.get(word, word) for word in joint.split("_")): bone for joint, bone in bones.items()}


def _agreement(a: Bones, b: Bones) -> int:
    """How many bones both put on the left."""
    first, second = ({bone for joint, bone in bones.items() if joint.startswith("left")} for bones in (a, b))
    return len(first & second)


def _by_shape(rig: Rig) -> Bones:
    """The five longest branches are the limbs and the head; the three that part last are the arms and the head."""
    lengths = length(rig.offsets)
    tips = _extremities(rig, lengths)
    if len(set(tips)) < 5 or rig.fork(*tips) < 0:
        return {}
    upper = max(combinations(tips, 3), key=lambda three: rig.fork(*three))
    crown, *hands = sorted(upper, key=lambda tip: lengths[rig.lineage(tip)].sum())
    feet = [tip for tip in tips if tip not in upper]
    legs = _fit_limbs(rig, LEG, feet, 0.75 * lengths[rig.between(rig.fork(*feet), feet[0])[1:]].sum())
    if not legs:
        return {}
    leg = leg_length(rig, legs)
    arms = _fit_limbs(rig, ARM, hands, leg)
    if not arms:
        return {}
    arms = _swapped(arms) if _is_crossed(rig, legs | arms) else arms
    neck = rig.between(rig.fork(*upper), crown)[1:]
    shoulders = rig.positions[:, [arms["left_shoulder"], arms["right_shoulder"]]].mean(1)
    low = [bone for bone in neck[:-1] if np.median(length(rig.positions[:, bone] - shoulders)) < SKULL_LEGS * leg]
    return legs | arms | {"head": (low or neck[:1] or [crown])[-1]}


def _extremities(rig: Rig, lengths: Array) -> list[int]:
    unclaimed, tips = lengths.copy(), []
    lineages = [rig.lineage(bone) for bone in range(len(lengths))]
    for _ in range(5):
        tips.append(int(np.argmax([unclaimed[line].sum() + 1e-9 * lengths.max() * len(line) for line in lineages])))
        unclaimed[lineages[tips[-1]]] = 0
    return tips


def _fit_limbs(rig: Rig, limb: tuple[str, str, str], tips: list[int], leg: float) -> Bones:
    """The three joints on a pair of branches that have a person's proportions and rigid bones between them."""
    one, other = (rig.between(rig.fork(*tips), tip)[1 : LONGEST_LIMB_BONES + 1] for tip in tips)

    def misfit(three: tuple[int, int, int]) -> float:
        top, middle, end = (one[index] for index in three)
        spans = np.array([rig.distances(top, middle), rig.distances(middle, end), rig.distances(top, other[three[0]])])
        spans = spans / max(leg, 1e-12) + 1e-3
        skipped = three[2] - three[0] - 2  # as twist bones are
        return np.abs(np.log(spans.mean(1) / TYPICAL[limb])) @ (1, 1, 0.5) + 30 * spans[:2].std(1).sum() + 0.2 * skipped

    best = min(combinations(range(min(len(one), len(other))), 3), key=misfit, default=())
    sides = zip(SIDES, (one, other), strict=True)
    return {f"{side}_{joint}": line[index] for side, line in sides for joint, index in zip(limb, best, strict=False)}


def _lesser_bones(rig: Rig, bones: Bones) -> Bones:
    shoulders = [bones[f"{side}_shoulder"] for side in SIDES]
    chest, middle = rig.fork(*shoulders), rig.positions[:, shoulders].mean(1)
    necks = rig.between(rig.fork(chest, bones["head"]), bones["head"])[1:-1] or [chest]
    found = {
        "pelvis": rig.fork(bones["left_hip"], bones["right_hip"]),
        "neck": min(necks[::-1], key=lambda bone: np.median(length(rig.positions[:, bone] - middle))),
    }
    for side, shoulder in zip(SIDES, shoulders, strict=True):
        found[f"{side}_collar"] = rig.between(chest, shoulder)[:-1][:2][-1]
        if (toe := _toe(rig, bones, side)) is not None:
            found[f"{side}_toe"] = toe
    return found


def _toe(rig: Rig, bones: Bones, side: str) -> int | None:
    """The first bone below the ankle that is far enough from it to be the ball of the foot, and no heel."""
    ankle, leg = bones[f"{side}_ankle"], leg_length(rig, bones)
    reach = {bone: rig.distance(ankle, bone) / leg for bone in rig.below(ankle)}
    farthest = max(reach, key=reach.__getitem__, default=ankle)
    return next((bone for bone in rig.between(ankle, farthest)[1:] if reach[bone] > 0.6 * FOOT_LEGS), None)
