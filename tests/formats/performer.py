"""A motion with known positions and orientations, written as a BVH file in any rig's conventions."""

import warnings

import numpy as np
from scipy.spatial.transform import Rotation

from teleop.human.skeleton import JOINT, JOINTS, PARENTS

# In the T-pose, facing +x with z up: each joint from its parent, for the left side.
OFFSETS_M = {
    "pelvis": (0, 0, 0.96), "spine1": (0, 0, 0.12), "spine2": (0, 0, 0.12), "spine3": (0, 0, 0.08), "neck": (0, 0, 0.2),
    "head": (0, 0, 0.1), "hip": (0, 0.09, -0.06), "knee": (0, 0, -0.42), "ankle": (0, 0, -0.42),
    "toe": (0.13, 0, -0.045), "collar": (0, 0.04, 0.13), "shoulder": (0, 0.14, 0), "elbow": (0, 0.29, 0),
    "wrist": (0, 0.25, 0),
}  # fmt: skip
TIPS_M = {"head": (0, 0, 0.17), "wrist": (0, 0.17, 0), "toe": (0.06, 0, 0)}
SEGMENT_JOINTS = [
    JOINT[j] for j in ("pelvis", "spine3", "head", "left_wrist", "right_wrist", "left_ankle", "right_ankle")
]
FILE_FROM_WORLD = {"y": np.array([[0, 1, 0], [0, 0, 1], [1, 0, 0]]), "z": np.eye(3)}
HEAD_HEIGHT_M = 1.58

PARTS = "pelvis spine1 spine2 spine3 neck head hip knee ankle toe collar shoulder elbow wrist"
# A family's names for PARTS, and how it writes a side.
FAMILIES = {
    "cmu": ("Hips LowerBack Spine Spine1 Neck Head UpLeg Leg Foot ToeBase Shoulder Arm ForeArm Hand", "{Side}{}"),
    "mixamo": (
        "Hips Spine Spine1 Spine2 Neck Head UpLeg Leg Foot ToeBase Shoulder Arm ForeArm Hand",
        "mixamorig:{Side}{}",
    ),
    "xsens": ("Hips Chest Chest2 Chest3 Neck Head Hip Knee Ankle Toe Collar Shoulder Elbow Wrist", "{Side}{}"),
    "soma": ("Hips Spine1 Spine2 Chest Neck1 Head Leg Shin Foot ToeBase Shoulder Arm ForeArm Hand", "{Side}{}"),
    "bandai": (
        "Hips Spine Spine2 Chest Neck Head UpperLeg LowerLeg Foot Toes Shoulder UpperArm LowerArm Hand",
        "{}_{S}",
    ),
    "motive": ("Hip Ab Ab2 Chest Neck Head Thigh Shin Foot Toe Shoulder UArm FArm Hand", "Skeleton 001_{S}{}"),
    "biped": (
        "Pelvis Spine Spine1 Spine2 Neck Head Thigh Calf Foot Toe0 Clavicle UpperArm Forearm Hand",
        "Bip01 {S} {}",
    ),
    "blender": (
        "hips spine spine.001 spine.002 neck head thigh shin foot toe shoulder upper_arm forearm hand",
        "{}.{S}",
    ),
}


def names_of(family):
    if family == "anonymous":
        return [f"Bone{index}" for index in range(len(JOINTS))]
    words, pattern = FAMILIES[family]
    word = dict(zip(PARTS.split(), words.split(), strict=True))
    sided = (joint.rpartition("_") for joint in JOINTS)
    return [pattern.format(word[p], Side=side.title(), S=side[0].upper()) if side else word[p] for side, _, p in sided]


def sign(joint):
    return -1 if joint.startswith("right") else 1


def offset_m(joint, table=OFFSETS_M):
    return np.multiply(table[joint.split("_")[-1]], (1, sign(joint), 1))


def local_rotations(frames=40):
    """Stands for a third of the time, then lifts each knee in turn; the arms and the head never stop."""
    phase = np.linspace(0, 2 * np.pi, frames)
    lift = np.sin(1.5 * np.clip(phase - 2 * np.pi / 3, 0, None))
    wave, zero = np.sin(phase), 0 * phase
    vectors = dict.fromkeys(JOINTS, (zero, zero, zero))
    vectors |= {"pelvis": (zero, zero, 0.7 + zero), "spine2": (zero, 0.1 * wave, 0.2 * wave)}
    vectors["head"] = (zero, 0.2 * np.sin(2 * phase), 0.4 * wave)
    for side, s in (("left", 1), ("right", -1)):
        raised = np.clip(s * lift, 0, None)
        vectors[f"{side}_hip"], vectors[f"{side}_knee"] = (zero, -0.8 * raised, zero), (zero, 1.1 * raised, zero)
        vectors[f"{side}_shoulder"] = (-s * (0.9 + 0.3 * s * wave), zero, -s * 0.2 + zero)
        vectors[f"{side}_elbow"] = (zero, zero, -s * (0.8 + 0.5 * wave))
        vectors[f"{side}_wrist"] = (0.2 * wave, 0.3 * np.sin(2 * phase), zero)
    return np.stack([Rotation.from_rotvec(np.transpose(vectors[joint])).as_matrix() for joint in JOINTS], axis=1)


def motion(frames=40):
    """World positions (frames × 22 × 3) and rotations, each the identity in the T-pose."""
    rotations = local_rotations(frames)
    positions = np.tile(offset_m("pelvis") + np.array((0.4, -0.7, 0)), (frames, len(JOINTS), 1))
    for joint, parent in enumerate(PARENTS[1:], 1):
        positions[:, joint] = positions[:, parent] + rotations[:, parent] @ offset_m(JOINTS[joint])
        rotations[:, joint] = rotations[:, parent] @ rotations[:, joint]
    return positions, rotations


def bone_axes(rest, up):
    """For each bone, its own axes as seen in the T-pose."""
    if rest == "random":
        return Rotation.random(len(JOINTS), np.random.default_rng(1)).as_matrix()
    axes = []
    for joint in JOINTS:
        part = joint.split("_")[-1]
        if rest == "along x":  # as LAFAN1 has it
            to_child = {"toe": (1, 0, 0), "ankle": offset_m("toe"), "hip": (0, 0, -1), "knee": (0, 0, -1)}.get(part)
            to_child = (0, sign(joint), 0) if part in ("collar", "shoulder", "elbow", "wrist") else to_child
            axes.append(Rotation.align_vectors((0, 0, 1) if to_child is None else to_child, (1, 0, 0))[0].as_matrix())
        else:
            droop_rad = {"T": 0, "A": 0.8, "arms down": np.pi / 2}[rest] * (part in ("shoulder", "elbow", "wrist"))
            axes.append(Rotation.from_rotvec((sign(joint) * droop_rad, 0, 0)).as_matrix() @ FILE_FROM_WORLD[up].T)
    return np.array(axes)


def bvh_text(family="cmu", rest="T", up="y", unit_m=0.01, order="ZXY", six_channels=False, mirror=False, pose=None):
    positions, rotations = motion() if pose is None else pose
    flip = np.diag([-1 if mirror else 1, 1, 1])
    axes, names, world = bone_axes(rest, up) @ flip, names_of(family), flip @ FILE_FROM_WORLD[up]
    turned = world @ rotations @ axes
    lines, columns = ["HIERARCHY"], []

    def numbers(values):
        return " ".join(f"{value:.7g}" for value in values)

    def write(joint):
        parent, name = PARENTS[joint], JOINTS[joint]
        offset = np.zeros(3) if parent < 0 else axes[parent].T @ offset_m(name) / unit_m
        channels = [f"{axis}rotation" for axis in order]
        if parent < 0 or six_channels:
            channels = ["Xposition", "Yposition", "Zposition", *channels]
            columns.append(positions[:, 0] @ world.T / unit_m if parent < 0 else np.tile(offset, (len(positions), 1)))
        local = turned[:, joint] if parent < 0 else turned[:, parent].swapaxes(1, 2) @ turned[:, joint]
        columns.append(Rotation.from_matrix(local).as_euler(order, degrees=True))
        lines.extend([f"{'JOINT' if joint else 'ROOT'} {names[joint]}", "{", f"OFFSET {numbers(offset)}"])
        lines.append(f"CHANNELS {len(channels)} {' '.join(channels)}")
        for child in np.flatnonzero(np.array(PARENTS) == joint):
            write(child)
        if joint not in PARENTS:
            lines.extend(["End Site", "{", f"OFFSET {numbers(axes[joint].T @ offset_m(name, TIPS_M) / unit_m)}", "}"])
        lines.append("}")

    with warnings.catch_warnings(action="ignore"):  # gimbal lock loses nothing here
        write(0)
    lines += ["MOTION", f"Frames: {len(positions)}", "Frame Time: 0.033333", *map(numbers, np.hstack(columns))]
    return "\n".join(lines) + "\n"


def errors(clip, pose=None):
    """The largest error of a joint outside the spine, in metres, and each segment's largest, in degrees."""
    positions, rotations = motion() if pose is None else pose
    kept = [index for index, joint in enumerate(JOINTS) if "spine" not in joint]
    read = Rotation.from_quat(clip.orientations_wxyz.reshape(-1, 4), scalar_first=True)
    turns = read.inv() * Rotation.from_matrix(rotations[:, SEGMENT_JOINTS].reshape(-1, 3, 3))
    return np.abs(clip.positions_m - positions)[:, kept].max(), np.degrees(turns.magnitude()).reshape(-1, 7).max(0)
