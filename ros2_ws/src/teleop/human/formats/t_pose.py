"""Each segment's forward, left and up in its bone's own frame, for rigs whose zero pose may be anything.

With every joint at zero, some rigs stand (in a T, an A or with the arms down), and then that pose gives the axes.
Others lay each bone along a coordinate axis; there the axes are measured from where the body's other parts are seen.
"""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from teleop.human.clip import Clip
from teleop.human.formats.anatomy import Bones
from teleop.human.formats.geometry import Z, across, degrees_between, frame_from_left, length, snapped, swing, unit
from teleop.human.formats.names import LEG, SIDES
from teleop.human.formats.rig import Rig
from teleop.human.skeleton import JOINT, SEGMENT
from teleop.record import Array

OUTWARD = {"left": 1, "right": -1}
PLANTED_M, PLANTED_M_S, PLANTED_TILT_DEGREES = 0.015, 0.25, 40


def segment_bones(rig: Rig, bones: Bones) -> list[int]:
    """The bone that turns each of skeleton.SEGMENTS."""
    chest = rig.fork(bones["left_shoulder"], bones["right_shoulder"])
    hands, feet = [bones[f"{side}_wrist"] for side in SIDES], [bones[f"{side}_ankle"] for side in SIDES]
    return [bones["pelvis"], chest, bones["head"], *hands, *feet]


def standing_axes(rig: Rig, bones: Bones) -> Array | None:
    """The body's frame in the zero pose, if it stands there."""
    at = {joint: rig.zero_pose[bone] for joint, bone in bones.items()}
    hips, ankles = (at[f"left_{joint}"] + at[f"right_{joint}"] for joint in ("hip", "ankle"))
    left, up = snapped(at["left_hip"] - at["right_hip"], 5), snapped(2 * at["head"] - ankles, 12)
    axes = frame_from_left(left, up)
    upright = [2 * at["head"] - hips, *(at[f"{s}_{LEG[k]}"] - at[f"{s}_{LEG[k + 1]}"] for s in SIDES for k in (0, 1))]
    forearms = [unit(at[f"{side}_wrist"] - at[f"{side}_elbow"]) @ axes * (1, OUTWARD[side], 1) for side in SIDES]
    toes = [unit(at[f"{side}_toe"] - at[f"{side}_ankle"]) @ axes for side in SIDES if f"{side}_toe" in at]
    stands = (
        all(degrees_between(bone, up) < 35 for bone in upright)
        and degrees_between(at["left_shoulder"] - at["right_shoulder"], left) < 25
        and degrees_between(*forearms) < 30
        and forearms[0][2] < 0.5
        and all(toe[0] > 0.4 for toe in toes)
    )
    return axes if stands else None


def segment_axes(rig: Rig, bones: Bones) -> Array:
    """SEGMENTS × 3 × 3. A bone's world rotation times its entry is the segment's orientation."""
    standing = standing_axes(rig, bones)
    shin = rig.offsets[bones["left_ankle"]]
    snap_degrees = 45 if standing is None and np.abs(unit(shin)).max() > 0.99 else 0
    trunk = _measured_trunk(rig, bones, snap_degrees) if standing is None else [standing] * 3
    hands = [_hand(rig, bones, side, standing, snap_degrees) for side in SIDES]
    return np.array([*trunk, *hands, *(_foot(rig, bones, side, standing) for side in SIDES)])


def _measured_trunk(rig: Rig, bones: Bones, snap_degrees: float) -> list[Array]:
    hips, shoulders = (rig.positions[:, [bones[f"{side}_{j}"] for side in SIDES]] for j in ("hip", "shoulder"))
    up = shoulders.mean(1) - hips.mean(1)
    return [
        frame_from_left(*(snapped(rig.seen_from(bone, axis), snap_degrees) for axis in (pair[:, 0] - pair[:, 1], up)))
        for bone, pair in zip(segment_bones(rig, bones), (hips, shoulders, shoulders), strict=False)
    ]


def _hand(rig: Rig, bones: Bones, side: str, standing: Array | None, snap_degrees: float) -> Array:
    elbow, wrist = bones[f"{side}_elbow"], bones[f"{side}_wrist"]
    if standing is None:
        along = snapped(rig.seen_from(wrist, rig.positions[:, wrist] - rig.positions[:, elbow]), snap_degrees)
        thumbward = snapped(across(_elbow_fold(rig, bones, side, along), along), snap_degrees)
    else:
        along = snapped(rig.zero_pose[wrist] - rig.zero_pose[elbow], 10)
        thumbward = swing(standing[:, 0], OUTWARD[side] * standing[:, 1], along)
    seen, trusted_degrees = _thumb_side(rig, wrist)
    if seen.any() and degrees_between(across(seen, along), thumbward) > trusted_degrees:
        thumbward = snapped(across(seen, along), snap_degrees)
    return frame_from_left(OUTWARD[side] * along, OUTWARD[side] * np.cross(thumbward, along))


def _elbow_fold(rig: Rig, bones: Bones, side: str, along: Array) -> Array:
    """In the T-pose the elbow folds toward the thumb. Where the arm's bones share their axes, that fixes the hand's."""
    shoulder, elbow, wrist = bones[f"{side}_shoulder"], bones[f"{side}_elbow"], bones[f"{side}_wrist"]
    upper = unit(rig.positions[:, elbow] - rig.positions[:, shoulder])
    lower = unit(rig.positions[:, wrist] - rig.positions[:, elbow])
    from_arm = rig.seen_from(shoulder, across(lower, upper))
    from_hand = rig.seen_from(wrist, across(-upper, lower))
    shared = degrees_between(rig.seen_from(shoulder, upper), along) < 10 and degrees_between(from_arm, from_hand) < 120
    fold = from_arm if shared else from_hand
    return fold if length(fold) > 1e-3 else rig.seen_from(wrist, _forward(rig, bones))


def _thumb_side(rig: Rig, wrist: int) -> tuple[Array, float]:
    """Toward the thumb in the hand's frame, by named fingers (else zero); and how far off that may be, in degrees."""

    def base(*terms: str) -> Array:
        finger = [bone for bone in rig.below(wrist) if any(term in rig.names[bone].lower() for term in terms)][:2]
        return sum((rig.seen_from(wrist, rig.positions[:, b] - rig.positions[:, wrist]) for b in finger), np.zeros(3))

    index, little = base("index"), base("pinky", "little")
    return (index - little, 25) if index.any() and little.any() else (base("thumb"), 70)


def _forward(rig: Rig, bones: Bones) -> Array:
    left, right, head = (rig.positions[:, bones[joint]] for joint in ("left_hip", "right_hip", "head"))
    return np.cross(left - right, head - right)


def _foot(rig: Rig, bones: Bones, side: str, standing: Array | None) -> Array:
    """With the sole roughly square to the shin; `level_feet` does the rest."""
    knee, ankle, toe = (bones.get(f"{side}_{joint}", -1) for joint in ("knee", "ankle", "toe"))
    if standing is not None:
        return frame_from_left(np.cross(rig.zero_pose[knee] - rig.zero_pose[ankle], standing[:, 0]), standing[:, 2])
    up = rig.seen_from(ankle, unit(rig.positions[:, knee] - rig.positions[:, ankle]))
    ahead = _forward(rig, bones) if toe < 0 else rig.positions[:, toe] - rig.positions[:, ankle]
    return frame_from_left(np.cross(up, rig.seen_from(ankle, ahead)), up)


def level_feet(clip: Clip) -> Clip:
    """A foot that rests with its heel on the floor is flat. Rigs disagree on which way their foot bone then points."""
    orientations = clip.orientations_wxyz.copy()
    for side in SIDES:
        ankle_m, segment = clip.positions_m[:, JOINT[f"{side}_ankle"]], SEGMENT[f"{side}_foot"]
        low = ankle_m[:, 2] < min(np.percentile(ankle_m[:, 2], 20) + PLANTED_M, 0.1 * clip.head_height_m)
        planted = low & (length(np.gradient(ankle_m, axis=0)) * clip.fps < PLANTED_M_S)
        if not planted.any():
            continue
        foot = Rotation.from_quat(orientations[:, segment], scalar_first=True)
        up = np.median(foot[planted].apply(Z, inverse=True), axis=0)
        if degrees_between(up, Z) < PLANTED_TILT_DEGREES:
            orientations[:, segment] = (foot * Rotation.align_vectors(up, Z)[0]).as_quat(scalar_first=True)
    return replace(clip, orientations_wxyz=orientations)
