"""A skeleton's axes, size and floor, measured from a held T-pose by the rules that read a file."""

from itertools import pairwise

import numpy as np
from scipy.spatial.transform import Rotation

from teleop.errors import TeleopError
from teleop.human.clip import standing_head_height_m
from teleop.human.formats.anatomy import Bones, is_mirrored, spine_weights
from teleop.human.formats.geometry import Y, Z, degrees_between, frame_from_left
from teleop.human.formats.names import ARM, LEG, SIDES
from teleop.human.formats.placement import ABOVE_FLOOR_M, WORLD_FROM_FILE
from teleop.human.formats.rig import Rig
from teleop.human.formats.t_pose import segment_axes, standing_axes
from teleop.human.live.bones import ROW, ROWS
from teleop.human.live.floor import Floor
from teleop.human.sample import Sample
from teleop.human.skeleton import HIPS, JOINT, JOINTS, PELVIS_TURN, POINTS, SEGMENT, TURNS
from teleop.record import Array

HEAD_RANGE_M = (1.0, 2.1)
FLOOR_LIMIT_M = 0.3
UPRIGHT_DEGREES = 15
_TRUSTED_DEGREES = 40  # a zero pose's axes must agree this well with the pose that is held
_TURNING = [ROW[joint] for joint in ("pelvis", "head", "left_wrist", "right_wrist")]  # for skeleton.TURNS
_SPINE = [POINTS.index("spine1"), POINTS.index("spine2")]
_HIPS, _ANKLES, _SHOULDERS = ([ROW[f"{side}_{joint}"] for side in SIDES] for joint in ("hip", "ankle", "shoulder"))


def upright_axes(poses: Array) -> Array | None:
    """Rows that turn the device's axes into ours, if the person stands along y or z, which is all that systems use."""
    rise = poses[ROW["head"], :3] - poses[_ANKLES, :3].mean(0)
    least = np.cos(np.radians(UPRIGHT_DEGREES)) * np.linalg.norm(rise)
    return next((WORLD_FROM_FILE[up] for up in "yz" if rise @ WORLD_FROM_FILE[up][2] > least), None)


class Fit:
    """`held` is frames × rows × 7. Raises TeleopError if it is not a standing person in metres."""

    def __init__(self, held: Array, world_from_device: Array, *, floor_at_zero: bool) -> None:
        rig, rows, bones = _rig(held, world_from_device)
        body_m = rig.positions[:, [bones.get(joint, bones["pelvis"]) for joint in JOINTS]]
        self.head_height_m = standing_head_height_m(body_m)
        feet = [joint for joint in bones if joint.endswith(("ankle", "toe"))]
        self._feet, self._soles_m = [ROW[joint] for joint in feet], ABOVE_FLOOR_M[[JOINT[joint] for joint in feet]]
        self._to_world = world_from_device.T
        self._floor = Floor(self._sole_m(held[..., :3].mean(0) @ self._to_world))
        self._check(rig, bones, floor_at_zero)
        one, spine = np.eye(held.shape[1]), [rows[bone] for bone in rig.lineage(bones["head"])[:-1]]
        # POINTS × rows, and the spine's links × rows. With no spine bones its points are never seen.
        self._weights = np.array([one[ROW[point]] if point in ROW else 0 * one[0] for point in POINTS])
        self._chain = np.array([one[_HIPS].mean(0), *one[spine], one[_SHOULDERS].mean(0)]) * (len(spine) > 1)
        self._needs = self._weights != 0
        self._needs[HIPS : HIPS + 2, _TURNING[PELVIS_TURN]] = True
        self.place_spine(held[-1], np.isfinite(held[-1]).all(1))
        # A segment's quaternion is linear in its bone's.
        units = Rotation.from_matrix(world_from_device) * Rotation.from_quat(np.eye(4), scalar_first=True)
        self._turns = np.array([_as_wxyz(units * Rotation.from_matrix(axes)) for axes in _axes(rig, bones)])
        self._standing_m = self._heights_m(held.mean(0))

    def place_spine(self, poses: Array, sound: Array) -> None:
        """By this pose, as a file's is placed by its usual one. A T-pose raises the shoulders by a few centimetres."""
        if not self._chain[:, ~sound].any():
            chain_m = self._chain[:, sound] @ poses[sound, :3]
            self._weights[_SPINE] = spine_weights(chain_m[None])[:2] @ self._chain
            self._needs[_SPINE] = self._weights[_SPINE] != 0

    def sample(self, poses: Array, sound: Array, time_s: float) -> Sample:
        poses = np.where(sound[:, None], poses, 0)
        positions_m = poses[:, :3] @ self._to_world
        if sound[self._feet].all():
            self._floor.follow(self._sole_m(positions_m), time_s)
        points_m = self._weights @ positions_m
        points_m[:, 2] -= self._floor.height_m
        return Sample(
            head_height_m=self.head_height_m,
            points_m=points_m,
            seen=~(self._needs @ ~sound) & self._needs.any(1),
            turns_wxyz=(poses[_TURNING, None, 3:] @ self._turns)[:, 0],
        )

    def recognises(self, poses: Array) -> bool:
        """Whether somebody of the same height stands on the same floor."""
        return bool((np.abs(self._heights_m(poses) - self._standing_m) < (0.06, 0.04)).all())

    def _sole_m(self, positions_m: Array) -> float:
        return float((positions_m[self._feet, 2] - self._soles_m).min())

    def _heights_m(self, poses: Array) -> Array:
        heights_m = poses[:, :3] @ self._to_world[:, 2]
        return np.array([heights_m[ROW["head"]], heights_m[_ANKLES].min()])

    def _check(self, rig: Rig, bones: Bones, floor_at_zero: bool) -> None:
        floor_m = self._floor.height_m
        if not HEAD_RANGE_M[0] <= self.head_height_m <= HEAD_RANGE_M[1]:
            raise TeleopError(f"the head would be {self.head_height_m:.3g} m high. Stream at a scale of 1.")
        if floor_at_zero and abs(floor_m) > FLOOR_LIMIT_M:
            raise TeleopError(f"the feet are {floor_m:+.2f} m from the floor. Set the system's ground plane.")
        if rig.positions[:, bones["head"], 2].mean() - floor_m < 0.92 * self.head_height_m:
            raise TeleopError("the knees or the back are bent. Stand tall.")
        arms, legs = (_leftward(rig, bones, joint) for joint in ("wrist", "hip"))
        has_toes = all(f"{side}_toe" in bones for side in SIDES)
        if degrees_between(arms, legs) > 45 or (has_toes and is_mirrored(rig, bones)):
            raise TeleopError("left and right are swapped. Check the labels, and stream right-handed axes.")


def _rig(held: Array, world_from_device: Array) -> tuple[Rig, list[int], Bones]:
    """The rows that were seen throughout, hung in a person's tree; each bone's row; and each joint's bone."""
    positions_m = held[..., :3] @ world_from_device.T
    seen = np.isfinite(held.sum((0, 2)))
    spine = sorted((row for row in range(len(ROWS), len(seen)) if seen[row]), key=lambda row: positions_m[0, row, 2])
    trunk = [ROW["pelvis"], *spine]
    chains = [[-1, *trunk, ROW["head"]]]
    for side in SIDES:
        chains.append([trunk[0], *(ROW[f"{side}_{joint}"] for joint in (*LEG, "toe"))])
        chains.append([trunk[-1], *(ROW[f"{side}_{joint}"] for joint in ARM)])
    parent = {row: above for chain in chains for above, row in pairwise(chain) if seen[row]}
    rows = list(parent)
    turns = Rotation.from_quat(held[:, rows, 3:].reshape(-1, 4), scalar_first=True).as_matrix()
    rig = Rig(
        [""] * len(rows),
        [rows.index(above) if above >= 0 else -1 for above in parent.values()],
        positions_m[:, rows],
        world_from_device @ turns.reshape(len(held), -1, 3, 3),
    )
    return rig, rows, {joint: rows.index(row) for joint, row in ROW.items() if row in parent}


def _axes(rig: Rig, bones: Bones) -> list[Array]:
    """For each of TURNS, the segment's axes in its bone's frame. A zero pose that stands forgives a sloppy T-pose."""
    facing = frame_from_left(_leftward(rig, bones, "hip") * (1, 1, 0), Z)
    held = [facing, facing]
    for side, outward in zip(SIDES, (1, -1), strict=True):
        forearm = rig.positions[:, bones[f"{side}_wrist"]] - rig.positions[:, bones[f"{side}_elbow"]]
        held.append(frame_from_left(outward * forearm.mean(0), Z))
    by_rig, stands, chosen = segment_axes(rig, bones), standing_axes(rig, bones) is not None, []
    for turn, row, frame in zip(TURNS, _TURNING, held, strict=True):
        measured = Rotation.from_matrix(rig.rotations[:, bones[ROWS[row]]]).mean().as_matrix().T @ frame
        axes, is_hand = by_rig[SEGMENT[turn]], turn.endswith("hand")
        compared = (Y,) if is_hand else (Y, Z)  # a palm may face anywhere
        agrees = all(degrees_between(axes @ axis, measured @ axis) < _TRUSTED_DEGREES for axis in compared)
        chosen.append(axes if agrees and (stands or not is_hand) else measured)
    return chosen


def _leftward(rig: Rig, bones: Bones, joint: str) -> Array:
    return (rig.positions[:, bones[f"left_{joint}"]] - rig.positions[:, bones[f"right_{joint}"]]).mean(0)


def _as_wxyz(turns: Rotation) -> Array:
    return turns.as_quat(scalar_first=True)
